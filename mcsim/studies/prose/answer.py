"""The answer of an analysis, in words."""

from mcsim.common.wording import joined, named, rounded_apart
from mcsim.errors import keyword
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.direction import Reversal
from mcsim.studies.long_table import MERIT, Row
from mcsim.studies.prose.check_text import check_verdict
from mcsim.studies.prose.fits import degenerate_sentence
from mcsim.studies.prose.phrases import (
    decimals,
    merit_in_full,
    p_text,
    prevalence_in_words,
    scope_prefixed,
    with_threshold,
)
from mcsim.studies.prose.subgroup_text import interaction_sentences
from mcsim.studies.prose.verdicts import co_primary_sentences, goal_sentence, margin_sentence

_SUBJECTS = {"false_marks_per_case": "number of false marks per case"}


def answer(analysis: AnalysedStudy) -> list[str]:
    """A paragraph for each endpoint. It may hold keywords, which each interface words."""
    if analysis.reversal:
        return [analysis.reversal.in_words()]
    groups = analysis.named_groups.items()
    warnings = [_of_reversed(name, group.reversal) for name, group in groups if group.reversal]
    if warnings:
        return warnings
    paragraphs = [
        *co_primary_sentences(analysis),
        *(_paragraph(analysis, *own) for own in analysis.tested_endpoints.items()),
        " ".join(interaction_sentences(analysis)),
        check_verdict(analysis),
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def _of_reversed(subgroup: str, reversal: Reversal) -> str:
    return (
        f"In {subgroup}, {joined(reversal.scores)} look reversed, with a mean AUC of "
        f"{reversal.auc:.3f}. If they are, correct them in the table, since every number "
        f"takes them as they are; if not, give {keyword('reverse', 'none')}."
    )


def _paragraph(analysis: AnalysedStudy, label: str, endpoint: str) -> str:
    subject = scope_prefixed(analysis, _subject(analysis, label, endpoint))
    if all(row.estimate is None for row in analysis.table.modalities(endpoint)):
        return f"{subject} cannot be estimated."
    modalities = len(analysis.study.modalities)
    if modalities == 1:
        conclude = _of_one
    elif modalities == 2 and analysis.n_differences:
        conclude = _of_two
    else:
        conclude = _of_several
    sentences = [
        f"{subject} {conclude(analysis, endpoint)}.",
        margin_sentence(analysis, endpoint),
        goal_sentence(analysis, endpoint),
    ]
    if endpoint == MERIT:
        sentences.append(degenerate_sentence(analysis.study, analysis.fits))
    return " ".join(filter(None, sentences))


def _subject(analysis: AnalysedStudy, label: str, endpoint: str) -> str:
    """Such as "The mean AUC"."""
    request = analysis.request
    start = "The " if analysis.study.weights is None else "The weighted "
    if endpoint in analysis.measures_of_calls.values():
        mean = "mean " if request.prevalence is None else ""
        return f"{start}{mean}{with_threshold(analysis, label)} at {prevalence_in_words(analysis)}"
    if analysis.is_pooled:
        start += "pooled"
    else:
        start += "estimated" if analysis.has_own_estimate else "mean"
    if analysis.study.outcome is not None:
        return f"{start} {'value ' if analysis.has_own_estimate else ''}of '{label}'"
    if endpoint == MERIT:
        return f"{start} {merit_in_full(analysis)}"
    return f"{start} {with_threshold(analysis, _SUBJECTS.get(endpoint, label))}"


def _interval(analysis: AnalysedStudy, row: Row, bounds: list[float]) -> str:
    """A lone reader has an interval, though it says nothing of other readers."""
    ends = row.ci
    whose = ""
    if ends is None and analysis.design["n_readers"] == 1:
        ends = next((own.ci for own in analysis.table.readers(row).values()), None)
        whose = ", for this one reader alone"
    if ends is None:
        return "no interval can be given for the mean over readers"
    low, high = (rounded_apart(end, bounds, decimals(analysis, row.endpoint)) for end in ends)
    return f"{analysis.request.confidence} interval {low} to {high}{whose}"


def _value(analysis: AnalysedStudy, row: Row) -> str:
    if row.estimate is None:
        return "unknown"
    return f"{row.estimate:z.{decimals(analysis, row.endpoint)}f}"


# The next three go on from the subject.
def _of_one(analysis: AnalysedStudy, endpoint: str) -> str:
    (row,) = analysis.table.contrasts(endpoint)
    goal = analysis.hypotheses(endpoint).goal
    bounds = [] if goal is None else [goal]
    return f"is {_value(analysis, row)} ({_interval(analysis, row, bounds)})"


def _of_two(analysis: AnalysedStudy, endpoint: str) -> str:
    (difference,) = analysis.table.differences(endpoint)
    first, second = (analysis.table.mean(endpoint, name) for name in difference.modalities)
    level = analysis.request.alpha
    margin = analysis.hypotheses(endpoint).margin or 0
    evidence = _interval(analysis, difference, [-margin, 0, margin])
    verdict = ""
    size = _value(analysis, difference)
    if difference.p_value is not None and difference.estimate is not None:
        evidence += f"; {p_text(difference.p_value, level)}"
        verdict = ", which does not show that they differ"
        if difference.p_value < level:
            higher = first if difference.estimate > 0 else second
            verdict = f", so it is higher with {named(higher.contrast)}"
            size = rounded_apart(difference.estimate, [0], decimals(analysis, endpoint))
    values = [f"{_value(analysis, own)} with {named(own.contrast)}" for own in (first, second)]
    if difference.estimate is None:
        return f"is {joined(values)}, which cannot be compared"
    return f"is {joined(values)}, a difference of {size} ({evidence}){verdict}"


def _of_several(analysis: AnalysedStudy, endpoint: str) -> str:
    table = analysis.table
    omnibus = table.omnibus(endpoint)
    level = analysis.request.alpha
    values = [row for row in table.modalities(endpoint) if row.estimate is not None]
    values.sort(key=lambda row: row.estimate or 0)
    clause = f"runs from {_value(analysis, values[0])} to {_value(analysis, values[-1])}"
    if omnibus.p_value is None:
        return clause
    verdict = "differ" if omnibus.p_value < level else "are not shown to differ"
    statistic = "by Bonferroni's bound over all pairs"
    if omnibus.test != "bonferroni":
        statistic = f"F = {omnibus.f:.2f} on {omnibus.df1} and {omnibus.df:.1f} df"
    evidence = f"{statistic}; {p_text(omnibus.p_value, level)}"
    compared = "modalities"
    if "n_before_split" in analysis.design:
        compared = "results of the readers and the algorithm"
    return f"{clause}, and the {len(values)} {compared} {verdict} ({evidence})"
