"""Probes: small simulated studies that estimate the terms of a prediction.

Each yields one group: every modality's mean, then the terms of each pair of modalities.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.drawing.sampler import Draws, Sampler
from mcsim.simulation.measurement import PROBE, Measurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.supply import Supply
from mcsim.simulation.whole_studies import cost_with_covariances, scores_in_study, studies_in_batch
from mcsim.stats.batch import Batch
from mcsim.stats.case_lists import CaseLists
from mcsim.stats.covariances.of_units import Covariances
from mcsim.stats.covariances.one_shot import pair_coefficients, pooled_terms
from mcsim.stats.covariances.pairs import OTHER_READER, SAME_READER
from mcsim.stats.design import Cell, Design
from mcsim.stats.theory.terms import TEN, THIRTEEN, THREE, WITH_SIBLINGS, Terms


def _shape(model: Model, terms: Terms) -> tuple[int, int]:
    return 1, len(model.names) + len(terms) * len(model.pairs)


def _means(found: Covariances) -> list[np.ndarray]:
    """[modality, study]"""
    return [found.mean(modality) for modality in range(found.layout.n_modalities)]


def _ten_terms(found: Covariances, a: int, b: int) -> np.ndarray:
    """[term, study]: the ten coefficients in the covariance of two modalities."""
    return pair_coefficients(found, a, b, found.layout.unit_reader)[THIRTEEN.places(TEN)]


@dataclass(frozen=True)
class CoefficientProbe(Measurement):
    """For a mean of successes: the ten coefficients, by the one-shot estimator."""

    purpose = PROBE

    def shape(self, model: Model) -> tuple[int, int]:
        return _shape(model, TEN)

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return cost_with_covariances(self, drawing, model, cell)

    def held_values(self, model: Model, cell: Cell) -> int:
        return scores_in_study(model, cell)

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        for batch, studies in self._batches(supply, Draws()):
            found = self.estimand.covariances(batch)
            terms = [_ten_terms(found, a, b) for a, b in supply.model.pairs]
            yield np.concatenate([_means(found), *terms])[None, :, :studies]

    def _batches(self, supply: Supply, draws: Draws) -> Iterator[tuple[Batch, int]]:
        at_once = studies_in_batch(self, supply.model, supply.cell)
        return supply.batches(self.design, at_once, draws, ranks_only=self.estimand.ranks_only)


class _View(IntEnum):
    """A part of a sibling probe's study: one reading, of one case of each patient."""

    FIRST_CASES = 0
    FIRST_CASES_REREAD = 1
    BOTH_SIBLINGS = 2
    ABSENT_SIBLINGS = 3
    """With the first present cases."""
    PRESENT_SIBLINGS = 4
    """With the first absent cases."""


