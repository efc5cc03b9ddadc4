"""A config's keys and values in the words of a figure."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from mcsim.runs.config.axes import split_modality

BALANCED = "n0 = n1"
"""The axis of cells with equal numbers of cases. No config can sweep a key of this name."""


class SizeName(NamedTuple):
    words: str
    symbol: str


SIZE_NAMES = {
    "n_readers": SizeName("readers", "$N_R$"),
    "n0": SizeName("absent cases", "$N_0$"),
    "n1": SizeName("present cases", "$N_1$"),
    "n_cases": SizeName("cases", "$N$"),
    "k": SizeName("readings", "$K$"),
    BALANCED: SizeName("cases of each truth", "$N_0=N_1$"),
}
_SETTING_NAMES = {
    "cases.separation": "separation",
    "cases.auc": "mean AUC",
    "cases.correlation": "correlation within a patient",
    "cases.per_patient": "cases a patient",
    "cases.both_truths": "share of patients with both truths",
    "cases.correlation_between_truths": "correlation between a patient's truths",
    "cases.noise_sd": "SD of the image noise",
    "cases.correlated_sd": "SD of the correlated noise",
    "readers.case_interaction": "reader×case variance",
    "readers.noise_spread": "spread of the readers' noise",
    "readers.correlation": "correlation of a reader's two effects",
    "readers.threshold_variance": "variance of the readers' thresholds",
    "readers.threshold_spread": "spread of the readers' rating scales",
    "readers.internal_noise": "internal noise in the channels",
    "readers.training": "training images of each truth",
    "readers.count": "channels",
    "readers.steps": "steps of the chain",
    "noise": "internal noise",
    "noise.df": "degrees of freedom of the noise",
    "design.groups": "split-plot groups",
    "design.missing": "share of reads missing",
    "merit": "figure of merit",
    "merit.max_fpf": "largest false-positive fraction",
    "analysis.alpha": "significance level",
    "analysis.margin": "non-inferiority margin",
    "analysis.goal": "performance goal",
}


def axis_words(axis: str) -> str:
    """A setting's name, such as "reader variance of A alone" for modalities.A.readers.variance."""
    modality, setting = split_modality(axis)
    if setting:
        return f"{axis_words(setting)} of {modality} alone"
    if axis in ("cases.kind", "readers.kind", "noise.kind"):
        return axis_words(axis.removesuffix(".kind"))
    if axis in _SETTING_NAMES:
        return _SETTING_NAMES[axis]
    without_section = re.sub(r"^(design|merit|analysis)\.", "", axis)
    singular = re.sub(r"^(case|reader)s\.", r"\1 ", without_section)
    return re.sub("[._]", " ", singular)


def value_words(value: Any) -> str:
    """A value on an axis. A whole component is stored as JSON, and is shown in words."""
    if isinstance(value, float):
        return f"{value:.6g}".replace("-", "−")
    if str(value).startswith("{"):
        with suppress(ValueError):  # a label may start with a brace too
            if component := json.loads(value):
                return _component_words(component)
    return str(value)


def _component_words(value: Any) -> str:
    """Its name, and then its parameters."""
    if not isinstance(value, dict):
        return str(value)
    kind = str(value.get("name") or value.get("kind") or "")
    name = kind.rpartition(":")[2]  # a plug-in's, without its file
    words = [name.replace("_", " ")] if name else []
    for key, parameter in value.items():
        if key not in ("kind", "name"):
            words.append(f"{axis_words(key)} {_component_words(parameter)}")
    return ", ".join(words)
