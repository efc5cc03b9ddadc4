"""A basis from an expected AUC alone."""

from dataclasses import replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Basis, Endpoint
from mcsim.planning.binormal_readers import depends_on_units, equal_variance_readers, true_values
from mcsim.planning.moving import without_negatives
from mcsim.planning.prevalence_dependence import depends_on_prevalence
from mcsim.planning.probed_terms import origin_of_terms, probed_moments
from mcsim.planning.sizable import (
    given_threshold,
    named_rates,
    sized_estimands,
    sized_method,
)
from mcsim.planning.size_request import Assumptions, SizeRequest
from mcsim.planning.twins.twin import ReaderVariances, Shares, Twin, composed, counts_calls
from mcsim.stats.by_endpoint import HypothesesByEndpoint, value_for
from mcsim.stats.design import Design
from mcsim.stats.estimands.trial_scores import FEW_CASES, normal_scores
from mcsim.stats.theory.normal_moments import reader_variance
from mcsim.stats.theory.terms import TEN
from mcsim.studies.thresholds import numeric_threshold


class Variability(NamedTuple):
    """Variances on the scale where one reader's scores of one truth vary by 1."""

    shared_case: float
    own_case: float
    own_interaction: float
    shared_reader: float
    own_reader: float


VARIABILITIES = {
    "low": Variability(0.3, 0.032, 0.2, 0.0055, 5.8e-05),
    "moderate": Variability(0.3, 0.1, 0.26, 0.011, 0.005),
    "high": Variability(0.3, 0.16, 0.53, 0.056, 0.0069),
}
"""Quartiles over public studies and the Roe–Metz configurations: experiments/variability.py."""

_OF_TWO_MODALITIES = "effect_sd", "r1", "r3"
_NAME = "No pilot"
_USUAL_PREVALENCE = 0.5
_READER_SHARES = np.linspace(0, 0.9, 901)  # of the whole variance of the scores


class _Assumed(NamedTuple):
    """How the AUC varies. docs/planning.md explains the fields."""

    reader_sd: float
    effect_sd: float
    r1: float
    r2: float
    r3: float


def assumed_basis(request: SizeRequest) -> Basis:
    auc = request.auc
    if auc is None:
        raise InputError(
            f"sizing needs a pilot, a config or a result; or without one, an {keyword('auc')}"
        )
    for name in ("modalities", "reference"):
        if getattr(request, name):
            raise InputError(f"without a source there is nothing to choose as {keyword(name)}")
    if (request.readings or 1) > 1:
        raise InputError(
            f"only a pilot or a model can tell what more {keyword('readings')} would gain"
        )
    names = _modalities(request)
    variability = request.variability or "moderate"
    given = request.assume or Assumptions()
    variation = _assumed(VARIABILITIES[variability], auc, given)
    separation = NormalDist().inv_cdf(auc) * 2**0.5
    estimands = sized_estimands(_NAME, request, None, _cut(request, separation))
    if estimands[0].needs_marks:
        raise InputError(f"the {estimands[0].label} is sized from a pilot or a model with marks")
    of_auc = _twin(names, request.algorithm, auc, variation)

    prevalence = request.prevalence or _USUAL_PREVALENCE
    assumed = {"auc": auc}
    endpoints = []
    for estimand in estimands:
        twin = replace(of_auc, estimand=estimand)
        absent, present = normal_scores(estimand, FEW_CASES)
        if depends_on_prevalence(estimand, absent.T, present.T):
            twin = replace(twin, prevalence=prevalence)
        if counts_calls(estimand):
            kind = estimand.kind
            on_curve = true_values(estimand, equal_variance_readers(np.array([separation]), sd=1))
            standard = getattr(given, kind, None) or round(on_curve.item(), 3)
            assumed[kind] = standard
        else:
            standard = _value_at_auc(twin, auc)
        effect = value_for(request.effect, estimand.kind) or 0
        endpoints.append(_endpoint(twin, standard, effect, request.jobs))
    assumed |= variation._asdict()
    if len(names) == 1:
        assumed = {name: value for name, value in assumed.items() if name not in _OF_TWO_MODALITIES}
    return Basis(
        name=_NAME,
        modalities=names,
        endpoints=endpoints,
        design=Design(algorithm=request.algorithm),
        readings=1,
        prevalence=prevalence,
        hypotheses=HypothesesByEndpoint(),
        method=sized_method(_NAME, [], estimands),
        threshold=_threshold(request) if any(own.has_threshold for own in estimands) else "",
        remade=assumed_basis if len(names) == 2 else None,
        origin=(
            f"With no pilot, the variances were those of a normal model of {variability} "
            f"variability, {origin_of_terms(estimands[0])}."
        ),
        assumed=assumed,
    )


def _modalities(request: SizeRequest) -> tuple[str, ...]:
    """Names for the modalities that the request implies. The standard one is the last."""
    if request.algorithm:
        return request.algorithm, "people" if request.algorithm == "readers" else "readers"
    if request.goal is not None and request.margin is None:
        return ("",)
    has_effect = request.effect is not None or (request.asks_detectable_effect and request.power)
    if has_effect or request.margin is not None or request.design:
        return "new", "standard"
    return ("",)


