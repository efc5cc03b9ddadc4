"""An analysis as sentences and tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mcsim.common.text_report import Report, TextTable, formatted, labelled
from mcsim.common.wording import rounded_apart
from mcsim.errors import Wording, in_python, worded
from mcsim.studies.endpoints import Row, claims, contrasts, endpoints, subgroups
from mcsim.studies.found_design import design_sentences
from mcsim.studies.prose.answer import answer, confidence, positive_scores, subgroup_columns

_TESTS = {
    "hillis": "Hillis",
    "korn_graubard": "Korn-Graubard",
    "stated": "the method's",
}
_Cells = dict[str, str]


def _table(title: str, rows: Sequence[tuple[str, _Cells]], headings: Iterable[str]) -> TextTable:
    columns = {
        heading: [cells.get(heading, "") for _, cells in rows]
        for heading in headings
        if any(heading in cells for _, cells in rows)
    }
    return labelled(title, [label for label, _ in rows], columns)


def _p_cells(test: Mapping[str, Any], level: float, is_one_of_several: bool) -> _Cells:
    keys = {"p": "p_value", "Holm's p": "p_holm"} if is_one_of_several else {"p": "p_value"}
    return {
        heading: "-" if test[key] is None else rounded_apart(test[key], [level], 3, "g")
        for heading, key in keys.items()
    }


def _interval_heading(analysis: Mapping[str, Any]) -> str:
    return f"{confidence(analysis)} interval"


def _cells(analysis: Mapping[str, Any], row: Row) -> _Cells:
    """A modality's test against chance is left out, as it is seldom what is asked."""
    test = row.test
    cells = {
        "estimate": formatted(test["estimate"], ".4f"),
        _interval_heading(analysis): formatted(test["ci"], ".4f"),
        "se": formatted(test["se"], ".4f"),
        "by": _TESTS.get(test["test"], test["test"]),
    }
    if test["test"] in ("hillis", "stated"):  # no other test uses them
        cells["df"] = formatted(test["df"], ".1f")
    if row.is_difference:
        cells |= _p_cells(test, analysis["settings"]["alpha"], len(analysis["differences"]) > 1)
    return cells


def main_table(analysis: Mapping[str, Any]) -> TextTable:
    settings = analysis["settings"]
    rows = [
        (f"{endpoint}: {name}", _cells(analysis, row))
        for endpoint, own in endpoints(analysis).items()
        for name, row in own.items()
    ]
    readers = "Fixed" if settings["fixed_readers"] else "Random"
    title = f"{readers} readers, by the method {settings['method']}"
    if positive := positive_scores(analysis):
        title += f"; {positive} are positive"
    headings = "estimate", _interval_heading(analysis), "se", "df", "p", "Holm's p", "by"
    return _table(title, rows, headings)


def non_inferiority_table(analysis: Mapping[str, Any]) -> TextTable | None:
    """None if scores look reversed, since its verdicts would then be too."""
    if any(own["looks_reversed"] for own in (analysis, *subgroups(analysis).values())):
        return None
    margin = analysis["settings"]["margin"]
    level = analysis["settings"]["alpha"] / 2
    is_several = len(analysis["differences"]) > 1
    rows = []
    for endpoint, own in endpoints(analysis).items():
        for claim in (claim for row in own.values() for claim in claims(analysis, row.test)):
            limit = claim.test["limit"]
            cells = _p_cells(claim.test, level, is_several)
            cells["lower limit"] = "-" if limit is None else rounded_apart(limit, [-margin], 4)
            cells["non-inferior"] = "shown" if claim.is_shown(2 * level) else "not shown"
            rows.append((f"{endpoint}: {claim.modality} against {claim.other}", cells))
    if not rows:
        return None
    title = f"Non-inferiority within {margin:g}, tested one-sided at {level:g}"
    if is_several:
        title += " by Holm's p; the limits are not adjusted"
    return _table(title, rows, ("lower limit", "p", "Holm's p", "non-inferior"))


def subgroup_table(analysis: Mapping[str, Any]) -> TextTable | None:
    rows = []
    for value, group in analysis.get("groups", {}).items():
        cases = f"{group['design']['n0']:,} + {group['design']['n1']:,} cases"
        for endpoint, own in endpoints(group).items():
            for name, row in own.items():
                rows.append((f"{value} ({cases}), {endpoint}: {name}", _cells(group, row)))
    if not rows:
        return None
    by = subgroup_columns(analysis)
    return _table(f"By {by}", rows, ("estimate", _interval_heading(analysis), "p"))


def reader_table(analysis: Mapping[str, Any]) -> TextTable:
    columns: dict[str, list[str]] = {}
    for endpoint, rows in endpoints(analysis).items():
        labels = [f"{name} / {reader}" for name, row in rows.items() for reader in row.readers]
        columns[endpoint] = [
            f"{estimate:.3f} ({formatted(ci, '.3f')})"
            for row in rows.values()
            for estimate, ci in row.readers.values()
        ]
    return labelled(
        f"Each reader, with a {confidence(analysis)} interval over cases", labels, columns
    )


def coefficient_table(analysis: Mapping[str, Any]) -> TextTable | None:
    entries = contrasts(analysis)
    if "AUC" not in endpoints(analysis):
        return None
    rows = {
        f"{letter}{index + 1}": [(entry[key] or [None] * 3)[index] for entry in entries.values()]
        for key, letter, count in (("alpha", "α", 7), ("beta", "β", 3), ("delta", "δ", 3))
        if any(entry[key] for entry in entries.values())
        for index in range(count)
    } | {"variance": [entry["variance"] for entry in entries.values()]}
    columns = {
        name: [formatted(row[i], ".3e") for row in rows.values()] for i, name in enumerate(entries)
    }
    unit = "patient" if analysis["design"]["n_patients"] < analysis["design"]["n_cases"] else "case"
    return labelled(f"One-shot coefficients of the AUC, with the {unit} as the unit", rows, columns)


def notes(analysis: Mapping[str, Any]) -> list[str]:
    """Those that the design has not given already, and those of the subgroups."""
    own = [note for note in analysis["notes"] if note not in analysis["design"]["left_out"]]
    groups = subgroups(analysis).items()
    return own + [f"In {name}: {note}" for name, group in groups for note in group["notes"]]


def summary(analysis: Mapping[str, Any], wording: Wording = in_python) -> Report:
    tables = main_table, non_inferiority_table, subgroup_table, reader_table, coefficient_table
    return [
        "\n".join([analysis["source"], *design_sentences(analysis["design"])]),
        worded("\n".join(answer(analysis)), wording),
        *filter(None, (table(analysis) for table in tables)),
        "\n".join(f"Note: {note}" for note in notes(analysis)),
    ]
