"""`quantiles`: the sampling distribution of Â, in constant memory.

Values are counted in narrow bins, each of which also keeps its least and greatest value. So a value
that many studies share comes out exactly, and merging needs no order.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from mcsim.common import limits
from mcsim.common.fields import Probability, as_list, distinct
from mcsim.model.model import Model
from mcsim.simulation.job import Job
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.performance import Forecast, Performance
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.stats.design import Cell

_USUAL = [0.025, 0.25, 0.5, 0.75, 0.975]
_FORECAST_STUDIES = 64
_REACH = 6  # the bins are even in asinh(z) up to this, which is 200 standard deviations
_SHOWN_BINS = 64


def _levels(value: Any) -> Any:
    return _USUAL if value is True else None if value is False or value is None else as_list(value)


@lru_cache(maxsize=64)
def _centre_and_scale(job: Job) -> np.ndarray:
    """[2, contrast, 1], roughly. They are rounded, so that every machine has the same bins."""
    supplies = job.supplies(0, _FORECAST_STUDIES)
    values = np.concatenate([v for s in supplies for v in job.measurement.measure(s)], axis=-1)[
        :, 0
    ]
    values = values[:, ~np.isnan(values).any(axis=0)]
    if values.shape[1] < 2:  # nearly all fail, so take the scale of a merit such as d′
        values = np.tile([-1.0, 1.0], (len(values), 1))
    low, centre, high = np.quantile(values, [0.16, 0.5, 0.84], axis=1)
    scale = np.where(high > low, (high - low) / 2, np.maximum(np.ptp(values, axis=1), 0.01))
    step = 2.0 ** np.floor(np.log2(scale) - 2)
    return (np.round(np.array([centre, scale]) / step) * step)[..., None]


@dataclass(frozen=True)
class Quantiles(OptionalMeasurement):
    key = "quantiles"
    field = (
        Annotated[Annotated[tuple[Probability, ...], distinct] | None, BeforeValidator(_levels)],
        None,
    )
    title = "The distribution of the estimate"
    bins = 1024
    most_cells = limits.BINNED_CELLS
    variables = (
        Variable("auc_quantile", "the quantiles of Â", ("quantile",), has_se=True, tabulated=True),
        Variable("auc_skewness", "its skewness", has_se=True, tabulated=True),
        Variable("auc_kurtosis", "its kurtosis, less the normal's 3", has_se=True, tabulated=True),
        Variable(
            "auc_histogram",
            "the number of studies in each of 64 bins of nearly equal width",
            ("bin",),
        ),
        Variable("auc_bin_edge", "the edges of those bins", ("edge",)),
    )

    @cached_property
    def identity(self) -> Any:
        """The levels are no part of it, so a finished run gives any others at once."""
        return [type(self).__name__, self._performance.identity]

    @property
    def _performance(self) -> Performance:
        return Performance(self.design, self.estimand)

    def labels(self) -> dict[str, list[Any]]:
        bins = list(range(_SHOWN_BINS))
        return {"quantile": list(self.options), "bin": bins, "edge": [*bins, _SHOWN_BINS]}

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), 6

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return self._performance.cost(drawing, model, cell) + 15 * len(model.contrasts)

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        forecast = Forecast(self.design, self.estimand)
        centre, scale = _centre_and_scale(Job(supply.model, supply.cell, forecast, supply.key[0]))
        for means in self._performance.means(supply, supply.samplers()):
            z = (means - centre) / scale
            place = ((np.arcsinh(z) / _REACH + 1) * (self.bins / 2)).clip(0, self.bins - 1)
            square = z * z
            yield np.stack([means, z, square, square * z, square * square, place], axis=1)

    def simulated(self, tally: Tally, predicted: Arrays) -> Arrays:
        found = [_from_bins(bins, self.options) for bins in tally.bins.reshape(-1, self.bins, 3)]
        shape = *tally.bins.shape[:-2], -1
        arrays = {name: np.reshape([one[name] for one in found], shape) for name in found[0]}
        return arrays | _shape_moments(tally.mean[..., 1:5], tally.mean_covariance[..., 1:5, 1:5])


def _from_bins(bins: np.ndarray, levels: tuple[float, ...]) -> Arrays:
    if not bins[:, 0].any():  # every study failed
        return {
            "auc_quantile": np.full(len(levels), np.nan),
            "auc_quantile_se": np.full(len(levels), np.nan),
            "auc_histogram": np.zeros(_SHOWN_BINS, np.int64),
            "auc_bin_edge": np.full(_SHOWN_BINS + 1, np.nan),
        }
    counts, least, greatest = bins[bins[:, 0] > 0].T
    values = np.maximum.accumulate(np.ravel([least, greatest], "F"))
    below, total = np.ravel([counts.cumsum() - counts, counts.cumsum()], "F"), counts.sum()
    ranks = total * np.array(levels)
    reach = 2 * np.sqrt(ranks * (1 - ranks / total))  # two standard errors of a count
    low, quantiles, high = np.interp([ranks - reach, ranks, ranks + reach], below, values)
    edges = _edges(least, greatest)
    return {
        "auc_quantile": quantiles,
        "auc_quantile_se": (high - low) / 4,
        "auc_histogram": np.diff(np.interp(edges, values, below, 0, total).round()).astype(
            np.int64
        ),
        "auc_bin_edge": edges,
    }


def _edges(least: np.ndarray, greatest: np.ndarray) -> np.ndarray:
    """Where the values lie on a coarse grid, each bin takes as many of its points as the next.
    Otherwise edges move a little, to lie between the narrow bins and so keep the counts exact."""
    whole = greatest[-1] - least[0]
    gaps = np.diff(least)[np.diff(least) > 1e-9 * whole]
    step = whole / (_SHOWN_BINS * 1000) or 1e-3
    if gaps.size and (greatest - least).max() <= 1e-9 * whole:
        step = gaps.min()
    width = step * math.ceil((whole / step + 1) / _SHOWN_BINS - 1e-6)
    edges = least[0] - step / 2 + width * np.arange(_SHOWN_BINS + 1)
    apart = least[1:] - greatest[:-1] > 1e-9 * whole
    between = np.concatenate([edges[:1], (greatest[:-1] + least[1:])[apart] / 2, edges[-1:]])
    nearest = between[np.abs(between - edges[:, None]).argmin(axis=1)]
    edges = np.where(np.abs(nearest - edges) < width / 4, nearest, edges)
    top = greatest[(np.searchsorted(least, edges) - 1).clip(0)] + 1e-10 * whole
    return np.where((least[0] < edges) & (edges < top) & (top < edges + width / 2), top, edges)


def _shape_moments(raw: np.ndarray, covariance: np.ndarray) -> Arrays:
    """Skewness and kurtosis from the first four moments. Their errors are by the delta method,
    with each slope taken from a tiny imaginary step."""
    step = 1e-20
    m1, m2, m3, m4 = np.moveaxis(raw[..., None, :] + 1j * step * np.eye(4), -1, 0)
    variance = np.where(covariance[..., :1, 0] > 0, m2 - m1**2, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        found = {
            "auc_skewness": (m3 - 3 * m1 * m2 + 2 * m1**3) / variance**1.5,
            "auc_kurtosis": (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) / variance**2 - 3,
        }
    arrays: Arrays = {}
    for name, stepped in found.items():
        slopes = stepped.imag / step
        error = np.einsum("...i,...ij,...j->...", slopes, covariance, slopes)
        arrays |= {name: stepped[..., 0].real, f"{name}_se": np.sqrt(error.clip(0))}
    return arrays
