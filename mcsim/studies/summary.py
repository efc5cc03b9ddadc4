"""An analysis as sentences and tables."""

from collections.abc import Mapping
from typing import Any

from mcsim.common.tables import Report, Table, formatted, labelled

_RATES = ("sensitivity", "specificity")


def contrasts(analysis: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each modality and each difference by name, all with an `estimate`."""
    own = {
        name: entry | {"estimate": entry["auc"]} for name, entry in analysis["modalities"].items()
    }
    return own | {" - ".join(entry["modalities"]): entry for entry in analysis["differences"]}


def explain_gaps(analysis: Mapping[str, Any]) -> list[str]:
    """What could not be estimated or tested, and why."""
    notes = []
    for name, entry in contrasts(analysis).items():
        causes = []
        for part in (analysis["modalities"][m] for m in entry.get("modalities", [name])):
            causes += ["one reader"] * (part["n_readers"] == 1)
            for kind, count in {"absent": "n0", "present": "n1"}.items():
                alone = min(reader[count] for reader in part["readers"].values()) == 1
                causes += [f"one signal-{kind} case"] * alone
        cause = " and ".join(dict.fromkeys(causes)) or "too few readers or cases in common"
        unknown = [f"α{i}" for i, value in enumerate(entry["alpha"], 1) if value is None]
        if entry["variance"] is None:
            unknown.insert(0, "the variance, the interval")
        elif entry["negative_variance"]:
            notes.append(f"{name}: the unbiased variance is negative, as it can be by chance.")
        if entry["variance"] is not None and entry["ci"] is None:
            notes.append(f"{name}: there is no test or interval, since their variance is 0.")
        if entry.get("fixed_readers") and not analysis["settings"]["fixed_readers"]:
            notes.append(f"{name}: its one reader is taken as fixed, as an algorithm is.")
        elif unknown:
            hint = (
                " Fixed readers need only one."
                if causes == ["one reader"] and entry["variance"] is None
                else ""
            )
            notes.append(f"{name}: with {cause}, {', '.join(unknown)} cannot be estimated.{hint}")
    return notes


def _table(title: str, rows: Mapping[str, Mapping[str, Any]], formats: Mapping[str, str]) -> Table:
    columns = {
        key: [formatted(row.get(key), number_format) for row in rows.values()]
        for key, number_format in formats.items()
        if any(key in row for row in rows.values())
    }
    return labelled(title, rows, columns)


def summary(analysis: Mapping[str, Any]) -> Report:
    settings, entries = analysis["settings"], contrasts(analysis)
    formats = {"estimate": ".4f", "ci": ".4f", "se": ".4f", "df": ".1f", "p_value": ".3g"}
    formats |= {"p_holm": ".3g"} if len(analysis["differences"]) > 1 else {}
    readers = {
        f"{modality} / {name}": reader
        for modality, entry in analysis["modalities"].items()
        for name, reader in entry["readers"].items()
    }
    reader_formats = {"auc": ".4f", "variance": ".3e", "n0": "d", "n1": "d", "readings": "d"}
    kind = "fixed" if settings["fixed_readers"] else "random"
    parts = [
        analysis["source"],
        _table("Modality / reader", readers, reader_formats | dict.fromkeys(_RATES, ".4f")),
        _table(
            f"AUC for {kind} readers and random cases, with {100 * (1 - settings['alpha']):g}% "
            "intervals. p is against 0.5, or no difference.",
            entries,
            formats | {"variance": ".4e"},
        ),
    ]
    for rate in _RATES if settings["threshold"] is not None else ():
        title = f"{rate.capitalize()}, with scores of {settings['threshold']:g} and up as positive"
        parts.append(_table(title, {name: entry[rate] for name, entry in entries.items()}, formats))
    if settings["margin"] and analysis["differences"]:
        tests = {
            f"{name} is not inferior to {other}": entry["non_inferiority"][name]
            for entry in analysis["differences"]
            for name, other in (entry["modalities"], entry["modalities"][::-1])
        }
        title = f"One-sided tests at a margin of {settings['margin']:g}"
        parts.append(_table(f"{title}; compare p with {settings['alpha'] / 2:g}", tests, formats))
    coefficients = {
        f"{letter}{index + 1}": {
            name: (entry[key] or [None] * 3)[index] for name, entry in entries.items()
        }
        for key, letter, count in (("alpha", "α", 7), ("beta", "β", 3), ("delta", "δ", 3))
        if any(entry[key] for entry in entries.values())
        for index in range(count)
    }
    parts.append(_table("One-shot coefficients", coefficients, dict.fromkeys(entries, ".3e")))
    return [*parts, "\n".join(f"Note: {note}" for note in analysis["notes"])]
