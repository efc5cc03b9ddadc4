"""Readings as rating tables: whole, resampled, or without each patient."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from mcsim.kernels.ranking.orders import rising_orders
from mcsim.kernels.ranking.table_measures import categories_of, counted_tables
from mcsim.kernels.ranking.transpose import as_rows

_COUNTS_AT_ONCE = 1 << 17


class Tables(NamedTuple):
    counts: np.ndarray
    """[table, category, truth], with the lowest rating first. A category may be empty."""
    wholes: np.ndarray
    """Tables that some of these come from, by leaving out one patient."""
    whole_of: np.ndarray
    """[table]: its place among those, or −1."""

    @classmethod
    def unrelated(cls, counts: np.ndarray) -> Self:
        counts = np.ascontiguousarray(counts, float).reshape(-1, *counts.shape[-2:])
        return cls(counts, counts, np.full(len(counts), -1))


def _pieces(count: int, size: int) -> Iterator[slice]:
    """So many things of this size, a few at a time, so that they stay in the cache."""
    step = math.ceil(_COUNTS_AT_ONCE / size)
    return (slice(start, start + step) for start in range(0, count, step))


class Categories:
    """The rating category of each case, in some readings of the same cases."""

    def __init__(self, scores: np.ndarray, orders: np.ndarray, n0: int) -> None:
        """`scores` is [reading, case], with the n0 absent cases first and NaN if unread."""
        self._of_case = categories_of(scores, orders, n0)
        self._n0 = n0
        self.count = max(int(self._of_case.max()) + 1, 1)
        """The most that a reading has."""

    @classmethod
    def of(cls, absent: np.ndarray, present: np.ndarray) -> Self:
        """From scores [case, reading], of which none is NaN."""
        scores = as_rows(np.concatenate([absent, present]))
        if scores.dtype != np.float32:
            scores = scores.astype(float, copy=False)
        return cls(scores, rising_orders(scores), len(absent))

    def _counted(self, rows: slice, counts: np.ndarray) -> np.ndarray:
        """[reading, resample, category, truth], from counts[resample, case]."""
        counts = np.ascontiguousarray(counts, float)
        return counted_tables(self._of_case[rows], self._n0, counts, self.count)

    def whole(self) -> Tables:
        """One table for each reading."""
        each_once = np.ones((1, self._of_case.shape[1]))
        return Tables.unrelated(self._counted(slice(None), each_once))

    def resampled(self, counts: np.ndarray) -> Iterator[Tables]:
        """Each reading's resamples in turn, which hold each case counts[case, resample] times."""
        by_resample = np.ascontiguousarray(counts.T, float)
        for rows in _pieces(len(self._of_case), len(by_resample) * self.count):
            for resamples in _pieces(len(by_resample), self.count):
                yield Tables.unrelated(self._counted(rows, by_resample[resamples]))

    def without_each_case(self) -> tuple[Iterator[Tables], np.ndarray]:
        """The distinct tables, one for each filled cell; and for each [reading, case], its own."""
        wholes = self.whole().counts
        is_filled = wholes.reshape(len(wholes), -1) > 0
        readings, cells = np.nonzero(is_filled)

        def tables() -> Iterator[Tables]:
            for piece in _pieces(len(cells), self.count):
                counts = wholes[readings[piece]]
                counts.reshape(len(counts), -1)[np.arange(len(counts)), cells[piece]] -= 1
                yield Tables(counts, wholes, readings[piece].copy())

        cell_of_case = 2 * self._of_case
        cell_of_case[:, self._n0 :] += 1
        numbers = is_filled.cumsum().reshape(is_filled.shape) - 1
        return tables(), np.take_along_axis(numbers, cell_of_case, axis=1)

    def without_each_patient(self, patient_of: np.ndarray, patients: int) -> Iterator[Tables]:
        """For each reading in turn, the table without each patient."""
        wholes = self.whole().counts
        truth = (np.arange(len(patient_of)) >= self._n0).astype(int)
        for rows in _pieces(len(wholes), patients * self.count):
            readings = np.arange(len(wholes))[rows]
            for piece in _pieces(patients, self.count):
                left_out = range(patients)[piece]
                cases = np.flatnonzero(
                    (patient_of >= left_out.start) & (patient_of < left_out.stop)
                )
                counts = wholes[rows, None].repeat(len(left_out), axis=1)
                cells = (
                    np.arange(len(readings))[:, None],
                    patient_of[cases] - left_out.start,
                    self._of_case[rows, cases],
                    truth[cases],
                )
                np.subtract.at(counts, cells, 1)
                whole_of = readings.repeat(len(left_out))
                yield Tables(counts.reshape(-1, self.count, 2), wholes, whole_of)
