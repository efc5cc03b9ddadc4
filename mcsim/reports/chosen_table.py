"""Some measures of a run, with its axes laid out along the rows and columns of one table."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.errors import InputError, keyword
from mcsim.reports.printed_table import PrintedTable
from mcsim.reports.rounding import Rounding
from mcsim.reports.table_words import column_name, row_names, table_note
from mcsim.runs.results import chosen_measures as measuring
from mcsim.runs.results.chosen_measures import Measure
from mcsim.runs.results.kinds import RESULTS, kind_of, require
from mcsim.runs.results.selection import SIZES, axis_named, grid_axes, names_given, selected
from mcsim.simulation.predicting.predicted import VARIANCES

MEASURE = "measure"
"""The measures count as one more axis."""
_LACKING = -1  # the place of a measure along an axis that it does not have

Place = tuple[int, ...]


class Choice(NamedTuple):
    measures: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    where: Mapping[str, Any] | None = None
    errors: bool = False

    @classmethod
    def checked(
        cls, result: Any, measures: Any, rows: Any, columns: Any, where: Any, errors: bool
    ) -> Self:
        choice = cls(
            tuple(names_given("measures", measures)),
            tuple(names_given("rows", rows)),
            tuple(names_given("columns", columns)),
            where or None,
            errors,
        )
        if kind_of(result) not in RESULTS:
            for option, value in choice._asdict().items():
                if value:
                    raise InputError(f"{keyword(option)} is only for a run or a prediction")
        return choice


class _Layout(NamedTuple):
    shown: xr.Dataset
    measures: list[Measure]
    rows: list[str]
    columns: list[str]

    def entries(self) -> Iterator[tuple[Place, Place, int, float, float]]:
        """Each number's row and column, the index of its measure, its value and its error."""
        for number, measure in enumerate(self.measures):
            repeated = {*grid_axes(self.shown), *self.rows} - {MEASURE}
            sizes = dict(measure.value.sizes) | {axis: self.shown.sizes[axis] for axis in repeated}
            values = measure.value.variable.set_dims(sizes).values
            errors = np.zeros(values.shape)
            if measure.se is not None:
                errors = measure.se.variable.set_dims(sizes).values
            for index in np.ndindex(values.shape):
                at = dict(zip(sizes, index, strict=True)) | {MEASURE: number}
                row = tuple(at[axis] for axis in self.rows)
                column = tuple(at.get(axis, _LACKING) for axis in self.columns)
                yield row, column, number, float(values[index]), float(errors[index])


def _laid_out(result: xr.Dataset, choice: Choice) -> _Layout:
    require(result, *RESULTS, needs=VARIANCES[:1])
    shown = selected(result, choice.where)
    names = list(choice.measures) or measuring.main_measures(shown)
    measuring.require_measures(shown, names)
    if "modality" not in (*choice.rows, *choice.columns, *(choice.where or ())):
        shown = _only_differences(shown, names)
        names = list(choice.measures) or measuring.main_measures(shown)
    measures = [measuring.measure(shown, name) for name in names]

    grid = grid_axes(shown)
    of_measures = (str(dim) for measure in measures for dim in measure.value.dims)
    own = [dim for dim in dict.fromkeys(of_measures) if dim not in grid]
    rows = [axis_named("rows", name, [*grid, *own, MEASURE]) for name in choice.rows]
    columns = [axis_named("columns", name, [*grid, *own, MEASURE]) for name in choice.columns]
    placed = [*rows, *columns]
    if twice := [axis for axis in placed if placed.count(axis) > 1]:
        options = f"{keyword('rows')} and {keyword('columns')}"
        raise InputError(f"{options} name '{twice[0]}' twice; an axis has one place")
    rows = [axis for axis in grid if axis not in placed and shown.sizes[axis] > 1] + rows
    columns += [axis for axis in own if axis not in placed]
    if MEASURE not in placed:
        columns.insert(len(columns) if len(measures) > 1 else 0, MEASURE)
    return _Layout(shown, measures, rows, columns)


