"""The grid of a sweep: study sizes, and any settings of the model, design, merit or analysis."""

import itertools
import json
import math
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Probability, Spec, Text, as_list, refuse_unknown, whole
from mcsim.runs.config.axes import label_of, setting_keys
from mcsim.stats.design import Cell, Design, present_cases

_Listed = BeforeValidator(as_list)
_Readers = Annotated[int, whole(1, limits.READERS)]
_Cases = Annotated[int, whole(1, limits.CASES)]
_Total = Annotated[int, whole(2, 2 * limits.CASES)]
_Readings = Annotated[int, whole(1, limits.READINGS)]
_SUGGESTED_AXES = "cases.separation", "cases.variance", "readers.variance", "noise.variance"
_USUAL_PREVALENCE = 0.5


class Sizes(Spec):
    """The sizes that one entry of `cells` gives. The sweep's other axes give the rest."""

    n_readers: _Readers | None = None
    n0: _Cases | None = None
    n1: _Cases | None = None
    n_cases: _Total | None = None
    prevalence: Probability | None = None
    k: _Readings | None = None


class ListedCell(Sizes):
    label: Text | None = None
    design: Design | None = None
    """It takes the place of the config's."""


def _cell(sizes: dict[str, Any]) -> Cell:
    by_total = [key for key in ("n_cases", "prevalence") if key in sizes]
    if by_total and sizes.keys() & {"n0", "n1"}:
        raise KeyProblem("give either n0 and n1, or n_cases and prevalence", by_total[0])
    needed = ("n_readers", "n_cases") if by_total else ("n_readers", "n0", "n1")
    for key in needed:
        if key not in sizes:
            raise KeyProblem("this key is needed", key)
    if not by_total:
        return Cell(**sizes)
    n0, n1 = _split(sizes["n_cases"], sizes.get("prevalence", _USUAL_PREVALENCE))
    return Cell(sizes["n_readers"], n0, n1, sizes.get("k", 1))


def _split(total: int, prevalence: float) -> tuple[int, int]:
    """The numbers of absent and present cases."""
    n1 = int(present_cases(total, prevalence))
    n0 = total - n1
    if min(n0, n1) < 1:
        lacking = "absent" if n1 else "present"
        raise KeyProblem(f"{prevalence:g} of {total} cases leaves none {lacking}", "prevalence")
    if fault := limits.excess((max(n0, n1), "cases of one truth", limits.CASES)):
        raise KeyProblem(fault, "n_cases")
    return n0, n1


def _refuse_repeats(axis: str, values: list[Any]) -> None:
    seen = set()
    for index, value in enumerate(values):
        name = label_of(value) or value
        hashable = name if isinstance(name, int | float) else json.dumps(name, default=repr)
        if hashable in seen:
            raise KeyProblem(f"{name} is listed twice", axis, index)
        seen.add(hashable)


class Sweep(Spec):
    model_config = ConfigDict(extra="allow", serialize_by_alias=True)
    __pydantic_extra__: dict[str, Annotated[list[Any], _Listed]]

    cells_listed: Annotated[tuple[ListedCell, ...], _Listed] | None = Field(None, alias="cells")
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
        refuse_unknown(sizes, [*Sizes.model_fields, "cells", *_SUGGESTED_AXES])
        for key in data.keys() - sizes:
            if f"model.{key}" in data:
                raise KeyProblem(f"repeats model.{key}", key)
        if "cells" in data:
            return data
        defaults: dict[str, Any] = {"k": 1}
        if "n_cases" in data:
            defaults["prevalence"] = _USUAL_PREVALENCE
        return defaults | data

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        for axis, values in self.axes.items():
            _refuse_repeats(axis, values)
        models = math.prod(map(len, self.parameters.values()))
        if fault := limits.excess(
            (models, "models", limits.MODELS), (self.size, "cells", limits.CELLS)
        ):
            raise ValueError(fault)
        for index, listed in enumerate(self.sizes.get("cells", ())):
            if twice := [key for key in listed if key in self.sizes]:
                raise KeyProblem(
                    "is also an axis of the sweep; leave one out", "cells", index, twice[0]
                )
            swept = [axis for axis in self.parameters if axis.partition(".")[0] == "design"]
            if swept and "design" in listed:
                raise KeyProblem(
                    f"would leave the axis {swept[0]} no effect; leave one out",
                    "cells",
                    index,
                    "design",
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
                own = {key: listed[key] for key in listed or () if key in Sizes.model_fields}
                cells.append(_cell(sizes | own))
            except KeyProblem as error:
                if listed is None:
                    raise
                index = self.sizes["cells"].index(listed)
                raise KeyProblem(str(error), "cells", index, *error.keys) from None
        return cells

    @cached_property
    def designs(self) -> list[Design | None]:
        """For each of the `cells`, any design of its own."""
        entries = [listed.design for listed in self.cells_listed or ()] or [None]
        return [design for design in entries for _ in range(len(self.cells) // len(entries))]

    @property
    def cell_labels(self) -> list[int] | list[str]:
        """What a result calls the entries of `cells`: their numbers, unless some has a label or a
        design."""
        entries = self.cells_listed or ()
        if not any(listed.label or listed.design for listed in entries):
            return list(range(len(entries)))
        names = [
            listed.label or (listed.design.description if listed.design else f"cell {index}")
            for index, listed in enumerate(entries)
        ]
        counts = Counter(names)
        return [
            name if counts[name] == 1 else f"{name} ({index})" for index, name in enumerate(names)
        ]

    @cached_property
    def smallest(self) -> Cell:
        """The least value of each size, which need not be those of one cell."""
        return Cell(*map(min, zip(*self.cells, strict=True)))

    @cached_property
    def largest(self) -> Cell:
        """The greatest value of each size."""
        return Cell(*map(max, zip(*self.cells, strict=True)))
