"""From a user's tables to the analysis of their study, and of its subgroups."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from mcsim.common.wording import joined
from mcsim.errors import InputError
from mcsim.stats.estimands.of_calls import OF_CALLS
from mcsim.studies.analysed_study import AnalysedSubgroup
from mcsim.studies.analysis import Analysis
from mcsim.studies.analysis_request import Request
from mcsim.studies.calls import Calls
from mcsim.studies.direction import Reversal, apparent_reversal
from mcsim.studies.endpoints import UnsuitedStudy, endpoints_of, refuse_unfit_hypotheses
from mcsim.studies.estimating import EndpointRows
from mcsim.studies.estimator import Estimator
from mcsim.studies.found_design import design_as_found
from mcsim.studies.interactions import interactions
from mcsim.studies.long_table import MERIT, Interaction, LongTable
from mcsim.studies.study import Study
from mcsim.studies.tables.loading import load_study
from mcsim.studies.tables.subgroups import Subgroup
from mcsim.studies.tables.table_options import TableOptions
from mcsim.studies.thresholds import Thresholds

type _Estimators = dict[str, Estimator]

_RATES = "specificity", "sensitivity"  # by truth


def analyse_tables(data: Any, options: TableOptions, request: Request) -> Analysis:
    request.refuse_conflicts()
    study, groups = load_study(data, options, request.algorithm, request.by, request.outcome)
    request = request.for_study(study)
    request.refuse_idle(study)
    thresholds = request.thresholds(study)
    reversal = apparent_reversal(study, thresholds)
    estimators = _estimators(study, request, thresholds)
    estimands = [estimator.estimand for estimator in estimators.values()]
    if estimators.keys() >= set(_RATES):
        estimands += OF_CALLS.values()
    refuse_unfit_hypotheses(study, request, estimands)
    analysis = _analysed(study, request, thresholds, reversal, estimators)
    if reversal is not None:
        scores = joined(reversal.scores)
        remark = f"Every number takes {scores} as they are, though they look reversed."
        analysis = replace(analysis, remarks=[remark])
    return _with_subgroups(analysis, groups) if request.by else analysis


def _estimators(study: Study, request: Request, thresholds: Thresholds | None) -> _Estimators:
    return {
        endpoint: Estimator(study, request.settled(estimates.estimand), estimates)
        for endpoint, estimates in endpoints_of(study, request, thresholds).items()
    }


def _analysed(
    study: Study,
    request: Request,
    thresholds: Thresholds | None,
    reversal: Reversal | None,
    estimators: _Estimators,
) -> Analysis:
    # The merit always has rows, since the dictionary always has its keys.
    by_endpoint = [
        EndpointRows(study, request, *own) for own in ({MERIT: None} | estimators).items()
    ]
    has_own_estimate = any(rows.has_own_estimate for rows in by_endpoint)
    if thresholds is not None and estimators.keys() >= set(_RATES):
        rates = [estimators[rate].estimates for rate in _RATES]
        calls = Calls.of(study, thresholds)
        for kind in OF_CALLS:
            estimator = calls.estimator(kind, request, rates)
            by_endpoint.append(EndpointRows(study, request, kind, estimator))
    return Analysis(
        study=study,
        request=request,
        thresholds=thresholds,
        table=LongTable(row for rows in by_endpoint for row in rows),
        design=design_as_found(study),
        reversal=reversal,
        has_merit=MERIT in estimators,
        has_own_estimate=has_own_estimate,
    )


def _with_subgroups(whole: Analysis, groups: list[Subgroup]) -> Analysis:
    """A subgroup that cannot be analysed gets a note, since the others can still be had."""
    subgroups = {}
    causes = {}
    by_column: dict[str, dict[str, _Estimators]] = defaultdict(dict)
    for column, value, reads in groups:
        name = f"{column} {value}"
        key = value if len(whole.request.by) == 1 else f"{column}={value}"
        part = whole.study.part(name, reads)
        if part is None:
            causes[name] = "no reading has cases of both truths"
            continue
        reversal = whole.reversal or apparent_reversal(part, looks=len(groups))
        try:
            estimators = _estimators(part, whole.request, whole.thresholds)
            analysis = _analysed(part, whole.request, whole.thresholds, reversal, estimators)
        except UnsuitedStudy as error:
            causes[name] = error.cause
        except InputError as error:
            causes[name] = str(error)
        else:
            subgroups[key] = AnalysedSubgroup(name, reads, analysis)
            by_column[column][value] = estimators
    notes = [f"The subgroup {name} cannot be analysed: {cause}." for name, cause in causes.items()]
    tables = {key: subgroup.analysis.table for key, subgroup in subgroups.items()}
    remarks = [*whole.remarks, *notes]
    tested: list[Interaction] = []
    method = whole.test.built_in
    if method is None or method.pools_reads:
        remarks.append(f"The method {whole.test.method_label} makes no test of interaction.")
    else:
        rows = [row for key in whole.endpoints.values() for row in whole.table.contrasts(key)]
        for column, of_values in by_column.items():
            tested += interactions(column, rows, of_values)
    return replace(
        whole,
        table=whole.table.with_subgroups(tables),
        design=whole.design | {"handling": [*whole.design["handling"], *notes]},
        remarks=remarks,
        subgroups=subgroups,
        interactions=tested,
    )
