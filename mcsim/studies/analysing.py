"""From a user's tables to the analysis of their study, and of its subgroups."""

from dataclasses import replace
from typing import Any

from mcsim.common.wording import joined
from mcsim.errors import InputError
from mcsim.studies.analysed_study import AnalysedSubgroup
from mcsim.studies.analysis import Analysis
from mcsim.studies.analysis_request import Request
from mcsim.studies.direction import Reversal, apparent_reversal
from mcsim.studies.endpoints import UnsuitedStudy, endpoints_of
from mcsim.studies.estimating import EndpointRows
from mcsim.studies.found_design import design_as_found
from mcsim.studies.long_table import MERIT, LongTable
from mcsim.studies.study import Study
from mcsim.studies.tables.loading import load_study
from mcsim.studies.tables.subgroups import Subgroup
from mcsim.studies.tables.table_options import TableOptions
from mcsim.studies.thresholds import Thresholds


def analyse_tables(data: Any, options: TableOptions, request: Request) -> Analysis:
    study, groups = load_study(data, options, request.algorithm, request.by)
    request = request.for_study(study)
    request.refuse_idle(study)
    thresholds = request.thresholds(study)
    reversal = apparent_reversal(study, thresholds)
    analysis = _analysed(study, request, thresholds, reversal)
    if reversal is not None:
        scores = joined(reversal.scores)
        remark = f"Every number takes {scores} as they are, though they look reversed."
        analysis = replace(analysis, remarks=[remark])
    return _with_subgroups(analysis, groups) if request.by else analysis


def _analysed(
    study: Study, request: Request, thresholds: Thresholds | None, reversal: Reversal | None
) -> Analysis:
    endpoints = endpoints_of(study, request, thresholds)
    # The merit always has rows, since the dictionary always has its keys.
    by_endpoint = [
        EndpointRows(study, request, endpoint, estimates)
        for endpoint, estimates in ({MERIT: None} | endpoints).items()
    ]
    return Analysis(
        study=study,
        request=request,
        thresholds=thresholds,
        table=LongTable(row for rows in by_endpoint for row in rows),
        design=design_as_found(study),
        reversal=reversal,
        has_merit=MERIT in endpoints,
        has_own_estimate=any(rows.has_own_estimate for rows in by_endpoint),
    )


def _with_subgroups(whole: Analysis, groups: list[Subgroup]) -> Analysis:
    """A subgroup that cannot be analysed gets a note, since the others can still be had."""
    subgroups = {}
    causes = {}
    for column, value, reads in groups:
        name = f"{column} {value}"
        key = value if len(whole.request.by) == 1 else f"{column}={value}"
        part = whole.study.part(name, reads)
        if part is None:
            causes[name] = "no reading has cases of both truths"
            continue
        reversal = whole.reversal or apparent_reversal(part, looks=len(groups))
        try:
            analysis = _analysed(part, whole.request, whole.thresholds, reversal)
        except UnsuitedStudy as error:
            causes[name] = error.cause
        except InputError as error:
            causes[name] = str(error)
        else:
            subgroups[key] = AnalysedSubgroup(name, reads, analysis)
    notes = [f"The subgroup {name} cannot be analysed: {cause}." for name, cause in causes.items()]
    tables = {key: subgroup.analysis.table for key, subgroup in subgroups.items()}
    return replace(
        whole,
        table=whole.table.with_subgroups(tables),
        design=whole.design | {"handling": [*whole.design["handling"], *notes]},
        remarks=[*whole.remarks, *notes],
        subgroups=subgroups,
    )
