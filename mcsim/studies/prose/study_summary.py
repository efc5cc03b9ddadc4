"""An analysis as sentences and tables."""

from collections.abc import Iterable, Sequence

from mcsim.common.text_report import Report, TextTable, formatted, labelled
from mcsim.common.wording import joined, rounded_apart
from mcsim.errors import Wording, in_python, worded
from mcsim.stats.theory.terms import REPORTED
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.found_design import design_sentences
from mcsim.studies.long_table import MERIT, Claim, Row
from mcsim.studies.prose.answer import answer, positive_scores
from mcsim.studies.prose.fits import fit_table
from mcsim.studies.prose.gaps import all_notes

_TEST_NAMES = {
    "hillis": "Hillis",
    "gamma": "gamma",
    "korn_graubard": "Korn-Graubard",
    "imrmc": "iMRMC",
    "stated": "the method's",
}
_Cells = dict[str, str]
"""The texts of one line of a table, by heading."""


def _table(title: str, lines: Sequence[tuple[str, _Cells]], headings: Iterable[str]) -> TextTable:
    """From each line's label and cells. A heading that no line has is left out."""
    columns = {
        heading: [cells.get(heading, "") for _, cells in lines]
        for heading in headings
        if any(heading in cells for _, cells in lines)
    }
    return labelled(title, [label for label, _ in lines], columns)


def _p_cells(analysis: AnalysedStudy, test: Row | Claim, level: float) -> _Cells:
    p_values = {"p": test.p_value}
    if analysis.n_differences > 1:
        p_values["Holm's p"] = test.p_holm
    return {
        heading: "-" if p is None else rounded_apart(p, [level], 3, "g")
        for heading, p in p_values.items()
    }


def _interval_heading(analysis: AnalysedStudy) -> str:
    return f"{analysis.request.confidence} interval"


def _test_name(analysis: AnalysedStudy, row: Row) -> str:
    method = analysis.test.built_in
    if row.test == "hillis" and method and not method.follows_expansion:
        return "Satterthwaite"  # the same rule, on a variance that is not Hillis's
    name = row.test or "-"
    return _TEST_NAMES.get(name, name)


def _cells(analysis: AnalysedStudy, row: Row) -> _Cells:
    """A modality's test against chance is left out, as it is seldom what is asked."""
    cells = {
        "estimate": formatted(row.estimate, ".4f"),
        _interval_heading(analysis): formatted(row.ci, ".4f"),
        "se": formatted(row.se, ".4f"),
        "by": _test_name(analysis, row),
    }
    if row.test in ("hillis", "imrmc", "stated"):  # no other test uses them
        cells["df"] = formatted(row.df, ".1f")
    if row.is_difference:
        cells |= _p_cells(analysis, row, analysis.request.alpha)
    return cells


def _lines(analysis: AnalysedStudy) -> list[tuple[str, _Cells]]:
    return [
        (f"{label}: {row.contrast}", _cells(analysis, row))
        for label, endpoint in analysis.endpoints.items()
        for row in analysis.table.contrasts(endpoint)
    ]


def main_table(analysis: AnalysedStudy) -> TextTable:
    readers = "Fixed" if analysis.request.fixed_readers else "Random"
    title = f"{readers} readers, by the method {analysis.test.method_label}"
    if analysis.test.is_for_differences_only:
        default = analysis.test.of_single_modalities(analysis.estimand).method_label
        title += f" for differences, and {default} for single modalities"
    if positive := positive_scores(analysis):
        title += f"; {positive} are positive"
    headings = "estimate", _interval_heading(analysis), "se", "df", "p", "Holm's p", "by"
    return _table(title, _lines(analysis), headings)


