"""The figures that suit each kind of result."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from mcsim.common.files import PathLike, claim
from mcsim.figures import slices, variance_parts
from mcsim.figures.expansion_terms import bounds, coefficients, terms
from mcsim.figures.gallery_figure import images
from mcsim.figures.judged_methods import calibration
from mcsim.figures.plan_figures import of_sizing
from mcsim.figures.sampling_distribution import distribution
from mcsim.figures.saving import figure_paths, save
from mcsim.figures.study_figures import of_analysis
from mcsim.figures.variances import agreement, mean, measured, variance
from mcsim.runs.results import kinds, storage
from mcsim.runs.results.selection import size_axes
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.studies.analysis import Analysis


def _of_experiment(result: xr.Dataset) -> dict[str, Figure]:
    drawn = {"agreement": agreement(result)} if "variance" in result else {}
    for axis in slices.swept_axes(result):
        name = re.sub(r"\W", "_", axis)[:80]
        while f"variance_by_{name}" in drawn:  # axes that differ only in their punctuation
            name += "_"
        if axis != "modality":
            drawn[f"variance_by_{name}"] = variance(result, along=axis)
        if axis not in (*size_axes(result), "modality"):
            drawn[f"mean_by_{name}"] = mean(result, along=axis)
    drawn["terms"] = terms(result)
    if "alpha" in result:
        drawn["coefficients"] = coefficients(result)
        if (
            "constraint_value" in result
            and slices.one_model(result)[0]["constraint_value"].notnull().all()
        ):
            drawn["bounds"] = bounds(result)
    # A measurement that is not listed gets a plain figure of each variable.
    own_figures = {
        "analysis": calibration,
        "decompose": variance_parts.decomposition,
        "quantiles": distribution,
    }
    for measurement in MEASUREMENTS:
        held = [variable for variable in measurement.variables if variable.name in result]
        if not held or "variance" not in result:  # a prediction has some, but measured nothing
            continue
        if draw := own_figures.get(measurement.key):
            drawn[draw.__name__] = draw(result)
        else:
            drawn |= {v.name: measured(result, v) for v in held if v.tabulated}
    return drawn


def _of_terms(terms: xr.DataArray) -> dict[str, Figure]:
    return {"linear_terms": variance_parts.linear_terms(terms)}


_BY_KIND: dict[kinds.Kind, Callable[[Any], dict[str, Figure]]] = {
    kinds.EXPERIMENT: _of_experiment,
    kinds.PREDICTION: _of_experiment,
    kinds.ANALYSIS: of_analysis,
    kinds.SIZING: of_sizing,
    kinds.GALLERY: lambda gallery: {"images": images(gallery)},
    kinds.TERMS: _of_terms,
}


def plot(
    result: xr.Dataset | xr.DataArray | Analysis | PathLike,
    folder: PathLike | None = None,
    formats: Iterable[str] | None = None,
    *,
    force: bool = False,
) -> dict[str, Figure]:
    """Draw the figures that suit a result.

    Parameters
    ----------
    result : xarray.Dataset, Analysis or path
        A result or its file, a prediction, an analysis, a sizing, a gallery, or linear terms.
    folder : str or path, optional
        Where to save them. Figures that mcsim wrote there are replaced.
    formats : sequence of str, optional
        Some of "pdf", "svg" and "png". By default all three.
    force : bool
        Replace any other files of the same names too.

    Returns
    -------
    dict of matplotlib.figure.Figure
        By name.

    Examples
    --------
    >>> list(mcsim.plot(analysis, "figures", ["png"]))
    ['roc', 'variance', 'forest', 'reads']
    """
    data = storage.load(result) if isinstance(result, str | os.PathLike) else result
    kind = kinds.require(data, *_BY_KIND)
    formats = formats if formats is None or isinstance(formats, str) else list(formats)
    drawn = _BY_KIND[kind](data)
    if folder is not None:
        # All places are claimed first, so that a refusal leaves the folder as it was.
        for path in (p for name in drawn for p in figure_paths(Path(folder) / name, formats)):
            claim(path, "figure", force)
        for name, figure in drawn.items():
            save(figure, Path(folder) / name, formats, force=force)
    return drawn
