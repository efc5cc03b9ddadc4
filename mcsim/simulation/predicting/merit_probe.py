"""The probe for any estimand, which yields the three terms of Eq. 116.

In a design that is not crossed, readers have different case lists. Every reader of the probe reads
every list, which shows how any two lists covary, for one reader and for two. The design then says
how often each pair occurs.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.measurement import PROBE
from mcsim.simulation.performance import Performance
from mcsim.simulation.predicting.probes import probe_shape
from mcsim.simulation.sampler import Draws, Sampler
from mcsim.simulation.supply import Supply
from mcsim.stats.theory.terms import THREE


@dataclass(frozen=True)
class _CaseLists:
    """Those of one modality."""

    spans: np.ndarray  # [list, truth, (start, stop)]
    of_reader: dict[int, int]

    @classmethod
    def of(cls, spans: np.ndarray) -> _CaseLists:
        readers = np.flatnonzero(spans[:, 0, 1])
        distinct, which = np.unique(spans[readers], axis=0, return_inverse=True)
        return cls(distinct, dict(zip(readers.tolist(), which.ravel().tolist(), strict=True)))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of values[list, ...], over the design's readers."""
        shares = np.bincount([*self.of_reader.values()]) / len(self.of_reader)
        return np.tensordot(shares, values, 1)

    def pairs(self, other: _CaseLists) -> Counter[tuple[int, int]]:
        """How many readers have each list here together with each list there."""
        both = (reader for reader in self.of_reader if reader in other.of_reader)
        return Counter((self.of_reader[reader], other.of_reader[reader]) for reader in both)


def _over_readers(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sample covariance of two arrays [reader, study]."""
    return ((first - first.mean(axis=0)) * second).sum(axis=0) / (len(first) - 1)


def _centred(values: np.ndarray, has_failed: np.ndarray) -> np.ndarray:
    """values[..., study], less the mean of those that have not failed, and scaled for that."""
    count = np.sum(~has_failed)
    if count < 2:
        return np.full_like(values, np.nan)
    mean = values[..., ~has_failed].mean(-1, keepdims=True)
    return (values - mean) * np.sqrt(count / (count - 1))


@dataclass(frozen=True)
class MeritProbe(Performance):
    """Its terms weigh 1, 1/N_R and 1/(N_R·K) in the variance."""

    purpose = PROBE

    planned_readers: int = 1
    """N_R. In a crossed design the terms do not depend on it."""

    @cached_property
    def identity(self) -> Any:
        parts = self.design.identity(), self.estimand.identity(), self.planned_readers
        return [type(self).__name__, *parts]

    def shape(self, model: Model) -> tuple[int, int]:
        return probe_shape(model, len(THREE))

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        planned = supply.cell._replace(n_readers=self.planned_readers)
        lists = [*map(_CaseLists.of, self.design.spans(planned, supply.model.names))]
        # A block's mean centres its studies. A lone study needs an independent twin for that.
        copies = 1 if supply.block_studies > 1 else 2
        samplers = [*zip(*(supply.samplers(Draws(i, i, i)) for i in range(copies)), strict=True)]
        for window in supply.windows():
            values = [
                np.concatenate([self._values(s, own, supply.block_studies) for s in twins], -1)
                for twins, own in zip(samplers, lists, strict=True)
            ]
            quantities = [
                own.mean(v).mean(axis=(0, 1)) for own, v in zip(lists, values, strict=True)
            ]
            has_failed = np.any([np.isnan(v).any(axis=(0, 1, 2)) for v in values], axis=0)
            centred = [_centred(v, has_failed) for v in values]
            for a, b in supply.model.pairs:
                quantities += self._terms(lists[a], lists[b], centred[a], centred[b])
            group = np.array(quantities)
            group[:, np.isnan(group).any(axis=0)] = np.nan
            yield group[None, :, window]

    def _values(self, sampler: Sampler, lists: _CaseLists, studies: int) -> np.ndarray:
        """[list, reader, reading, study], for the next block."""
        slices = [(slice(*span0), slice(*span1)) for span0, span1 in lists.spans]
        values = [
            [
                np.divide(*self.reading_value(sampler, absent[read0], present[read1], slice(None)))
                for read0, read1 in slices
            ]
            for _, absent, present in sampler.block(studies)
        ]
        return np.swapaxes(values, 0, 1).reshape(len(slices), -1, sampler.cell.k, studies)

    def _terms(
        self, first: _CaseLists, second: _CaseLists, values: np.ndarray, others: np.ndarray
    ) -> list[np.ndarray]:
        """For two modalities, from their centred values."""
        readers, k = values.shape[1:3]
        by_reader, others_by_reader = values.mean(axis=2), others.mean(axis=2)
        x, y = first.mean(by_reader), second.mean(others_by_reader)
        case = x.mean(axis=0) * y.mean(axis=0) - _over_readers(x, y) / readers
        reader, noise = np.zeros((2, len(case)))
        for (i, j), count in first.pairs(second).items():
            weight = count * self.planned_readers / (len(first.of_reader) * len(second.of_reader))
            reader += weight * _over_readers(by_reader[i], others_by_reader[j])
            if first is second:
                noise += weight * values[i].var(axis=1, ddof=1).mean(axis=0)
        return [case, reader - noise / k, noise]
