"""An analysis by endpoint: the AUC or another merit, sensitivity and specificity."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

RATES = "sensitivity", "specificity"
_NAMES = {"auc": "AUC", "partial_auc": "partial AUC", "d_prime": "d′"}


class Row(NamedTuple):
    """One endpoint of a modality or a difference."""

    test: Mapping[str, Any]
    readers: dict[str, tuple[float, list[float] | None]]
    """Each reader's estimate and interval."""
    is_difference: bool


def contrasts(analysis: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each modality and each difference by name."""
    differences = {" - ".join(entry["modalities"]): entry for entry in analysis["differences"]}
    return analysis["modalities"] | differences


def merit_name(analysis: Mapping[str, Any]) -> str:
    kind = analysis["settings"]["merit"]["kind"].rpartition(":")[2]
    return _NAMES.get(kind, kind)


def endpoint_keys(analysis: Mapping[str, Any]) -> dict[str, str | None]:
    """For each endpoint, its key within an entry; None for the entry itself.

    Where the scores are 0 and 1, only the rates count, since the AUC is just their mean.
    """
    first, settings = next(iter(analysis["modalities"].values())), analysis["settings"]
    rates: dict[str, str | None] = {rate: rate for rate in RATES if rate in first}
    main: dict[str, str | None] = {merit_name(analysis): None} if settings["merit"] else {}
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


def _records(analysis: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    def record(test: Mapping[str, Any], **names: str) -> dict[str, Any]:
        low, high = test["ci"] or (None, None)
        numbers = {key: test.get(key) for key in ("se", "df", "p_value", "p_holm")}
        one_sided = next(iter(test.get("non_inferiority", {"": {}}).values())).get("p_value")
        ends = {"estimate": test["estimate"], "ci_low": low, "ci_high": high}
        return names | ends | numbers | {"p_non_inferior": one_sided}

    for (endpoint, rows), key in zip(
        endpoints(analysis).items(), endpoint_keys(analysis).values(), strict=True
    ):
        for name, row in rows.items():
            yield record(row.test, endpoint=endpoint, modality=name, reader="")
            for reader, (estimate, ci) in row.readers.items():
                yield record(
                    {"estimate": estimate, "ci": ci},
                    endpoint=endpoint,
                    modality=name,
                    reader=reader,
                )
        if len(analysis["modalities"]) > 2:
            test = analysis["omnibus"][key] if key else analysis["omnibus"]
            names = {"endpoint": endpoint, "modality": "all equal", "reader": ""}
            yield names | {
                "f": test["f"],
                "df1": test["df1"],
                "df": test["df2"],
                "p_value": test["p_value"],
            }


def as_frame(analysis: Mapping[str, Any]) -> pd.DataFrame:
    parts = {"": analysis, **analysis.get("groups", {})}
    frame = pd.DataFrame(
        [{"group": group, **r} for group, own in parts.items() for r in _records(own)]
    )
    frame = frame.dropna(axis=1, how="all")
    return frame if len(parts) > 1 else frame.drop(columns="group")
