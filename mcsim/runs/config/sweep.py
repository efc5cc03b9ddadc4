"""The grid of a sweep: study sizes, and any settings of the model, design, merit or analysis."""

import itertools
import json
import math
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Probability, Spec, as_list, refuse_unknown, whole
from mcsim.runs.config.axes import setting_keys, split_label
from mcsim.stats.design import Cell, present_cases

_Listed = BeforeValidator(as_list)
_Readers = Annotated[int, whole(1, limits.READERS)]
_Cases = Annotated[int, whole(1, limits.CASES)]
_Total = Annotated[int, whole(2, 2 * limits.CASES)]
_Readings = Annotated[int, whole(1, limits.READINGS)]
_EXAMPLES = "cases.separation", "cases.variance", "readers.variance", "noise.variance"


class Sizes(Spec):
    """Those of one listed cell. The sweep's other axes give the rest."""

    n_readers: _Readers | None = None
    n0: _Cases | None = None
    n1: _Cases | None = None
    n_cases: _Total | None = None
    prevalence: Probability | None = None
    k: _Readings | None = None


def _cell(sizes: dict[str, Any]) -> Cell:
    by_total = [key for key in ("n_cases", "prevalence") if key in sizes]
    if by_total and sizes.keys() & {"n0", "n1"}:
        raise KeyProblem("give either n0 and n1, or n_cases and prevalence", by_total[0])
    for key in ("n_readers", "n_cases") if by_total else ("n_readers", "n0", "n1"):
        if key not in sizes:
            raise KeyProblem("this key is needed", key)
    if not by_total:
        return Cell(**sizes)
    total, prevalence = sizes["n_cases"], sizes.get("prevalence", 0.5)
    n1 = int(present_cases(total, prevalence))
    if not 0 < n1 < total:
        lacking = "absent" if n1 else "present"
        raise KeyProblem(f"{prevalence:g} of {total} cases leaves none {lacking}", "prevalence")
    if fault := limits.excess((max(n1, total - n1), "cases of one truth", limits.CASES)):
        raise KeyProblem(fault, "n_cases")
    return Cell(sizes["n_readers"], total - n1, n1, sizes.get("k", 1))


class Sweep(Spec):
    model_config = ConfigDict(extra="allow", serialize_by_alias=True)
    __pydantic_extra__: dict[str, Annotated[list[Any], _Listed]]

    cells_listed: Annotated[tuple[Sizes, ...], _Listed] | None = Field(None, alias="cells")
    n_readers: Annotated[tuple[_Readers, ...], _Listed] | None = None
    n0: Annotated[tuple[_Cases, ...], _Listed] | None = None
    n1: Annotated[tuple[_Cases, ...], _Listed] | None = None
    n_cases: Annotated[tuple[_Total, ...], _Listed] | None = None
    prevalence: Annotated[tuple[Probability, ...], _Listed] | None = None
    k: Annotated[tuple[_Readings, ...], _Listed] | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_axes(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        sizes = [key for key in data if not setting_keys(str(key))]
        refuse_unknown(sizes, [*Sizes.model_fields, "cells", *_EXAMPLES])
        for key in data.keys() - sizes:
            if f"model.{key}" in data:
                raise KeyProblem(f"repeats model.{key}", key)
        if "cells" in data:
            return data
        return {"k": 1} | ({"prevalence": 0.5} if "n_cases" in data else {}) | data

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        for axis, values in self.axes.items():
            seen = set()
            for index, value in enumerate(values):
                label = split_label(value)[0] or value
                if not isinstance(label, int | float):
                    label = json.dumps(label, default=repr)
                if label in seen:
                    raise KeyProblem(
                        f"{split_label(value)[0] or value} is listed twice", axis, index
                    )
                seen.add(label)
        models = math.prod(map(len, self.parameters.values()))
        amounts = (models, "models", limits.MODELS), (self.size, "cells", limits.CELLS)
        if fault := limits.excess(*amounts):
            raise ValueError(fault)
        for index, listed in enumerate(self.sizes.get("cells", ())):
            if twice := [key for key in listed if key in self.sizes]:
                raise KeyProblem(
                    "is also an axis of the sweep; leave one out", "cells", index, twice[0]
                )
        _ = self.cells  # making them refuses any that are incomplete
        return self

    @property
    def parameters(self) -> dict[str, list[Any]]:
        """The axes that are not sizes, as written."""
        return self.__pydantic_extra__

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    @cached_property
    def sizes(self) -> dict[str, Any]:
        """The axes that the cells lie along."""
        listed = [sizes.describe() for sizes in self.cells_listed or ()]
        axes = {"cells": listed} | {axis: getattr(self, axis) for axis in Sizes.model_fields}
        return {axis: values for axis, values in axes.items() if values}

    @property
    def axes(self) -> dict[str, Any]:
        return self.sizes | self.parameters

    @cached_property
    def cells(self) -> list[Cell]:
        cells = []
        for values in itertools.product(*self.sizes.values()):
            sizes = dict(zip(self.sizes, values, strict=True))
            listed = sizes.pop("cells", None)
            try:
                cells.append(_cell(sizes | (listed or {})))
            except KeyProblem as error:
                within = () if listed is None else ("cells", self.sizes["cells"].index(listed))
                raise KeyProblem(str(error), *within, *error.keys) from None
        return cells
