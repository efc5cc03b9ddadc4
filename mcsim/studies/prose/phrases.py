"""How the sentences of an analysis write names, numbers and thresholds."""

import math
from collections.abc import Sequence

from mcsim.common.wording import joined, named, rounded_apart
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.long_table import MERIT
from mcsim.studies.tables.reads import ONLY

_LEAST_P = 1e-4


def reader_name(reader: str) -> str:
    return reader if reader.casefold().startswith("reader") else f"reader {reader}"


def contrast_name(modalities: Sequence[str]) -> str:
    return " - ".join(map(named, modalities))


def labelled_by(analysis: AnalysedStudy, label: str, modalities: Sequence[str], joint: str) -> str:
    """A label with its modality or difference. One that the table never named is left out."""
    if analysis.study.modalities == [ONLY]:
        return label
    return f"{label}{joint}{contrast_name(modalities)}"


def is_or_are(*modalities: str) -> str:
    """The modality that an algorithm is compared with is called "readers"."""
    return "are" if len(modalities) > 1 or modalities[0] == "readers" else "is"


def p_text(p: float, level: float) -> str:
    if p < _LEAST_P <= level:
        return f"p < {_LEAST_P:g}"
    return f"p = {rounded_apart(p, [level], 2, 'g')}"


def decimals(analysis: AnalysedStudy) -> int:
    """Those of an estimate in a sentence. An outcome's follow its units."""
    if analysis.study.outcome is None:
        return 3
    largest = max(abs(row.estimate or 0) for row in analysis.table.modalities(MERIT))
    return max(2 - math.floor(math.log10(largest)), 1) if largest not in (0, 1) else 3


def positive_scores(analysis: AnalysedStudy) -> str | None:
    """Such as "scores of 3 and up". None if no threshold was needed."""
    by_rule: dict[str | None, list[str]] = {}
    for modality in analysis.study.modalities:
        by_rule.setdefault(analysis.positive_scores(modality), []).append(named(modality))
    if len(by_rule) == 1:
        (rule,) = by_rule
        return f"scores of {rule}" if rule else None
    rules = [f"{rule} with {joined(names)}" for rule, names in by_rule.items() if rule]
    return f"scores of {', and of '.join(rules)}"


def with_threshold(analysis: AnalysedStudy, subject: str) -> str:
    positive = positive_scores(analysis)
    return f"{subject} ({positive} are positive)" if positive else subject


def merit_in_full(analysis: AnalysedStudy) -> str:
    """The merit with its parameters. A threshold is given in the study's own scores, since those
    may be words, and an algorithm may have another."""
    estimand = analysis.estimand
    if analysis.has_merit_of_highest_marks and "highest" not in estimand.label:
        return f"{estimand.full_label} of each case's highest mark"
    if estimand.has_threshold:
        return with_threshold(analysis, estimand.label)
    return estimand.full_label


def prevalence_in_words(analysis: AnalysedStudy) -> str:
    """That of the predictive values, to follow "at"."""
    if analysis.request.prevalence is not None:
        return f"a prevalence of {100 * analysis.request.prevalence:g}%"
    batch = analysis.study.batch
    if batch.case_weights is None:
        share = analysis.design["n1"] / analysis.design["n_cases"]
        return f"the study's own prevalence of {100 * share:.3g}%"
    absent, present = (weights.sum() for weights in batch.case_weights)
    return f"the weighted prevalence of {100 * present / (absent + present):.3g}%"
