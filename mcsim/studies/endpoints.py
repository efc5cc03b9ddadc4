"""Which endpoints a study has, and the refusal of a study that cannot give them."""

import numpy as np

from mcsim.common import limits
from mcsim.errors import InputError, keyword
from mcsim.stats.estimands.estimand import Estimand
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
    merit_batch = study.batch
    rates: dict[str, Estimates] = {}
    if thresholds is not None:
        called = thresholds.applied(study).batch
        if estimand.has_threshold:
            estimand = estimand.at_threshold(thresholds.cut)
            merit_batch = called
        else:
            for kind in (Sensitivity, Specificity):
                rate = kind(threshold=thresholds.cut)
                if _has_truths_for(study, rate):
                    rates[rate.kind] = Estimates(called, rate, request.alpha)
    if request.merit is None and rates and not _has_truths_for(study, estimand):
        has_merit = False
    else:
        _require_truths(study, estimand)
        has_merit = request.merit is not None or not study.is_worded_call
    _check_request(request, estimand)
    _check_complications(study, request, estimand)
    if has_merit and study.batch.layout.workload[estimand.truths].min() < estimand.least_cases:
        raise _unsuited_study(study, f"a reading has too few cases for {estimand.label}")
    _check_effort(study, request, estimand)
    if not has_merit:
        return rates
    merit = Estimates(merit_batch, estimand, request.alpha)
    if not estimand.is_mean_of_successes:
        _refuse_failures(study, merit)
    return {MERIT: merit} | rates


def _has_truths_for(study: Study, estimand: Estimand) -> bool:
    return set(estimand.truths) <= set(study.truths)


def _require_truths(study: Study, estimand: Estimand) -> None:
    if _has_truths_for(study, estimand):
        return
    has_present = study.truths == [1]
    truth = "present" if has_present else "absent"
    rate = "sensitivity" if has_present else "specificity"
    raise _unsuited_study(
        study,
        f"it has only signal-{truth} cases, and so no {estimand.label}",
        f"for {rate}, give a {keyword('threshold')}",
    )


def _check_request(request: Request, estimand: Estimand) -> None:
    if fault := unsuited(request.method, estimand):
        raise InputError(f"{keyword('method')}: {fault}")
    if request.margin is None:
        return
    if fault := estimand.direction_fault():
        raise InputError(f"{keyword('margin')}: {fault}")
    span = np.ptp(estimand.bounds)
    if request.margin >= span:
        raise InputError(f"{keyword('margin')}: must be below {span:g}, not {request.margin:g}")


def _check_complications(study: Study, request: Request, estimand: Estimand) -> None:
    found = Complications.of(study.batch)._replace(
        fixed_readers=request.fixed_readers, algorithm=bool(study.algorithms)
    )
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
