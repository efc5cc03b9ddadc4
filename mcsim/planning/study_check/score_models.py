"""Models of one endpoint of a real study, which can be moved to any true values."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from mcsim.errors import InputError
from mcsim.planning.twins.fitting import fitted
from mcsim.planning.twins.rating_scale import Scale, rating_scale
from mcsim.planning.twins.target import Target, pilot_score_sd, pilot_target
from mcsim.planning.twins.twin import Twin
from mcsim.stats.batch import ABSENT, PRESENT
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.rates import Sensitivity, Specificity
from mcsim.stats.estimates import Estimates
from mcsim.stats.theory.normal_moments import (
    CASE,
    EFFECTS,
    NOISE,
    PATIENT,
    READER,
    READER_CASE,
    Moments,
    NormalForm,
)
from mcsim.stats.theory.terms import TEN, Part
from mcsim.studies.study import Study

type Scorer = Callable[[np.ndarray, int, np.ndarray], np.ndarray]
"""From normal scores [row, case, study] about 0, their truth and each row's modality, to reads."""
type _Fit = Callable[[Target], Twin]

_PARTS = {CASE: Part.CASE, READER: Part.READER, READER_CASE: Part.INTERACTION, NOISE: Part.NOISE}


class ScoreModel(NamedTuple):
    estimand: Estimand
    """What is computed from its reads, to stand for the endpoint."""
    variances: NormalForm
    at: Callable[[np.ndarray], Scorer]
    """What gives each modality a true value."""


def model_of(
    study: Study, estimates: Estimates, chosen: list[int], fixed: bool, is_pilot: bool = False
) -> ScoreModel:
    """The model of one modality or two. The readers are `fixed` or not.

    It has the variance that the study's own test took. A pilot's has that of its plan instead, in
    which negative terms count as 0.
    """

    def fit(target: Target) -> Twin:
        twin = fitted(target, as_estimated=target.cell.n_readers > 1 and not is_pilot)
        return twin.without_reader_effects() if fixed else twin

    estimand = estimates.estimand
    if len(estimand.truths) == 2:
        return _of_curve(study, estimates, chosen, fit)
    if np.isfinite(estimand.bounds).all():
        return _of_share(study, estimates, chosen, fit)
    return _of_outcome(study, estimand, chosen, fixed)


def _moved(twin: Twin, means: np.ndarray) -> np.ndarray:
    """[modality]: the separations that give these true values."""
    moved = twin.moved(means)
    if not moved.reaches(means):
        raise InputError(f"no normal model on its scale gives the values {means.round(3).tolist()}")
    return moved.form.separation


def _of_curve(study: Study, estimates: Estimates, chosen: list[int], fit: _Fit) -> ScoreModel:
    """The variances are fitted to the AUC's terms, which have a closed form."""
    batch = estimates.batch
    estimand = estimates.estimand.of_scores
    if estimand is None:
        raise InputError("it compares the cases with lesions with themselves")
    target = pilot_target(study, Estimates(batch, Auc()), chosen)
    rows = np.isin(batch.layout.modality, [m for m in chosen if m not in study.algorithms])
    scale = rating_scale(batch.absent[rows], batch.present[rows])
    if not estimand.ranks_only:
        scale = Scale(present_sd=scale.present_sd)
    twin = replace(
        fit(replace(target, scale=scale)),
        estimand=estimand,
        score_sd=pilot_score_sd(study, estimand, chosen),
    )

    def at(means: np.ndarray) -> Scorer:
        separations = _moved(twin, means)

        def scorer(normal: np.ndarray, truth: int, modality: np.ndarray) -> np.ndarray:
            scores = normal + truth * separations[modality, None, None].astype(np.float32)
            if not twin.thresholds:
                return scores * np.float32(twin.score_sd)
            return sum((scores >= cut for cut in twin.thresholds), np.zeros_like(scores))

        return scorer

    return ScoreModel(estimand, twin.form, at)


