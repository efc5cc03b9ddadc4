"""Covariances of rows whose patients have unequal shares, from several cases each or from weights.

The terms are those of the one-shot estimate, with each patient in the place of a case. Each sum of
products is divided by what it would come to for a term of 1. docs/covariances.md has the formulas.
"""

import numpy as np

from mcsim.kernels.ranking.pair_blocks import has_many_pairs, pair_blocks, run_edges
from mcsim.kernels.ranking.patient_pairs import MOST_COMPARISONS, ByPatient, centred_products
from mcsim.kernels.ranking.patient_sums import patient_wins
from mcsim.kernels.ranking.study_lanes import fills_lanes, with_spare_lanes
from mcsim.stats.batch import ABSENT, PRESENT, Batch
from mcsim.stats.covariances.influence import Influence
from mcsim.stats.covariances.of_units import PairCovariances
from mcsim.stats.covariances.pairs import CaseTerms

MOST_PATIENT_PAIRS = 1 << 16  # beyond this, the pair term is too small to be worth its cost
_SUMS_AT_ONCE = 1 << 17


def patient_covariances(influence: Influence, terms: CaseTerms) -> PairCovariances:
    batch = influence.batch
    sums = {truth: influence.products(truth) for truth in influence.successes}
    divisors = _by_pair(_divisor(batch.overlap, _skew(batch)))
    is_known = _by_pair(batch.shared_patients > 1)
    estimates = np.empty((len(terms), divisors.shape[1], batch.studies))
    if len(sums) == 1:
        (truth,) = sums
        estimates[0] = sums[truth] * _inverse(divisors[truth], is_known[truth])
    else:
        pair_term = _pair_term(influence, sums, divisors)
        if batch.has_mixed_patients:
            # A patient with both truths links them. Each truth's term takes half of that.
            linked = influence.effects({ABSENT: 1}) @ influence.effects({PRESENT: 1}).mT
            half = _by_pair(linked + linked.mT).T / 2
            sums = {truth: own + half for truth, own in sums.items()}
        overlap = _by_pair(batch.overlap)[..., None]
        for truth, other in ((ABSENT, PRESENT), (PRESENT, ABSENT)):
            with_pair_term = sums[truth] * _inverse(divisors[truth], is_known[truth])
            estimates[truth] = with_pair_term - overlap[other] * pair_term
        estimates[-1] = pair_term
    return PairCovariances(batch, terms, batch.layout.by_unit(influence.values), estimates)


def own_pairs(batch: Batch, values: np.ndarray) -> np.ndarray:
    """[study, row, patient]: as `Influence.effects`, for the comparisons within each patient."""
    wins = _wins(batch, slice(None), np.concatenate(batch.patient_of), (batch.n_patients, 1))
    return wins[..., 0] - batch.patient_shares.prod(axis=0) * values.T[..., None]


def _by_pair(matrices: np.ndarray) -> np.ndarray:
    """[..., pair]: the upper triangles of matrices[..., row, row]."""
    return matrices[..., *np.triu_indices(matrices.shape[-1])]


def _skew(batch: Batch) -> np.ndarray:
    """[truth, row, row]: the sum over patients of one row's share, squared, times the other's."""
    return batch.patient_shares**2 @ batch.patient_shares.swapaxes(1, 2)


def _divisor(overlap: np.ndarray, skew: np.ndarray) -> np.ndarray:
    """[..., row, row]: what a covariance of 1 adds to a sum of products about the rows' means."""
    return overlap - skew - skew.swapaxes(-1, -2) + overlap**2


def _inverse(divisor: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """[pair, 1]: 1 over divisor[pair], and 0 where the two rows cannot tell."""
    return np.divide(1, divisor, np.zeros_like(divisor), where=is_known & (divisor > 0))[:, None]


def _pair_term(
    influence: Influence, sums: dict[int, np.ndarray], divisors: np.ndarray
) -> np.ndarray:
    """[pair, study]: what the products over pairs of patients hold beyond each truth's sums."""
    batch = influence.batch
    products = _pair_products(batch, influence.values)
    if products is None:
        return np.zeros_like(sums[ABSENT])
    absent, present = _by_pair(batch.overlap)
    products -= present[:, None] * sums[ABSENT]
    products -= absent[:, None] * sums[PRESENT]
    divisor = _by_pair(_divisor(batch.overlap.prod(axis=0), _skew(batch).prod(axis=0)))
    divisor -= divisors[ABSENT] * present**2 + divisors[PRESENT] * absent**2
    products *= _inverse(divisor, _by_pair(batch.shared_patients > 1).all(axis=0))
    return products


def _pair_products(batch: Batch, values: np.ndarray) -> np.ndarray | None:
    """[pair, study]: the sum over pairs of patients of the products of centred successes.

    None if the pair term is left out.
    """
    absent, absent_of_case = np.unique(batch.patient_of[ABSENT], return_inverse=True)
    present, present_of_case = np.unique(batch.patient_of[PRESENT], return_inverse=True)
    if len(absent) * len(present) > MOST_PATIENT_PAIRS or len(absent) == 1:
        return None
    comparisons = np.bincount(absent_of_case).max() * np.bincount(present_of_case).max()
    is_thinned = batch.may_thin_pairs and has_many_pairs(len(absent), len(present))
    suits_lanes = comparisons <= MOST_COMPARISONS and not batch.is_weighted
    if suits_lanes and (fills_lanes(batch.absent) or is_thinned):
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
        products.append(_by_pair(flat @ flat.mT))
    return np.concatenate(products).T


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
    absent = _in_twos(batch, ABSENT, batch.absent)
    present = _in_twos(batch, PRESENT, batch.present)
    edges = (run_edges(np.vstack([own.counts, np.diff(own.starts)])) for own in (absent, present))
    blocks = pair_blocks(*edges, batch.may_thin_pairs)
    products = centred_products(absent, present, blocks, with_spare_lanes(values))
    trials = 2 * batch.layout.workload.prod(axis=0)
    return products[:, : batch.studies] / _by_pair(np.outer(trials, trials))[:, None]


def _in_twos(batch: Batch, truth: int, scores: np.ndarray) -> ByPatient:
    order = np.argsort(batch.patient_of[truth], kind="stable")
    _, firsts, sizes = np.unique(
        batch.patient_of[truth][order], return_index=True, return_counts=True
    )
    is_odd = sizes % 2 == 1
    cases = np.insert(order, (firsts + sizes)[is_odd], -1)
    starts = np.append(0, np.cumsum(sizes + is_odd))
    counts = np.add.reduceat(batch.layout.read[truth][:, order], firsts, axis=1, dtype=float)
    return ByPatient(with_spare_lanes(scores), cases, starts, counts.copy())