@dataclass(frozen=True)
class SiblingProbe(CoefficientProbe):
    """With several cases a patient: the ten coefficients, and the fifteen for siblings.

    It draws two cases of each patient. The first ones alone give the ten. For the fifteen, each
    view of a modality is analysed as if it were a further modality, in which a sibling takes the
    place of the first case. What the estimator finds for a shared case is then that of siblings.
    """

    def shape(self, model: Model) -> tuple[int, int]:
        return _shape(model, WITH_SIBLINGS)

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return 2 * super().cost(drawing, model, cell)

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        model = supply.model
        cell = supply.cell._replace(n0=supply.cell.n0 // 2, n1=supply.cell.n1 // 2)
        layout = Design().layout(cell, model.names)
        layout_of_views = Design().layout(cell._replace(k=1), model.names * len(_View))
        for batch, studies in self._batches(supply, Draws(siblings=True)):
            first_cases = batch.absent[:, : cell.n0].copy(), batch.present[:, : cell.n1].copy()
            of_first_cases = self.estimand.covariances(Batch(layout, *first_cases))
            of_views = self.estimand.covariances(Batch(layout_of_views, *_views(batch, cell.k)))
            terms = []
            for a, b in model.pairs:
                terms.append(_ten_terms(of_first_cases, a, b))
                terms.append(_sibling_terms(of_views, a, b))
            yield np.concatenate([_means(of_first_cases), *terms])[None, :, :studies]


def _views(batch: Batch, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each truth's scores [row, case, study], with the rows of one view after another's."""
    absent, absent_siblings = np.split(batch.absent, 2, axis=1)
    present, present_siblings = np.split(batch.present, 2, axis=1)
    first_reading = slice(0, None, k)
    second_reading = slice(1, None, k)
    scores = {
        _View.FIRST_CASES: (absent[first_reading], present[first_reading]),
        _View.FIRST_CASES_REREAD: (absent[second_reading], present[second_reading]),
        _View.BOTH_SIBLINGS: (absent_siblings[first_reading], present_siblings[first_reading]),
        _View.ABSENT_SIBLINGS: (absent_siblings[first_reading], present[first_reading]),
        _View.PRESENT_SIBLINGS: (absent[first_reading], present_siblings[first_reading]),
    }
    of_absent, of_present = zip(*(scores[view] for view in _View), strict=True)
    return np.concatenate(of_absent), np.concatenate(of_present)


def _sibling_terms(of_views: Covariances, a: int, b: int) -> np.ndarray:
    """[term, study]: the fifteen coefficients in the covariance of two modalities."""
    modalities = of_views.layout.n_modalities // len(_View)
    every_unit = np.ones(len(of_views.values), bool)

    def by_pattern(view: _View, relation: int) -> np.ndarray:
        """The five patterns with siblings, between this view of `a` and the siblings in `b`."""

        def terms_with(other: _View) -> np.ndarray:
            first = view * modalities + a
            second = other * modalities + b
            return pooled_terms(of_views, first, second, relation, every_unit)

        absent_sibling, present_sibling, two_siblings = terms_with(_View.BOTH_SIBLINGS)
        _, _, with_same_present = terms_with(_View.ABSENT_SIBLINGS)
        _, _, with_same_absent = terms_with(_View.PRESENT_SIBLINGS)
        return np.array(
            [absent_sibling, present_sibling, with_same_present, with_same_absent, two_siblings]
        )

    other_reader = by_pattern(_View.FIRST_CASES, OTHER_READER)
    afresh = by_pattern(_View.FIRST_CASES_REREAD, SAME_READER)
    # Two modalities have no reading in common.
    same_reading = by_pattern(_View.FIRST_CASES, SAME_READER) if a == b else afresh
    return np.concatenate([other_reader, afresh - other_reader, same_reading - afresh])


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
class MeritProbe(Measurement):
    """For any estimand: the terms of Eq. 116, which weigh 1, 1/N_R and 1/(N_R·K).

    In a layout that is not crossed, readers have different case lists. Every reader of the probe
    reads every list, which shows how any two lists covary, for one reader and for two. The layout
    then says how often each pair occurs.
    """

    purpose = PROBE

    n_readers: int = 1
    """N_R of the studies that are predicted. In a crossed design the terms do not depend on it."""
    k: int | None = None
    """Their K, where a reader's readings may differ in their cases."""

    @cached_property
    def identity(self) -> Any:
        sizes = [self.n_readers, self.k] if self.k else [self.n_readers]
        return [*super().identity, *sizes]

    def shape(self, model: Model) -> tuple[int, int]:
        return _shape(model, THREE)

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return Performance(self.design, self.estimand).cost(drawing, model, cell)

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        model = supply.model
        cell = supply.cell._replace(n_readers=self.n_readers, k=self.k or supply.cell.k)
        layout = self.design.layout(cell, model.names, supply.mask)
        # A block's mean centres its studies, so a lone study needs an independent second one.
        samplers = [supply.samplers()]
        if supply.block_studies == 1:
            samplers.append(supply.samplers(Draws(cases=1, readers=1)))
        for block in supply.blocks():
            modalities = [
                self._next_block([own[modality] for own in samplers], lists, block.studies)
                for modality, lists in enumerate(layout.case_lists)
            ]
            has_failed = np.any([own.has_failed() for own in modalities], axis=0)
            centred = [own.centred(~has_failed) for own in modalities]
            means = [own.mean() for own in modalities]
            terms = [self._terms(centred[a], centred[b]) for a, b in model.pairs]
            quantities = np.concatenate([means, *terms])
            quantities[:, np.isnan(quantities).any(axis=0)] = np.nan
            yield quantities[None, :, block.window]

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
            noise += same_reading[i, j] * (self.k or readings) * of_noise
        return [case, reader, noise]
