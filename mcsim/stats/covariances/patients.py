"""Covariances of rows whose patients have unequal shares, from several cases each or from weights.

The terms are those of the one-shot estimate, with each patient in the place of a case. Each sum of
products is divided by what it would come to for a term of 1. docs/covariances.md has the formulas.
"""

import numpy as np

from mcsim.kernels.ranking.patient_pairs import ByPatient, centred_products
from mcsim.kernels.ranking.patient_sums import patient_wins
from mcsim.kernels.ranking.placements import fits_lanes
from mcsim.stats.batch import ABSENT, PRESENT, Batch
from mcsim.stats.covariances.influence import Influence
from mcsim.stats.covariances.of_units import PairCovariances
from mcsim.stats.covariances.pairs import CaseTerms

_MOST_PATIENT_PAIRS = 1 << 16  # beyond this, the pair term is too small to be worth its cost
_SUMS_AT_ONCE = 1 << 17


def patient_covariances(influence: Influence, terms: CaseTerms) -> PairCovariances:
    batch = influence.batch
    effects = {truth: influence.effects({truth: 1}) for truth in influence.successes}
    sums = {truth: _products(own, own) for truth, own in effects.items()}
    divisors = _divisor(batch.overlap, _skew(batch))
    is_known = batch.shared_patients > 1
    if len(sums) == 1:
        (truth,) = sums
        estimates = [_divided(sums[truth], divisors[truth], is_known[truth])]
    else:
        pair_term = _pair_term(influence, sums, divisors)
        if batch.has_mixed_patients:
            # A patient with both truths links them. Each truth's term takes half of that.
            linked = _products(effects[ABSENT], effects[PRESENT])
            half = (linked + linked.swapaxes(0, 1)) / 2
            sums = {truth: own + half for truth, own in sums.items()}
        estimates = []
        for truth, other in ((ABSENT, PRESENT), (PRESENT, ABSENT)):
            with_pair_term = _divided(sums[truth], divisors[truth], is_known[truth])
            estimates.append(with_pair_term - batch.overlap[other, ..., None] * pair_term)
        estimates.append(pair_term)
    first, second = np.triu_indices(len(batch.layout.reader))
    by_pair = np.ascontiguousarray(np.array(estimates)[:, first, second])
    return PairCovariances(batch, terms, batch.layout.by_unit(influence.values), by_pair)


def own_pairs(batch: Batch, values: np.ndarray) -> np.ndarray:
    """[study, row, patient]: as `Influence.effects`, for the comparisons within each patient."""
    wins = _wins(batch, slice(None), np.concatenate(batch.patient_of), (batch.n_patients, 1))
    return wins[..., 0] - batch.patient_shares.prod(axis=0) * values.T[..., None]


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[row, row, study]: the sum over patients of products of two arrays [study, row, patient]."""
    return (first @ second.swapaxes(1, 2)).transpose(1, 2, 0)


def _skew(batch: Batch) -> np.ndarray:
    """[truth, row, row]: the sum over patients of one row's share, squared, times the other's."""
    return batch.patient_shares**2 @ batch.patient_shares.swapaxes(1, 2)


def _divisor(overlap: np.ndarray, skew: np.ndarray) -> np.ndarray:
    """[..., row, row]: what a covariance of 1 adds to a sum of products about the rows' means."""
    return overlap - skew - skew.swapaxes(-1, -2) + overlap**2


def _divided(sums: np.ndarray, divisor: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """sums[row, row, study] over divisor[row, row], and 0 where the two rows cannot tell."""
    inverse = np.divide(1, divisor, np.zeros_like(divisor), where=is_known & (divisor > 0))
    return sums * inverse[..., None]


def _pair_term(
    influence: Influence, sums: dict[int, np.ndarray], divisors: np.ndarray
) -> np.ndarray:
    """[row, row, study]: what the products over pairs of patients hold beyond each truth's sums."""
    batch = influence.batch
    products = _pair_products(batch, influence.values)
    if products is None:
        return np.zeros_like(sums[ABSENT])
    absent, present = batch.overlap
    products -= present[..., None] * sums[ABSENT] + absent[..., None] * sums[PRESENT]
    divisor = _divisor(absent * present, _skew(batch).prod(axis=0))
    divisor -= divisors[ABSENT] * present**2 + divisors[PRESENT] * absent**2
    return _divided(products, divisor, (batch.shared_patients > 1).all(axis=0))


def _pair_products(batch: Batch, values: np.ndarray) -> np.ndarray | None:
    """[row, row, study]: the sum over pairs of patients of the products of centred successes.

    None if the pair term is left out.
    """
    absent, absent_of_case = np.unique(batch.patient_of[ABSENT], return_inverse=True)
    present, present_of_case = np.unique(batch.patient_of[PRESENT], return_inverse=True)
    if len(absent) * len(present) > _MOST_PATIENT_PAIRS or len(absent) == 1:
        return None
    if fits_lanes(batch.absent, batch.present) and not batch.is_weighted:
        return _pair_products_in_lanes(batch, values)
    patient = np.append(absent_of_case, present_of_case)
    absent_shares, present_shares = batch.patient_shares
    shares = present_shares[:, present, None] * absent_shares[:, None, absent]
    step = max(1, _SUMS_AT_ONCE // shares.size)
    products = []
    for start in range(0, batch.studies, step):
        studies = slice(start, start + step)
        wins = _wins(batch, studies, patient, shares.shape[1:])
        wins -= shares * values.T[studies, :, None, None]
        flat = wins.reshape(*wins.shape[:2], -1)
        products.append(_products(flat, flat))
    return np.concatenate(products, axis=2)


def _wins(batch: Batch, studies: slice, patient: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """[study, row, *shape]: `patient_wins`, as shares of the weight of a row's pairs of cases."""
    scores = batch.score_rows(studies)
    n0 = batch.absent.shape[1]
    wins: np.ndarray = np.zeros((len(scores), *shape))
    patient_wins(scores, scores.argsort(), n0, patient, batch.unequal_weights, wins)
    wins = wins.reshape(-1, len(batch.absent), *shape)
    wins /= 2 * batch.total_weight.prod(axis=0)[:, None, None]
    return wins


def _pair_products_in_lanes(batch: Batch, values: np.ndarray) -> np.ndarray:
    absent = _sorted_by_patient(batch, ABSENT, batch.absent)
    present = _sorted_by_patient(batch, PRESENT, batch.present)
    trials = 2 * batch.layout.workload.prod(axis=0)
    return centred_products(absent, present, values) / np.outer(trials, trials)[..., None]


def _sorted_by_patient(batch: Batch, truth: int, scores: np.ndarray) -> ByPatient:
    order = np.argsort(batch.patient_of[truth], kind="stable")
    _, starts = np.unique(batch.patient_of[truth][order], return_index=True)
    counts = np.add.reduceat(batch.layout.read[truth][:, order], starts, axis=1, dtype=float)
    return ByPatient(scores.take(order, axis=1), np.append(starts, len(order)), counts.copy())
