"""Study sizes, and who reads which cases in which modality."""

import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, model_validator

from mcsim.common import limits
from mcsim.common.fields import Positive, Spec, Text, as_list, whole, within
from mcsim.stats.case_lists import CaseList, CaseLists
from mcsim.stats.layout import Layout, ListedLayout

_OTHER_CASES = {
    (False, False): "cases",
    (False, True): "absent cases",
    (True, False): "present cases",
}
"""What differs between modalities, by whether the absent and the present cases are paired."""


class Cell(NamedTuple):
    """The sizes of a study: its readers, absent cases, present cases and readings."""

    n_readers: int
    n0: int
    n1: int
    k: int = 1

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self._asdict().items())


def present_cases(total: Any, prevalence: Any) -> Any:
    """How many of the cases are present: the nearest whole number, with a half rounded up."""
    return np.floor(total * prevalence + 0.5 + 1e-9)


def _part(items: range, index: int, parts: int) -> range:
    """One of so many nearly equal parts."""
    return items[len(items) * index // parts : len(items) * (index + 1) // parts]


def _first_share(cases: range, workload: float) -> slice:
    """The first so large a share of the cases, and at least one."""
    count = max(1, math.floor(workload * len(cases) + 0.5))
    return slice(cases.start, cases.start + count)


class Design(Spec):
    """A cell's sizes are totals, which groups and unpaired modalities divide among themselves."""

    groups: Annotated[int, whole(1, limits.PAIRED_ROWS)] = 1
    paired_readers: bool = True
    paired_absent: bool = True
    paired_present: bool = True
    workloads: Annotated[
        tuple[Annotated[Positive, within(0, 1)], ...], BeforeValidator(as_list)
    ] = (1.0,)
    crossover: bool = False
    """Whether each group of readers moves on to the next group of cases in the next modality."""
    algorithm: Text | None = None
    """A modality that has one reader, who reads all of its cases and is not a sample."""

    @model_validator(mode="before")
    @classmethod
    def _two_groups_cross_over(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("crossover") and data.get("groups", 1) == 1:
            return data | {"groups": 2}
        return data

    @property
    def crossed(self) -> bool:
        """Whether every reader reads every case in every modality."""
        is_undivided = all(self.paired) and self.groups == 1 and min(self.workloads) == 1
        return is_undivided and self.algorithm is None

    @property
    def algorithms(self) -> tuple[str, ...]:
        """The name of its `algorithm`, if it has one."""
        return () if self.algorithm is None else (self.algorithm,)

    @property
    def paired(self) -> tuple[bool, bool, bool]:
        return self.paired_readers, self.paired_absent, self.paired_present

    @property
    def description(self) -> str:
        parts = []
        if self.groups > 1:
            kind = "crossover" if self.crossover else "split plot"
            parts.append(f"{kind} of {self.groups} groups")
        unpaired = [] if self.paired_readers else ["readers"]
        if cases := _OTHER_CASES.get((self.paired_absent, self.paired_present)):
            unpaired.append(cases)
        if unpaired:
            parts.append(f"other {' and '.join(unpaired)} in each modality")
        if min(self.workloads) < 1:
            parts.append("unequal workloads")
        return ", ".join(parts) or "fully crossed"

    def least_sizes(self, modalities: int) -> list[int]:
        """The fewest readers, absent cases and present cases that leave no group empty."""
        return [self.groups * (1 if paired else modalities) for paired in self.paired]

    def least_analysed_readers(self, modalities: int, fixed: bool) -> int:
        """The fewest readers for an analysis. Random readers need two in each modality."""
        readers = self.least_sizes(modalities)[0]
        return readers if fixed else max(readers, 2 * readers // self.groups)

    def least_group(self, cases: int) -> int:
        """The fewest cases that a group needs, for each of its readers to get so many."""
        if cases <= 1:  # even the lightest workload is given one case
            return 1
        return math.ceil((cases - 0.5) / min(self.workloads))

    def layout(self, cell: Cell, names: Sequence[str]) -> Layout:
        """Who reads what in a study of this size, whose modalities have these names."""
        if self.crossed:
            everything = CaseList(slice(0, cell.n0), slice(0, cell.n1))
            lists = CaseLists([everything], dict.fromkeys(range(cell.n_readers), (0,) * cell.k))
            return ListedLayout([lists] * len(names), cell.n0, cell.n1)
        by_modality = [
            CaseLists.repeated(self._cases_of_readers(cell, names, modality), cell.k)
            for modality in range(len(names))
        ]
        return ListedLayout(by_modality, cell.n0, cell.n1)

    def _cases_of_readers(
        self, cell: Cell, names: Sequence[str], modality: int
    ) -> dict[int, CaseList]:
        readers, absent, present = (
            range(size) if paired else _part(range(size), modality, len(names))
            for size, paired in zip((cell.n_readers, cell.n0, cell.n1), self.paired, strict=True)
        )
        if names[modality] == self.algorithm:
            return {0: CaseList(_first_share(absent, 1), _first_share(present, 1))}
        turns = modality if self.crossover else 0
        of_reader: dict[int, CaseList] = {}
        for group in range(self.groups):
            case_group = (group + turns) % self.groups
            own_absent = _part(absent, case_group, self.groups)
            own_present = _part(present, case_group, self.groups)
            by_workload = (
                CaseList(_first_share(own_absent, workload), _first_share(own_present, workload))
                for workload in self.workloads
            )
            own_readers = _part(readers, group, self.groups)
            of_reader.update(zip(own_readers, itertools.cycle(by_workload)))
        return of_reader
