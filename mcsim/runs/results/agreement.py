"""The verdict: do simulation and theory agree? docs/theory.md gives the reasoning."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
import xarray as xr

from mcsim.common.wording import counted
from mcsim.runs.results.kinds import EXPERIMENT, require
from mcsim.simulation.performance import VARIABLES
from mcsim.simulation.predicting.predicted import VARIANCES
from mcsim.simulation.variables import FOLDS, judged_name

FALSE_ALARM_RATE = 1e-3
_SAFETY = 2  # the normal approximation gets only half of that rate
_STUDIES_FOR_NORMALITY = 300  # effective ones: n·m2²/m4
_LOOSEST_USEFUL = 0.5  # of the prediction
_ROUNDING = 1e-18
_NEEDED = {"variance", "variance_se", "ten_term", "ten_term_se", "replicates", "pilot_studies"}


@dataclass(frozen=True)
class Verdict:
    """What `verdict` returns. It is true unless some cell disagrees, and prints as a sentence.

    Attributes
    ----------
    tolerance : xarray.DataArray
        How far each cell's variance may lie from its prediction.
    disagrees : xarray.DataArray
        The cells that lie further.
    too_small : xarray.DataArray
        Cells that pass, but where an error of a half would have passed too.
    unjudged : xarray.DataArray
        Cells that neither pass nor disagree, since the figure of merit failed on some studies.
    impossible : xarray.DataArray
        Cells that were not simulated, since they are too small to exist.

    Examples
    --------
    >>> int(mcsim.verdict(result).disagrees.sum())
    0
    """

    tolerance: xr.DataArray
    disagrees: xr.DataArray
    too_small: xr.DataArray
    unjudged: xr.DataArray
    impossible: xr.DataArray

    def __bool__(self) -> bool:
        return not self.disagrees.values.any()

    def __str__(self) -> str:
        impossible = int(self.impossible.values.sum())
        cells = self.disagrees.size - impossible
        weak = int(self.too_small.values.sum())
        unjudged = int(self.unjudged.values.sum())
        agreeing = cells - weak - unjudged
        of_all = f"of {cells} {'cell' if cells == 1 else 'cells'}"
        sentences = []
        if not self:
            disagreeing = self.disagrees.values.sum()
            sentences.append(f"Simulation and theory DISAGREE in {disagreeing} {of_all}.")
        elif agreeing:
            sentences.append(f"Simulation and theory agree in {agreeing} {of_all}.")
            if weak:
                others = "Another" if unjudged else "The other"
                sentences.append(f"{others} {weak} had too few replicates: too small to tell.")
        elif weak:
            sentences.append("This run is too small to tell whether simulation and theory agree.")
        if unjudged:
            sentences.append(
                f"The figure of merit FAILED on studies in {unjudged} {of_all}. Such cells are not "
                "judged, since the theory needs a value for every study."
            )
        if impossible:
            others = "other " if cells else ""
            sentences.append(f"{counted(impossible, f'{others}cell')} cannot exist.")
        return " ".join(sentences)


def verdict(result: xr.Dataset) -> Verdict:
    """Judge every cell, so that a correct model fails the whole run at most 1 time in 1000.

    Parameters
    ----------
    result : xarray.Dataset
        From `run` or `load`, or a selection of its cells.

    Returns
    -------
    Verdict

    Examples
    --------
    >>> print(mcsim.verdict(result))
    Simulation and theory agree in 32 of 32 cells.
    """
    has_enough = isinstance(result, xr.Dataset) and _NEEDED.issubset(result)
    if not (has_enough and result["variance"].size):
        require(result, EXPERIMENT, needs=(*VARIABLES, *VARIANCES))  # which says what is lacking
    cells = _Cells.of(result)
    with np.errstate(divide="ignore", invalid="ignore"):
        is_normal = cells.is_nearly_normal()
        normal = cells.normal_tolerance()
        bounded_below, bounded_above = cells.bounded_tolerances()
    below = np.where(is_normal, normal, bounded_below)
    above = np.where(is_normal, normal, bounded_above)
    rounding = _ROUNDING * np.where(np.isfinite(cells.extent), cells.extent**2, 0)
    tolerance = np.where(cells.variance > cells.predicted, above, below) + rounding

    impossible = np.zeros(cells.variance.shape, bool)
    if "impossible" in result:
        impossible = _by_cell(result, "impossible") != ""
    unjudged = _has_failures(result, cells) & ~impossible
    passes = np.abs(cells.variance - cells.predicted) <= tolerance  # which NaN never does
    is_loose = above > _LOOSEST_USEFUL * cells.predicted + rounding
    template = result["variance"]
    return Verdict(
        tolerance=template.copy(data=tolerance),
        disagrees=template.copy(data=~passes & ~unjudged & ~impossible),
        too_small=template.copy(data=passes & ~unjudged & is_loose),
        unjudged=template.copy(data=unjudged),
        impossible=template.copy(data=impossible),
    )


@dataclass(frozen=True)
class _Cells:
    """What the verdict rests on, with a value for each cell."""

    variance: np.ndarray
    variance_se: np.ndarray
    replicates: np.ndarray
    predicted: np.ndarray
    predicted_se: np.ndarray
    probes: np.ndarray
    """The number of studies behind the prediction. It is 0 for a closed form."""
    extent: np.ndarray
    """The length of the range that the estimate lies in. Infinite if the merit has no bounds."""
    has_masks: np.ndarray
    """Whether its studies share masks of missing reads, so that its errors come from folds."""

    @classmethod
    def of(cls, result: xr.Dataset) -> Self:
        extent = np.full(result["variance"].shape, result.attrs.get("merit_span", 1), float)
        if "is_difference" in result.coords:
            extent = np.where(_by_cell(result, "is_difference"), 2 * extent, extent)
        has_masks = np.zeros(extent.shape, bool)
        if "missing_share" in result:
            has_masks = _by_cell(result, "missing_share") > 0
        prediction = judged_name(result)
        return cls(
            variance=_by_cell(result, "variance"),
            variance_se=_by_cell(result, "variance_se"),
            replicates=_by_cell(result, "replicates"),
            predicted=_by_cell(result, prediction),
            predicted_se=_by_cell(result, f"{prediction}_se"),
            probes=_by_cell(result, "pilot_studies"),
            extent=extent,
            has_masks=has_masks,
        )

    @property
    def tail(self) -> float:
        """The chance of a false alarm that each side of each cell is allowed."""
        return FALSE_ALARM_RATE / _SAFETY / (2 * self.variance.size)

    @property
    def z(self) -> np.ndarray:
        """An error from folds needs Student's t, and room for folds with a skewness of 1."""
        z = -NormalDist().inv_cdf(self.tail)
        for_t = (z**3 + z) / (4 * (FOLDS - 1))
        for_skewness = (2 * z**2 + 1) / (6 * math.sqrt(FOLDS))
        return np.where(self.has_masks, z + for_t + for_skewness, z)

    @property
    def gap_se(self) -> np.ndarray:
        """The standard error of the simulated variance less the predicted one."""
        return np.hypot(self.variance_se, self.predicted_se)

    def is_nearly_normal(self) -> np.ndarray:
        """Whether so many studies lie behind the variance that its error is nearly normal."""
        squared = self.variance**2
        effective_studies = squared / (self.gap_se**2 + squared / self.replicates)
        probes_saw_variance = (self.probes == 0) | (self.predicted > 0)
        return (effective_studies >= _STUDIES_FOR_NORMALITY) & probes_saw_variance

    def prediction_tolerance(self) -> np.ndarray:
        """How far a prediction from probes may be off. The z² allows for an estimated error."""
        return np.nan_to_num(self.predicted_se * (self.z + self.z**2 / np.sqrt(self.probes)))

    def normal_tolerance(self) -> np.ndarray:
        """z standard errors, and a term in z² for skewness and for errors that are estimated."""
        larger = np.maximum(self.variance, self.predicted)
        skew = self.z**2 * (1.5 * self.gap_se**2 / larger + self.variance / self.replicates)
        return np.hypot(self.z * self.variance_se, self.prediction_tolerance()) + skew

    def bounded_tolerances(self) -> tuple[np.ndarray, np.ndarray]:
        """How far below and above its prediction a variance may lie, whatever its distribution."""
        surprise = -math.log(self.tail)
        too_rare_for_probes = np.where(self.probes > 0, self.extent**2 * surprise / self.probes, 0)
        lowest = (self.predicted - self.prediction_tolerance()).clip(0)
        highest = self.predicted + self.prediction_tolerance() + too_rare_for_probes
        # Maurer and Pontil's bound on the standard deviation of a bounded variable.
        slack = self.extent * np.sqrt(2 * surprise / (self.replicates - 1))
        floor = (np.sqrt(lowest) - slack).clip(0) ** 2
        ceiling = (np.sqrt(highest.clip(0)) + slack) ** 2
        ceiling = np.minimum(ceiling, highest / self.tail)  # or Markov's, where it is tighter
        # The bound is for independent studies, and so knows nothing of the error between masks.
        of_masks = np.where(self.has_masks, np.nan_to_num(self.z * self.variance_se), 0)
        return self.predicted - floor + of_masks, ceiling - self.predicted + of_masks


def _has_failures(result: xr.Dataset, cells: _Cells) -> np.ndarray:
    """Whether the figure of merit failed on a cell's studies, or left it with no prediction."""
    failed = np.zeros(cells.variance.shape, bool)
    if "failed_studies" in result:
        failed |= _by_cell(result, "failed_studies") > 0
    if "failed_pilot_studies" in result:
        failed |= np.isnan(cells.predicted_se) & (_by_cell(result, "failed_pilot_studies") > 0)
    return failed


def _by_cell(result: xr.Dataset, name: str) -> np.ndarray:
    """A variable's values, in the shape of the variance."""
    return result.variables[name].set_dims(dict(result.variables["variance"].sizes)).values
