"""Coefficients that a pilot's sampling error leaves plausible.

A planned variance is made of five mean squares: that of the readers, and for each truth those of
the cases and of reader×case. Each is taken as a scaled χ², and is divided by its quantiles in turn.
The cases' degrees of freedom come from the data, since a few hard cases can carry most of the sum.
A sixth factor, common to the case terms, allows for a panel that happens to be more or less steady.
"""

import numpy as np
from scipy.special import chdtri

from mcsim.stats.covariances.influence import Influence

_DRAWS = 503
_LATTICE = np.array([pow(59, power, _DRAWS) for power in range(6)])  # Korobov's
_QUANTILES = (np.outer(_LATTICE, np.arange(_DRAWS)) % _DRAWS + 0.5) / _DRAWS
"""[factor, draw]: points spread evenly over the cube, so that no result depends on a seed."""


def _freedom(squares: np.ndarray, most: float) -> float:
    """The degrees of freedom of a χ² that varies as much as the sum of these would."""
    scatter = np.sum((squares - squares.mean()) ** 2)
    return float(np.clip(2 * squares.sum() ** 2 / scatter, 1, max(most, 1))) if scatter else most


def _factors(freedom: float, quantiles: np.ndarray) -> np.ndarray:
    return freedom / chdtri(freedom, quantiles)


def plausible_coefficients(
    influence: Influence,
    contrast: np.ndarray,
    readers: np.ndarray,
    alpha: np.ndarray,
    planned: np.ndarray,
) -> np.ndarray:
    """[draw, 7], around `planned`, which is the pilot's `alpha` at the planned readings."""
    batch, layout = influence.batch, influence.batch.layout
    rows = np.flatnonzero((contrast[layout.modality] != 0) & np.isin(layout.reader, readers))
    weight = contrast[layout.modality[rows]] * layout.share[rows]
    by_reader = np.equal.outer(readers, layout.reader[rows]) * weight
    overlap = np.diagonal(batch.overlap, axis1=1, axis2=2)  # [truth, row]: 1 over the patients
    draws = np.tile(planned, (_DRAWS, 1))
    mean_square = alpha[3]  # of the readers, once the reader×case terms are added
    reader_squares = np.zeros(len(readers))
    for truth in influence.successes:
        effects = by_reader @ influence.effects({truth: 1 / overlap[truth, :, None]})[0, rows]
        seen = np.abs(by_reader) @ batch.patient_shares[truth, rows] > 0  # [reader, patient]
        effects, seen = effects[:, seen.any(axis=0)], seen[:, seen.any(axis=0)]
        panel, cases = seen.sum(axis=0), seen.shape[1]
        reader_squares += (effects**2).sum(axis=1) / seen.sum(axis=1)
        by_case = effects.sum(axis=0) / panel
        within = (seen * (effects - by_case) ** 2).sum(axis=0)
        case_factor = _factors(_freedom(by_case**2, cases - 1), _QUANTILES[1 + truth])
        within_factor = _factors(
            _freedom(within, max(panel.sum() - cases, 1)), _QUANTILES[3 + truth]
        )

        interaction = max(alpha[4 + truth], 0)
        in_case_means = interaction / panel.mean()
        in_reader_means = interaction * overlap[truth, rows].mean()
        draws[:, truth] += max(alpha[truth] + in_case_means, 0) * (case_factor - 1)
        draws[:, truth] -= in_case_means * (within_factor - 1)
        draws[:, 3] -= in_reader_means * (within_factor - 1)
        draws[:, 4 + truth] *= within_factor
        mean_square += in_reader_means
    mean_square += alpha[6] * overlap[:, rows].prod(axis=0).mean()
    draws[:, 3] += max(mean_square, 0) * (_factors(len(readers) - 1, _QUANTILES[0]) - 1)
    common = _factors(_freedom(reader_squares, layout.workload.sum()), _QUANTILES[5])
    return draws * np.where(np.arange(7) == 3, 1, common[:, None])
