"""The probe for any estimand, which yields the three terms of Eq. 116.

In a layout that is not crossed, readers have different case lists. Every reader of the probe reads
every list, which shows how any two lists covary, for one reader and for two. The layout then says
how often each pair occurs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.measurement import PROBE
from mcsim.simulation.performance import Performance
from mcsim.simulation.predicting.probes import probe_shape
from mcsim.simulation.sampler import Draws, Sampler
from mcsim.simulation.supply import Supply
from mcsim.stats.case_lists import CaseLists
from mcsim.stats.theory.terms import THREE


class _ListValues(NamedTuple):
    """What the probe's readers score on each case list of one modality."""

    lists: CaseLists
    values: np.ndarray  # [list, reader, reading, study]

    def over_lists(self, values: np.ndarray) -> np.ndarray:
        """The mean of values[list, ...], each list weighed by how many readers get it."""
        return np.tensordot(self.lists.readers_of_list / len(self.lists.of_reader), values, 1)

    def mean(self) -> np.ndarray:
        """[study]"""
        return self.over_lists(self.values).mean(axis=(0, 1))

    def has_failed(self) -> np.ndarray:
        """[study]: whether some reading has no value."""
        return np.isnan(self.values).any(axis=(0, 1, 2))

    def centred(self, is_kept: np.ndarray) -> _ListValues:
        """Less the mean of the kept studies, and scaled so that products stay unbiased."""
        count = is_kept.sum()
        if count < 2:
            return self._replace(values=np.full_like(self.values, np.nan))
        mean = self.values[..., is_kept].mean(axis=-1, keepdims=True)
        return self._replace(values=(self.values - mean) * np.sqrt(count / (count - 1)))


def _covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sample covariance along the first axis."""
    return ((first - first.mean(axis=0)) * second).sum(axis=0) / (len(first) - 1)


def _noise_covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[study]: that between readings, from two arrays [reader, reading, study]."""
    deviations = [own - own.mean(axis=1, keepdims=True) for own in (first, second)]
    readings = first.shape[1]
    return (np.multiply(*deviations).sum(axis=1) / (readings - 1)).mean(axis=0)


@dataclass(frozen=True)
class MeritProbe(Performance):
    """Estimates the terms of Eq. 116, which weigh 1, 1/N_R and 1/(N_R·K) in the variance."""

    purpose = PROBE

    n_readers: int = 1
    """N_R of the studies that are predicted. In a crossed design the terms do not depend on it."""

    @cached_property
    def identity(self) -> Any:
        parts = self.design.identity(), self.estimand.identity(), self.n_readers
        return [type(self).__name__, *parts]

    def shape(self, model: Model) -> tuple[int, int]:
        return probe_shape(model, len(THREE))

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        model = supply.model
        layout = self.design.layout(supply.cell._replace(n_readers=self.n_readers), model.names)
        # A block's mean centres its studies, so a lone study needs an independent second one.
        samplers = [supply.samplers()]
        if supply.block_studies == 1:
            samplers.append(supply.samplers(Draws(cases=1, readers=1, noise=1)))
        for window in supply.windows():
            modalities = [
                self._next_block([own[modality] for own in samplers], lists, supply.block_studies)
                for modality, lists in enumerate(layout.case_lists)
            ]
            has_failed = np.any([own.has_failed() for own in modalities], axis=0)
            centred = [own.centred(~has_failed) for own in modalities]
            means = [own.mean() for own in modalities]
            terms = [self._terms(centred[a], centred[b]) for a, b in model.pairs]
            quantities = np.concatenate([means, *terms])
            quantities[:, np.isnan(quantities).any(axis=0)] = np.nan
            yield quantities[None, :, window]

    def _next_block(self, samplers: list[Sampler], lists: CaseLists, studies: int) -> _ListValues:
        """A block of each of one modality's samplers, side by side."""
        blocks = []
        for sampler in samplers:
            by_row = [
                self._of_each_list(sampler, lists, absent, present)
                for absent, present in sampler.block(studies)
            ]
            shape = len(lists.distinct), sampler.cell.n_readers, sampler.cell.k, studies
            blocks.append(np.swapaxes(by_row, 0, 1).reshape(shape))
        return _ListValues(lists, np.concatenate(blocks, axis=-1))

    def _of_each_list(
        self, sampler: Sampler, lists: CaseLists, absent: np.ndarray, present: np.ndarray
    ) -> list[np.ndarray]:
        """[list, study]: the estimand of one reading."""
        values = []
        for cases in lists.distinct:
            numerators, denominator = sampler.estimate(
                self.estimand, absent[cases.absent], present[cases.present], slice(None)
            )
            values.append(numerators / denominator)
        return values

    def _terms(self, first: _ListValues, second: _ListValues) -> list[np.ndarray]:
        """The three terms of two modalities' covariance, from their centred values."""
        _, readers, readings, studies = first.values.shape
        first_by_reader = first.values.mean(axis=2)
        second_by_reader = second.values.mean(axis=2)
        x = first.over_lists(first_by_reader)
        y = second.over_lists(second_by_reader)
        case = x.mean(axis=0) * y.mean(axis=0) - _covariance(x, y) / readers

        pairs_of_readers = len(first.lists.of_reader) * len(second.lists.of_reader)
        same_reader, same_reading = (
            counts * self.n_readers / pairs_of_readers
            for counts in first.lists.pairs_with(second.lists)
        )
        reader = np.zeros(studies)
        for i, j in np.argwhere(same_reader):
            reader += same_reader[i, j] * _covariance(first_by_reader[i], second_by_reader[j])
        noise = np.zeros(studies)
        if first is not second:  # each modality has noise of its own
            return [case, reader, noise]

        for i, j in np.argwhere(same_reader):
            of_noise = _noise_covariance(first.values[i], first.values[j])
            reader -= same_reader[i, j] * of_noise / readings  # what the probe's means still hold
            noise += same_reading[i, j] * readings * of_noise
        return [case, reader, noise]
