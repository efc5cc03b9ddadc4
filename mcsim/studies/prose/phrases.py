"""How the sentences of an analysis write names, numbers and thresholds."""

import math
from collections.abc import Sequence

from mcsim.common.wording import joined, named, percent, rounded_apart
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.tables.reads import ONLY

_LEAST_P = 1e-4
_DECIMALS = 3
_MOST_DECIMALS = 7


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


def decimals(analysis: AnalysedStudy, endpoint: str) -> int:
    """Those of an estimate in a sentence. An outcome's follow its units, and a predictive value at
    a stated prevalence shows two digits of its distance from 0 or 1."""
    values = [abs(row.estimate or 0) for row in analysis.table.modalities(endpoint)]
    if analysis.study.outcome is not None and max(values) not in (0, 1):
        return max(2 - math.floor(math.log10(max(values))), 1)
    if analysis.request.prevalence is None or endpoint not in analysis.measures_of_calls.values():
        return _DECIMALS
    nearest = min((min(own, 1 - own) for own in values if 0 < own < 1), default=1)
    return min(max(1 - math.floor(math.log10(nearest)), _DECIMALS), _MOST_DECIMALS)


def scope_prefixed(analysis: AnalysedStudy, sentence: str) -> str:
    """A sentence that begins with "The", after words on what is not taken as a sample."""
    request = analysis.request
    if not (request.fixed_cases or request.fixed_readers):
        return sentence
    readers = "For these readers" if analysis.design["n_readers"] > 1 else "For this reader"
    return f"{'On these cases' if request.fixed_cases else readers}, t{sentence[1:]}"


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
    calls = analysis.calls
    assert calls is not None
    whose = "own" if analysis.study.weights is None else "weighted"
    places = range(len(analysis.study.modalities))
    if calls.have_one_prevalence(places):
        mean = sum(map(calls.prevalence, places)) / len(places)
        return f"the study's {whose} prevalence of {percent(mean)}"
    each = [
        f"{percent(calls.prevalence(place))} with {named(modality)}"
        for place, modality in enumerate(analysis.study.modalities)
    ]
    return f"each modality's {whose} prevalence ({joined(each)})"
