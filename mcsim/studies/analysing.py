"""A real study's estimates, as nested dictionaries."""

import itertools
from typing import Any

from mcsim.common.wording import joined
from mcsim.errors import InputError
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.methods.by_name import method_label
from mcsim.studies.analysis import Analysis
from mcsim.studies.analysis_request import Request
from mcsim.studies.direction import Reversal, apparent_reversal
from mcsim.studies.entries import Entries
from mcsim.studies.found_design import design_as_found
from mcsim.studies.prose.gaps import explain_gaps
from mcsim.studies.study import Study
from mcsim.studies.tables.loading import load_study
from mcsim.studies.tables.table_options import TableOptions
from mcsim.studies.thresholds import Thresholds


def analyse_tables(data: Any, options: TableOptions, request: Request) -> Analysis:
    study, groups = load_study(data, options, request.algorithm, request.by)
    request.refuse_idle(study)
    thresholds = request.thresholds(study)
    reversal = apparent_reversal(study, thresholds)
    analysis = _analysed(study, request, thresholds, reversal)
    if reversal is not None:
        analysis.notes.append(
            f"Every number takes {joined(reversal.scores)} as they are, though they look reversed."
        )
    if not request.by:
        return analysis
    analysis["groups"] = {}
    for column, value, chosen in groups:
        name = f"{column} {value}"
        key = value if len(request.by) == 1 else f"{column}={value}"
        try:
            if (part := study.part(name, chosen)) is None:
                raise InputError(f"{name}: no reading has cases of both truths")
            own = reversal or apparent_reversal(part, looks=len(groups))
            analysis["groups"][key] = _analysed(part, request, thresholds, own)
        except InputError as error:  # the other groups can still be had
            cause = str(error).partition(f"{name}: ")[2].partition(";")[0] or str(error)
            note = f"The subgroup {name} cannot be analysed: {cause}."
            analysis.notes.append(note)
            analysis["design"]["handling"].append(note)
    return analysis


def _pairs(study: Study, reference: str | None) -> list[tuple[int, int]]:
    indices = range(len(study.modalities))
    if reference is None:
        return list(itertools.combinations(indices, 2))
    others = (index for index in indices if study.modalities[index] != reference)
    return [(i, study.modalities.index(reference)) for i in others if reference in study.modalities]


def _analysed(
    study: Study, request: Request, thresholds: Thresholds | None, reversal: Reversal | None
) -> Analysis:
    entries = Entries(study, request, thresholds)
    differences = [entries.difference(a, b) for a, b in _pairs(study, request.reference)]
    for tests in [differences, *([entry[rate] for entry in differences] for rate in entries.rates)]:
        _add_holm(tests, len(tests))
        if request.margin:
            _add_holm_to_margins(tests, request.reference)
    modalities = {name: entries.modality(index) for index, name in enumerate(study.modalities)}
    for name, entry in modalities.items():
        entry["positive"] = thresholds.of(name).in_words() if thresholds else None
    analysis = Analysis(
        source=study.name,
        settings=_settings(request, entries, thresholds),
        design=design_as_found(study),
        modalities=modalities,
        differences=differences,
        omnibus=entries.omnibus() if len(study.modalities) > 1 else None,
        looks_reversed=reversal._asdict() if reversal else None,
    )
    analysis.study = study
    analysis.request = request
    analysis.thresholds = thresholds
    analysis["notes"] = analysis["design"]["left_out"] + explain_gaps(analysis)
    return analysis


def _settings(request: Request, entries: Entries, thresholds: Thresholds | None) -> dict[str, Any]:
    settings = request.model_dump(
        mode="json", exclude={"method", "merit", "threshold", "algorithm_threshold"}
    )
    if len(request.by) < 2:
        settings["by"] = next(iter(request.by), None)
    settings |= dict.fromkeys(("threshold", "algorithm_threshold", "merit", "merit_label"))
    settings["is_empirical"] = False
    if thresholds is not None and request.threshold is not None:
        settings["threshold"] = thresholds.readers.written
    if thresholds is not None and request.algorithm_threshold is not None:
        given = (own.written for own in thresholds.algorithms.values() if own.written is not None)
        settings["algorithm_threshold"] = next(given, thresholds.readers.written)
    settings["own_method"] = not isinstance(entries.method, str)
    settings["own_estimate"] = entries.has_own_estimate
    settings["method"] = method_label(entries.method)
    if entries.main is not None:
        estimand = request.merit or Auc()
        settings["merit"] = estimand.describe()
        settings["merit_label"] = estimand.label
        settings["is_empirical"] = estimand.is_empirical
    return settings


def _add_holm_to_margins(tests: list[dict[str, Any]], reference: str | None) -> None:
    """Without a reference, both directions of every pair are one family. Only one of two
    modalities can be inferior to the other, so the pairs bound its true hypotheses."""
    pairs = [list(test["non_inferiority"].values()) for test in tests]
    forward = [first for first, _ in pairs]
    backward = [second for _, second in pairs]
    for family in [forward + backward] if reference is None else [forward, backward]:
        _add_holm(family, len(tests))


def _add_holm(tests: list[dict[str, Any]], most_true: int) -> None:
    for test in tests:
        test["p_holm"] = None
    made = [test for test in tests if test["p_value"] is not None]
    made.sort(key=lambda test: test["p_value"])
    running = 0.0
    for rank, test in enumerate(made):
        hypotheses = min(len(made) - rank, most_true)
        running = max(running, min(1, hypotheses * test["p_value"]))
        test["p_holm"] = running
