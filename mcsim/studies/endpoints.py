"""An analysis by endpoint: the AUC or another merit, sensitivity and specificity."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

RATES = "sensitivity", "specificity"
_MARGIN_COLUMNS = "p_non_inferior", "p_second_non_inferior"


class Row(NamedTuple):
    """One endpoint of a modality or a difference."""

    test: Mapping[str, Any]
    readers: dict[str, tuple[float, list[float] | None]]
    """Each reader's estimate and interval."""
    is_difference: bool


class Claim(NamedTuple):
    """That one modality is not inferior to another."""

    modality: str
    other: str
    test: Mapping[str, Any]

    def is_shown(self, two_sided_level: float) -> bool:
        """After Holm's adjustment, which does nothing where there are two modalities."""
        return self.test["p_holm"] is not None and self.test["p_holm"] < two_sided_level / 2


def claims(analysis: Mapping[str, Any], difference: Mapping[str, Any]) -> list[Claim]:
    """Those that were asked of a difference: against the reference, or else in both directions."""
    if "non_inferiority" not in difference:
        return []
    tests = difference["non_inferiority"]
    first, second = tests
    found = [Claim(first, second, tests[first])]
    if analysis["settings"]["reference"] is None:
        found.append(Claim(second, first, tests[second]))
    return found


def omnibus_of(analysis: Mapping[str, Any], endpoint: str) -> Mapping[str, Any]:
    key = endpoint_keys(analysis)[endpoint]
    return analysis["omnibus"][key] if key else analysis["omnibus"]


def subgroups(analysis: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """By a name that says which column each is of."""
    by = analysis["settings"]["by"]
    groups = analysis.get("groups", {})
    if isinstance(by, str):
        return {f"{by} {value}": group for value, group in groups.items()}
    return groups


def contrasts(analysis: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each modality and each difference by name."""
    differences = {" - ".join(entry["modalities"]): entry for entry in analysis["differences"]}
    return analysis["modalities"] | differences


def endpoint_keys(analysis: Mapping[str, Any]) -> dict[str, str | None]:
    """For each endpoint, its key within an entry; None for the entry itself.

    Where the scores are 0 and 1, only the rates count, since the AUC is just their mean.
    """
    first, settings = next(iter(analysis["modalities"].values())), analysis["settings"]
    rates: dict[str, str | None] = {rate: rate for rate in RATES if rate in first}
    main: dict[str, str | None] = {settings["merit_label"]: None} if settings["merit"] else {}
    if rates and settings["threshold"] is None and "AUC" in main:
        return rates
    return main | {name: key for name, key in rates.items() if name not in main}


def endpoints(analysis: Mapping[str, Any]) -> dict[str, dict[str, Row]]:
    def row(entry: Mapping[str, Any], key: str | None) -> Row:
        value, interval = (key, f"{key}_ci") if key else ("estimate", "ci")
        readers = {name: (own[value], own[interval]) for name, own in entry["readers"].items()}
        return Row(entry[key] if key else entry, readers, "modalities" in entry)

    return {
        endpoint: {name: row(entry, key) for name, entry in contrasts(analysis).items()}
        for endpoint, key in endpoint_keys(analysis).items()
    }


def _record(analysis: Mapping[str, Any], test: Mapping[str, Any]) -> dict[str, Any]:
    low, high = test["ci"] or (None, None)
    record = {"estimate": test["estimate"], "ci_low": low, "ci_high": high}
    record |= {key: test.get(key) for key in ("se", "df", "p_value", "p_holm")}
    for column, claim in zip(_MARGIN_COLUMNS, claims(analysis, test), strict=False):
        record[column] = claim.test["p_value"]
        if len(analysis["differences"]) > 1:
            record[f"{column}_holm"] = claim.test["p_holm"]
    return record | {"test": test.get("test")}


def _records(analysis: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for endpoint, rows in endpoints(analysis).items():
        for name, row in rows.items():
            names = {"endpoint": endpoint, "modality": name}
            yield names | {"reader": ""} | _record(analysis, row.test)
            for reader, (estimate, ci) in row.readers.items():
                own = _record(analysis, {"estimate": estimate, "ci": ci})
                yield names | {"reader": reader} | own
        if len(analysis["modalities"]) > 2:
            test = omnibus_of(analysis, endpoint)
            record = {"endpoint": endpoint, "modality": "all equal", "reader": ""}
            record |= {"p_value": test["p_value"], "test": test["test"]}
            if test["test"] != "bonferroni":
                record |= {"f": test["f"], "df1": test["df1"], "df": test["df2"]}
            yield record


def as_frame(analysis: Mapping[str, Any]) -> pd.DataFrame:
    parts = {"": analysis, **analysis.get("groups", {})}
    frame = pd.DataFrame(
        [{"group": group, **r} for group, own in parts.items() for r in _records(own)]
    )
    frame = frame.dropna(axis=1, how="all")
    return frame if len(parts) > 1 else frame.drop(columns="group")
