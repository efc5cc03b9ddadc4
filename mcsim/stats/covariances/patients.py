"""Covariances of rows where the patient is the sampled unit, and has several cases.

The terms are those of the one-shot estimate, with each patient in the place of a case, weighed by
its share of the cases. Each sum is divided by what it would come to for a term of 1.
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


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[row, row, study], from two arrays [study, row, patient]."""
    return (first @ second.swapaxes(1, 2)).transpose(1, 2, 0)


def _over(sums: np.ndarray, scale: np.ndarray, known: np.ndarray) -> np.ndarray:
    return sums * np.divide(1, scale, np.zeros_like(scale), where=known & (scale > 0))[..., None]


def _wins(batch: Batch, studies: slice, patient: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """[study, row, *shape]: `patient_wins`, as shares of each row's pairs of cases."""
    both = np.concatenate([batch.absent[..., studies], batch.present[..., studies]], axis=1)
    scores = np.ascontiguousarray(both.transpose(2, 0, 1)).reshape(-1, len(patient))
    wins: np.ndarray = np.zeros((len(scores), *shape))
    patient_wins(scores, scores.argsort(), batch.absent.shape[1], patient, None, wins)
    wins = wins.reshape(-1, len(both), *shape)
    return np.divide(wins, 2 * batch.layout.workload.prod(axis=0)[:, None, None], out=wins)


def own_pairs(batch: Batch, values: np.ndarray) -> np.ndarray:
    """[study, row, patient]: as `Influence.effects`, for the comparisons within each patient."""
    wins = _wins(batch, slice(None), np.concatenate(batch.patient_of), (batch.n_patients, 1))
    return wins[..., 0] - batch.patient_shares.prod(axis=0) * values.T[..., None]


def _by_patient(batch: Batch, truth: int, scores: np.ndarray) -> ByPatient:
    order = np.argsort(batch.patient_of[truth], kind="stable")
    starts = np.unique(batch.patient_of[truth][order], return_index=True)[1]
    counts = np.add.reduceat(batch.layout.read[truth][:, order], starts, axis=1, dtype=float)
    return ByPatient(scores.take(order, axis=1), np.append(starts, len(order)), counts.copy())


def _pair_products_in_lanes(batch: Batch, values: np.ndarray) -> np.ndarray:
    cases = _by_patient(batch, ABSENT, batch.absent), _by_patient(batch, PRESENT, batch.present)
    trials = 2 * batch.layout.workload.prod(axis=0)
    return centred_products(*cases, values) / np.outer(trials, trials)[..., None]


def _pair_products(batch: Batch, values: np.ndarray) -> np.ndarray | None:
    """[row, row, study]: the sum over pairs of patients of the products of centred successes."""
    (seen0, absent), (seen1, present) = (
        np.unique(p, return_inverse=True) for p in batch.patient_of
    )
    if len(seen0) * len(seen1) > _MOST_PATIENT_PAIRS or len(seen0) == 1:
        return None
    if fits_lanes(batch.absent, batch.present):
        return _pair_products_in_lanes(batch, values)
    shares = batch.patient_shares[1][:, seen1, None] * batch.patient_shares[0][:, None, seen0]
    step = max(1, _SUMS_AT_ONCE // shares.size)
    products = []
    for start in range(0, batch.studies, step):
        studies = slice(start, start + step)
        wins = _wins(batch, studies, np.append(absent, present), shares.shape[1:])
        wins -= shares * values.T[studies, :, None, None]
        flat = wins.reshape(*wins.shape[:2], -1)
        products.append(_products(flat, flat))
    return np.concatenate(products, axis=2)


def patient_covariances(influence: Influence, terms: CaseTerms) -> PairCovariances:
    batch = influence.batch
    shares = batch.patient_shares
    overlap = batch.overlap
    known = batch.shared_patients > 1
    skew = shares**2 @ shares.swapaxes(1, 2)
    centred = overlap - skew - skew.swapaxes(1, 2) + overlap**2
    effects = {truth: influence.effects({truth: 1}) for truth in influence.successes}
    sums = {truth: _products(effect, effect) for truth, effect in effects.items()}
    pair = np.zeros_like(next(iter(sums.values())))
    if len(sums) == 2:
        if (by_pair := _pair_products(batch, influence.values)) is not None:
            by_pair -= overlap[1, ..., None] * sums[0] + overlap[0, ..., None] * sums[1]
            both = overlap.prod(axis=0)
            skews = skew.prod(axis=0)
            scale = both - skews - skews.T + both**2 - (centred * overlap[::-1] ** 2).sum(axis=0)
            pair = _over(by_pair, scale, known[0] & known[1])
        if batch.has_mixed_patients:
            # A patient with both truths links them. Each truth's term takes half of that.
            linked = _products(effects[0], effects[1])
            sums = {
                truth: own + (linked + linked.swapaxes(0, 1)) / 2 for truth, own in sums.items()
            }
    estimates = [
        _over(own, centred[truth], known[truth]) - overlap[1 - truth, ..., None] * pair
        for truth, own in sums.items()
    ]
    stacked = np.array([*estimates, pair][: len(terms)])
    first, second = np.triu_indices(len(batch.layout.reader))
    by_pair = np.ascontiguousarray(stacked[:, first, second])
    return PairCovariances(batch, terms, batch.layout.by_unit(influence.values), by_pair)
