"""The figures that suit a result."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure

from mcsim import storage
from mcsim.errors import InputError
from mcsim.figures import slices
from mcsim.figures.analyses import calibration
from mcsim.figures.components import decomposition
from mcsim.figures.expansion import bounds, coefficients, terms
from mcsim.figures.style import FORMATS, save
from mcsim.figures.variances import agreement, variance


def _figures(result: xr.Dataset) -> dict[str, Figure]:
    drawn = {"agreement": agreement(result)} if "variance" in result else {}
    for axis in slices.swept_axes(result):
        if axis != "modality":
            drawn["variance_by_" + re.sub(r"\W", "_", axis)] = variance(result, along=axis)
    drawn["terms"] = terms(result)
    if "alpha" in result:
        drawn["coefficients"] = coefficients(result)
        if slices.one_model(result)[0]["constraint_value"].notnull().all():
            drawn["bounds"] = bounds(result)
    if "measured_component" in result:
        drawn["decomposition"] = decomposition(result)
    if "coverage" in result:
        drawn["calibration"] = calibration(result)
    return drawn


def plot(
    result: xr.Dataset | str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    formats: Iterable[str] = FORMATS,
) -> dict[str, Figure]:
    """The figures of a result, by name. With a folder, they are also saved there."""
    formats = [formats] if isinstance(formats, str) else list(formats)
    if not set(formats) <= set(FORMATS):
        raise InputError(f"figures are saved as {', '.join(FORMATS)}, not as {', '.join(formats)}")
    drawn = _figures(result if isinstance(result, xr.Dataset) else storage.load(result))
    if folder is not None:
        for name, figure in drawn.items():
            save(figure, Path(folder) / name, formats)
    return drawn
