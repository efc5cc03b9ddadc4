"""The answer of an analysis, in words."""

from mcsim.common.wording import joined, rounded_apart
from mcsim.errors import keyword
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.direction import Reversal
from mcsim.studies.long_table import MERIT, Claim
from mcsim.studies.prose.fits import degenerate_sentence

_LEAST_P = 1e-4


def p_text(p: float, level: float) -> str:
    if p < _LEAST_P <= level:
        return f"p < {_LEAST_P:g}"
    return f"p = {rounded_apart(p, [level], 2, 'g')}"


def is_or_are(*modalities: str) -> str:
    """The modality that an algorithm is compared with is called "readers"."""
    return "are" if len(modalities) > 1 or modalities[0] == "readers" else "is"


def positive_scores(analysis: AnalysedStudy) -> str | None:
    """Such as "scores of 3 and up". None if no threshold was needed."""
    by_rule: dict[str | None, list[str]] = {}
    for modality in analysis.study.modalities:
        by_rule.setdefault(analysis.positive_scores(modality), []).append(modality)
    if len(by_rule) == 1:
        (rule,) = by_rule
        return f"scores of {rule}" if rule else None
    rules = [f"{rule} with {joined(names)}" for rule, names in by_rule.items() if rule]
    return f"scores of {', and of '.join(rules)}"


def merit_in_full(analysis: AnalysedStudy) -> str:
    """The merit with its parameters. A threshold is given in the study's own scores, since those
    may be words, and an algorithm may have another."""
    estimand = analysis.estimand
    if analysis.has_merit_of_highest_marks and "highest" not in estimand.label:
        return f"{estimand.full_label} of each case's highest mark"
    if not estimand.has_threshold:
        return estimand.full_label
    if positive := positive_scores(analysis):
        return f"{estimand.label} ({positive} are positive)"
    return estimand.label


def answer(analysis: AnalysedStudy) -> list[str]:
    """A paragraph for each endpoint. It may hold keywords, which each interface words."""
    if analysis.reversal:
        return [analysis.reversal.in_words()]
    groups = analysis.named_groups.items()
    warnings = [_of_reversed(name, group.reversal) for name, group in groups if group.reversal]
    if warnings:
        return warnings
    modalities = len(analysis.study.modalities)
    if modalities == 1:
        conclude = _of_one
    elif modalities == 2 and analysis.n_differences:
        conclude = _of_two
    else:
        conclude = _of_several
    start = "The estimated" if analysis.has_own_estimate else "The mean"
    if analysis.is_pooled:
        start = "The pooled"
    paragraphs = []
    for label, endpoint in analysis.endpoints.items():
        subject = merit_in_full(analysis) if endpoint == MERIT else label
        subject = subject.replace("false marks per", "number of false marks per")
        paragraph = f"{start} {subject} {conclude(analysis, endpoint)}"
        if endpoint == MERIT and (degenerate := degenerate_sentence(analysis.study, analysis.fits)):
            paragraph += f" {degenerate}"
        paragraphs.append(paragraph)
    return paragraphs


def _of_reversed(subgroup: str, reversal: Reversal) -> str:
    return (
        f"In {subgroup}, {joined(reversal.scores)} look reversed, with a mean AUC of "
        f"{reversal.auc:.3f}. If they are, correct them in the table, since every number "
        f"takes them as they are; if not, give {keyword('reverse', 'none')}."
    )


def _interval(analysis: AnalysedStudy, ends: list[float] | None, bounds: list[float]) -> str:
    if ends is None:
        return "no interval can be given"
    low, high = (rounded_apart(end, bounds, 3) for end in ends)
    return f"{analysis.request.confidence} interval {low} to {high}"


# The next three finish a paragraph that starts with its subject, such as "The mean AUC".


def _of_one(analysis: AnalysedStudy, endpoint: str) -> str:
    (row,) = analysis.table.contrasts(endpoint)
    return f"is {row.estimate:.3f} ({_interval(analysis, row.ci, [])})."


