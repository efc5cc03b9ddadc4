"""The figures that suit each kind of result."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from mcsim.errors import InputError, keyword, suggestion
from mcsim.figures import slices
from mcsim.figures.expansion_terms import bounds, coefficients, terms
from mcsim.figures.gallery_figure import images
from mcsim.figures.judged_methods import calibration
from mcsim.figures.panels import panel_axes
from mcsim.figures.plan_figures import of_sizing
from mcsim.figures.sampling_distribution import distribution
from mcsim.figures.study_figures import of_analysis
from mcsim.figures.variance_parts import decomposition, linear_terms
from mcsim.figures.variances import agreement, mean, measured, variance
from mcsim.runs.results import kinds
from mcsim.runs.results.selection import axis_named, grid_axes, size_axes
from mcsim.simulation.measurements import MEASUREMENTS


class Captioned(NamedTuple):
    figure: Figure
    caption: str


class _Planned(NamedTuple):
    """A figure that is yet to be drawn."""

    draw: Callable[..., Figure]
    caption: str


class Wishes(NamedTuple):
    """How the figures of a run are to be drawn. None leaves a matter to each figure."""

    panels: Sequence[str] | None = None
    along: str | None = None
    measures: Sequence[str] | None = None
    title: str | None = None


_OF_MEASUREMENTS: dict[str, tuple[Callable[..., Figure], str]] = {
    "analysis": (calibration, "How each method's variances, intervals and tests fared."),
    "decompose": (decomposition, "The parts of the variance."),
    "quantiles": (distribution, "The distribution of the estimate in one cell, beside a normal."),
}
"""By a measurement's key, its figure and caption. Others get a plain figure of each variable."""


def run_figures(result: xr.Dataset) -> dict[str, Captioned]:
    """The figures that suit a run or a prediction, by name."""
    planned = _plan(result, Wishes())
    return {name: Captioned(draw(result), caption) for name, (draw, caption) in planned.items()}


def _plan(result: xr.Dataset, wishes: Wishes) -> dict[str, _Planned]:
    is_simulated = kinds.kind_of(result) is kinds.EXPERIMENT
    planned = {}
    if is_simulated:
        caption = "Each cell's simulated variance against its prediction, and their gap as z."
        planned["agreement"] = _Planned(agreement, caption)
    planned |= _along_axes(result, wishes)
    caption = "What each term adds to the predicted variance."
    planned["terms"] = _Planned(partial(terms, along=wishes.along), caption)
    # These are of the model, and need all its sizes.
    if "alpha" in result and not set(wishes.panels or ()) & set(size_axes(result)):
        planned["coefficients"] = _Planned(coefficients, "The coefficients of the expansion.")
        if _has_bounds(result):
            planned["bounds"] = _Planned(bounds, "How much of each upper limit is used.")
    if is_simulated:  # a prediction has some of their variables, but measured nothing
        planned |= _of_measurements(result, wishes)
    return planned


def _file_name(words: str) -> str:
    return re.sub(r"\W", "_", words)[:80]


def _along_axes(result: xr.Dataset, wishes: Wishes) -> dict[str, _Planned]:
    planned: dict[str, _Planned] = {}
    swept = [axis for axis in slices.swept_axes(result) if axis != "modality"]
    for axis in [wishes.along] if wishes.along else swept:
        if axis in (wishes.panels or ()):
            continue
        name = _file_name(axis)
        while f"variance_by_{name}" in planned:  # axes that differ only in their punctuation
            name += "_"
        caption = f"The variance along {axis}."
        planned[f"variance_by_{name}"] = _Planned(partial(variance, along=axis), caption)
        if axis not in size_axes(result):
            caption = f"The mean along {axis}."
            planned[f"mean_by_{name}"] = _Planned(partial(mean, along=axis), caption)
    return planned


def _has_bounds(result: xr.Dataset) -> bool:
    if "constraint_value" not in result:
        return False
    model, _ = slices.one_model(result)
    return bool(model["constraint_value"].notnull().all())


def _of_measurements(result: xr.Dataset, wishes: Wishes) -> dict[str, _Planned]:
    planned: dict[str, _Planned] = {}
    for measurement in MEASUREMENTS:
        held = [variable for variable in measurement.variables if variable.name in result]
        if held and measurement.key in _OF_MEASUREMENTS:
            planned |= _with_wishes(*_OF_MEASUREMENTS[measurement.key], wishes)
            continue
        for variable in held:
            if variable.tabulated:
                draw = partial(measured, variable=variable, along=wishes.along)
                planned[variable.name] = _Planned(draw, f"{variable.name}: {variable.meaning}.")
    return planned


def _with_wishes(draw: Callable[..., Figure], caption: str, wishes: Wishes) -> dict[str, _Planned]:
    """A figure with the options that it takes. A grid of panels has room for only one measure."""
    name = draw.__name__
    parameters = inspect.signature(draw).parameters
    if "along" in parameters:
        draw = partial(draw, along=wishes.along)
    if "measures" not in parameters:
        return {name: _Planned(draw, caption)}
    measures = wishes.measures or parameters["measures"].default
    if len(wishes.panels or ()) < 2:
        return {name: _Planned(partial(draw, measures=measures), caption)}
    return {
        f"{name}_{_file_name(own)}": _Planned(partial(draw, measures=own), caption)
        for own in measures
    }


_OF_OTHER_KINDS: dict[kinds.Kind, Callable[[Any], dict[str, Figure]]] = {
    kinds.ANALYSIS: of_analysis,
    kinds.SIZING: of_sizing,
    kinds.GALLERY: lambda gallery: {"images": images(gallery)},
    kinds.TERMS: lambda values: {"linear_terms": linear_terms(values)},
}


def figures_of(result: Any, wishes: Wishes, only: Sequence[str]) -> dict[str, Figure]:
    """The figures that suit any kind of result, by name."""
    kind = kinds.require(result, *kinds.RESULTS, *_OF_OTHER_KINDS)
    if kind in kinds.RESULTS:
        return _of_run(result, wishes, only)
    for option, wish in wishes._asdict().items():
        if wish is not None:
            raise InputError(f"{keyword(option)} is only for a run or a prediction")
    return _picked(_OF_OTHER_KINDS[kind](result), only)


def _of_run(result: xr.Dataset, wishes: Wishes, only: Sequence[str]) -> dict[str, Figure]:
    if wishes.panels:
        wishes = wishes._replace(panels=panel_axes(result, wishes.panels))
    if wishes.along:
        wishes = wishes._replace(along=axis_named("along", wishes.along, grid_axes(result)))
    if wishes.measures and "coverage" not in result:
        raise InputError(f"{keyword('measures')} needs a result that was run with `analysis`")
    title = True if wishes.title is None else wishes.title
    planned = _picked(_plan(result, wishes), only)
    return {
        name: draw(result, panels=wishes.panels, title=title) for name, (draw, _) in planned.items()
    }


def _picked[T](by_name: dict[str, T], only: Sequence[str]) -> dict[str, T]:
    """Those of these names. The start of a name, such as "variance", picks all that have it."""
    picked: dict[str, T] = {}
    for wanted in only:
        own = {name: item for name, item in by_name.items() if f"{name}_".startswith(f"{wanted}_")}
        if not own:
            hint = suggestion(wanted, by_name)
            raise InputError(f"{keyword('only')}: this result has no figure '{wanted}'; {hint}")
        picked |= own
    return picked or by_name
