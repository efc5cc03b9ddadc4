"""Who read which cases in which modality."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcsim.stats.case_lists import CaseLists


@dataclass(frozen=True, eq=False)
class Layout:
    """Who read what.

    A row is one reading of the cases by one reader in one modality. A unit is one reader in one
    modality, with all of that reader's readings. Rows are sorted by modality, then by reader.
    """

    modality: np.ndarray  # [row]
    reader: np.ndarray  # [row]
    read: tuple[np.ndarray, np.ndarray]  # for each truth, a mask [row, case]

    @cached_property
    def case_lists(self) -> list[CaseLists]:
        """[modality]: the same layout, as the lists of cases that the readers get."""
        absent, present = self.read
        by_modality = map(self.rows_of, range(self.n_modalities))
        return [
            CaseLists.of_masks(self.reader[rows], absent[rows], present[rows])
            for rows in by_modality
        ]

    @cached_property
    def unit(self) -> np.ndarray:
        """[row]: the unit that it belongs to."""
        changes = (np.diff(self.modality) != 0) | (np.diff(self.reader) != 0)
        return np.append(0, np.cumsum(changes))

    @cached_property
    def readings(self) -> np.ndarray:
        """[unit]: how many rows it has."""
        return np.bincount(self.unit)

    @cached_property
    def first_row(self) -> np.ndarray:
        """[unit]: the row of its first reading."""
        return np.cumsum(self.readings) - self.readings

    @cached_property
    def unit_reader(self) -> np.ndarray:
        return self.reader[self.first_row]

    @cached_property
    def share(self) -> np.ndarray:
        """[row]: its weight within its unit."""
        return 1 / self.readings[self.unit]

    @cached_property
    def shared(self) -> np.ndarray:
        """[truth, row, row]: the number of cases that both rows read."""
        masks = (read.astype(np.float32) for read in self.read)
        return np.array([mask @ mask.T for mask in masks], np.float64)

    @cached_property
    def workload(self) -> np.ndarray:
        """[truth, row]: the number of cases read."""
        return np.array([read.sum(axis=1) for read in self.read], np.float64)

    @property
    def n_modalities(self) -> int:
        return int(self.modality[-1]) + 1

    @cached_property
    def crossed_readings(self) -> int:
        """If every reader reads every case in every modality equally often, how often; else 0."""
        is_crossed = (
            all(read.all() for read in self.read)
            and np.ptp(self.readings) == 0
            and (np.bincount(self.unit_reader) == self.n_modalities).all()
        )
        return int(self.readings[0]) if is_crossed else 0

    @cached_property
    def is_scattered(self) -> bool:
        """Whether some row's cases of one truth are not consecutive."""
        ends = (np.diff(read, prepend=False, append=False).sum(axis=1) for read in self.read)
        return any(own.max() > 2 for own in ends)

    def rows_of(self, modality: int) -> np.ndarray:
        return np.flatnonzero(self.modality == modality)

    @cached_property
    def _first_units(self) -> list[int]:
        """[modality], and then the number of units."""
        modalities = np.arange(self.n_modalities + 1)
        return np.searchsorted(self.modality[self.first_row], modalities).tolist()

    def units_of(self, modality: int) -> np.ndarray:
        return np.arange(self._first_units[modality], self._first_units[modality + 1])

    def units_of_both(self, a: int, b: int) -> tuple[np.ndarray, np.ndarray]:
        """In each of two modalities, the units of the readers who read in both."""
        first = self.units_of(a)
        second = self.units_of(b)
        _, in_a, in_b = np.intersect1d(
            self.unit_reader[first], self.unit_reader[second], return_indices=True
        )
        return first[in_a], second[in_b]

    def as_array(self, values: np.ndarray) -> np.ndarray:
        """values[row, ..., study] as [study, modality, reader, reading, ...], filled with NaN."""
        reading = np.arange(len(self.unit)) - self.first_row[self.unit]
        shape = values.shape[-1], self.n_modalities, self.reader.max() + 1, reading.max() + 1
        array = np.full((*shape, *values.shape[1:-1]), np.nan)
        array[:, self.modality, self.reader, reading] = np.moveaxis(values, -1, 0)
        return array

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        """values[row, ...] averaged over each unit's readings."""
        if len(self.readings) == len(values):
            return values
        return (np.add.reduceat(values, self.first_row).T / self.readings).T


class ListedLayout(Layout):
    """A layout that is given as lists of cases. It builds its rows and masks when first asked.

    A simulated study may be far too large for masks, and is then measured from the lists alone.
    """

    def __init__(self, case_lists: list[CaseLists], n0: int, n1: int) -> None:
        self.case_lists = case_lists
        self._sizes = n0, n1

    @cached_property
    def modality(self) -> np.ndarray:
        rows = [sum(map(len, lists.of_reader.values())) for lists in self.case_lists]
        return np.repeat(np.arange(len(rows)), rows)

    @cached_property
    def reader(self) -> np.ndarray:
        units = [unit for lists in self.case_lists for unit in lists.of_reader.items()]
        return np.array([reader for reader, readings in units for _ in readings])

    @cached_property
    def read(self) -> tuple[np.ndarray, np.ndarray]:
        rows = [
            lists.distinct[number]
            for lists in self.case_lists
            for readings in lists.of_reader.values()
            for number in readings
        ]
        absent, present = (np.zeros((len(rows), size), bool) for size in self._sizes)
        for row, cases in enumerate(rows):
            absent[row, cases.absent] = True
            present[row, cases.present] = True
        return absent, present
