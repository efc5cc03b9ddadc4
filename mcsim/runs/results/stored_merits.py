"""The figures of merit of a run, from its stored config. No user's code is loaded to find out."""

import itertools
import json
from contextlib import suppress
from typing import Any

import xarray as xr

from mcsim.common.plugins.user_code import names_user_code
from mcsim.runs.config.axes import values_at, with_settings
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand


class _KnownByName(Estimand):
    """A user's function, or a kind that is not registered here."""

    def __init__(self, name: str) -> None:
        self.kind = name

    @property
    def label(self) -> str:
        return self.kind


def estimands_of(result: xr.Dataset, only_shown: bool = False) -> list[Estimand]:
    """One for each distinct name. If `only_shown`, a sweep's values that were selected away go."""
    try:
        titles = json.loads(result.attrs.get("merit_titles", "{}"))
        estimands = [_estimand(merit, titles) for merit in _merits(result, only_shown)]
    except KeyError, TypeError, ValueError:
        return [_KnownByName(str(result.attrs.get("figure_of_merit", "figure of merit")))]
    return list({(type(own), own.label): own for own in estimands}.values())


def has_expansion(result: xr.Dataset) -> bool:
    """Whether a run has the paper's coefficients, and not just the three terms of Eq. 116."""
    return all(estimand.has_expansion for estimand in estimands_of(result))


def merit_label(shown: xr.Dataset) -> str:
    """The name for the cells at hand, such as "AUC", or "AUC or d′" for a sweep."""
    return " or ".join(estimand.label for estimand in estimands_of(shown, only_shown=True))


def _merits(result: xr.Dataset, only_shown: bool) -> list[Any]:
    """The `merit` of the stored config, at each of its swept values."""
    stored = json.loads(result.attrs["config"])
    axes = {}
    for axis, values in stored["sweep"].items():
        if axis.partition(".")[0] != "merit":
            continue
        axes[axis] = values
        if only_shown:
            with suppress(KeyError):  # the coordinate was dropped or renamed, so any may be shown
                axes[axis] = values_at(values, result.coords[axis])
    return [
        with_settings(stored, dict(zip(axes, combination, strict=True))).get("merit")
        for combination in itertools.product(*axes.values())
    ]


def _estimand(merit: dict[str, Any] | None, titles: dict[str, str]) -> Estimand:
    if merit is None:
        return Auc()
    kind = merit["kind"]
    if names_user_code(kind):
        name = kind.rpartition(":")[2]  # without its file
        return _KnownByName(titles.get(name, name))
    return ESTIMANDS[kind].model_validate(merit)
