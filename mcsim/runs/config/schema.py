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
from mcsim.errors import InputError
from mcsim.model.model import Model
from mcsim.runs.config.axes import axis_values, modality_names, setting_keys, with_settings
from mcsim.runs.config.document import contests
from mcsim.runs.config.like_files import with_layouts
from mcsim.runs.config.points import Point, in_words, points_of
from mcsim.runs.config.setup import Setup
from mcsim.runs.config.sweep import Sweep
from mcsim.simulation.measurements.degeneracy import Degeneracy
from mcsim.simulation.measurements.optional import OptionalMeasurement

_DEFAULT_REPLICATES = 100_000


def _storable(name: Any) -> Any:
    """The name without what NetCDF cannot hold: NUL, and a file name's undecodable bytes."""
    if not isinstance(name, str):
        return name
    return re.sub("[\0\ud800-\udfff]", "?", name)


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
    _points: list[list[Point]] = PrivateAttr()

    @property
    def setups(self) -> list[Setup]:
        """A setup for each combination of the swept parameters, the last changing fastest."""
        return self._setups

    @property
    def points(self) -> list[list[Point]]:
        """[setup, cell]"""
        return self._points

    def first_point(self) -> Point:
        """That at the first value of every axis. It is refused if there can be no such study."""
        point = self.points[0][0]
        if point.fault:
            raise InputError(f"{self.name}: in the first cell, {in_words(point.fault)}")
        return point

    @property
    def models(self) -> list[Model]:
        return [setup.model for setup in self.setups]

    @property
    def studies(self) -> int:
        """The replicates, or as many as the precision would take if the estimate were normal."""
        if self.precision:
            return math.ceil(2 / self.precision**2)
        return self.replicates or 0

    @property
    def has_expansion(self) -> bool:
        """Whether the result will have the paper's coefficients. Every setup must allow them."""
        return all(setup.estimand.has_expansion for setup in self.setups)

    @property
    def made_measurements(self) -> list[OptionalMeasurement]:
        """The measurements of a run: those that are asked for, and any that an estimand needs."""
        return self.made_in(self)

    def made_in(self, setup: Setup) -> list[OptionalMeasurement]:
        """The same for one of its setups. All have the same kinds."""
        if not any(own.estimand.can_degenerate for own in self.setups):
            return setup.measurements
        # Â is needed if nothing else gives it, or if it decides how many studies there are.
        has_estimate = not setup.measurements or self.precision is not None
        return [*setup.measurements, Degeneracy(setup.design, setup.estimand, has_estimate)]

    def seeded(self, seed: int | None = None) -> Self:
        """This config with a seed: its own, or else the one offered, or else a new one."""
        if self.seed is not None:
            return self
        if seed is None:
            seed = secrets.randbits(63)
        return self.model_copy(update={"seed": seed})

    def as_data(self) -> dict[str, Any]:
        return self.describe() | super().as_data() | {"sweep": self.sweep.axes}

    def fingerprint(self) -> str:
        """A digest of the models, figures of merit and methods, with the content of their files."""
        models = [model.digest for model in self.models]
        merits = [setup.merit.identity() if setup.merit else None for setup in self.setups]
        methods = [code.identity() for each in self.measurements for code in each.user_code]
        return digest([models, merits, methods])

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any, info: ValidationInfo) -> Any:
        """Write out ranges, read real studies, and give each swept setting its first value."""
        if not isinstance(data, dict):
            return data
        data = dict(data)
        if data.get("precision") is None and "replicates" not in data:
            data["replicates"] = _DEFAULT_REPLICATES
        if isinstance(data.get("sweep"), dict):
            data["sweep"] = {axis: axis_values(axis, own) for axis, own in data["sweep"].items()}
        data = with_layouts(data, info)
        if not isinstance(data.get("sweep"), dict):
            return data
        swept = {
            axis: values
            for axis, values in data["sweep"].items()
            if setting_keys(str(axis)) and values
        }
        if "analysis.methods" in swept:
            raise KeyProblem(
                "list them under analysis, which compares them", "sweep", "analysis.methods"
            )
        if not isinstance(data.get("model"), dict) and "model" not in swept:
            return data  # the check of `model` will say what is wrong
        _refuse_contests(swept, modality_names(data))
        return with_settings(data, {axis: values[0] for axis, values in swept.items()})

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if (self.replicates is None) == (self.precision is None):
            key = "replicates" if self.precision is None else "precision"
            raise KeyProblem("give either replicates or precision", key)
        if not hasattr(self, "_setups"):
            self._setups = self._swept_setups(info.context)
        self._points = [points_of(setup, self.sweep) for setup in self.setups]
        faults = [point.fault for points in self.points for point in points]
        if faults[0] and all(faults):
            raise faults[0]
        most = min([limits.CELLS, *(measurement.most_cells for measurement in self.measurements)])
        cells = self.sweep.size * len(self.model.contrasts)
        if fault := limits.excess((cells, "cells with modalities", most)):
            raise KeyProblem(fault, "sweep")
        return self

    def _swept_setups(self, context: Any) -> list[Setup]:
        axes = self.sweep.parameters
        if not axes:
            return [self._plain_setup()]
        base = super().as_data()
        setups = []
        for combination in itertools.product(*(range(len(values)) for values in axes.values())):
            indices = dict(zip(axes, combination, strict=True))
            data = with_settings(base, {axis: axes[axis][indices[axis]] for axis in axes})
            try:
                setups.append(Setup.model_validate(data, context=context))
                fault = _mismatch(setups[0], setups[-1])
            except ValidationError as error:
                _, fault = problems(error)[0]
            if fault:
                axis = _axis_at_fault(indices)
                raise KeyProblem(fault, "sweep", axis, indices[axis])
        return setups


def _axis_at_fault(indices: dict[str, int]) -> str:
    """The last axis to have left its first value, since the earlier combinations passed."""
    moved = [axis for axis, index in indices.items() if index > 0]
    return moved[-1] if moved else next(iter(indices))


def _mismatch(first: Setup, other: Setup) -> str | None:
    """Why two setups cannot lie in one dataset, if they cannot."""
    if first.model.names != other.model.names:
        return "every model of a sweep needs the same modalities, in the same order"
    if (first.model.marks is None) != (other.model.marks is None):
        return "either every model of a sweep has marks, or none has"
    if _measured_labels(first) != _measured_labels(other):
        return "every analysis of a sweep needs the same methods"
    return None


def _measured_labels(setup: Setup) -> dict[str, Any]:
    return {measurement.key: measurement.labels() for measurement in setup.measurements}


def _refuse_contests(axes: dict[str, list[Any]], modalities: list[object]) -> None:
    """Of two axes that set one parameter, one would have no effect."""
    paths = {axis: setting_keys(axis, modalities) or [] for axis in axes}
    for outer, inner in itertools.permutations(axes, 2):
        if any(contests(paths[outer], value, paths[inner]) for value in axes[outer]):
            raise KeyProblem(f"is also set by the axis {outer}; leave one out", "sweep", inner)
