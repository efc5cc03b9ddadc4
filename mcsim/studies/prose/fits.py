"""The curves that were fitted to a study's readings, and which of those were degenerate."""

from collections import defaultdict

from mcsim.common.text_report import TextTable, formatted, labelled
from mcsim.common.wording import joined, listed
from mcsim.stats.estimands.auc import Auc
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.readings import NamedReading


def _name(analysis: AnalysedStudy, reading: NamedReading) -> str:
    name = f"reader {reading.reader}"
    if len(analysis.study.modalities) > 1:
        name += f" in modality {reading.modality}"
    return f"{name} (reading {reading.number})" if reading.number else name


def degenerate_sentence(analysis: AnalysedStudy) -> str | None:
    """It names the readers whose ratings were degenerate, if any were."""
    names = [_name(analysis, reading) for reading, fit in analysis.fits if fit.degenerate]
    if not names:
        return None
    return (
        f"Ratings were degenerate, with no single best curve, for {len(names)} of the "
        f"{len(analysis.fits)} curves: {listed(names)}."
    )


def degenerate_notes(analysis: AnalysedStudy) -> list[str]:
    """For each rule that was used: its readers, and what it gave beside the empirical AUC."""
    by_rule = defaultdict(list)
    for reading, fit in analysis.fits:
        if fit.degenerate:
            scores = reading.absent[:, None], reading.present[:, None]
            value = analysis.estimand.values(*scores).item()
            empirical = Auc().values(*scores).item()
            values = f"{analysis.estimand.label} {value:.3f}, empirical AUC {empirical:.3f}"
            by_rule[fit.explanation].append(f"{_name(analysis, reading)} ({values})")
    return [f"Degenerate ratings of {joined(names)}: {rule}." for rule, names in by_rule.items()]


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
    return labelled(title, [reading.label for reading in readings], columns)
