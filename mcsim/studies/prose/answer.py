"""The answer of an analysis, in words."""

from collections.abc import Mapping
from typing import Any

from mcsim.common.fields import as_list
from mcsim.common.wording import joined, rounded_apart
from mcsim.errors import keyword
from mcsim.studies.direction import reversal_sentences
from mcsim.studies.endpoints import Claim, Row, claims, endpoints, omnibus_of, subgroups

_LEAST_P = 1e-4


def p_text(p: float, level: float) -> str:
    if p < _LEAST_P <= level:
        return f"p < {_LEAST_P:g}"
    return f"p = {rounded_apart(p, [level], 2, 'g')}"


def is_or_are(*modalities: str) -> str:
    """The modality that an algorithm is compared with is called "readers"."""
    return "are" if modalities[1:] or modalities[0] == "readers" else "is"


def _subject(analysis: Mapping[str, Any], endpoint: str) -> str:
    """A user's method may estimate otherwise than by the readers' mean."""
    return f"The {'estimated' if analysis['settings']['own_estimate'] else 'mean'} {endpoint}"


def confidence(analysis: Mapping[str, Any]) -> str:
    return f"{100 * (1 - analysis['settings']['alpha']):g}%"


def subgroup_columns(analysis: Mapping[str, Any]) -> str:
    return joined(as_list(analysis["settings"]["by"]))


def positive_scores(analysis: Mapping[str, Any]) -> str | None:
    """Such as "scores of 3 and up". None if no threshold was needed."""
    by_rule: dict[str | None, list[str]] = {}
    for name, entry in analysis["modalities"].items():
        by_rule.setdefault(entry["positive"], []).append(name)
    if len(by_rule) == 1:
        (rule,) = by_rule
        return rule and f"scores of {rule}"
    rules = [f"{rule} with {joined(names)}" for rule, names in by_rule.items() if rule]
    return f"scores of {', and of '.join(rules)}"


def answer(analysis: Mapping[str, Any]) -> list[str]:
    """A paragraph for each endpoint. It may hold keywords, which each interface words."""
    if analysis["looks_reversed"]:
        return [reversal_sentences(**analysis["looks_reversed"])]
    paragraphs = []
    for name, group in subgroups(analysis).items():
        if found := group["looks_reversed"]:
            paragraphs.append(
                f"In {name}, {joined(found['scores'])} look reversed, with a mean AUC of "
                f"{found['auc']:.3f}. If they are, correct them in the table, since every number "
                f"takes them as they are; if not, give {keyword('reverse', 'none')}."
            )
    if paragraphs:
        return paragraphs
    for endpoint, rows in endpoints(analysis).items():
        if len(analysis["modalities"]) == 2 and analysis["differences"]:
            paragraphs.append(_of_two(analysis, endpoint, rows))
        elif len(rows) > 1:
            paragraphs.append(_of_several(analysis, endpoint, rows))
        else:
            (test,) = (row.test for row in rows.values())
            interval = _interval(analysis, test["ci"], [])
            paragraphs.append(
                f"{_subject(analysis, endpoint)} is {test['estimate']:.3f} ({interval})."
            )
    return paragraphs


def _interval(analysis: Mapping[str, Any], ends: list[float] | None, bounds: list[float]) -> str:
    if ends is None:
        return "no interval can be given"
    low, high = (rounded_apart(end, bounds, 3) for end in ends)
    return f"{confidence(analysis)} interval {low} to {high}"


def _of_two(analysis: Mapping[str, Any], endpoint: str, rows: dict[str, Row]) -> str:
    first, second = analysis["differences"][0]["modalities"]
    level = analysis["settings"]["alpha"]
    margin = analysis["settings"]["margin"] or 0
    test = rows[f"{first} - {second}"].test
    evidence = _interval(analysis, test["ci"], [-margin, 0, margin])
    verdict = ""
    if test["p_value"] is not None:
        evidence += f"; {p_text(test['p_value'], level)}"
        verdict = ", which does not show that they differ"
        if test["p_value"] < level:
            verdict = f", so it is higher with {first if test['estimate'] > 0 else second}"
    sentence = (
        f"{_subject(analysis, endpoint)} is {rows[first].test['estimate']:.3f} with {first} and "
        f"{rows[second].test['estimate']:.3f} with {second}, a difference of "
        f"{test['estimate']:z.3f} ({evidence}){verdict}."
    )
    made = [claim for claim in claims(analysis, test) if claim.test["p_value"] is not None]
    if not made:
        return sentence
    made.sort(key=lambda claim: -claim.test["p_value"])  # what fails is not to be overlooked
    verdicts = [_margin_verdict(claim, margin, level / 2) for claim in made]
    return f"{sentence} Within a margin of {margin:g}, {', and '.join(verdicts)}."


def _margin_verdict(claim: Claim, margin: float, level: float) -> str:
    verdict = "shown" if claim.test["p_value"] < level else "not shown"
    verb = f"{is_or_are(claim.modality)} {verdict}"
    limit = rounded_apart(claim.test["limit"], [-margin], 3)
    return (
        f"{claim.modality} {verb} to be non-inferior to {claim.other} (lower limit {limit}; "
        f"one-sided {p_text(claim.test['p_value'], level)})"
    )


def _of_several(analysis: Mapping[str, Any], endpoint: str, rows: dict[str, Row]) -> str:
    test = omnibus_of(analysis, endpoint)
    level = analysis["settings"]["alpha"]
    values = [row.test["estimate"] for row in rows.values() if not row.is_difference]
    sentence = f"{_subject(analysis, endpoint)} runs from {min(values):.3f} to {max(values):.3f}"
    if test["p_value"] is not None:
        verdict = "differ" if test["p_value"] < level else "are not shown to differ"
        statistic = "by Bonferroni's bound over all pairs"
        if test["test"] != "bonferroni":
            statistic = f"F = {test['f']:.2f} on {test['df1']} and {test['df2']:.1f} df"
        evidence = f"{statistic}; {p_text(test['p_value'], level)}"
        sentence += f", and the {len(values)} modalities {verdict} ({evidence})"
    asked = [claim for row in rows.values() for claim in claims(analysis, row.test)]
    if not asked:
        return f"{sentence}."
    return f"{sentence}. {_several_margins(analysis, asked)}"


def _several_margins(analysis: Mapping[str, Any], asked: list[Claim]) -> str:
    settings = analysis["settings"]
    shown = [claim for claim in asked if claim.is_shown(settings["alpha"])]
    start = f"Within a margin of {settings['margin']:g}, and after Holm's adjustment,"
    if settings["reference"] is None:
        return (
            f"{start} non-inferiority is shown in {len(shown)} of the {len(asked)} comparisons of "
            "one modality against another, which the table lists."
        )
    passed = [claim.modality for claim in shown]
    failed = [claim.modality for claim in asked if claim not in shown]
    verdicts = [
        f"{joined(names)} {is_or_are(*names)} {verdict} to be non-inferior to "
        f"{settings['reference']}"
        for names, verdict in ((passed, "shown"), (failed, "not shown"))
        if names
    ]
    return f"{start} {', and '.join(verdicts)}."
