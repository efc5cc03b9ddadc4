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
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Quantities
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.performance import Forecast, Performance
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import BIN_COUNT, Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.stats.design import Cell

_Probabilities = Annotated[tuple[Probability, ...], distinct]

_USUAL = [0.025, 0.25, 0.5, 0.75, 0.975]
_FORECAST_STUDIES = 64
_REACH = 6  # the bins are even in asinh(z) up to this, which is 200 standard deviations
_SHOWN_BINS = 64
_QUANTITIES = Quantities(
    estimate=None,
    powers=4,  # z to z⁴, where z is the estimate less its rough centre, over its rough scale
    bin=None,
)


def _switch(value: Any) -> Any:
    """`true` stands for the usual quantiles, and `false` for none."""
    if value is True:
        return _USUAL
    if value is False or value is None:
        return None
    return as_list(value)


@lru_cache(maxsize=64)
def _centres_and_scales(job: Job, nest: Nest) -> list[tuple[np.ndarray, np.ndarray]]:
    """Those of each cell of a nest that the job's cell is in."""
    forecast = Forecast(job.measurement.design, job.measurement.estimand)
    supplies = job.supplies(0, _FORECAST_STUDIES, nest)
    blocks = [by_cell for supply in supplies for by_cell in forecast.means(supply)]
    return [_centre_and_scale(np.hstack(own)) for own in zip(*blocks, strict=True)]


