"""Study sizes, and who reads which cases in which modality."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, model_validator

from mcsim.common import limits
from mcsim.common.fields import Positive, Spec, Text, as_list, whole, within
from mcsim.stats.layout import Layout

_OTHER_CASES = {
    (False, False): "cases",
    (False, True): "absent cases",
    (True, False): "present cases",
}
"""By whether the absent and the present cases are paired."""


class Cell(NamedTuple):
    n_readers: int
    n0: int
    n1: int
    k: int = 1

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self._asdict().items())


def present_cases(total: Any, prevalence: Any) -> Any:
    """The nearest whole number, with a half rounded up."""
    return np.floor(total * prevalence + 0.5 + 1e-9)


def _part(items: range, index: int, parts: int) -> range:
    return items[len(items) * index // parts : len(items) * (index + 1) // parts]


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
        is_bare = isinstance(data, dict) and data.get("crossover") and data.get("groups", 1) == 1
        return data | {"groups": 2} if is_bare else data

    @property
    def crossed(self) -> bool:
        everything = all(self.paired) and self.groups == 1 and min(self.workloads) == 1
        return everything and self.algorithm is None

    @property
    def paired(self) -> tuple[bool, bool, bool]:
        return self.paired_readers, self.paired_absent, self.paired_present

    @property
    def description(self) -> str:
        parts = []
        if self.groups > 1:
            parts.append(
                f"{'crossover' if self.crossover else 'split plot'} of {self.groups} groups"
            )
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
        """Random readers also need two in each modality."""
        readers = self.least_sizes(modalities)[0]
        return readers if fixed else max(readers, 2 * readers // self.groups)

    def least_group(self, cases: int) -> int:
        """The fewest cases in a group for the lightest workload to come to so many.

        Every reader is given one.
        """
        return math.ceil((cases - 0.5) / min(self.workloads)) if cases > 1 else 1

    def spans(self, cell: Cell, names: Sequence[str]) -> np.ndarray:
        """[modality, reader, truth, 2]: the start and stop of the cases read; zeros for none."""
        modalities = len(names)
        spans = np.zeros((modalities, cell.n_readers, 2, 2), np.int64)
        if self.crossed:
            spans[..., 1] = cell.n0, cell.n1
            return spans
        for modality, group in np.ndindex(modalities, self.groups):
            pools = [
                range(size) if paired else _part(range(size), modality, modalities)
                for size, paired in zip(cell[:3], self.paired, strict=True)
            ]
            if names[modality] == self.algorithm:
                spans[modality, 0] = [(pool.start, pool.stop) for pool in pools[1:]]
                continue
            readers, turn = _part(pools[0], group, self.groups), modality * self.crossover
            cases = [_part(pool, (group + turn) % self.groups, self.groups) for pool in pools[1:]]
            for position, reader in enumerate(readers):
                share = self.workloads[position % len(self.workloads)]
                counts = [max(1, math.floor(share * len(part) + 0.5)) for part in cases]
                spans[modality, reader] = [
                    (part.start, part.start + count)
                    for part, count in zip(cases, counts, strict=True)
                ]
        return spans

    def layout(self, cell: Cell, names: Sequence[str]) -> Layout:
        spans = self.spans(cell, names)
        modality, reader = np.repeat(np.nonzero(spans[..., 0, 1]), cell.k, axis=1)
        start, stop = np.moveaxis(spans[modality, reader], -1, 0)  # each is [row, truth]
        absent, present = (
            (start[:, [truth]] <= np.arange(n)) & (np.arange(n) < stop[:, [truth]])
            for truth, n in enumerate((cell.n0, cell.n1))
        )
        return Layout(modality, reader, (absent, present))
