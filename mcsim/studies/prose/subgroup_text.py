"""The subgroups of an analysis, and whether they differ, in sentences and tables."""

from mcsim.common.text_report import TextTable, formatted
from mcsim.common.wording import counted, joined, listed
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.long_table import Interaction
from mcsim.studies.prose.phrases import labelled_by, p_text, scope_prefixed
from mcsim.studies.prose.result_cells import (
    from_lines,
    interval_heading,
    number_format,
    p_cell,
    result_lines,
)


def _size(group: AnalysedStudy, whole: AnalysedStudy) -> str:
    design = group.design
    cases = f"{design['n0']:,} + {design['n1']:,} cases"
    if group.study.outcome is not None:
        cases = counted(design["n_cases"], "case")
    if design["n_readers"] == whole.design["n_readers"]:
        return cases
    return f"{counted(design['n_readers'], 'reader')}, {cases}"


def subgroup_table(analysis: AnalysedStudy) -> TextTable | None:
    lines = []
    for key, group in analysis.groups.items():
        own = result_lines(group, group.tested_endpoints, analysis)
        lines += [(f"{key} ({_size(group, analysis)}), {label}", cells) for label, cells in own]
    if not lines:
        return None
    title = f"By {joined(analysis.request.by)}"
    if analysis.study.outcome is None:
        title += "; cases are counted as signal-absent + signal-present"
    return from_lines(title, lines, ("estimate", interval_heading(analysis), "p"))


def _label(analysis: AnalysedStudy, found: Interaction) -> str:
    return next(label for label, key in analysis.endpoints.items() if key == found.endpoint)


def interaction_table(analysis: AnalysedStudy) -> TextTable | None:
    heading = interval_heading(analysis)
    lines = []
    for found in analysis.interactions:
        style = number_format(analysis, found.endpoint)
        cells = {"p": p_cell(found.p_value, analysis.request.alpha)}
        cells["compared"] = counted(len(found.subgroups), "subgroup")
        if len(found.subgroups) == 2:
            cells["compared"] = " - ".join(found.subgroups)
            cells["estimate"] = formatted(found.estimate, style)
            cells[heading] = formatted(found.ci, style)
        if found.left_out:
            cells["left out"] = listed(found.left_out)
        label = labelled_by(
            analysis, f"{found.column}, {_label(analysis, found)}", found.modalities, ": "
        )
        lines.append((label, cells))
    if not lines:
        return None
    title = "Whether the subgroups differ"
    if analysis.n_differences:
        title += "; for a difference between modalities, this is the test of interaction"
    return from_lines(title, lines, ("compared", "estimate", heading, "p", "left out"))


def interaction_sentences(analysis: AnalysedStudy) -> list[str]:
    """One for each endpoint: on the difference, or on the only modality. More need the table."""
    if analysis.n_differences > 1:
        return []
    level = analysis.request.alpha
    is_of_difference = analysis.n_differences == 1
    name = "interaction " if is_of_difference else ""
    sentences = []
    for label, endpoint in analysis.endpoints.items():
        by_verdict: dict[str, list[str]] = {}
        for found in analysis.interactions:
            is_asked = found.endpoint == endpoint and len(found.modalities) == 1 + is_of_difference
            if not is_asked:
                continue
            verdict = "cannot be tested for varying"
            evidence = []
            if found.p_value is not None:
                verdict = "varies" if found.p_value < level else "is not shown to vary"
                caution = ", unadjusted" if found.p_value < level else ""
                evidence.append(f"{name}{p_text(found.p_value, level)}{caution}")
            if found.left_out:
                evidence.append(f"no interval for {listed(found.left_out)}, which took no part")
            words = f"{found.column} ({'; '.join(evidence)})" if evidence else found.column
            by_verdict.setdefault(verdict, []).append(words)
        clauses = [
            f"{verdict} with {joined(columns, 'and' if verdict == 'varies' else 'or')}"
            for verdict, columns in by_verdict.items()
        ]
        if clauses:
            subject = label if analysis.study.outcome is None else f"mean of '{label}'"
            if is_of_difference:
                subject = f"difference in the {subject}"
            sentences.append(scope_prefixed(analysis, f"The {subject} {', and '.join(clauses)}."))
    return sentences
