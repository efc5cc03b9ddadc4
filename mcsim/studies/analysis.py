"""A real study's estimates, as nested dictionaries."""

import itertools
from typing import Any

from mcsim.analysis.methods.choice import method_label
from mcsim.data.loading import load_study
from mcsim.data.options import TableOptions
from mcsim.data.study import Study
from mcsim.errors import InputError, keyword, suggestion
from mcsim.studies.design import design_as_found
from mcsim.studies.entries import Entries
from mcsim.studies.gaps import explain_gaps
from mcsim.studies.request import Request
from mcsim.studies.result import Analysis


def analyse_tables(data: Any, options: TableOptions, request: Request) -> Analysis:
    study, groups = load_study(data, options, request.algorithm, request.by)
    if request.reference not in (None, *study.modalities):
        hint = suggestion(request.reference, study.modalities)
        raise InputError(
            f"{keyword('reference')}: there is no modality '{request.reference}'; {hint}"
        )
    cut = request.cut(study)
    analysis = _analysed(study, request, cut)
    if request.by is None:
        return analysis
    analysis["groups"] = {}
    for value, chosen in groups.items():
        name = f"{request.by} {value}"
        try:
            if (part := study.part(name, chosen)) is None:
                raise InputError(f"{name}: no reading has cases of both truths")
            analysis["groups"][value] = _analysed(part, request, cut)
        except InputError as error:  # the other groups can still be had
            cause = str(error).partition(f"{name}: ")[2].partition(";")[0] or str(error)
            analysis.notes.append(f"The subgroup {name} cannot be analysed: {cause}.")
    return analysis


def _pairs(study: Study, reference: str | None) -> list[tuple[int, int]]:
    indices = range(len(study.modalities))
    if reference is None:
        return list(itertools.combinations(indices, 2))
    others = (index for index in indices if study.modalities[index] != reference)
    return [(i, study.modalities.index(reference)) for i in others if reference in study.modalities]


def _analysed(study: Study, request: Request, cut: float | None) -> Analysis:
    entries = Entries(study, request, cut)
    differences = [entries.difference(a, b) for a, b in _pairs(study, request.reference)]
    for tests in [differences, *([entry[rate] for entry in differences] for rate in entries.rates)]:
        _add_holm(tests)
        for direction in (0, 1) if request.margin else ():
            _add_holm([list(test["non_inferiority"].values())[direction] for test in tests])
    settings = request.model_dump(mode="json", exclude={"method", "threshold", "merit"})
    settings["threshold"] = None
    if request.threshold is not None:
        settings["threshold"] = study.levels[int(cut or 0) - 1] if study.levels else cut
    settings["method"] = method_label(entries.method)
    settings["merit"] = entries.main and entries.main.estimand.describe()  # type: ignore[attr-defined]
    analysis = Analysis(
        source=study.name,
        settings=settings,
        design=design_as_found(study),
        modalities={name: entries.modality(index) for index, name in enumerate(study.modalities)},
        differences=differences,
        omnibus=entries.omnibus() if len(study.modalities) > 1 else None,
    )
    analysis.study, analysis.request, analysis.cut = study, request, cut
    analysis["notes"] = study.notes + explain_gaps(analysis)
    return analysis


def _add_holm(tests: list[dict[str, Any]]) -> None:
    running = 0.0
    made = sorted(
        (test for test in tests if test["p_value"] is not None), key=lambda t: t["p_value"]
    )
    for test in tests:
        test["p_holm"] = None
    for rank, test in enumerate(made):
        running = max(running, min(1.0, (len(tests) - rank) * test["p_value"]))
        test["p_holm"] = running
