"""What was shown of margins, goals and co-primary hypotheses, in sentences and tables."""

from mcsim.common.text_report import TextTable
from mcsim.common.wording import joined, named, rounded_apart
from mcsim.errors import keyword
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.co_primary import JointClaim, joint_claims
from mcsim.studies.long_table import Claim
from mcsim.studies.prose.phrases import decimals, is_or_are, labelled_by, p_text, scope_prefixed
from mcsim.studies.prose.result_cells import from_lines, p_cells


def bound(analysis: AnalysedStudy, endpoint: str, claim: Claim) -> float:
    """What a claim's limit must pass."""
    stated = analysis.hypotheses(endpoint)
    if claim.other is None:
        assert stated.goal is not None
        return stated.goal
    assert stated.margin is not None
    return stated.margin if claim.is_lower_better else 0 - stated.margin


def _relation(analysis: AnalysedStudy, endpoint: str, claim: Claim) -> str:
    """What a modality is claimed to be, without the other's name or the margin."""
    value = bound(analysis, endpoint, claim)
    if claim.other is None:
        return f"{'below' if claim.is_lower_better else 'above'} the goal of {value:g}"
    return "non-inferior" if value else "superior"


def _is_claimed(analysis: AnalysedStudy, endpoint: str, claims: list[Claim], is_shown: bool) -> str:
    """A clause on claims that differ only in their modality."""
    names = [claim.modality for claim in claims]
    verb = f"{is_or_are(*names)} {'shown' if is_shown else 'not shown'}"
    clause = f"{joined([*map(named, names)])} {verb} to be "
    clause += _relation(analysis, endpoint, claims[0])
    return f"{clause} to {named(other)}" if (other := claims[0].other) is not None else clause


def _with_evidence(analysis: AnalysedStudy, endpoint: str, claims: list[Claim]) -> str:
    """A clause for each. What fails is first, so that it is not overlooked."""
    level = analysis.request.one_sided_level
    clauses = []
    for claim in sorted(claims, key=lambda claim: claim.p_value or 0, reverse=True):
        if claim.p_value is None or claim.limit is None:
            clauses.append(f"{named(claim.modality)} cannot be tested")
            continue
        bounds = [bound(analysis, endpoint, claim)]
        limit = rounded_apart(claim.limit, bounds, decimals(analysis, endpoint))
        clauses.append(
            f"{_is_claimed(analysis, endpoint, [claim], claim.p_value < level)} ({claim.side} "
            f"limit {limit}; one-sided {p_text(claim.p_value, level)})"
        )
    return ", and ".join(clauses)


def _by_verdict(analysis: AnalysedStudy, endpoint: str, claims: list[Claim]) -> str:
    level = analysis.request.one_sided_level
    clauses = []
    tested = [claim for claim in claims if claim.p_value is not None]
    for is_shown in (True, False):
        if alike := [claim for claim in tested if claim.is_shown(level) == is_shown]:
            clauses.append(_is_claimed(analysis, endpoint, alike, is_shown))
    if untested := [named(claim.modality) for claim in claims if claim.p_value is None]:
        clauses.append(f"{joined(untested)} cannot be tested")
    return ", and ".join(clauses)


def _untested(analysis: AnalysedStudy, subject: str) -> str:
    request = analysis.request
    if analysis.design["n_readers"] > 1 or request.fixed_readers or request.fixed_cases:
        return f"{subject} cannot be tested."
    return f"{subject} can be tested only for this reader, with {keyword('fixed_readers', True)}."


def margin_sentence(analysis: AnalysedStudy, endpoint: str) -> str | None:
    differences = analysis.table.differences(endpoint)
    asked = [claim for row in differences for claim in analysis.claims(row)]
    if not asked:
        return None
    margin = analysis.hypotheses(endpoint).margin
    if all(claim.p_value is None for claim in asked):
        return _untested(analysis, "Non-inferiority" if margin else "Superiority")
    start = f"Within a margin of {margin:g}" if margin else "In the one-sided test"
    if len(differences) == 1:
        return f"{start}, {_with_evidence(analysis, endpoint, asked)}."
    start += ", and after Holm's adjustment,"
    if analysis.request.reference is not None:
        return f"{start} {_by_verdict(analysis, endpoint, asked)}."
    shown = sum(claim.is_shown(analysis.request.one_sided_level) for claim in asked)
    return (
        f"{start} {'non-inferiority' if margin else 'superiority'} is shown in {shown} of the "
        f"{len(asked)} comparisons of one modality against another, which the table lists."
    )


def goal_sentence(analysis: AnalysedStudy, endpoint: str) -> str | None:
    asked = [row.goal for row in analysis.table.modalities(endpoint) if row.goal]
    if not asked:
        return None
    if all(claim.p_value is None for claim in asked):
        return _untested(analysis, f"The goal of {bound(analysis, endpoint, asked[0]):g}")
    if len(asked) > 2:
        return f"Each on its own, {_by_verdict(analysis, endpoint, asked)}."
    clauses = _with_evidence(analysis, endpoint, asked)
    if len(asked) == 2:
        return f"Each on its own, {clauses}."
    (only,) = asked
    return f"It is{clauses.removeprefix(f'{named(only.modality)} {is_or_are(only.modality)}')}."


