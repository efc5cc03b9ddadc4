"""An experiment, validated."""

import itertools
import math
import re
import secrets
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    create_model,
    model_validator,
)

from mcsim.analysis.estimands.auc import Auc
from mcsim.analysis.estimands.base import Estimand
from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Spec, whole, within
from mcsim.common.problems import problems
from mcsim.config.document import contests, with_value
from mcsim.config.sweep import Sweep, modality_names, model_keys
from mcsim.data.design import Cell, Design
from mcsim.model.model import Model
from mcsim.model.pipeline import values_per_case
from mcsim.model.registry import MeritField
from mcsim.plugins.identity import digest
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.simulation.measurements.base import OptionalMeasurement

_DEFAULT_REPLICATES = 100_000


def _storable(name: Any) -> Any:
    """NetCDF cannot hold NUL, nor the stand-ins for a file name's undecodable bytes."""
    return re.sub("[\0\ud800-\udfff]", "?", name) if isinstance(name, str) else name


if TYPE_CHECKING:
    _Measured = Spec
else:  # each measurement adds its own key
    _Measured = create_model("_Measured", __base__=Spec, **{m.key: m.field for m in MEASUREMENTS})


class Config(_Measured):
    """A validated experiment, as `load_config` returns it. It cannot be changed.

    Its fields are the keys of a config. ``model`` holds the first value of each swept parameter.

    Attributes
    ----------
    models : list
        One model for each combination of the swept parameters.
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
    model: Model
    sweep: Sweep
    design: Design = Design()
    merit: MeritField = None

    _models: list[Model] = PrivateAttr()

    @property
    def models(self) -> list[Model]:
        """One model for each combination of the swept parameters, the last changing fastest."""
        return self._models

    @property
    def studies(self) -> int:
        """The replicates, or as many as the precision would take if the AUC were normal."""
        return math.ceil(2 / self.precision**2) if self.precision else self.replicates or 0

    @property
    def estimand(self) -> Estimand:
        return self.merit or Auc()

    @property
    def measurements(self) -> list[OptionalMeasurement]:
        """Those that are switched on."""
        options = {kind: getattr(self, kind.key) for kind in MEASUREMENTS}
        return [kind(self.design, self.estimand, value) for kind, value in options.items() if value]

    def seeded(self, seed: int | None = None) -> Self:
        """This config with a seed: its own, or else the one offered, or else a new one."""
        if self.seed is not None:
            return self
        return self.model_copy(update={"seed": secrets.randbits(63) if seed is None else seed})

    def as_data(self) -> dict[str, Any]:
        live = {"model": self.model.as_data(), "merit": self.merit and self.merit.as_data()}
        return self.describe() | live | {"sweep": self.sweep.axes}

    def fingerprint(self) -> str:
        """Changes with the models and the figure of merit, the content of their files included."""
        return digest(
            [[model.digest for model in self.models], self.merit and self.merit.identity()]
        )

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = dict(data)
        if data.get("precision") is None and "replicates" not in data:
            data["replicates"] = _DEFAULT_REPLICATES
        if isinstance(data.get("sweep"), dict) and isinstance(data.get("model"), dict):
            axes = {
                axis: values if isinstance(values, list) else [values]
                for axis, values in data["sweep"].items()
                if model_keys(str(axis)) and values != []
            }
            _refuse_contests(axes, modality_names(data))
            data["model"] = _with_parameters(data["model"], {a: v[0] for a, v in axes.items()})
        return data

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if (self.replicates is None) == (self.precision is None):
            key = "replicates" if self.precision is None else "precision"
            raise KeyProblem("give either replicates or precision", key)
        if self.merit and not self.design.crossed:
            raise KeyProblem("Eq. 19 needs a fully crossed design", "merit")
        if not all(self.design.paired) and not self.model.modalities:
            raise KeyProblem("an unpaired design needs two or more modalities", "design")
        if not hasattr(self, "_models"):
            self._models = self._sweep_models(info.context)
        for model, truth in itertools.product(self._models, (0, 1)):
            if self.design.paired[1 + truth]:
                model.check_stacks_pair(truth)
        smallest, largest = (Cell(*map(end, self.sweep.sizes.values())) for end in (min, max))
        for measurement in self.measurements:
            measurement.check(self.model, smallest, largest)
        self._check_sizes(smallest, largest)
        return self

    def _sweep_models(self, context: Any) -> list[Model]:
        axes = self.sweep.parameters
        if not axes:
            return [self.model]
        models, base = [], self.model.as_data()
        for choice in itertools.product(*map(enumerate, axes.values())):
            data = _with_parameters(base, {a: v for a, (_, v) in zip(axes, choice, strict=True)})
            try:
                models.append(Model.model_validate(data, context=context))
            except ValidationError as error:
                # Earlier combinations passed, so the last axis to have moved is at fault.
                moved = [(a, i) for a, (i, _) in zip(axes, choice, strict=True) if i]
                axis, index = moved[-1] if moved else (next(iter(axes)), 0)
                raise KeyProblem(problems(error)[0][1], "sweep", axis, index) from error
        return models

    def _check_sizes(self, smallest: Cell, largest: Cell) -> None:
        least = self.design.least_sizes(len(self.model.own_layers))
        for axis, size, fewest in zip(Cell._fields, smallest, least, strict=False):
            if size < fewest:
                raise KeyProblem(f"must be at least {fewest} for the design", "sweep", axis)
        rows, cases = self.model.readings(largest), largest.n0 + largest.n1
        pixels = max(map(values_per_case, self.models))
        compared = 0 if self.design.crossed else largest.n_readers
        if fault := limits.excess(
            (rows * cases, "scores in a study", limits.SCORES),
            (pixels * cases, "pixels in a study", limits.HELD_VALUES),
            (compared, "readers of a design that is not crossed", limits.PAIRED_ROWS),
            (self.sweep.size * len(self.model.contrasts), "cells with modalities", limits.CELLS),
        ):
            raise KeyProblem(fault, "sweep")


def _refuse_contests(axes: dict[str, list[Any]], names: list[object]) -> None:
    """Of two axes that set one parameter, one would have no effect."""
    for outer, inner in itertools.permutations(axes, 2):
        paths = model_keys(outer, names) or [], model_keys(inner, names) or []
        if any(contests(paths[0], value, paths[1]) for value in axes[outer]):
            raise KeyProblem(f"is also set by the axis {outer}; leave one out", "sweep", inner)


def _with_parameters(model: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Whole components are set first, so that they do not undo their parameters."""
    names = list(map(str, modality_names({"model": model})))
    paths = {axis: model_keys(axis, names) or [] for axis in values}
    for axis, keys in sorted(paths.items(), key=lambda item: len(item[1])):
        if keys[0] == "modalities" and keys[1] not in names:
            raise KeyProblem(f"the model has no modality '{keys[1]}'", "sweep", axis)
        try:
            model = with_value(model, keys, values[axis])
        except ValueError as error:
            raise KeyProblem(str(error), "sweep", axis) from error
    return model