def non_inferiority_table(analysis: AnalysedStudy) -> TextTable | None:
    """None if scores look reversed, since its verdicts would then be too."""
    margin = analysis.hypotheses(MERIT).margin
    if margin is None or any(part.reversal for part in (analysis, *analysis.groups.values())):
        return None
    level = analysis.request.one_sided_level
    lines = []
    for label, endpoint in analysis.endpoints.items():
        for row in analysis.table.differences(endpoint):
            for claim in analysis.claims(row):
                cells = _p_cells(analysis, claim, level)
                limit = claim.limit
                cells["lower limit"] = "-" if limit is None else rounded_apart(limit, [-margin], 4)
                cells["non-inferior"] = "shown" if claim.is_shown(level) else "not shown"
                lines.append((f"{label}: {claim.modality} against {claim.other}", cells))
    if not lines:
        return None
    title = f"Non-inferiority within {margin:g}, tested one-sided at {level:g}"
    if analysis.n_differences > 1:
        title += " by Holm's p; the limits are not adjusted"
    return _table(title, lines, ("lower limit", "p", "Holm's p", "non-inferior"))


def subgroup_table(analysis: AnalysedStudy) -> TextTable | None:
    lines = []
    for key, group in analysis.groups.items():
        cases = f"{group.design['n0']:,} + {group.design['n1']:,} cases"
        lines += [(f"{key} ({cases}), {label}", cells) for label, cells in _lines(group)]
    if not lines:
        return None
    title = f"By {joined(analysis.request.by)}"
    return _table(title, lines, ("estimate", _interval_heading(analysis), "p"))


def reader_table(analysis: AnalysedStudy) -> TextTable:
    def reader_rows(endpoint: str) -> list[Row]:
        means = analysis.table.contrasts(endpoint)
        return [row for mean in means for row in analysis.table.readers(mean).values()]

    def cell(row: Row) -> str:
        text = f"{row.estimate:.3f} ({formatted(row.ci, '.3f')})"
        is_degenerate = any(fit.degenerate for fit in analysis.fits_of(row))
        return f"degenerate: {text}" if is_degenerate else text

    columns = {
        label: [cell(row) for row in reader_rows(endpoint)]
        for label, endpoint in analysis.endpoints.items()
    }
    labels = [f"{row.contrast} / {row.reader}" for row in reader_rows(MERIT)]
    title = f"Each reader, with a {analysis.request.confidence} interval over cases"
    if analysis.test.has_published_interval:
        title += ", by the normal approximation for one modality"
    return labelled(title, labels, columns)


def coefficient_table(analysis: AnalysedStudy) -> TextTable | None:
    if not analysis.shows_expansion:
        return None
    rows = analysis.table.contrasts(MERIT)
    names = list(REPORTED["alpha"].names)
    for terms in (REPORTED["beta"], REPORTED["delta"]):  # which need repeated readings
        if any(row.coefficients[name] is not None for row in rows for name in terms.names):
            names += terms.names
    columns = {}
    for row in rows:
        values = [*(row.coefficients[name] for name in names), row.variance]
        columns[row.contrast] = [formatted(value, ".3e") for value in values]
    sampled = "patient" if analysis.has_patients else "case"
    title = (
        f"One-shot coefficients of the {analysis.estimand.label}, with the {sampled} as the unit"
    )
    variance = "variance"
    if analysis.is_pooled:
        title += ", and with readers weighed equally"
        variance = "pooled variance"
    return labelled(title, [*names, variance], columns)


def notes(analysis: AnalysedStudy) -> list[str]:
    """The notes that the design has not given already, and those of the subgroups."""
    found = [note for note in all_notes(analysis) if note not in analysis.design["left_out"]]
    for name, group in analysis.named_groups.items():
        found += [f"In {name}: {note}" for note in all_notes(group)]
    return found


def result_tables(analysis: AnalysedStudy) -> list[TextTable | None]:
    return [main_table(analysis), non_inferiority_table(analysis)]


def subgroup_tables(analysis: AnalysedStudy) -> list[TextTable | None]:
    return [subgroup_table(analysis)]


def summary(analysis: AnalysedStudy, wording: Wording = in_python) -> Report:
    tables = (
        main_table,
        non_inferiority_table,
        subgroup_table,
        reader_table,
        fit_table,
        coefficient_table,
    )
    return [
        "\n".join([analysis.study.name, *design_sentences(analysis.design)]),
        worded("\n".join(answer(analysis)), wording),
        *filter(None, (table(analysis) for table in tables)),
        "\n".join(f"Note: {note}" for note in notes(analysis)),
    ]
