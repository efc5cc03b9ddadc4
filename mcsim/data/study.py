"""A real reader study as arrays."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mcsim.data.batch import Batch, Layout


@dataclass(frozen=True)
class Study:
    name: str
    modalities: list[str]
    readers: list[str]
    modality: np.ndarray  # [row]
    reader: np.ndarray  # [row]
    scores: np.ndarray  # [row, case], and NaN where unread
    truth: np.ndarray  # [case]
    patient: np.ndarray  # [case]
    algorithms: frozenset[int]
    """Modalities whose one reader is the thing under test, not a sample."""
    notes: list[str]
    levels: tuple[str, ...] = ()
    """The words that the scores 1, 2, ... stand for."""
    is_calls: bool = False
    """Whether the scores 1 and 0 stand for words that mean yes and no."""
    checksums: dict[str, str] = field(default_factory=dict)

    @cached_property
    def batch(self) -> Batch:
        seen = ~np.isnan(self.scores).all(axis=0)
        classes = [seen & (self.truth == truth) for truth in (0, 1)]
        absent, present = (self.scores[:, members].copy(order="C") for members in classes)
        layout = Layout(self.modality, self.reader, (~np.isnan(absent), ~np.isnan(present)))
        in_order = np.concatenate([self.patient[members] for members in classes])
        numbers, distinct = pd.factorize(in_order)
        patients = numbers[: absent.shape[1]], numbers[absent.shape[1] :]
        is_clustered = len(distinct) < len(numbers)
        return Batch(
            layout, absent[..., None], present[..., None], patients if is_clustered else None
        )

    @property
    def truths(self) -> list[int]:
        """Those of which some case was read."""
        return [truth for truth, read in enumerate(self.batch.layout.read) if read.size]

    @cached_property
    def is_binary(self) -> bool:
        """Whether every read is a yes or a no."""
        if self.levels:
            return len(self.levels) == 2
        return not ((self.scores != 0) & (self.scores != 1) & ~np.isnan(self.scores)).any()

    def part(self, name: str, chosen: np.ndarray) -> Self | None:
        """Some of the reads [row, case]. A reading that then lacks a truth is left out."""
        read = chosen & ~np.isnan(self.scores)
        has = np.array([read[:, self.truth == truth].any(axis=1) for truth in (0, 1)])
        rows = has[has.any(axis=1)].all(axis=0) & has.any(axis=0)
        if not rows.any():
            return None
        used, modality = np.unique(self.modality[rows], return_inverse=True)
        dropped = int(has.any(axis=0).sum() - rows.sum())
        return replace(
            self,
            name=f"{self.name}, {name}",
            modalities=[self.modalities[index] for index in used],
            modality=modality,
            reader=self.reader[rows],
            scores=np.where(read, self.scores, np.nan)[rows],
            algorithms=frozenset(i for i, index in enumerate(used) if index in self.algorithms),
            notes=[f"Readings left out for having only one truth here: {dropped}."] * bool(dropped),
        )
