"""What a figure calls the figure of merit of a result."""

import xarray as xr

from mcsim.figures.style import text
from mcsim.runs.results.stored_merits import merit_label


def merit_name(shown: xr.Dataset) -> str:
    return text(merit_label(shown), 24)


def variance_label(shown: xr.Dataset) -> str:
    return f"variance of {merit_name(shown)}"
