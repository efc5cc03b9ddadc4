"""The verdict: do simulation and theory agree? docs/theory.md gives the reasoning."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import xarray as xr

from mcsim.runs.results.kinds import EXPERIMENT, require
from mcsim.simulation.performance import VARIABLES
from mcsim.simulation.predicting.predicted import VARIANCES
from mcsim.simulation.variables import judged_name

FALSE_ALARM_RATE = 1e-3
_SAFETY = 2  # the normal approximation gets only half of that rate
_STUDIES_FOR_NORMALITY = 300  # effective ones: n·m2²/m4
_LOOSEST_USEFUL = 0.5  # of the prediction
_ROUNDING = 1e-18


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

    Examples
    --------
    >>> int(mcsim.verdict(result).disagrees.sum())
    0
    """

    tolerance: xr.DataArray
    disagrees: xr.DataArray
    too_small: xr.DataArray
    unjudged: xr.DataArray

    def __bool__(self) -> bool:
        return not self.disagrees.values.any()

    def __str__(self) -> str:
        cells = self.disagrees.size
        weak = int(self.too_small.values.sum())
        unjudged = int(self.unjudged.values.sum())
        of_all = f"of {cells} {'cell' if cells == 1 else 'cells'}"
        sentences = []
        if not self:
            disagreeing = self.disagrees.values.sum()
            sentences.append(f"Simulation and theory DISAGREE in {disagreeing} {of_all}.")
        elif agreeing := cells - weak - unjudged:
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
    names = "variance", "variance_se", "ten_term", "ten_term_se", "replicates", "pilot_studies"
    if not (
        isinstance(result, xr.Dataset) and set(names) <= set(result) and result["variance"].size
    ):
        require(result, EXPERIMENT, needs=(*VARIABLES, *VARIANCES))
    template = result["variance"]
    held_to = [name.replace("ten_term", judged_name(result)) for name in names]
    variance, se, predicted, predicted_se, n, probes = (_like(result, name) for name in held_to)
    span = 1 + _like(result, "is_difference") if "is_difference" in result.coords else 1
    span = span * result.attrs.get("merit_span", 1)  # infinite if the merit has no bounds
    rounding = _ROUNDING * np.where(np.isfinite(span), span**2, 0)
    tail = FALSE_ALARM_RATE / _SAFETY / (2 * template.size)
    z, surprise = -NormalDist().inv_cdf(tail), -math.log(tail)
    error, gap = np.hypot(se, predicted_se), np.abs(variance - predicted)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Standard errors are estimated too; the z² terms allow for that and for skewness.
        probe_error = np.nan_to_num(predicted_se * (z + z**2 / np.sqrt(probes)))
        skew = z**2 * (1.5 * error**2 / np.maximum(variance, predicted) + variance / n)
        normal = np.hypot(z * se, probe_error) + skew
        regular = variance**2 / (error**2 + variance**2 / n) >= _STUDIES_FOR_NORMALITY
        regular &= (probes == 0) | (predicted > 0)
        # Otherwise Maurer and Pontil's bound on the standard deviation of a bounded variable.
        unseen = np.where(probes > 0, span**2 * surprise / probes, 0)  # events too rare for a probe
        lowest, highest = (predicted - probe_error).clip(0), predicted + probe_error + unseen
        slack = span * np.sqrt(2 * surprise / (n - 1))
        floor = (np.sqrt(lowest) - slack).clip(0) ** 2
        ceiling = np.minimum((np.sqrt(highest.clip(0)) + slack) ** 2, highest / tail)  # or Markov's
    bounded = np.where(variance > predicted, ceiling - predicted, predicted - floor)
    tolerance = np.where(regular, normal, bounded) + rounding
    unjudged = np.zeros(template.shape, bool)
    if "failed_studies" in result:
        unjudged = _like(result, "failed_studies") > 0
    if "failed_pilot_studies" in result:
        unjudged |= np.isnan(predicted_se) & (_like(result, "failed_pilot_studies") > 0)
    disagrees = ~(gap <= tolerance) & ~unjudged
    widest = np.where(regular, normal, ceiling - predicted)
    too_small = ~disagrees & ~unjudged & (widest > _LOOSEST_USEFUL * predicted + rounding)
    fields = tolerance, disagrees, too_small, unjudged
    return Verdict(*(template.copy(data=values) for values in fields))


def _like(result: xr.Dataset, name: str) -> np.ndarray:
    return result.variables[name].set_dims(dict(result.variables["variance"].sizes)).values
