"""The figures that suit a result."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from mcsim.errors import InputError
from mcsim.figures import slices
from mcsim.figures.analyses import calibration
from mcsim.figures.components import decomposition
from mcsim.figures.expansion import bounds, coefficients, terms
from mcsim.figures.images import images
from mcsim.figures.studies import power, roc, study_variance
from mcsim.figures.style import FORMATS, save
from mcsim.figures.variances import agreement, mean, variance
from mcsim.results import storage
from mcsim.results.selection import SIZES


def _figures(result: Any) -> dict[str, Figure]:
    if not isinstance(result, xr.Dataset):
        return {"roc": roc(result), "variance": study_variance(result)}
    if "absent" in result:
        return {"images": images(result)}
    if "cases_needed" in result:
        return {"power": power(result)}
    drawn = {"agreement": agreement(result)} if "variance" in result else {}
    for axis in slices.swept_axes(result):
        name = re.sub(r"\W", "_", axis)
        if axis != "modality":
            drawn[f"variance_by_{name}"] = variance(result, along=axis)
        if axis not in (*SIZES, "modality"):
            drawn[f"mean_by_{name}"] = mean(result, along=axis)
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
    result: Any,
    folder: str | os.PathLike[str] | None = None,
    formats: Iterable[str] = FORMATS,
) -> dict[str, Figure]:
    """The figures of a result, an analysis or a sizing, by name; saved too, given a folder."""
    formats = [formats] if isinstance(formats, str) else list(formats)
    if not set(formats) <= set(FORMATS):
        raise InputError(f"figures are saved as {', '.join(FORMATS)}, not as {', '.join(formats)}")
    drawn = _figures(storage.load(result) if isinstance(result, str | os.PathLike) else result)
    if folder is not None:
        for name, figure in drawn.items():
            save(figure, Path(folder) / name, formats)
    return drawn
