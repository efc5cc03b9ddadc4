"""A config's keys and values in the words of a figure."""

import json
import re
from typing import Any

SIZES = {
    "n_readers": ("readers", "$N_R$"),
    "n0": ("absent cases", "$N_0$"),
    "n1": ("present cases", "$N_1$"),
    "n_cases": ("cases", "$N$"),
    "k": ("readings", "$K$"),
}
_KEYS = {
    "cases.separation": "separation",
    "cases.auc": "mean AUC",
    "cases.correlation": "correlation within a patient",
    "cases.per_patient": "cases a patient",
    "cases.noise_sd": "SD of the image noise",
    "cases.correlated_sd": "SD of the correlated noise",
    "readers.case_interaction": "reader×case variance",
    "readers.noise_spread": "spread of the readers' noise",
    "readers.training": "training images of each truth",
    "readers.count": "channels",
    "readers.steps": "steps of the chain",
    "noise": "internal noise",
    "noise.df": "degrees of freedom of the noise",
    "design.groups": "split-plot groups",
    "merit": "figure of merit",
    "merit.max_fpf": "largest false-positive fraction",
    "analysis.alpha": "significance level",
    "analysis.margin": "non-inferiority margin",
}
_IN_MODALITY = re.compile(r"modalities\.(.*?)\.((?:cases|readers|noise)(?:\..*)?)", re.DOTALL)


def axis_words(axis: str) -> str:
    if found := _IN_MODALITY.fullmatch(axis):
        return f"{axis_words(found[2])} of {found[1]} alone"
    if axis in ("cases.kind", "readers.kind", "noise.kind"):
        return axis_words(axis.removesuffix(".kind"))
    plain = re.sub(r"^(design|merit|analysis)\.", "", axis)
    return _KEYS.get(axis) or re.sub("[._]", " ", re.sub(r"^(case|reader)s\.", r"\1 ", plain))


def value_words(value: Any) -> str:
    """A whole component is stored as JSON, and shown as its name with its parameters."""
    if isinstance(value, float):
        return f"{value:.6g}".replace("-", "−")
    try:
        described = json.loads(value) if str(value).startswith("{") else None
    except ValueError:
        described = None
    return _mapping_words(described) if described else str(value)


def _mapping_words(value: Any) -> str:
    if not isinstance(value, dict):
        return str(value)
    name = str(value.get("name") or value.get("kind") or "").rpartition(":")[2]
    keys = (key for key in value if key not in ("kind", "name"))
    others = (f"{axis_words(key)} {_mapping_words(value[key])}" for key in keys)
    return ", ".join(filter(None, [name.replace("_", " "), *others]))
