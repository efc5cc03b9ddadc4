"""An experiment, validated."""

import itertools
import math
import re
import secrets
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, whole, within
from mcsim.common.plugins.identity import digest
from mcsim.common.problems import problems
from mcsim.model.model import Model
from mcsim.runs.config.axes import axis_values, modality_names, setting_keys, split_label
from mcsim.runs.config.document import contests, with_value
from mcsim.runs.config.setup import Setup
from mcsim.runs.config.sweep import Sweep
from mcsim.stats.design import Cell
from mcsim.stats.estimands.auc import Auc

_DEFAULT_REPLICATES = 100_000


def _storable(name: Any) -> Any:
    """NetCDF cannot hold NUL, nor the stand-ins for a file name's undecodable bytes."""
    return re.sub("[\0\ud800-\udfff]", "?", name) if isinstance(name, str) else name


class Config(Setup):
    """A validated experiment, as `load_config` returns it. It cannot be changed.

    Its fields are the keys of a config. They hold the first value of each swept parameter.

    Attributes
    ----------
    setups, models : list
        For each combination of the swept parameters: the model with its design, merit and
        analysis, or the model alone.
    sweep : Sweep
        The axes of the grid, and its ``cells``.

    Examples
    --------
    >>> len(mcsim.load_config("configs/roe_metz.yaml").sweep.cells)
    32
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Annotated[str, BeforeValidator(_storable)] = "experiment"
    seed: Annotated[int, whole(0, 2**128 - 1)] | None = None
    replicates: Annotated[int, whole(2, limits.REPLICATES)] | None = None
    precision: Annotated[float, within(2e-6, 0.5)] | None = None
    sweep: Sweep

    _setups: list[Setup] = PrivateAttr()

    @property
    def setups(self) -> list[Setup]:
        """One for each combination of the swept parameters, the last changing fastest."""
        return self._setups

    @property
    def models(self) -> list[Model]:
        return [setup.model for setup in self.setups]

    @property
    def studies(self) -> int:
        """The replicates, or as many as the precision would take if the AUC were normal."""
        return math.ceil(2 / self.precision**2) if self.precision else self.replicates or 0

    @property
    def is_auc(self) -> bool:
        return all(isinstance(setup.estimand, Auc) for setup in self.setups)

    def seeded(self, seed: int | None = None) -> Self:
        """This config with a seed: its own, or else the one offered, or else a new one."""
        if self.seed is not None:
            return self
        return self.model_copy(update={"seed": secrets.randbits(63) if seed is None else seed})

    def as_data(self) -> dict[str, Any]:
        return self.describe() | super().as_data() | {"sweep": self.sweep.axes}

    def fingerprint(self) -> str:
        """Changes with the models, figures of merit and methods, and the content of their files."""
        merits = [setup.merit and setup.merit.identity() for setup in self.setups]
        methods = [c.identity() for m in self.measurements for c in m.user_code]
        return digest([[model.digest for model in self.models], merits, methods])

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = dict(data)
        if data.get("precision") is None and "replicates" not in data:
            data["replicates"] = _DEFAULT_REPLICATES
        if not isinstance(data.get("sweep"), dict):
            return data
        data["sweep"] = {axis: axis_values(axis, values) for axis, values in data["sweep"].items()}
        axes = {axis: v for axis, v in data["sweep"].items() if setting_keys(str(axis)) and v}
        if "analysis.methods" in axes:
            raise KeyProblem(
                "list them under analysis, which compares them", "sweep", "analysis.methods"
            )
        if not (isinstance(data.get("model"), dict) or "model" in axes):
            return data
        _refuse_contests(axes, modality_names(data))
        return _with_settings(data, {axis: values[0] for axis, values in axes.items()})

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if (self.replicates is None) == (self.precision is None):
            key = "replicates" if self.precision is None else "precision"
            raise KeyProblem("give either replicates or precision", key)
        if not hasattr(self, "_setups"):
            self._setups = self._swept_setups(info.context)
        smallest, largest = (
            Cell(*map(end, zip(*self.sweep.cells, strict=True))) for end in (min, max)
        )
        for setup in self.setups:
            setup.check_sizes(smallest, largest)
        most = min([limits.CELLS, *(measurement.most_cells for measurement in self.measurements)])
        cells = self.sweep.size * len(self.model.contrasts)
        if fault := limits.excess((cells, "cells with modalities", most)):
            raise KeyProblem(fault, "sweep")
        return self

    def _swept_setups(self, context: Any) -> list[Setup]:
        axes = self.sweep.parameters
        if not axes:
            return [
                Setup.model_construct(**{name: getattr(self, name) for name in Setup.model_fields})
            ]
        setups, base = [], super().as_data()
        for choice in itertools.product(*map(enumerate, axes.values())):
            data = _with_settings(base, {a: v for a, (_, v) in zip(axes, choice, strict=True)})
            try:
                setups.append(Setup.model_validate(data, context=context))
                fault = _unlike(setups[0], setups[-1])
            except ValidationError as error:
                fault = problems(error)[0][1]
            if fault:
                # Earlier combinations passed, so the last axis to have moved is at fault.
                moved = [(a, i) for a, (i, _) in zip(axes, choice, strict=True) if i]
                raise KeyProblem(fault, "sweep", *(moved[-1] if moved else (next(iter(axes)), 0)))
        return setups


def _unlike(first: Setup, other: Setup) -> str | None:
    """Why two setups cannot lie in one dataset, if they cannot."""
    if first.model.names != other.model.names:
        return "every model of a sweep needs the same modalities, in the same order"
    labels = [[(m.key, m.labels()) for m in setup.measurements] for setup in (first, other)]
    return None if labels[0] == labels[1] else "every analysis of a sweep needs the same methods"


def _refuse_contests(axes: dict[str, list[Any]], names: list[object]) -> None:
    """Of two axes that set one parameter, one would have no effect."""
    for outer, inner in itertools.permutations(axes, 2):
        paths = setting_keys(outer, names) or [], setting_keys(inner, names) or []
        if any(contests(paths[0], value, paths[1]) for value in axes[outer]):
            raise KeyProblem(f"is also set by the axis {outer}; leave one out", "sweep", inner)


def _with_settings(data: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Whole sections and components are set first, so that they do not undo their parameters."""
    model = split_label(values.get("model", data.get("model")))[1]
    names = list(map(str, modality_names({"model": model})))
    paths = {axis: setting_keys(axis, names) or [] for axis in values}
    for axis, keys in sorted(paths.items(), key=lambda item: len(item[1])):
        if keys[:2] == ["model", "modalities"] and keys[2] not in names:
            raise KeyProblem(f"the model has no modality '{keys[2]}'", "sweep", axis)
        try:
            data = with_value(data, keys, split_label(values[axis])[1])
        except ValueError as error:
            raise KeyProblem(str(error), "sweep", axis) from error
    return data
