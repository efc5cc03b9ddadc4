"""A basis from the analysis of a pilot."""

from dataclasses import replace
from functools import cache

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.planning.bases.pilot_words import (
    degenerate_readers,
    origin,
    procedure,
    threshold_words,
    weighting,
)
from mcsim.planning.basis import Basis, Endpoint, tested_contrast, the_only
from mcsim.planning.moving import without_negatives
from mcsim.planning.pilot import (
    case_counts,
    cases_a_patient,
    has_lone_reader,
    readers_rows,
    rows_of,
    usual_readings,
    worth_of_weights,
)
from mcsim.planning.pilot_calls import Linearised
from mcsim.planning.pilot_error import Plausible, plausible_coefficients
from mcsim.planning.pilot_outcome import Units, with_outcome_model
from mcsim.planning.pilot_terms import patient_effects, refuse_without_jackknife
from mcsim.planning.prevalence_dependence import depends_on_prevalence
from mcsim.planning.sizable import sized_estimands, sized_method
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.twins.matching import matched
from mcsim.planning.twins.target import Target, pilot_score_sd, pilot_target, with_scale
from mcsim.planning.twins.twin import Twin
from mcsim.stats.by_endpoint import HypothesesByEndpoint
from mcsim.stats.estimands.of_calls import OfCalls
from mcsim.stats.estimates import Estimates
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.terms import SEVEN, averaged
from mcsim.studies.analysis import Analysis
from mcsim.studies.calls import OF_CALLS_METHOD, Calls
from mcsim.studies.direction import refuse_reversed
from mcsim.studies.found_design import account_sentences
from mcsim.studies.study import Study
from mcsim.studies.tables.reads import ONLY
from mcsim.studies.thresholds import Thresholds, thresholds_of

_ROUNDING = 1e-14
_SAME_PREVALENCE = 0.025  # in log odds, which allows for rounding


def pilot_basis(analysis: Analysis, request: SizeRequest) -> Basis:
    study = analysis.study
    analysed = analysis.request
    if request.algorithm not in (None, analysed.algorithm):
        raise InputError(
            f"{study.name}: was analysed without this {keyword('algorithm')}; pass its table"
        )
    refuse_reversed(study)
    _refuse_mixed_claim(analysis, request)
    thresholds = _thresholds(analysis, request)
    cut = thresholds.cut if thresholds else None
    chosen = request.chosen(study.name, study.modalities)
    hypotheses = request.applied_to(analysed, is_difference=len(chosen) == 2)
    is_lower_better = _better(analysis, request, hypotheses) == "lower"
    estimands = sized_estimands(
        study.name, request, analysed.merit, cut, study.truths, hypotheses, is_pilot=True
    )
    if study.marks and any(estimand.has_threshold for estimand in estimands):
        raise InputError(
            f"{study.name}: a study of marks is sized for an area or a height of its curve, and "
            f"not for the rates at a {keyword('threshold')}"
        )
    for estimand in estimands:
        analysed.model_copy(update={"merit": estimand}).for_study(study)
        if study.weights is not None and not estimand.takes_weights:
            raise InputError(f"{study.name}: the {estimand.label} takes no sampling weights")
    methods = [] if analysed.method is None else [analysed.method]
    method = sized_method(study.name, methods, estimands)
    called = thresholds.applied(study) if thresholds else study
    studies = [called if estimand.has_threshold else study for estimand in estimands]
    measured = [*estimands]
    linearised = {}
    for place, estimand in enumerate(estimands):
        if isinstance(estimand, OfCalls):
            assert thresholds is not None
            _refuse_other_prevalence(analysis, request, estimand, chosen)
            linearised[place] = Linearised.of(Calls.of(study, thresholds), estimand, chosen)
            studies[place] = linearised[place].study
            measured[place] = linearised[place].estimand
    if linearised and len(linearised) == len(estimands):
        method = OF_CALLS_METHOD
    units = Units.of(study, estimands[0])
    if units:
        studies = [units.standardised(study)]
    estimates = [
        Estimates(own.batch_for(estimand), estimand)
        for own, estimand in zip(studies, measured, strict=True)
    ]
    for own in estimates:
        refuse_without_jackknife(study.name, own)
    chosen = _best_first(chosen, estimates)
    readings = _readings(study, chosen, request)
    targets = [pilot_target(*own, chosen) for own in zip(studies, estimates, strict=True)]
    if len(study.truths) == 1 and request.prevalence:
        raise InputError(
            f"{study.name}: has cases of one truth only, so leave {keyword('prevalence')} out"
        )
    n0, n1 = case_counts(study, chosen)
    targets = [_with_prevalence(own, study, chosen, request) for own in targets]
    first = targets[0]
    doubts = degenerate_readers(study, estimates[0], first.names)
    endpoints = [
        _endpoint(*own, chosen, readings, request.jobs)
        for own in zip(studies, estimates, targets, strict=True)
    ]
    for place, of_calls in linearised.items():
        endpoints[place] = of_calls.of_counting_calls(endpoints[place], study, chosen)
    if units:
        endpoints = [units.restored(*endpoints)]
    if study.outcome is not None and study.weights is None:
        endpoints = [with_outcome_model(endpoints[0], study)]
    is_never_negative = study.outcome is not None and np.nanmin(study.scores) >= 0
    return Basis(
        name=study.name,
        modalities=first.names,
        endpoints=endpoints,
        design=first.design.model_copy(update={"groups": 1}),
        readings=readings,
        prevalence=request.prevalence or n1 / (n0 + n1),
        hypotheses=analysed,
        method=method,
        reference=analysed.reference,
        origin=" ".join([*origin(study, estimands, first, int(n0 + n1)), *doubts]),
        threshold=threshold_words(thresholds, estimands, first.design.algorithm),
        pilot_cases=int(n0 + n1),
        has_own_cases=first.has_own_cases,
        has_lone_reader=has_lone_reader(study, chosen),
        cases_a_patient=tuple(cases_a_patient(study)),
        pilot_patient_size=analysis.design["n_cases"] / analysis.design["n_patients"],
        account=(*account_sentences(analysis["design"]), *doubts),
        checksums=study.checksums,
        is_unnamed=study.modalities == [ONLY],
        has_truths=study.outcome is None,
        is_lower_better=is_lower_better,
        least_mean=0 if is_never_negative else -np.inf,
        weighting=weighting(study, thresholds if linearised else None, chosen),
        procedure=tuple(procedure(study, estimands, hypotheses)),
    )


