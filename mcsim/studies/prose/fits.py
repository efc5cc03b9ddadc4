"""The curves that were fitted to a study's readings, and which of those to doubt."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mcsim.common.text_report import TextTable, formatted, labelled
from mcsim.common.wording import joined, listed, named
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.named_readings import Fits, NamedReading
from mcsim.studies.prose.phrases import reader_name
from mcsim.studies.study import Study


def _name(study: Study, reading: NamedReading) -> str:
    name = f"reader {reading.reader}"
    if len(study.modalities) > 1:
        name += f" in modality {reading.modality}"
    return f"{name} (reading {reading.number})" if reading.number else name


def degenerate_sentence(study: Study, fits: Fits, start: str = "Ratings") -> str | None:
    """It names the readers whose ratings were degenerate, if any were."""
    names = [_name(study, reading) for reading, fit in fits if fit.degenerate]
    if not names:
        return None
    return (
        f"{start} were degenerate, so that a special rule gave the curve, for {len(names)} of the "
        f"{len(fits)} curves: {listed(names)}."
    )


def _with_values(analysis: AnalysedStudy, reading: NamedReading) -> str:
    scores = reading.absent[:, None], reading.present[:, None]
    value = analysis.estimand.values(*scores).item()
    empirical = analysis.estimand.empirical.values(*scores).item()
    values = f"{analysis.estimand.label} {value:.3f}; on the empirical curve {empirical:.3f}"
    return f"{_name(analysis.study, reading)} ({values})"


def curve_notes(analysis: AnalysedStudy) -> Iterator[str]:
    """The readings whose value owes more to a rule or a model than to their operating points."""
    by_rule = defaultdict(list)
    for reading, fit in analysis.fits:
        if fit.degenerate:
            by_rule[fit.explanation].append(_with_values(analysis, reading))
    for rule, names in by_rule.items():
        yield f"Degenerate ratings of {joined(names)}: {rule}."
    if hooked := [_with_values(analysis, own) for own, fit in analysis.fits if fit.is_hooked]:
        yield (
            f"The fitted curve sags well below the empirical one for {joined(hooked)}. The proper "
            "binormal model has no such hook."
        )
    if analysis.estimand.needs_graded_scores and not analysis.fits:
        coarse = [_name(analysis.study, own) for own in analysis.readings if _has_one_point(own)]
        if coarse:
            yield (
                f"There is at most one operating point for {listed(coarse)}, so the value is read "
                "from a straight line to a corner, and may be far too low."
            )


def _has_one_point(reading: NamedReading) -> bool:
    return len(np.union1d(reading.absent, reading.present)) <= 2


def _label(reading: NamedReading) -> str:
    label = f"{reader_name(reading.reader)}, {named(reading.modality)}"
    return f"{label}, reading {reading.number}" if reading.number else label


def fit_table(analysis: AnalysedStudy) -> TextTable | None:
    if not analysis.fits:
        return None
    readings, fits = zip(*analysis.fits, strict=True)
    columns = {
        name.replace("log_", "log-"): [formatted(fit.parameters[name], "z.4f") for fit in fits]
        for name in fits[0].parameters
    }
    if any(fit.degenerate for fit in fits):
        columns["degenerate"] = [fit.degenerate or "" for fit in fits]
    title = f"The parameters of each reader's {analysis.estimand.curve_name}"
    return labelled(title, map(_label, readings), columns, heading="reader")