def _only_differences(result: xr.Dataset, names: list[str]) -> xr.Dataset:
    """Methods are compared on the differences between modalities, if there are any."""
    if "modality" not in result.dims or not result["is_difference"].any():
        return result
    differences = result.isel(modality=result["is_difference"].values)
    of_analysis = [name for name in names if measuring.is_of_analysis(result, name)]
    if of_analysis and all(measuring.measure(differences, name).value.count() for name in names):
        return differences
    return result


def chosen_table(result: xr.Dataset, choice: Choice) -> PrintedTable:
    """The table for a reader: in plain words, rounded, and with a note."""
    layout = _laid_out(result, choice)
    shown, measures, row_axes, column_axes = layout
    roundings = [Rounding.of(measure) for measure in measures]
    texts = {
        (row, column): roundings[number].text(value, se, choice.errors)
        for row, column, number, value, se in layout.entries()
    }
    rows = sorted({row for row, _ in texts})
    columns = sorted({column for _, column in texts})
    with_units = [
        f"{measure.words.heading} {rounding.unit}".strip()
        for measure, rounding in zip(measures, roundings, strict=True)
    ]

    stubs = []  # each a heading, its text in every row, and whether those are numbers
    for level, axis in enumerate(row_axes):
        named = [("", with_units, False)] if axis == MEASURE else row_names(shown, axis)
        for heading, names, is_numeric in named:
            stubs.append((heading, [names[row[level]] for row in rows], is_numeric))

    def name_of(axis: str, place: int) -> str:
        if axis != MEASURE:
            return "" if place == _LACKING else column_name(shown, axis, place)
        return measures[place].words.heading if axis == column_axes[-1] else with_units[place]

    headings = [
        tuple(map(name_of, column_axes, column, strict=True)) or ("value",) for column in columns
    ]
    has_units = column_axes[-1:] == [MEASURE]
    units = [roundings[column[-1]].unit if has_units else "" for column in columns]
    above = [""] * (len(headings[0]) - 1)
    body = [
        [names[index] for _, names, _ in stubs] + [texts.get((row, own), "") for own in columns]
        for index, row in enumerate(rows)
    ]
    placed = [*row_axes, *column_axes]
    return PrintedTable(
        headings=[(*above, heading) for heading, _, _ in stubs] + headings,
        units=[""] * len(stubs) + units,
        body=body,
        is_numeric=[is_numeric for _, _, is_numeric in stubs] + [True] * len(columns),
        note=table_note(shown, placed, measures, roundings, choice.errors),
        outer_columns=len(stubs) - len(named) if stubs else 0,
        label_columns=len(stubs),
    )


def chosen_frame(result: xr.Dataset, choice: Choice) -> pd.DataFrame:
    """The table for a program: the result's own names, every digit, and each error's column."""
    layout = _laid_out(result, choice)
    shown, measures, row_axes, column_axes = layout
    labels = {axis: shown[axis].values.tolist() for axis in shown.dims}
    labels[MEASURE] = [measure.name for measure in measures]
    numbers: dict[tuple[Place, str], dict[Place, float]] = {}
    for row, column, number, value, se in layout.entries():
        numbers.setdefault((column, ""), {})[row] = value
        if measures[number].se is not None:
            numbers.setdefault((column, "_se"), {})[row] = se if np.isfinite(value) else np.nan
    rows = sorted({row for by_row in numbers.values() for row in by_row})

    frame: dict[str, Any] = {}
    for axis in grid_axes(shown):
        if axis not in (*row_axes, *column_axes):
            frame[axis] = labels[axis] * len(rows)
    for level, axis in enumerate(row_axes):
        places = [row[level] for row in rows]
        frame[axis] = [labels[axis][place] for place in places]
        if axis == "cell":
            for size in [size for size in SIZES if shown[size].dims == ("cell",)]:
                frame[size] = shown[size].values[places]
    for (column, ending), by_row in sorted(numbers.items()):
        places_at = zip(column_axes, column, strict=True)
        at = {axis: labels[axis][place] for axis, place in places_at if place != _LACKING}
        name = at.pop(MEASURE, "value") + ending
        words = [str(own) if axis == "estimator" else f"{axis}={own}" for axis, own in at.items()]
        frame[f"{name}[{', '.join(words)}]" if words else name] = list(map(by_row.get, rows))
    return pd.DataFrame(frame)