def _better(
    analysis: Analysis, request: SizeRequest, hypotheses: HypothesesByEndpoint
) -> str | None:
    """Which values of an outcome are better, if the plan's test has a side."""
    analysed = analysis.request
    has_side = hypotheses.margin is not None or hypotheses.goal is not None
    better = request.better or (analysed.better if has_side else None)
    stated = {name: getattr(request, name) for name in ("merit", "threshold", "prevalence")}
    sides = {"better": better, "margin": hypotheses.margin, "goal": hypotheses.goal}
    analysed.model_copy(update=stated | sides).refuse_conflicts()
    if analysed.outcome is not None and request.cost and request.cost.present:
        raise InputError(f"{keyword('cost')}: an outcome has no truths, so leave `present` out")
    if analysed.outcome is not None and request.endpoint is not None:
        raise InputError(
            f"{keyword('outcome')} is the endpoint, so leave {keyword('endpoint')} out"
        )
    return better


def _refuse_other_prevalence(
    analysis: Analysis, request: SizeRequest, measure: OfCalls, chosen: list[int]
) -> None:
    n0, n1 = case_counts(analysis.study, chosen)
    own = n1 / (n0 + n1)
    stated = analysis.request.prevalence
    if stated is not None or not _is_near(request.prevalence or own, own):
        raise InputError(
            f"{analysis.study.name}: the {measure.label} can be sized only for a consecutive "
            f"series like the pilot's, {own:.1%} of whose cases have the condition. At any other "
            f"{keyword('prevalence')} it follows from the sensitivity and the specificity, so "
            "size for those"
        )


def _is_near(prevalence: float, own: float) -> bool:
    return abs(prevalence - own) <= _SAME_PREVALENCE * own * (1 - own)


def _refuse_mixed_claim(analysis: Analysis, request: SizeRequest) -> None:
    """A plan is for one modality or one difference, and would drop the rest of such a claim."""
    analysed = analysis.request
    is_mixed = isinstance(analysed.margin, dict) and isinstance(analysed.goal, dict)
    if is_mixed and request.margin is None and request.goal is None:
        raise InputError(
            f"{analysis.study.name}: was analysed for a goal and a margin together, and a plan is "
            f"for one modality or for one difference; give the {keyword('margin')}, or the "
            f"{keyword('goal')} and its {keyword('modalities')}"
        )


