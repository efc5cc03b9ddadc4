"""The cells that the tables of an analysis share."""

from collections.abc import Iterable, Sequence

from mcsim.common.text_report import TextTable, formatted, labelled
from mcsim.common.wording import rounded_apart
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.long_table import Claim, Row
from mcsim.studies.prose.phrases import decimals, labelled_by

_TEST_NAMES = {
    "hillis": "Hillis",
    "korn_graubard": "Korn-Graubard",
    "imrmc": "iMRMC",
    "mover": "MOVER",
    "readers_logit": "logit t over readers",
    "readers_t": "t over readers",
    "stated": "the method's",
}
_WITH_DF = "hillis", "imrmc", "readers_logit", "readers_t", "stated"

type Cells = dict[str, str]
"""The texts of one line of a table, by heading."""
type Line = tuple[str, Cells]
"""With its label."""


def from_lines(title: str, lines: Sequence[Line], headings: Iterable[str]) -> TextTable:
    """A heading that no line has is left out."""
    columns = {
        heading: [cells.get(heading, "") for _, cells in lines]
        for heading in headings
        if any(heading in cells for _, cells in lines)
    }
    return labelled(title, [label for label, _ in lines], columns, heading="endpoint")


def p_cell(p: float | None, level: float) -> str:
    return "-" if p is None else rounded_apart(p, [level], 3, "g")


def p_cells(test: Row | Claim, level: float, is_adjusted: bool) -> Cells:
    cells = {"p": p_cell(test.p_value, level)}
    if is_adjusted:
        cells["Holm's p"] = p_cell(test.p_holm, level)
    return cells


def interval_heading(analysis: AnalysedStudy) -> str:
    return f"{analysis.request.confidence} interval"


def number_format(analysis: AnalysedStudy, endpoint: str) -> str:
    return f"z.{decimals(analysis, endpoint) + 1}f"


def _test_name(analysis: AnalysedStudy, row: Row) -> str:
    method = analysis.test.built_in
    is_main = row.endpoint in analysis.endpoints.values()
    if row.test == "hillis" and is_main and method and not method.follows_expansion:
        return "Satterthwaite"  # the same rule, on a variance that is not Hillis's
    name = row.test or "-"
    return _TEST_NAMES.get(name, name)


def _cells(analysis: AnalysedStudy, row: Row, style: str) -> Cells:
    """A modality's test against chance is left out, as it is seldom what is asked."""
    cells = {
        "estimate": formatted(row.estimate, style),
        interval_heading(analysis): formatted(row.ci, style),
        "se": formatted(row.se, style),
        "test": _test_name(analysis, row),
    }
    if row.test in _WITH_DF:
        cells["df"] = formatted(row.df, ".1f")
    if row.is_difference:
        cells |= p_cells(row, analysis.request.alpha, analysis.n_differences > 1)
    return cells


def result_lines(
    part: AnalysedStudy, endpoints: dict[str, str], whole: AnalysedStudy
) -> list[Line]:
    """Those of a study or of its subgroup, with the digits of the whole study."""
    return [
        (
            labelled_by(part, label, row.modalities, ": "),
            _cells(part, row, number_format(whole, key)),
        )
        for label, key in endpoints.items()
        for row in part.table.contrasts(key)
    ]


def result_table(analysis: AnalysedStudy, title: str, endpoints: dict[str, str]) -> TextTable:
    headings = "estimate", interval_heading(analysis), "se", "df", "p", "Holm's p", "test"
    return from_lines(title, result_lines(analysis, endpoints, analysis), headings)
