"""An analysis as sentences and tables."""

from collections.abc import Iterable, Mapping
from typing import Any

from mcsim.common.tables import Report, Table, formatted, labelled
from mcsim.studies.design import design_sentences
from mcsim.studies.endpoints import contrasts, endpoints
from mcsim.studies.sentences import answer, confidence

_FORMATS = {
    "estimate": ".4f",
    "ci": ".4f",
    "se": ".4f",
    "df": ".1f",
    "p_value": ".3g",
    "p_holm": ".3g",
}
_Tests = Iterable[tuple[str, Mapping[str, Any]]]


def _table(title: str, tests: _Tests, formats: Mapping[str, str], interval: str = "ci") -> Table:
    labels, rows = zip(*tests, strict=True)
    headings = {"ci": interval, "p_value": "p", "p_holm": "Holm's p"}
    columns = {
        headings.get(key, key): [formatted(row[key], style) if key in row else "" for row in rows]
        for key, style in formats.items()
        if any(key in row for row in rows)
    }
    return labelled(title, labels, columns)


def _formats(analysis: Mapping[str, Any]) -> dict[str, str]:
    return {k: v for k, v in _FORMATS.items() if k != "p_holm" or analysis["differences"][1:]}


def main_table(analysis: Mapping[str, Any]) -> Table:
    """A modality's test against chance is left out, as it is seldom what is asked."""
    tests = [
        (
            f"{endpoint}: {name}",
            {k: v for k, v in row.test.items() if row.is_difference or k != "p_value"},
        )
        for endpoint, rows in endpoints(analysis).items()
        for name, row in rows.items()
    ]
    settings = analysis["settings"]
    title = (
        f"{'Fixed' if settings['fixed_readers'] else 'Random'} readers, by the method "
        f"{settings['method']}"
    )
    if settings["threshold"] is not None:
        title += f"; scores of {formatted(settings['threshold'], 'g')} and up are positive"
    return _table(title, tests, _formats(analysis), f"{confidence(analysis)} interval")


def non_inferiority_table(analysis: Mapping[str, Any]) -> Table | None:
    settings, tests = analysis["settings"], []
    for endpoint, rows in endpoints(analysis).items():
        for row in (row for row in rows.values() if "non_inferiority" in row.test):
            names = list(row.test["non_inferiority"])
            for name, other in [names] if settings["reference"] else [names, names[::-1]]:
                tests.append(
                    (
                        f"{endpoint}: {name} is not inferior to {other}",
                        row.test["non_inferiority"][name],
                    )
                )
    if not tests:
        return None
    title = (
        f"One-sided tests at a margin of {settings['margin']:g}; compare p with "
        f"{settings['alpha'] / 2:g}"
    )
    return _table(title, tests, _formats(analysis))


def subgroup_table(analysis: Mapping[str, Any]) -> Table | None:
    tests = [
        (
            f"{value} ({group['design']['n0']:,} + {group['design']['n1']:,} cases), "
            f"{endpoint}: {name}",
            row.test,
        )
        for value, group in analysis.get("groups", {}).items()
        for endpoint, rows in endpoints(group).items()
        for name, row in rows.items()
    ]
    tests = [
        (label, {k: v for k, v in t.items() if k != "p_value" or "p_holm" in t})
        for label, t in tests
    ]
    formats = {key: _FORMATS[key] for key in ("estimate", "ci", "p_value")}
    title = f"By {analysis['settings']['by']}"
    return _table(title, tests, formats, f"{confidence(analysis)} interval") if tests else None


def reader_table(analysis: Mapping[str, Any]) -> Table:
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


def coefficient_table(analysis: Mapping[str, Any]) -> Table | None:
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
    groups = analysis.get("groups", {}).items()
    by = analysis["settings"]["by"]
    return own + [f"In {by} {value}: {note}" for value, group in groups for note in group["notes"]]


def summary(analysis: Mapping[str, Any]) -> Report:
    tables = main_table, non_inferiority_table, subgroup_table, reader_table, coefficient_table
    return [
        "\n".join([analysis["source"], *design_sentences(analysis["design"])]),
        "\n".join(answer(analysis)),
        *filter(None, (table(analysis) for table in tables)),
        "\n".join(f"Note: {note}" for note in notes(analysis)),
    ]