def _of_two(analysis: AnalysedStudy, endpoint: str) -> str:
    (difference,) = analysis.table.differences(endpoint)
    first, second = (analysis.table.mean(endpoint, name) for name in difference.modalities)
    level = analysis.request.alpha
    margin = analysis.hypotheses(endpoint).margin or 0
    evidence = _interval(analysis, difference.ci, [-margin, 0, margin])
    verdict = ""
    size = f"{difference.estimate:z.3f}"
    if difference.p_value is not None and difference.estimate is not None:
        evidence += f"; {p_text(difference.p_value, level)}"
        verdict = ", which does not show that they differ"
        if difference.p_value < level:
            higher = first if difference.estimate > 0 else second
            verdict = f", so it is higher with {higher.contrast}"
            size = rounded_apart(difference.estimate, [0], 3)
    sentence = (
        f"is {first.estimate:.3f} with {first.contrast} and "
        f"{second.estimate:.3f} with {second.contrast}, a difference of "
        f"{size} ({evidence}){verdict}."
    )
    made = [claim for claim in analysis.claims(difference) if claim.p_value is not None]
    if not made:
        return sentence
    # What fails comes first, so that it is not overlooked.
    made.sort(key=lambda claim: claim.p_value or 0, reverse=True)
    verdicts = [_margin_verdict(claim, margin, analysis.request.one_sided_level) for claim in made]
    return f"{sentence} Within a margin of {margin:g}, {', and '.join(verdicts)}."


def _margin_verdict(claim: Claim, margin: float, level: float) -> str:
    assert claim.p_value is not None and claim.limit is not None
    verdict = "shown" if claim.p_value < level else "not shown"
    verb = f"{is_or_are(claim.modality)} {verdict}"
    limit = rounded_apart(claim.limit, [-margin], 3)
    return (
        f"{claim.modality} {verb} to be non-inferior to {claim.other} (lower limit {limit}; "
        f"one-sided {p_text(claim.p_value, level)})"
    )


def _of_several(analysis: AnalysedStudy, endpoint: str) -> str:
    table = analysis.table
    omnibus = table.omnibus(endpoint)
    level = analysis.request.alpha
    values = [row.estimate for row in table.modalities(endpoint) if row.estimate is not None]
    sentence = f"runs from {min(values):.3f} to {max(values):.3f}"
    if omnibus.p_value is not None:
        verdict = "differ" if omnibus.p_value < level else "are not shown to differ"
        statistic = "by Bonferroni's bound over all pairs"
        if omnibus.test != "bonferroni":
            statistic = f"F = {omnibus.f:.2f} on {omnibus.df1} and {omnibus.df:.1f} df"
        evidence = f"{statistic}; {p_text(omnibus.p_value, level)}"
        compared = "modalities"
        if "n_before_split" in analysis.design:
            compared = "results of the readers and the algorithm"
        sentence += f", and the {len(values)} {compared} {verdict} ({evidence})"
    asked = [claim for row in table.differences(endpoint) for claim in analysis.claims(row)]
    if not asked:
        return f"{sentence}."
    return f"{sentence}. {_several_margins(analysis, asked)}"


def _several_margins(analysis: AnalysedStudy, asked: list[Claim]) -> str:
    request = analysis.request
    shown = [claim for claim in asked if claim.is_shown(request.one_sided_level)]
    start = f"Within a margin of {request.margin:g}, and after Holm's adjustment,"
    if request.reference is None:
        return (
            f"{start} non-inferiority is shown in {len(shown)} of the {len(asked)} comparisons of "
            "one modality against another, which the table lists."
        )
    passed = [claim.modality for claim in shown]
    failed = [claim.modality for claim in asked if claim not in shown]
    verdicts = [
        f"{joined(names)} {is_or_are(*names)} {verdict} to be non-inferior to {request.reference}"
        for names, verdict in ((passed, "shown"), (failed, "not shown"))
        if names
    ]
    return f"{start} {', and '.join(verdicts)}."
