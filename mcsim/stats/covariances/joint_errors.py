"""How estimates covary that share readers or patients, but are not modalities of one batch.

Sensitivity and specificity are such estimates, and so are those of two subgroups.
"""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.cautious import CautiousT
from mcsim.stats.inference.spread import NO_SPREAD, deviations_by_reader, weights_without_cases
from mcsim.stats.methods.jackknife import left_out_effects


class Errors(NamedTuple):
    """A contrast's error, by its sources. Readers and patients have the whole study's numbers."""

    by_reader: np.ndarray
    """[study, reader]: their squares add up to the spread."""
    by_patient: np.ndarray
    """[study, patient]"""
    in_spread: np.ndarray
    """[study, reader, patient]: what patients add to `by_reader`, which must not count twice."""
    panel: frozenset[int]
    """The random readers."""
    random_readers: float
    """The fewest in a modality; infinite if all are fixed."""
    patients: float
    """The effective number, in the truth and the modality that have fewest."""

    @classmethod
    def of(
        cls, estimates: Estimates, contrast: np.ndarray, fixed: Container[int], fixed_cases: bool
    ) -> Self:
        batch = estimates.batch
        layout = batch.layout
        used = np.flatnonzero(contrast).tolist()
        deviations = deviations_by_reader(layout, contrast, fixed)
        panels = [len(layout.units_of(m)) for m in used if m not in fixed]
        effects = np.zeros((batch.studies, len(layout.readings), 0))
        patients = np.inf
        if not fixed_cases:
            effects = estimates.once(_unit_effects)
            truths = estimates.estimand.truths
            patients = min(batch.effective_patients(m, truth) for m in used for truth in truths)
        return cls(
            by_reader=(deviations @ estimates.values).T,
            by_patient=weights_without_cases(layout, contrast) @ effects,
            in_spread=deviations @ effects,
            panel=frozenset(np.flatnonzero(deviations.any(axis=1)).tolist()),
            random_readers=min(panels, default=np.inf),
            patients=patients,
        )


def _unit_effects(estimates: Estimates) -> np.ndarray:
    """[study, unit, patient]"""
    batch = estimates.batch
    found = estimates.once(left_out_effects)
    numbers = found.patients
    if batch.study_patients is not None:
        numbers = batch.study_patients[numbers]
    by_unit = batch.layout.by_unit(found.effects.swapaxes(0, 1)).swapaxes(0, 1)
    effects = np.zeros((*by_unit.shape[:2], numbers.max() + 1))
    effects[..., numbers] = by_unit
    return effects


def _products(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """[estimate, estimate, study]: sums of products of arrays[study, ...], padded with zeros."""
    stacked = np.zeros((len(arrays), *np.max([own.shape for own in arrays], axis=0)))
    for place, own in enumerate(arrays):
        stacked[place][tuple(slice(size) for size in own.shape)] = own
    flat = stacked.reshape(*stacked.shape[:2], -1).swapaxes(0, 1)
    return (flat @ flat.mT).transpose(1, 2, 0)


class JointErrors:
    """The two parts of the covariance of every two of some estimates."""

    def __init__(self, errors: Sequence[Errors]) -> None:
        by_reader, by_patient, in_spread, _, readers, patients = zip(*errors, strict=True)
        self._spread = _products(by_reader)
        self._cases = _products(by_patient) - _products(in_spread)
        self._readers = np.array(readers, float)
        self._patients = np.array(patients)

    def of_sum(self, places: np.ndarray, weights: Any, estimate: Any = 0.0) -> CautiousT:
        """The t test of a weighted sum of the estimates at places[term, ...].

        `weights` broadcasts to [term, ..., study].
        """

        def variance(matrix: np.ndarray) -> np.ndarray:
            block = matrix[places[:, None], places]
            return (weights[:, None] * weights * block).sum(axis=(0, 1))

        spread = variance(self._spread)
        readers = self._readers[places].min(axis=0)[..., None]
        return CautiousT(
            estimate,
            np.where(spread < NO_SPREAD, 0, spread),
            variance(self._cases),
            spread_df=readers - 1,
            random_readers=readers,
            patients=self._patients[places].min(axis=0)[..., None],
            bias=0.0,
        )