def _centre_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of Â [contrast, 1], roughly. They are rounded, so every machine has the same bins."""
    values = values[:, ~np.isnan(values).any(axis=0)]
    if values.shape[1] < 2:  # nearly all fail, so take the scale of a merit such as d′
        values = np.tile([-1.0, 1.0], (len(values), 1))
    low, centre, high = np.quantile(values, [0.16, 0.5, 0.84], axis=1, keepdims=True)
    whole_range = np.ptp(values, axis=1, keepdims=True)
    scale = np.where(high > low, (high - low) / 2, np.maximum(whole_range, 0.01))
    step = 2.0 ** np.floor(np.log2(scale) - 2)
    return np.round(centre / step) * step, np.round(scale / step) * step


@dataclass(frozen=True)
class Quantiles(OptionalMeasurement):
    key = "quantiles"
    field = Annotated[_Probabilities | None, BeforeValidator(_switch)], None
    title = "The distribution of the estimate"
    bins = 1024
    is_by_reading = True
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
        """It leaves out the probabilities, so a finished run gives other quantiles at once."""
        return [type(self).__name__, self._performance.identity]

    @property
    def _performance(self) -> Performance:
        return Performance(self.design, self.estimand)

    def labels(self) -> dict[str, list[Any]]:
        bins = list(range(_SHOWN_BINS))
        return {"quantile": list(self.options), "bin": bins, "edge": [*bins, _SHOWN_BINS]}

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), _QUANTITIES.count

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return self._performance.cost(drawing, model, cell) + 15 * len(model.contrasts)

    def measure_nest(self, supply: Supply) -> Iterator[tuple[int, np.ndarray]]:
        job = Job(supply.model, supply.cell, Forecast(self.design, self.estimand), supply.seed)
        forecasts = _centres_and_scales(job, supply.nest)
        for by_cell in self._performance.means(supply):
            for index, (means, (centre, scale)) in enumerate(zip(by_cell, forecasts, strict=True)):
                z = (means - centre) / scale
                place = ((np.arcsinh(z) / _REACH + 1) * (self.bins / 2)).clip(0, self.bins - 1)
                square = z * z
                powers = z, square, square * z, square * square
                yield index, _QUANTITIES.stack(estimate=means, powers=powers, bin=place)

    def simulated(self, tally: Tally, predicted: Arrays) -> Arrays:
        *front, _, _ = tally.bins.shape
        wanted = np.array(self.options)
        found = [
            _from_bins(tally.bins[group], wanted, tally.masks.rank_inflation(group, wanted))
            for group in np.ndindex(*front)
        ]
        arrays = {name: np.reshape([own[name] for own in found], (*front, -1)) for name in found[0]}
        powers = _QUANTITIES["powers"]
        covariance = tally.mean_covariance[..., powers, powers]
        return arrays | _skewness_and_kurtosis(tally.mean[..., powers], covariance)


def _from_bins(bins: np.ndarray, probabilities: np.ndarray, inflation: np.ndarray) -> Arrays:
    """One contrast's quantiles and histogram. Shared masks give a rank's error its `inflation`."""
    is_filled = bins[:, BIN_COUNT] > 0
    if not is_filled.any():  # every study failed
        return {
            "auc_quantile": np.full(len(probabilities), np.nan),
            "auc_quantile_se": np.full(len(probabilities), np.nan),
            "auc_histogram": np.zeros(_SHOWN_BINS, np.int64),
            "auc_bin_edge": np.full(_SHOWN_BINS + 1, np.nan),
        }
    counts, least, greatest = bins[is_filled].T
    total = counts.sum()

    # The distribution function runs straight from each bin's least value to its greatest.
    values = np.maximum.accumulate(np.column_stack([least, greatest]).ravel())
    below = np.column_stack([counts.cumsum() - counts, counts.cumsum()]).ravel()

    ranks = total * probabilities
    reach = 2 * inflation * np.sqrt(ranks * (1 - ranks / total))  # two standard errors of a count
    low, quantiles, high = np.interp([ranks - reach, ranks, ranks + reach], below, values)
    edges = _edges(least, greatest)
    below_edges = np.interp(edges, values, below, left=0, right=total).round()
    return {
        "auc_quantile": quantiles,
        "auc_quantile_se": (high - low) / 4,
        "auc_histogram": np.diff(below_edges).astype(np.int64),
        "auc_bin_edge": edges,
    }


def _edges(least: np.ndarray, greatest: np.ndarray) -> np.ndarray:
    """Those of the histogram that is shown, from the extremes of the narrow bins that have values.

    They start evenly spaced. Each then moves a little to lie between two narrow bins, which keeps
    the counts exact.
    """
    whole = greatest[-1] - least[0]
    rounding = 1e-9 * whole
    step = _grid_step(least, greatest, rounding)
    width = step * math.ceil((whole / step + 1) / _SHOWN_BINS - 1e-6)
    edges = least[0] - step / 2 + width * np.arange(_SHOWN_BINS + 1)

    # Move to the middle of a gap between narrow bins, if one is near.
    has_gap = least[1:] - greatest[:-1] > rounding
    middles = (greatest[:-1] + least[1:])[has_gap] / 2
    candidates = np.concatenate([edges[:1], middles, edges[-1:]])
    nearest = candidates[np.abs(candidates - edges[:, None]).argmin(axis=1)]
    edges = np.where(np.abs(nearest - edges) < width / 4, nearest, edges)

    # An edge that still lies inside a narrow bin moves just past it, if that is not too far.
    narrow_bin = (np.searchsorted(least, edges) - 1).clip(0)
    past_it = greatest[narrow_bin] + 1e-10 * whole
    is_inside = (least[0] < edges) & (edges < past_it)
    return np.where(is_inside & (past_it < edges + width / 2), past_it, edges)


def _grid_step(least: np.ndarray, greatest: np.ndarray, rounding: float) -> float:
    """The step of the grid that the values lie on, or a very fine one if there is none.

    Shown bins are whole steps wide, so that each takes as many points of the grid as the next.
    """
    gaps = np.diff(least)
    gaps = gaps[gaps > rounding]
    has_one_value_a_bin = (greatest - least).max() <= rounding
    if gaps.size and has_one_value_a_bin:
        return gaps.min()
    whole = greatest[-1] - least[0]
    return whole / (_SHOWN_BINS * 1000) if whole else 1e-3


def _skewness_and_kurtosis(moments: np.ndarray, covariance: np.ndarray) -> Arrays:
    """From the first four moments, and the covariance of their errors.

    The errors are by the delta method, with each slope taken from a tiny imaginary step.
    """
    step = 1e-20
    m1, m2, m3, m4 = np.moveaxis(moments[..., None, :] + 1j * step * np.eye(4), -1, 0)
    varies = covariance[..., 0, 0, None] > 0
    variance = np.where(varies, m2 - m1**2, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        found = {
            "auc_skewness": (m3 - 3 * m1 * m2 + 2 * m1**3) / variance**1.5,
            "auc_kurtosis": (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) / variance**2 - 3,
        }
    arrays: Arrays = {}
    for name, stepped in found.items():
        slopes = stepped.imag / step
        error_variance = np.einsum("...i,...ij,...j->...", slopes, covariance, slopes)
        arrays[name] = stepped[..., 0].real  # each step has the same real part
        arrays[f"{name}_se"] = np.sqrt(error_variance.clip(0))
    return arrays
