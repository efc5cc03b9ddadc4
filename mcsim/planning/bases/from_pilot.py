"""A basis from the analysis of a pilot."""

from dataclasses import replace
from functools import cache

import numpy as np

from mcsim.common.wording import counted
from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Basis, Endpoint, tested_contrast, the_only
from mcsim.planning.moving import without_negatives
from mcsim.planning.pilot import (
    case_counts,
    has_lone_reader,
    readers_rows,
    refuse_unplannable,
    rows_of,
    usual_readings,
)
from mcsim.planning.pilot_error import Plausible, plausible_coefficients
from mcsim.planning.pilot_terms import patient_effects, refuse_without_jackknife
from mcsim.planning.prevalence_dependence import depends_on_prevalence
from mcsim.planning.sizable import sized_estimands, sized_method, threshold_clause
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.twins.matching import matched
from mcsim.planning.twins.target import Target, pilot_score_sd, pilot_target, with_scale
from mcsim.planning.twins.twin import Twin
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimates import Estimates
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.terms import SEVEN, averaged
from mcsim.studies.analysis import Analysis
from mcsim.studies.direction import refuse_reversed
from mcsim.studies.found_design import account_sentences
from mcsim.studies.named_readings import readings_of, with_fits
from mcsim.studies.prose.fits import degenerate_sentence
from mcsim.studies.study import Study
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
    refuse_unplannable(study)
    refuse_reversed(study)
    _refuse_mixed_claim(analysis, request)
    thresholds = _thresholds(analysis, request)
    cut = thresholds.cut if thresholds else None
    chosen = request.chosen(study.name, study.modalities)
    hypotheses = request.applied_to(analysed, is_difference=len(chosen) == 2)
    merit = analysed.merit
    estimands = sized_estimands(study.name, request, merit, cut, study.truths, hypotheses)
    if study.marks and any(estimand.has_threshold for estimand in estimands):
        raise InputError(
            f"{study.name}: a study of marks is sized for an area or a height of its curve, and "
            f"not for the rates at a {keyword('threshold')}"
        )
    for estimand in estimands:
        analysed.model_copy(update={"merit": estimand}).for_study(study)
    methods = [] if analysed.method is None else [analysed.method]
    method = sized_method(study.name, methods, estimands)
    called = thresholds.applied(study) if thresholds else study
    studies = [called if estimand.has_threshold else study for estimand in estimands]
    estimates = [
        Estimates(own.batch_for(estimand), estimand)
        for own, estimand in zip(studies, estimands, strict=True)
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
    doubts = _degenerate(study, estimates[0], first.names)
    return Basis(
        name=study.name,
        modalities=first.names,
        endpoints=[
            _endpoint(*own, chosen, readings, request.jobs)
            for own in zip(studies, estimates, targets, strict=True)
        ],
        design=first.design.model_copy(update={"groups": 1}),
        readings=readings,
        prevalence=request.prevalence or n1 / (n0 + n1),
        hypotheses=analysed,
        method=method,
        reference=analysed.reference,
        origin=" ".join([_origin(first, int(n0 + n1)), *_of_marks(study, first), *doubts]),
        threshold=_threshold(thresholds, estimands, first.design.algorithm),
        pilot_cases=int(n0 + n1),
        has_own_cases=first.has_own_cases,
        has_lone_reader=has_lone_reader(study, chosen),
        cases_a_patient=first.cases_a_patient,
        pilot_patient_size=analysis.design["n_cases"] / analysis.design["n_patients"],
        account=(*account_sentences(analysis["design"]), *doubts),
        checksums=study.checksums,
    )


def _threshold(
    thresholds: Thresholds | None, estimands: list[Estimand], algorithm: str | None
) -> str:
    """The `Basis.threshold`. Reads of yes or no need none."""
    if thresholds is None or not any(estimand.has_threshold for estimand in estimands):
        return ""
    of_readers = thresholds.readers.in_words()
    clauses = [threshold_clause(of_readers)] if of_readers else []
    if algorithm in thresholds.algorithms and (own := thresholds.of(algorithm).in_words()):
        clauses.append(f"for {algorithm}, {threshold_clause(own)}")
    return "; ".join(clauses)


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


def _of_marks(study: Study, target: Target) -> list[str]:
    marks = study.marks
    if marks is None or marks.is_forced:
        return []
    if not target.estimand.needs_marks:
        return ["A case's score is that of its highest mark, wherever that lies."]
    mean = len(marks.lesion_case) / len(set(marks.lesion_case))
    return [
        f"Lesions are taken to be as in the pilot, in weight and in number ({mean:.3g} a present "
        "case on average)."
    ]


def _degenerate(study: Study, estimates: Estimates, modalities: tuple[str, ...]) -> list[str]:
    readings = [own for own in readings_of(study, estimates.batch) if own.modality in modalities]
    fits = with_fits(readings, estimates.estimand)
    sentence = degenerate_sentence(study, fits, "The pilot's ratings")
    return [sentence] if sentence else []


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
    if abs(asked - own) > _SAME_PREVALENCE * own * (1 - own):
        raise InputError(
            f"{study.name}: {estimand.label} depends on the prevalence, and the pilot gives its "
            f"values and variances at {own:.3g} only, not at {asked:g}; leave "
            f"{keyword('prevalence')} out, or size from a config, or let the function weigh the "
            "two truths for the prevalence that you want"
        )
    return replace(target, prevalence=own)


def _origin(target: Target, cases: int) -> str:
    readers = counted(target.cell.n_readers, "reader")
    start = (
        f"The variances were estimated from a pilot study of {readers} and {counted(cases, 'case')}"
    )
    if target.estimand.is_mean_of_successes:
        return f"{start}, as in Gallas (2006) and Clarkson et al. (2006)."
    return (
        f"{start}, by the jackknife. They were scaled inversely with the cases, as in Hillis et "
        "al. (2011). mcsim's own additions are that each truth has its own part, and that "
        "variances change with the true values as a binormal reader's do."
    )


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
