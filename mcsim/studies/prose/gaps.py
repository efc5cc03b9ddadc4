"""What an analysis could not estimate, and why."""

from collections.abc import Mapping
from typing import Any

from mcsim.studies.endpoints import contrasts, endpoints


def explain_gaps(analysis: Mapping[str, Any]) -> list[str]:
    """What could not be estimated or tested, and why."""
    notes, tests = [], next(iter(endpoints(analysis).values()))
    is_auc = (analysis["settings"]["merit"] or {}).get("kind") == "auc"
    for name, whole in contrasts(analysis).items():
        entry, causes = {**whole, **tests[name].test}, []
        for part in (analysis["modalities"][m] for m in entry.get("modalities", [name])):
            causes += ["one reader"] * (part["n_readers"] == 1)
            for kind, count in {"absent": "n0", "present": "n1"}.items():
                alone = min(reader[count] for reader in part["readers"].values()) == 1
                causes += [f"one signal-{kind} case"] * alone
        design = analysis["design"]
        if design["n_patients"] == 1:
            causes.append("one patient")
        cause = " and ".join(dict.fromkeys(causes)) or "too few readers or cases in common"
        unknown = [f"α{i}" for i, value in enumerate(entry["alpha"], 1) if is_auc and value is None]
        if entry["variance"] is None:
            unknown.insert(0, "the variance, the interval")
        elif entry["variance"] < 0:
            notes.append(
                f"{name}: the estimate of the variance is negative, as it can be by chance."
            )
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
