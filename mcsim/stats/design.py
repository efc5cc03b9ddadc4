"""Study sizes, and who reads which cases in which modality."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Positive, Spec, Text, as_list, whole, within
from mcsim.stats.case_lists import CaseList, CaseLists, case_counts
from mcsim.stats.grouping import Patients
from mcsim.stats.layout import Layout, ListedLayout
from mcsim.stats.missing_reads import Mask, mean_lost, with_missing
from mcsim.stats.real_layout import RealLayout

MOST_MISSING = 0.95
_BESIDE_LIKE = "like", "missing", "algorithm"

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
    missing: Annotated[float, within(0, MOST_MISSING)] = Field(
        default=0, exclude_if=lambda own: not own
    )
    """The chance that a read is missing, unless it is the algorithm's."""
    like: RealLayout | None = None
    """A real study, which says who reads what."""

    @model_validator(mode="before")
    @classmethod
    def _two_groups_cross_over(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("crossover") and data.get("groups", 1) == 1:
            return data | {"groups": 2}
        return data

    @model_validator(mode="after")
    def _like_stands_alone(self) -> Self:
        others = list(self.model_dump(exclude_defaults=True, exclude={*_BESIDE_LIKE}))
        if self.like and others:
            raise KeyProblem("cannot be combined with like, which says who reads what", others[-1])
        return self

    def identity(self) -> Any:
        identity = self.describe()
        if self.like:
            identity["like"] = self.like.identity()
        if self.missing:  # a run that took its masks in another way is not carried on
            identity["masks"] = "new in each round"
        return identity

    @property
    def is_regular(self) -> bool:
        """Whether its lists of cases are a few ranges, however large the study is."""
        return not (self.missing or self.like)

    @property
    def patients(self) -> Patients | None:
        """Those of the real study that it is like, if that has several cases of some patient."""
        return self.like.patients if self.like else None

    @property
    def crossed(self) -> bool:
        """Whether every reader reads every case in every modality."""
        if self.missing or (self.like and not self.like.layout.crossed_readings):
            return False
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
        parts = [f"reads as in {self.like.file}"] if self.like else []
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
        if self.missing:
            whole = parts or ["crossed"]
            parts = [*whole, f"with {100 * self.missing:g}% of reads missing at random"]
        return ", ".join(parts) or "fully crossed"

    def least_sizes(self, modalities: int) -> list[int]:
        """The fewest readers, absent cases and present cases that leave no group empty."""
        if self.like:
            return [self.like.least_readers(each=1), 1, 1]
        return [self.groups * (1 if paired else modalities) for paired in self.paired]

    def least_analysed_readers(self, modalities: int, fixed: bool) -> int:
        """The fewest readers for an analysis. Random readers need two in each modality."""
        if self.like:
            return self.like.least_readers(each=1 if fixed else 2)
        readers = self.least_sizes(modalities)[0]
        return readers if fixed else max(readers, 2 * readers // self.groups)

    @property
    def least_share(self) -> float:
        """The share of its group's cases that the lightest reading is expected to take."""
        planned = self.like.least_share if self.like else min(self.workloads)
        return planned * (1 - self.missing)

    def least_group(self, cases: int) -> int:
        """The fewest cases that a group needs, for each of its readers to get so many."""
        if cases <= 1:  # even the lightest workload is given one case
            return 1
        return math.ceil((cases - 0.5) / min(self.workloads))

    def layout(self, cell: Cell, names: Sequence[str], mask: Mask = ()) -> Layout:
        """Who reads what in a study of this size, whose modalities have these names."""
        if self.is_regular:
            return ListedLayout(self._planned_lists(cell, names), cell.n0, cell.n1)
        return ListedLayout(_irregular_lists(self, cell, tuple(names), mask), cell.n0, cell.n1)

    def planned_layout(self, cell: Cell, names: Sequence[str]) -> Layout:
        """The layout before any read goes missing."""
        return self.model_copy(update={"missing": 0}).layout(cell, names)

    def missing_share(self, cell: Cell, names: Sequence[str]) -> float:
        """The share of the planned reads that is lost on average, without the algorithm's."""
        if not self.missing:
            return 0.0
        planned = 0
        lost = 0.0
        for name, lists in zip(names, self.planned_layout(cell, names).case_lists, strict=True):
            if name == self.algorithm:
                continue
            for number, rows in Counter(itertools.chain(*lists.of_reader.values())).items():
                for cases in case_counts(lists.distinct[number]).tolist():
                    planned += rows * cases
                    lost += rows * mean_lost(cases, self.missing)
        return lost / max(planned, 1)

    def _planned_lists(self, cell: Cell, names: Sequence[str]) -> list[CaseLists]:
        """[modality], before any read goes missing."""
        if self.crossed:
            everything = CaseList(slice(0, cell.n0), slice(0, cell.n1))
            lists = CaseLists([everything], dict.fromkeys(range(cell.n_readers), (0,) * cell.k))
            return [lists] * len(names)
        if self.like:
            return self.like.case_lists(cell, names)
        return [
            CaseLists.repeated(self._cases_of_readers(cell, names, modality), cell.k)
            for modality in range(len(names))
        ]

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


@lru_cache(maxsize=16)
def _irregular_lists(
    design: Design, cell: Cell, names: tuple[str, ...], mask: Mask
) -> list[CaseLists]:
    """[modality]. They take long enough to make that each round should not make them again."""
    planned = design._planned_lists(cell, names)
    if not design.missing:
        return planned
    return [
        lists if name == design.algorithm else with_missing(lists, design.missing, mask, modality)
        for modality, (name, lists) in enumerate(zip(names, planned, strict=True))
    ]
