"""The figures that suit each kind of result."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices
from mcsim.figures.expansion_terms import bounds, coefficients, terms
from mcsim.figures.gallery_figure import images
from mcsim.figures.judged_methods import calibration
from mcsim.figures.plan_figures import of_sizing
from mcsim.figures.sampling_distribution import distribution
from mcsim.figures.study_figures import of_analysis
from mcsim.figures.variance_parts import decomposition, linear_terms
from mcsim.figures.variances import agreement, mean, measured, variance
from mcsim.runs.results import kinds
from mcsim.runs.results.selection import size_axes
from mcsim.simulation.measurements import MEASUREMENTS


class Captioned(NamedTuple):
    figure: Figure
    caption: str


_OF_MEASUREMENTS: dict[str, tuple[Callable[..., Figure], str]] = {
    "analysis": (calibration, "How each method's variances, intervals and tests fared."),
    "decompose": (decomposition, "The parts of the variance."),
    "quantiles": (distribution, "The distribution of the estimate in one cell, beside a normal."),
}
"""By a measurement's key, its figure and caption. Others get a plain figure of each variable."""


def run_figures(result: xr.Dataset) -> dict[str, Captioned]:
    """The figures that suit a run or a prediction, by name."""
    is_simulated = kinds.kind_of(result) is kinds.EXPERIMENT
    drawn = {}
    if is_simulated:
        caption = "Each cell's simulated variance against its prediction, and their gap as z."
        drawn["agreement"] = Captioned(agreement(result), caption)
    drawn |= _along_axes(result)
    drawn["terms"] = Captioned(terms(result), "What each term adds to the predicted variance.")
    if "alpha" in result:
        caption = "The coefficients of the expansion."
        drawn["coefficients"] = Captioned(coefficients(result), caption)
        if _has_bounds(result):
            drawn["bounds"] = Captioned(bounds(result), "How much of each upper limit is used.")
    if is_simulated:  # a prediction has some of their variables, but measured nothing
        drawn |= _of_measurements(result)
    return drawn


def _along_axes(result: xr.Dataset) -> dict[str, Captioned]:
    drawn: dict[str, Captioned] = {}
    for axis in slices.swept_axes(result):
        if axis == "modality":
            continue
        name = re.sub(r"\W", "_", axis)[:80]
        while f"variance_by_{name}" in drawn:  # axes that differ only in their punctuation
            name += "_"
        figure = variance(result, along=axis)
        drawn[f"variance_by_{name}"] = Captioned(figure, f"The variance along {axis}.")
        if axis not in size_axes(result):
            figure = mean(result, along=axis)
            drawn[f"mean_by_{name}"] = Captioned(figure, f"The mean along {axis}.")
    return drawn


def _has_bounds(result: xr.Dataset) -> bool:
    if "constraint_value" not in result:
        return False
    model, _ = slices.one_model(result)
    return bool(model["constraint_value"].notnull().all())


def _of_measurements(result: xr.Dataset) -> dict[str, Captioned]:
    drawn = {}
    for measurement in MEASUREMENTS:
        held = [variable for variable in measurement.variables if variable.name in result]
        if held and measurement.key in _OF_MEASUREMENTS:
            draw, caption = _OF_MEASUREMENTS[measurement.key]
            drawn[draw.__name__] = Captioned(draw(result), caption)
            continue
        for variable in held:
            if variable.tabulated:
                caption = f"{variable.name}: {variable.meaning}."
                drawn[variable.name] = Captioned(measured(result, variable), caption)
    return drawn


def _of_run(result: xr.Dataset) -> dict[str, Figure]:
    return {name: captioned.figure for name, captioned in run_figures(result).items()}


_BY_KIND: dict[kinds.Kind, Callable[[Any], dict[str, Figure]]] = {
    kinds.EXPERIMENT: _of_run,
    kinds.PREDICTION: _of_run,
    kinds.ANALYSIS: of_analysis,
    kinds.SIZING: of_sizing,
    kinds.GALLERY: lambda gallery: {"images": images(gallery)},
    kinds.TERMS: lambda values: {"linear_terms": linear_terms(values)},
}


def figures_of(result: Any) -> dict[str, Figure]:
    """The figures that suit any kind of result, by name."""
    kind = kinds.require(result, *_BY_KIND)
    return _BY_KIND[kind](result)