def _cut(request: SizeRequest, separation: float) -> float | None:
    """In standard deviations of absent scores. With an endpoint alone, the two rates are equal."""
    if (threshold := given_threshold(request)) is not None:
        return numeric_threshold(threshold)
    return separation / 2 if request.endpoint or named_rates(request) else None


def _threshold(request: SizeRequest) -> str:
    """The `Basis.threshold`. An assumed rate takes the place of the one that a threshold gives."""
    threshold = given_threshold(request)
    given = request.assume or Assumptions()
    if threshold is None or given.sensitivity or given.specificity:
        return "at the threshold that gives the assumed rates"
    cut = numeric_threshold(threshold)
    return f"at {cut:g} standard deviations above the mean score of cases without the condition"


def _assumed(usual: Variability, auc: float, given: Assumptions) -> _Assumed:
    """What the user has given, and otherwise what is usual, to two digits."""
    readers = usual.shared_reader + usual.own_reader
    shared, whole = reader_variance(auc, np.array([usual.shared_reader, readers]) / (1 + readers))
    exact = _Assumed(
        reader_sd=whole**0.5,
        effect_sd=(2 * (whole - shared)) ** 0.5,
        r1=1 - usual.own_case - usual.own_interaction,
        r2=usual.shared_case + usual.own_case,
        r3=usual.shared_case,
    )
    stated: dict[str, Any] = given.model_dump(include=set(_Assumed._fields), exclude_none=True)
    assumed = _Assumed(*(float(f"{value:.2g}") for value in exact))._replace(**stated)
    # A reader's AUC has at least half of the variance of that reader's difference.
    if given.reader_sd is None:
        assumed = assumed._replace(reader_sd=max(assumed.reader_sd, assumed.effect_sd / 2**0.5))
    if given.effect_sd is None:
        assumed = assumed._replace(effect_sd=min(assumed.effect_sd, assumed.reader_sd * 2**0.5))
    return assumed


def _twin(names: tuple[str, ...], algorithm: str | None, auc: float, assumed: _Assumed) -> Twin:
    """The normal model that meets the assumptions. It is not yet moved."""
    reader_sd, effect_sd, r1, r2, r3 = assumed
    shares = Shares(
        shared_case=r3,
        own_case=r2 - r3,
        shared_interaction=r1 - r3,
        own_interaction=1 - r1 - r2 + r3,
        noise=0,
    )
    if min(shares) < -1e-9:
        raise InputError(
            f"{keyword('assume')}: no scores have r1 = {r1:g}, r2 = {r2:g} and r3 = {r3:g}; "
            "r3 cannot exceed r1 or r2, nor be less than r1 + r2 − 1"
        )
    reachable = reader_variance(auc, _READER_SHARES)
    if effect_sd**2 > 2 * reader_sd**2 + 1e-12 or reader_sd**2 > reachable[-1]:
        raise InputError(
            f"{keyword('assume')}: effect_sd can be at most 1.41 times reader_sd, and reader_sd at "
            f"most {reachable[-1] ** 0.5:.2g} at this AUC"
        )
    shared = np.interp(reader_sd**2 - effect_sd**2 / 2, reachable, _READER_SHARES)
    whole = np.interp(reader_sd**2, reachable, _READER_SHARES)
    readers = ReaderVariances(shared=shared / (1 - whole), own=(whole - shared) / (1 - whole))
    return Twin(names, composed(names, algorithm, Shares(*np.maximum(shares, 0)), readers))


def _value_at_auc(twin: Twin, auc: float) -> float:
    """The value of a twin's estimand in the standard modality, when that has this AUC."""
    if twin.estimand == twin.of_auc().estimand:
        return auc
    if depends_on_units(twin.estimand):
        raise InputError(
            f"{twin.estimand.label} depends on the units of the scores, which an "
            f"{keyword('auc')} does not tell; size it from a pilot or a config"
        )
    at_auc = twin.of_auc().moved(np.full(len(twin.names), auc))
    return twin.separated(at_auc.form.separation).means()[-1]


def _endpoint(twin: Twin, standard: float, effect: float, jobs: int | None) -> Endpoint:
    """The endpoint at which the standard modality has this value, and the other is better."""
    estimand = twin.estimand
    means = np.array([standard + effect, standard] if len(twin.names) == 2 else [standard])
    low, high = estimand.bounds
    if not low < means.min() <= means.max() < high:
        raise InputError(
            f"an {keyword('effect')} of {effect:g} takes {standard:g} outside {low:g} to {high:g}"
        )
    moved = twin.moved(means)
    if not moved.reaches(means):
        raise InputError(
            f"no normal model has {standard + effect:g} as its {estimand.label}; give another "
            f"{keyword('effect')}"
        )
    if moved.has_closed_form:
        moments = moved.moments().only(TEN)
    else:
        model = moved.as_model()
        probed = probed_moments(_NAME, model, estimand, prevalence=twin.prevalence, jobs=jobs)
        moments = without_negatives(probed)
    return Endpoint(
        estimand, replace(moments, means=means), lambda: moved, prevalence=twin.prevalence
    )