def _with_prevalence(
    target: Target, study: Study, chosen: list[int], request: SizeRequest
) -> Target:
    """The target at the pilot's prevalence, if its estimand depends on that. No other will do."""
    estimand = target.estimand
    if estimand.is_mean_of_successes or estimand.needs_marks:
        return target
    batch = study.batch
    rows = rows_of(batch.layout, chosen)
    if not depends_on_prevalence(estimand, batch.absent[rows, :, 0], batch.present[rows, :, 0]):
        return target
    own = target.cell.n1 / (target.cell.n0 + target.cell.n1)
    asked = request.prevalence or own
    if not _is_near(asked, own):
        raise InputError(
            f"{study.name}: {estimand.label} depends on the prevalence, and the pilot gives its "
            f"values and variances at {own:.3g} only, not at {asked:g}; leave "
            f"{keyword('prevalence')} out, or size from a config, or let the function weigh the "
            "two truths for the prevalence that you want"
        )
    return replace(target, prevalence=own)


def _thresholds(analysis: Analysis, request: SizeRequest) -> Thresholds | None:
    """The analysis's thresholds, except for those that the request gives."""
    given = request.model_dump(include={"threshold", "algorithm_threshold"}, exclude_none=True)
    if request.merit is not None and request.merit.has_threshold:
        changes = given | {"merit": request.merit, "threshold": None}
        return analysis.request.model_copy(update=changes).thresholds(analysis.study)
    if not given:
        return analysis.thresholds
    settings = {**analysis["settings"], **given}
    return thresholds_of(analysis.study, settings["threshold"], settings["algorithm_threshold"])


def _best_first(chosen: list[int], estimates: list[Estimates]) -> list[int]:
    """An order that the scores settle, and not the names. Of equals, the steadier is first."""

    def rank(modality: int) -> tuple[float, float]:
        values = np.array([own.values[own.batch.layout.units_of(modality)] for own in estimates])
        return round(-values.mean(), 12), values.var()

    return sorted(chosen, key=rank)


def _readings(study: Study, chosen: list[int], request: SizeRequest) -> int:
    """The planned readings of each case. Only a pilot with repeats can tell what several gain."""
    layout = study.batch.layout
    usual = usual_readings(layout, readers_rows(study, chosen))
    readings = request.readings or the_only(study.name, usual, "readings")
    has_repeats = all(
        modality in study.algorithms or layout.readings[layout.units_of(modality)].max() > 1
        for modality in chosen
    )
    if readings > 1 and not has_repeats:
        raise InputError(
            f"{study.name}: has no repeated readings in each modality, so it cannot tell what "
            f"{readings} readings would gain"
        )
    return readings


def _endpoint(
    study: Study,
    estimates: Estimates,
    target: Target,
    chosen: list[int],
    readings: int,
    jobs: int | None,
) -> Endpoint:
    @cache
    def twin() -> Twin:
        return matched(study.name, with_scale(target, study, chosen), jobs)

    unmodelled = ""
    if study.outcome is not None:
        unmodelled = "an outcome"
    if study.weights is not None:
        unmodelled = "sampling weights"
    ten = pair_factors(tested_contrast(len(chosen))) @ target.moments.coefficients
    estimated = zip(SEVEN.names, averaged(ten, readings), strict=True)
    return Endpoint(
        target.estimand,
        without_negatives(target.moments),
        twin,
        score_sd=pilot_score_sd(study, target.estimand, chosen),
        zeroed=tuple(name for name, value in estimated if value < -_ROUNDING),
        plausible=_plausible(estimates, target, chosen, readings),
        prevalence=target.prevalence,
        unmodelled=unmodelled,
        worth=worth_of_weights(study),
    )


def _plausible(estimates: Estimates, target: Target, chosen: list[int], readings: int) -> Plausible:
    layout = estimates.batch.layout
    weights = tested_contrast(len(chosen))
    in_one_group = target.design.model_copy(update={"groups": 1})
    if not in_one_group.crossed:  # then one panel's error stands for that of the whole
        panel = 1 if target.names[0] == target.design.algorithm else 0
        weights = np.eye(len(chosen))[panel]
    contrast = np.zeros(layout.n_modalities)
    contrast[chosen] = weights
    ten = pair_factors(weights) @ np.nan_to_num(target.moments.coefficients)
    rows = rows_of(layout, np.flatnonzero(contrast).tolist())
    return plausible_coefficients(
        estimates.batch,
        patient_effects(estimates),
        contrast,
        as_read=averaged(ten, 1 / layout.share[rows].mean()),
        planned=averaged(ten, readings),
    )