def _of_share(study: Study, estimates: Estimates, chosen: list[int], fit: _Fit) -> ScoreModel:
    """Only whether each call is right matters, so the calls stand for the scores."""
    batch = estimates.batch
    (truth,) = estimates.estimand.truths
    rate = (Specificity, Sensitivity)[truth](threshold=1)

    def as_scores(is_right: np.ndarray) -> np.ndarray:
        return (is_right == truth).astype(np.float32)

    read = batch.layout.read[truth][..., None]
    scores = np.where(read, as_scores(estimates.influence.successes[truth]), np.nan)
    calls = replace(batch, present=scores) if truth else replace(batch, absent=scores)
    twin = fit(pilot_target(study, Estimates(calls, rate), chosen))

    def at(means: np.ndarray) -> Scorer:
        separations = _moved(twin, means)
        return lambda normal, _, modality: as_scores(normal >= -separations[modality, None, None])

    # A twin holds a rate's variances as those of present cases, whichever its truth.
    form = twin.form
    of_present = [PRESENT, PRESENT]
    variances = form._replace(shared=form.shared[..., of_present], own=form.own[..., of_present])
    return ScoreModel(rate, variances, at)


def _of_outcome(study: Study, estimand: Estimand, chosen: list[int], fixed: bool) -> ScoreModel:
    """Normal scores are given each modality's own distribution, with all its skewness."""
    if study.outcome is None:
        raise InputError("there is no model of counts of marks")
    normal_scores = np.full_like(study.scores, np.nan)
    sorted_values = []
    for modality in range(len(study.modalities)):
        reads = (study.modality == modality)[:, None] & ~np.isnan(study.scores)
        values = study.scores[reads]
        normal_scores[reads] = ndtri((pd.Series(values).rank() - 0.5) / len(values))
        sorted_values.append(np.sort(values))
    in_order = [sorted_values[modality] for modality in chosen]
    normal = replace(study, scores=normal_scores)
    variances = _components(pilot_target(normal, Estimates(normal.batch, estimand), chosen))
    if fixed:
        variances = Twin(("",), variances).without_reader_effects().form
    sds = np.sqrt(variances.total[..., ABSENT].sum(axis=1))
    if not sds.all():
        raise InputError("it does not vary")

    def at(means: np.ndarray) -> Scorer:
        def scorer(normal: np.ndarray, truth: int, modality: np.ndarray) -> np.ndarray:
            outcomes = np.empty(normal.shape)
            for place, values in enumerate(in_order):
                ranks = (ndtr(normal[modality == place] / sds[place]) * len(values)).astype(int)
                shift = means[place] - values.mean()
                outcomes[modality == place] = values.take(ranks, mode="clip") + shift
            return outcomes

        return scorer

    return ScoreModel(estimand, variances, at)


def _components(target: Target) -> NormalForm:
    """A mean's terms are the variances of its effects. Those that are negative count as 0."""

    def by_effect(moments: Moments) -> np.ndarray:
        """[pair of modalities, effect]"""
        found = np.zeros((len(moments.coefficients), len(EFFECTS)))
        for effect, part in _PARTS.items():
            found[:, effect] = np.nansum(moments.coefficients[:, TEN.parts == part], axis=1)
        return found

    pairs = by_effect(target.by_case or target.moments)
    size = target.cases_a_patient[ABSENT]
    if size > 1:  # a patient's term holds the patient's own variance, and 1/size of the case's
        of_patients = by_effect(target.moments)[:, CASE]
        pairs[:, PATIENT] = ((size * of_patients - pairs[:, CASE]) / (size - 1)).clip(0)
        pairs[:, CASE] -= pairs[:, PATIENT]
    totals = pairs[np.unique([0, len(pairs) - 1])].clip(0)
    shared = np.zeros(len(EFFECTS))
    if len(totals) == 2:
        shared = pairs[1].clip(0, totals.min(axis=0))
    both_truths = np.ones(2)
    own = np.multiply.outer(totals - shared, both_truths)
    return NormalForm(np.zeros(len(totals)), np.multiply.outer(shared, both_truths), own)
