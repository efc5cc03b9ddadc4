"""The coefficients recovered from simulated variances alone, by non-negative least squares."""

import numpy as np
import xarray as xr
lazy from scipy.optimize import nnls

from mcsim.errors import InputError
from mcsim.runs.results.kinds import EXPERIMENT, require
from mcsim.runs.results.selection import SIZES, size_axes, thirteen
from mcsim.simulation import performance
from mcsim.stats.theory.bounds import MOMENTS
from mcsim.stats.theory.expansion import weights
from mcsim.stats.theory.terms import TEN, THIRTEEN, THIRTEEN_FROM_TEN


def fit_coefficients(result: xr.Dataset) -> xr.Dataset:
    """Recover the coefficients from the simulated variances alone, by non-negative least squares.

    Parameters
    ----------
    result : xarray.Dataset
        From `run`, of the AUC in a fully crossed design.

    Returns
    -------
    xarray.Dataset
        ``estimate`` and ``se`` beside ``predicted``, along ``coefficient``. What the grid of sizes
        cannot identify is NaN, and is named in the attribute ``note``. The errors are those of the
        unconstrained fit, which are too large for a coefficient near zero.

    Examples
    --------
    >>> mcsim.fit_coefficients(result).attrs["note"]
    'The grid identifies every coefficient.'
    """
    require(result, EXPERIMENT, needs=performance.VARIABLES)
    predicted = thirteen(result)
    if not result.attrs["fully_crossed"]:
        raise InputError("a fit needs the simulated variances of a fully crossed design")
    estimate, se = _fitted(result, THIRTEEN_FROM_TEN)
    fit = xr.Dataset({"predicted": predicted, "predicted_se": thirteen(result, "_se")})
    fit = fit.assign(estimate=estimate, se=se, identified=estimate.notnull())
    unknown = fit["coefficient"].values[
        ~fit["identified"].values.reshape(-1, len(THIRTEEN)).all(axis=0)
    ]
    fit.attrs["note"] = "The grid identifies every coefficient."
    if len(unknown):
        fit.attrs["note"] = (
            f"The grid cannot identify {', '.join(unknown)}; "
            "all need two or more values each of n_readers, n0, n1 and k."
        )
    return fit


def fit_moments(result: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """For one model: the moments of Eqs. 75–81 less μ², from the sweep alone, and their errors."""
    estimate, se = _fitted(result, np.array([*MOMENTS.values()]))
    weight = np.maximum(result["auc_mean_se"].values, 1e-100) ** -2
    mean, mean_se = np.average(result["auc_mean"].values, weights=weight), weight.sum() ** -0.5
    return np.append(mean - mean**2, estimate), np.append(abs(1 - 2 * mean) * mean_se, se)


def _fitted(result: xr.Dataset, sums: np.ndarray) -> tuple[xr.DataArray, xr.DataArray]:
    """Some sums [coefficient, 10] of the ten coefficients, and their errors."""
    cells, axes = result[["variance", "variance_se"]], size_axes(result)
    shape = {axis: result.sizes[axis] for axis in axes}
    grid = (result.variables[size].set_dims(shape).values for size in SIZES)
    estimate, se = xr.apply_ufunc(
        _fit,
        cells["variance"],
        cells["variance_se"],
        kwargs={"terms": weights(*grid).reshape(-1, len(TEN)), "sums": sums},
        input_core_dims=[axes] * 2,
        output_core_dims=[["coefficient"]] * 2,
        vectorize=True,
    )
    return estimate, se


def _fit(
    variance: np.ndarray, se: np.ndarray, terms: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    variance, se = variance.ravel(), se.ravel()
    used = se > 0
    if not used.any():
        return np.full(len(sums), np.nan), np.full(len(sums), np.nan)
    design = terms[used] / se[used, None]
    scale = np.linalg.norm(design, axis=0)
    design, rows = design / scale, sums / scale
    solution = nnls(design, variance[used] / se[used], maxiter=1000)[0]
    spread = rows @ np.linalg.pinv(design, rcond=1e-11)
    unexplained = np.linalg.norm(spread @ design - rows, axis=1) / np.linalg.norm(rows, axis=1)
    identified = np.where(unexplained < 1e-7, 1, np.nan)
    return rows @ solution * identified, np.linalg.norm(spread, axis=1) * identified
