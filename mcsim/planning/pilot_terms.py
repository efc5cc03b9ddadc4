"""What a pilot says of the terms of an estimand's variance.

A mean of successes has unbiased covariances. Any other estimand has the jackknife's, which are
taken to fall inversely with the numbers of cases, as in Hillis, Obuchowski and Berbaum (2011).
Each truth's patients have their own term, so that the prevalence can change.
"""

import itertools

import numpy as np

from mcsim.common import limits
from mcsim.errors import InputError
from mcsim.stats.covariances.of_units import Covariances, PairCovariances
from mcsim.stats.covariances.one_shot import (
    coefficients,
    common_readers,
    modality_pairs,
    pooled_terms,
)
from mcsim.stats.covariances.pairs import OTHER_READER, SAME_READER, SAME_READING
from mcsim.stats.estimates import Estimates
from mcsim.stats.methods.jackknife import jackknife
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import CASE_TERMS, DELTA, READER_TERM, SEVEN, TEN, THIRTEEN


def refuse_without_jackknife(source: str, estimates: Estimates) -> None:
    """Refuse a pilot whose jackknife is needed, but would take too long or has no value."""
    batch = estimates.batch
    estimand = estimates.estimand
    if estimand.is_mean_of_successes:
        return
    repeats = jackknife.repeats(estimand, batch.n_patients, estimates.resamples)
    scores = (batch.absent.size + batch.present.size) * repeats
    if fault := limits.excess((scores, "scores to go through", limits.RESAMPLED_SCORES)):
        raise InputError(f"{source}: for this figure of merit, {fault}")
    if batch.layout.workload[estimand.truths].min() <= estimand.least_cases:
        raise InputError(f"{source}: a reading has too few cases to size for {estimand.label}")
    if np.isnan([*estimates.once(_jackknife_effects).values()]).any():
        raise InputError(
            f"{source}: in some reading, or without one of its patients, {estimand.failure}"
        )


def patient_effects(estimates: Estimates) -> dict[int, np.ndarray]:
    """By truth, [row, patient]: what a patient does to a row's estimate, times their number."""
    batch = estimates.batch
    overlap = np.diagonal(batch.overlap, axis1=1, axis2=2)[..., None]  # [truth, row, 1]
    patients = {truth: 1 / overlap[truth] for truth in estimates.estimand.truths}
    if estimates.estimand.is_mean_of_successes:
        return {t: estimates.influence.effects({t: patients[t]})[0] for t in patients}
    return {t: estimates.once(_jackknife_effects)[t] * patients[t] for t in patients}


def _jackknife_effects(estimates: Estimates) -> dict[int, np.ndarray]:
    """By truth, [row, patient]: effects whose products add up to the jackknife's covariances.

    The product for a patient with cases of both truths is divided between them.
    """
    truths = estimates.estimand.truths
    shares = estimates.batch.patient_shares[truths]  # [truth, row, patient]
    matters = shares.any(axis=(0, 1))
    (without,) = estimates.estimand.without_each_patient(estimates.batch)
    deviations = without[:, matters].mean(axis=1, keepdims=True) - without
    whole = shares.sum(axis=0)
    parts = shares / np.where(whole > 0, whole, 1)
    return dict(zip(truths, deviations * np.sqrt(parts * (1 - 1 / matters.sum())), strict=True))


def _covariances(estimates: Estimates) -> Covariances:
    """The covariances over cases, split into terms."""
    estimand = estimates.estimand
    if estimand.is_mean_of_successes:
        return estimates.covariances
    batch = estimates.batch
    first, second = np.triu_indices(len(batch.layout.reader))
    # The term for pairs of cases stays 0, since the jackknife counts it within the other two.
    by_term = np.zeros((len(estimand.terms), len(first), 1))
    for truth, effects in estimates.once(_jackknife_effects).items():
        covariances = (effects @ effects.T)[first, second]
        overlap = batch.overlap[truth, first, second]
        place = estimand.terms.index((truth,))
        by_term[place, :, 0] = covariances / np.where(overlap > 0, overlap, np.inf)
    return PairCovariances(batch, estimand.terms, estimates.values, by_term)


def pilot_moments(
    estimates: Estimates, chosen: list[int], algorithms: frozenset[int], has_own_cases: bool
) -> Moments:
    """The means and terms of some modalities. A term that the pilot cannot tell is NaN.

    A covariance is taken as what the two variances and that of the difference leave, since the
    difference's own terms are estimated far better than any sum of the three.
    """
    found = _covariances(estimates)
    ten_of = _ten_of_own_cases if has_own_cases else _ten
    alone = np.eye(estimates.batch.layout.n_modalities)
    own = {
        m: _with_algorithm(found, m, m) if m in algorithms else ten_of(found, alone[m])
        for m in chosen
    }
    terms = []
    for a, b in itertools.combinations_with_replacement(chosen, 2):
        if a == b:
            terms.append(own[a])
        elif algorithms & {a, b}:
            terms.append(_with_algorithm(found, a, b))
        else:
            terms.append((own[a] + own[b] - ten_of(found, alone[a] - alone[b])) / 2)
    means = np.array([found.mean(m).item() for m in chosen])
    return Moments(means, np.array(terms), TEN)


def _ten(found: Covariances, contrast: np.ndarray) -> np.ndarray:
    """A contrast's ten coefficients. Without repeated readings, none of them is noise."""
    thirteen = coefficients(found, contrast).ravel()
    if np.isnan(THIRTEEN.pick(DELTA, thirteen)).any():
        return np.append(THIRTEEN.pick(SEVEN, thirteen), np.zeros(len(DELTA)))
    return THIRTEEN.pick(TEN, thirteen)


def _ten_of_own_cases(found: Covariances, contrast: np.ndarray) -> np.ndarray:
    """The same where no two readers share a case.

    Nothing then parts a case's own effect from its interaction with its one reader, and nothing in
    a study of the same kind depends on that. Their sum is given as the terms for cases.
    """
    readers = common_readers(found.layout, contrast)
    units = np.isin(found.layout.unit_reader, readers)
    ten = np.zeros(len(TEN))
    for a, b, factor in modality_pairs(contrast):
        lasting = pooled_terms(found, a, b, SAME_READER, units).ravel()
        if a == b:
            one_reading = pooled_terms(found, a, a, SAME_READING, units).ravel()
            lasting = np.where(np.isnan(lasting), one_reading, lasting)
            ten[TEN.places(DELTA)] += factor * (one_reading - lasting)
        ten[TEN.places(CASE_TERMS)] += factor * lasting
    if len(readers) != 1:  # a lone reader can only be planned for as fixed, and then adds nothing
        thirteen = coefficients(found, contrast).ravel()
        ten[TEN.places(READER_TERM)] = THIRTEEN.pick(READER_TERM, thirteen)
    return ten


def _with_algorithm(found: Covariances, a: int, b: int) -> np.ndarray:
    """The ten coefficients of a covariance with an algorithm, which varies over cases alone."""
    everyone = np.ones(len(found.values), bool)
    relations = [SAME_READING] if a == b else [OTHER_READER, SAME_READER]
    for relation in relations:
        case_terms = pooled_terms(found, min(a, b), max(a, b), relation, everyone).ravel()
        if not np.isnan(case_terms).all():
            break
    ten = np.zeros(len(TEN))
    ten[TEN.places(CASE_TERMS)] = case_terms
    return ten
