"""The figures of merit of a run, from its stored config. No user's code is loaded to find out."""

import json
from typing import Any

import xarray as xr

from mcsim.common.plugins.user_code import names_user_code
from mcsim.runs.results.stored_settings import stored_sections
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand

_MOST_IN_FULL = 3


class _KnownByName(Estimand):
    """A user's function, or a kind that is not registered here."""

    def __init__(self, name: str, parameters: dict[str, Any] | None = None) -> None:
        self.kind = name
        self._parameters = parameters or {}

    @property
    def label(self) -> str:
        return self.kind

    def describe(self) -> dict[str, Any]:
        return self._parameters | {"kind": self.kind}


def estimands_of(result: xr.Dataset, only_shown: bool = False) -> list[Estimand]:
    """The distinct ones. If `only_shown`, a sweep's values that were selected away go."""
    try:
        titles = json.loads(result.attrs.get("merit_titles", "{}"))
        merits = stored_sections(result, "merit", only_shown)
        estimands = [_estimand(merit, titles) for merit in merits]
    except KeyError, TypeError, ValueError:
        return [_KnownByName(str(result.attrs.get("figure_of_merit", "figure of merit")))]
    return list({(type(own), own.full_label): own for own in estimands}.values())


def has_expansion(result: xr.Dataset) -> bool:
    """Whether a run has the paper's coefficients, and not just the three terms of Eq. 116."""
    return all(estimand.has_expansion for estimand in estimands_of(result))


def merit_label(shown: xr.Dataset) -> str:
    """The name for the cells at hand, such as "AUC", or "AUC or d′" for a sweep."""
    labels = [estimand.label for estimand in estimands_of(shown, only_shown=True)]
    return " or ".join(dict.fromkeys(labels))


def full_labels(shown: xr.Dataset) -> dict[str, Estimand]:
    """The estimands of the cells at hand, by their labels with parameters if those are few."""
    estimands = estimands_of(shown, only_shown=True)
    if len(estimands) > _MOST_IN_FULL:
        return {estimand.label: estimand for estimand in estimands}
    return {estimand.full_label: estimand for estimand in estimands}


def _estimand(merit: dict[str, Any] | None, titles: dict[str, str]) -> Estimand:
    if merit is None:
        return Auc()
    kind = merit["kind"]
    if names_user_code(kind):
        name = kind.rpartition(":")[2]  # without its file
        return _KnownByName(titles.get(name, name), merit)
    return ESTIMANDS[kind].model_validate(merit)
