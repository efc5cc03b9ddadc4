"""Which endpoints a study has, and the refusal of a study that cannot give them."""

import numpy as np

from mcsim.common import limits
from mcsim.errors import InputError, keyword
from mcsim.stats.batch import Batch
from mcsim.stats.by_endpoint import refuse_unknown_endpoints
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.located import FalseMarks, LesionSensitivity
from mcsim.stats.estimands.of_calls import OF_CALLS
from mcsim.stats.estimands.rates import Sensitivity, Specificity
from mcsim.stats.estimates import Estimates
from mcsim.stats.methods import METHODS, default_method, unsuited, unsuited_study
from mcsim.stats.methods.complications import Complications
from mcsim.studies.analysis_request import Request
from mcsim.studies.long_table import MERIT
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Thresholds


class UnsuitedStudy(InputError):
    """Its `cause` is for a caller that goes on without this study, as it does for a subgroup."""

    cause: str


def _unsuited_study(study: Study, cause: str, advice: str | None = None) -> UnsuitedStudy:
    message = f"{study.name}: {cause}"
    error = UnsuitedStudy(f"{message}; {advice}" if advice else message)
    error.cause = cause
    return error


def endpoints_of(
    study: Study, request: Request, thresholds: Thresholds | None
) -> dict[str, Estimates]:
    """The merit and the rates that the study can give, by their keys in the long table."""
    estimand: Estimand = request.estimand
    merit_batch = study.batch_for(estimand)
    rates: dict[str, Estimates] = {}
    if thresholds is not None and estimand.has_threshold:
        estimand = estimand.at_threshold(thresholds.cut)
        merit_batch = thresholds.applied(study).batch
    elif thresholds is not None:
        for rate, batch in _rates(study, estimand, thresholds):
            if _has_truths_for(batch, rate):
                rates[rate.kind] = Estimates(batch, rate, request.alpha)
    if request.merit is None and rates and not _has_truths_for(merit_batch, estimand):
        has_merit = False
    else:
        _require_truths(study, merit_batch, estimand)
        has_merit = request.merit is not None or not study.is_worded_call
    if fault := unsuited(request.method, estimand):
        raise InputError(f"{keyword('method')}: {fault}")
    _check_complications(study, merit_batch, request, estimand)
    if has_merit and merit_batch.layout.workload[estimand.truths].min() < estimand.least_cases:
        raise _unsuited_study(study, f"a reading has too few cases for {estimand.label}")
    _check_effort(study, request, estimand)
    if not has_merit:
        return rates
    merit = Estimates(merit_batch, estimand, request.alpha)
    if not estimand.is_mean_of_successes:
        _refuse_failures(study, merit)
    return {MERIT: merit} | rates


def _rates(study: Study, merit: Estimand, thresholds: Thresholds) -> list[tuple[Estimand, Batch]]:
    """What a threshold adds: the rates of lesions beside a merit of them, or else of cases."""
    if study.marks is None or not merit.needs_marks:
        called = thresholds.applied(study).batch
        return [(kind(threshold=thresholds.cut), called) for kind in (Sensitivity, Specificity)]
    cuts = np.array([thresholds.of(study.modalities[index]).cut for index in study.modality])
    return [
        (LesionSensitivity(), study.batch_of(study.marks.found_lesions(cuts))),
        (FalseMarks(), study.batch_of(study.marks.false_counts(cuts))),
    ]


def _has_truths_for(batch: Batch, estimand: Estimand) -> bool:
    return all(batch.layout.read[truth].size for truth in estimand.truths)


def _require_truths(study: Study, batch: Batch, estimand: Estimand) -> None:
    if _has_truths_for(batch, estimand):
        return
    if estimand.needs_marks and study.truths == [1]:
        cause = f"every case has a lesion, so there is no {estimand.label}"
        raise _unsuited_study(study, cause, f"use {keyword('merit', 'wafroc1')} or afroc1")
    has_present = study.truths == [1]
    truth = "present" if has_present else "absent"
    rate = "sensitivity" if has_present else "specificity"
    raise _unsuited_study(
        study,
        f"it has only signal-{truth} cases, and so no {estimand.label}",
        f"for {rate}, give a {keyword('threshold')}",
    )


def refuse_unfit_hypotheses(study: Study, request: Request, estimands: list[Estimand]) -> None:
    """Refuse a margin, a goal or a prevalence that none of a study's endpoints could have."""
    for option in ("margin", "goal"):
        refuse_unknown_endpoints(option, getattr(request, option), estimands)
    if request.prevalence is not None and OF_CALLS["ppv"] not in estimands:
        raise InputError(
            f"{study.name}: {keyword('prevalence')} is for predictive values, which need cases of "
            f"both truths, and yes-or-no reads or a {keyword('threshold')}"
        )
    for estimand in estimands:
        stated = request.of(estimand.kind)
        low, high = estimand.bounds
        for option in ("margin", "goal"):
            is_stated = getattr(stated, option) is not None
            is_known = request.is_lower_better(estimand.kind)
            if is_stated and not is_known and (fault := estimand.direction_fault()):
                raise InputError(f"{keyword(option)}: {fault}")
        if stated.margin is not None and stated.margin >= high - low:
            cause = f"must be below {high - low:g}, not {stated.margin:g}"
            raise InputError(f"{keyword('margin')}: {cause}")
        if stated.goal is not None and not low < stated.goal < high:
            cause = f"must lie between {low:g} and {high:g} for the {estimand.label}"
            raise InputError(f"{keyword('goal')}: {cause}, and is {stated.goal:g}")


def _check_complications(study: Study, batch: Batch, request: Request, estimand: Estimand) -> None:
    found = Complications.of(batch)._replace(
        fixed_readers=request.fixed_readers, algorithm=bool(study.algorithms)
    )
    if study.batch.has_plain_cases and (found.patients or found.weights):
        found = found._replace(patients=False, weights=False, lesions=True)
    if fault := unsuited_study(request.method, estimand, found):
        raise _unsuited_study(study, f"the method {fault}")


def _check_effort(study: Study, request: Request, estimand: Estimand) -> None:
    # A user's method states no covariances, so each reader's interval is the default's.
    method = request.settled(estimand).built_in or METHODS[default_method(estimand)]
    repeats = method.repeats(estimand, study.batch.n_patients, Estimates.resamples)
    scores = study.scores.size * repeats
    if fault := limits.excess((scores, "scores to go through", limits.RESAMPLED_SCORES)):
        raise _unsuited_study(study, f"for this figure of merit, {fault}")


def _refuse_failures(study: Study, estimates: Estimates) -> None:
    failed = study.batch.layout.first_row[np.isnan(estimates.values[:, 0])]
    if failed.size:
        reader = study.readers[study.reader[failed[0]]]
        modality = study.modalities[study.modality[failed[0]]]
        place = f"for reader '{reader}' in modality '{modality}'"
        raise _unsuited_study(study, f"{place}, {estimates.estimand.failure}")