def _part(analysis: AnalysedStudy, endpoint: str, claim: Claim) -> str:
    label = next(label for label, key in analysis.reported.items() if key == endpoint)
    margin = analysis.hypotheses(endpoint).margin if claim.other is not None else None
    within = f" within {margin:g}" if margin else ""
    return f"{label} {_relation(analysis, endpoint, claim)}{within}"


def _joint_sentence(analysis: AnalysedStudy, joint: JointClaim, are_adjusted: bool) -> str:
    whole, parts = joint
    level = analysis.request.one_sided_level
    hypotheses = joined([_part(analysis, *part) for part in parts])
    subject = "The co-primary hypotheses"
    if whole.other is not None:
        subject += f" for {named(whole.modality)} against {named(whole.other)}"
    elif len(analysis.study.modalities) > 1:
        subject += f" for {named(whole.modality)}"
    start = scope_prefixed(analysis, f"{subject} ({hypotheses}) are")
    if whole.p_holm is None:
        return f"{start} not shown, since not all of them can be tested."
    evidence = f"joint one-sided {p_text(whole.p_holm, level)}"
    if are_adjusted:
        evidence += ", after Holm's adjustment"
    if whole.is_shown(level):
        return f"{start} {'both' if len(parts) == 2 else 'all'} shown ({evidence})."
    least_failing = min(level, whole.p_value or 0)  # the weakest, if all pass unadjusted
    failing = {key for key, claim in parts if (claim.p_value or 0) >= least_failing}
    failed = [label for label, key in analysis.reported.items() if key in failing]
    return f"{start} not shown together ({evidence}). The test fails for {joined(failed)}."


def co_primary_sentences(analysis: AnalysedStudy) -> list[str]:
    joints = joint_claims(analysis)
    are_adjusted = analysis.n_differences > 1 and any(joint.whole.other for joint in joints)
    return [_joint_sentence(analysis, joint, are_adjusted) for joint in joints]


def _claim_cells(analysis: AnalysedStudy, endpoint: str, claim: Claim) -> dict[str, str]:
    level = analysis.request.one_sided_level
    cells = p_cells(claim, level, claim.other is not None and analysis.n_differences > 1)
    limit = "-"
    if claim.limit is not None:
        bounds = [bound(analysis, endpoint, claim)]
        limit = rounded_apart(claim.limit, bounds, decimals(analysis, endpoint) + 1)
    cells[f"{claim.side} limit"] = limit
    cells["verdict"] = "shown" if claim.is_shown(level) else "not shown"
    if claim.p_value is None:
        cells["verdict"] = "not tested"
    return cells


def _is_doubted(analysis: AnalysedStudy) -> bool:
    """Whether scores look reversed, since its verdicts would then be too."""
    return any(part.reversal for part in (analysis, *analysis.groups.values()))


_HEADINGS = "hypothesis", "goal", "lower limit", "upper limit", "p", "Holm's p", "verdict"


def margin_table(analysis: AnalysedStudy) -> TextTable | None:
    asked = [
        (label, endpoint, claim)
        for label, endpoint in analysis.tested_endpoints.items()
        for row in analysis.table.differences(endpoint)
        for claim in analysis.claims(row)
    ]
    if not asked or _is_doubted(analysis):
        return None
    margins = {analysis.hypotheses(endpoint).margin for _, endpoint, _ in asked}
    lines = []
    for label, endpoint, claim in asked:
        cells = _claim_cells(analysis, endpoint, claim)
        if len(margins) > 1:
            cells["hypothesis"] = _part(analysis, endpoint, claim).removeprefix(f"{label} ")
        lines.append(
            (f"{label}: {named(claim.modality)} against {named(claim.other or '')}", cells)
        )
    title = "Each endpoint's hypothesis"
    if len(margins) == 1:
        (margin,) = margins
        title = f"Non-inferiority within {margin:g}" if margin else "Superiority"
    title += f", tested one-sided at {analysis.request.one_sided_level:g}"
    if analysis.n_differences > 1:
        title += " by Holm's p; the limits are not adjusted"
    return from_lines(title, lines, _HEADINGS)


def goal_table(analysis: AnalysedStudy) -> TextTable | None:
    lines = []
    for label, endpoint in analysis.tested_endpoints.items():
        for row in analysis.table.modalities(endpoint):
            if row.goal:
                cells = _claim_cells(analysis, endpoint, row.goal)
                cells["goal"] = f"{bound(analysis, endpoint, row.goal):g}"
                lines.append((labelled_by(analysis, label, row.modalities, ": "), cells))
    if not lines or _is_doubted(analysis):
        return None
    title = f"Performance goals, each tested one-sided at {analysis.request.one_sided_level:g}"
    return from_lines(title, lines, _HEADINGS)
