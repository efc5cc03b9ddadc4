"""Coefficients that a pilot's sampling error leaves plausible. docs/planning.md has the formula.

A planned variance is made of five mean squares: that of the readers, and for each truth those of
the cases and of reader×case. Each is taken as a scaled χ², and is divided by its quantiles in turn.
The cases' degrees of freedom come from the data, since a few hard cases can carry most of the sum.
A sixth factor, common to the case terms, allows for a panel that happens to be more or less steady.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from mcsim.stats.batch import Batch
from mcsim.stats.covariances.one_shot import common_readers
from mcsim.stats.theory.terms import SEVEN

_DRAWS = 503
_KOROBOV_BASE = 59


def _quantiles(coordinate: int) -> np.ndarray:
    """[draw]: one coordinate of a lattice that fills the cube evenly, and so needs no seed."""
    step = pow(_KOROBOV_BASE, coordinate, _DRAWS)
    return (step * np.arange(_DRAWS) % _DRAWS + 0.5) / _DRAWS


_READER_QUANTILES = _quantiles(0)
_CASE_QUANTILES = _quantiles(1), _quantiles(2)  # by truth
_INTERACTION_QUANTILES = _quantiles(3), _quantiles(4)
_COMMON_QUANTILES = _quantiles(5)

# Places among α1..α7:
_CASE_TERM = SEVEN.names.index("α1"), SEVEN.names.index("α2")  # by truth
_READER_TERM = SEVEN.names.index("α4")
_INTERACTION_TERM = SEVEN.names.index("α5"), SEVEN.names.index("α6")
_PAIR_INTERACTION_TERM = SEVEN.names.index("α7")


class Plausible(NamedTuple):
    """A contrast's α1..α7 at the planned readings."""

    estimated: np.ndarray
    draws: np.ndarray  # [draw, term]


class _Squares(NamedTuple):
    """The squares behind one truth's mean squares, from each patient's effect on each reader."""

    of_cases: np.ndarray  # [patient]: of its mean effect over readers
    of_interaction: np.ndarray  # [patient]: of its effects about that mean, summed
    of_readers: np.ndarray  # [reader]: the mean square of the effects on that reader
    panels: np.ndarray  # [patient]: how many readers read it

    @classmethod
    def of(cls, effects: np.ndarray, is_read: np.ndarray) -> _Squares:
        """Both arrays are [reader, patient]. A patient that nobody read is left out."""
        is_used = is_read.any(axis=0)
        effects = effects[:, is_used]
        is_read = is_read[:, is_used]
        panels = is_read.sum(axis=0)
        mean_effects = effects.sum(axis=0) / panels
        return cls(
            of_cases=mean_effects**2,
            of_interaction=(is_read * (effects - mean_effects) ** 2).sum(axis=0),
            of_readers=(effects**2).sum(axis=1) / is_read.sum(axis=1),
            panels=panels,
        )

    @property
    def case_df(self) -> float:
        return _degrees_of_freedom(self.of_cases, most=len(self.panels) - 1)

    @property
    def interaction_df(self) -> float:
        most = max(self.panels.sum() - len(self.panels), 1)
        return _degrees_of_freedom(self.of_interaction, most)


def _degrees_of_freedom(squares: np.ndarray, most: float) -> float:
    """The degrees of freedom of a χ² that varies as much as the sum of these squares would."""
    scatter = np.sum((squares - squares.mean()) ** 2)
    if not scatter:
        return most
    return float(np.clip(2 * squares.sum() ** 2 / scatter, 1, max(most, 1)))


def _factors(df: float, quantiles: np.ndarray) -> np.ndarray:
    """[draw]: how many times its estimate a true mean square may be."""
    return df / chdtri(df, quantiles)


def plausible_coefficients(
    batch: Batch,
    effects: dict[int, np.ndarray],
    contrast: np.ndarray,
    as_read: np.ndarray,
    planned: np.ndarray,
) -> Plausible:
    """Draws around a contrast's α1..α7.

    Parameters
    ----------
    batch : Batch
        The pilot.
    effects : dict
        For each truth that matters, [row, patient]: what the patient does to the row's estimate,
        times the number of patients. It is 0 where the row did not read the patient.
    contrast : numpy.ndarray
        Weights on the pilot's modalities.
    as_read, planned : numpy.ndarray
        The estimates of α1..α7, at the pilot's readings and at the planned ones.
    """
    layout = batch.layout
    readers = common_readers(layout, contrast)
    rows = np.flatnonzero((contrast[layout.modality] != 0) & np.isin(layout.reader, readers))
    row_weights = contrast[layout.modality[rows]] * layout.share[rows]
    by_reader = np.equal.outer(readers, layout.reader[rows]) * row_weights  # [reader, row]
    one_over_patients = np.diagonal(batch.overlap, axis1=1, axis2=2)[:, rows]  # [truth, row]

    draws = np.tile(planned, (_DRAWS, 1))
    reader_mean_square = as_read[_READER_TERM]
    unsteadiness = np.zeros(len(readers))
    for truth, own_effects in effects.items():
        is_read = np.abs(by_reader) @ batch.patient_shares[truth, rows] > 0
        squares = _Squares.of(by_reader @ own_effects[rows], is_read)
        unsteadiness += squares.of_readers
        case_factors = _factors(squares.case_df, _CASE_QUANTILES[truth])
        interaction_factors = _factors(squares.interaction_df, _INTERACTION_QUANTILES[truth])

        # The interaction is part of the other two mean squares, whose terms are what it leaves.
        interaction = max(as_read[_INTERACTION_TERM[truth]], 0)
        in_case_means = interaction / squares.panels.mean()
        in_reader_means = interaction * one_over_patients[truth].mean()
        case_mean_square = max(as_read[_CASE_TERM[truth]] + in_case_means, 0)
        reader_mean_square += in_reader_means
        if len(readers) > 1 and squares.panels.max() == 1:  # each reader's mean has its own cases
            of_own_cases = case_mean_square * one_over_patients[truth].mean()
            reader_mean_square += of_own_cases
            draws[:, _READER_TERM] -= of_own_cases * (case_factors - 1)

        draws[:, _CASE_TERM[truth]] += case_mean_square * (case_factors - 1)
        draws[:, _CASE_TERM[truth]] -= in_case_means * (interaction_factors - 1)
        draws[:, _READER_TERM] -= in_reader_means * (interaction_factors - 1)
        draws[:, _INTERACTION_TERM[truth]] *= interaction_factors

    reader_mean_square += as_read[_PAIR_INTERACTION_TERM] * one_over_patients.prod(axis=0).mean()
    reader_factors = _factors(max(len(readers) - 1, 1), _READER_QUANTILES)
    draws[:, _READER_TERM] += max(reader_mean_square, 0) * (reader_factors - 1)

    common_df = _degrees_of_freedom(unsteadiness, most=layout.workload.sum())
    draws[:, ~SEVEN.reader] *= _factors(common_df, _COMMON_QUANTILES)[:, None]
    return Plausible(planned.clip(0), draws)
