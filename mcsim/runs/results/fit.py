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
from mcsim.stats.theory.terms import TEN, THIRTEEN_FROM_TEN

_RANK_TOLERANCE = 1e-11
_MOST_UNEXPLAINED = 1e-7  # of a sum that counts as identified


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
    return fit.assign_attrs(note=_note(fit["identified"]))


def _note(identified: xr.DataArray) -> str:
    in_every_model = identified.all([dim for dim in identified.dims if dim != "coefficient"])
    unknown = identified["coefficient"].values[~in_every_model.values]
    if not len(unknown):
        return "The grid identifies every coefficient."
    return (
        f"The grid cannot identify {', '.join(unknown)}; "
        "all need two or more values each of n_readers, n0, n1 and k."
    )


def fit_moments(result: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """For one model: the moments of Eqs. 75–81 less μ², from the sweep alone, and their errors."""
    # Eq. 75 is μ itself, for which the cells' means are weighted by their precision.
    precision = np.maximum(result["auc_mean_se"].values, 1e-100) ** -2
    mu = np.average(result["auc_mean"].values, weights=precision)
    mu_se = precision.sum() ** -0.5
    others, others_se = _fitted(result, np.array(list(MOMENTS.values())))
    return np.append(mu - mu**2, others), np.append(abs(1 - 2 * mu) * mu_se, others_se)


def _fitted(result: xr.Dataset, sums: np.ndarray) -> tuple[xr.DataArray, xr.DataArray]:
    """Each model's estimates of some sums [sum, 10] of the ten coefficients, and their errors."""
    axes = size_axes(result)
    shape = {axis: result.sizes[axis] for axis in axes}
    sizes = {size: result.variables[size].set_dims(shape).values for size in SIZES}
    estimate, se = xr.apply_ufunc(
        _fit_one_model,
        result["variance"],
        result["variance_se"],
        kwargs={"cell_weights": weights(**sizes).reshape(-1, len(TEN)), "sums": sums},
        input_core_dims=[axes, axes],
        output_core_dims=[["coefficient"], ["coefficient"]],
        vectorize=True,
    )
    return estimate, se


def _fit_one_model(
    variance: np.ndarray, se: np.ndarray, cell_weights: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sums and their errors. Both are NaN for a sum that the cells cannot identify."""
    variance = variance.ravel()
    se = se.ravel()
    used = se > 0
    if not used.any():
        return np.full(len(sums), np.nan), np.full(len(sums), np.nan)

    # Each cell is divided by its error, and each coefficient is scaled to a column of length 1.
    observed = variance[used] / se[used]
    matrix = cell_weights[used] / se[used, None]
    scale = np.linalg.norm(matrix, axis=0)
    matrix = matrix / scale
    sums = sums / scale
    coefficients, _ = nnls(matrix, observed, maxiter=1000)

    # A sum is identified if some combination of the cells, [sum, cell], gives it exactly.
    combination = sums @ np.linalg.pinv(matrix, rcond=_RANK_TOLERANCE)
    unexplained = np.linalg.norm(combination @ matrix - sums, axis=1) / np.linalg.norm(sums, axis=1)
    identified = unexplained < _MOST_UNEXPLAINED
    estimate = np.where(identified, sums @ coefficients, np.nan)
    error = np.where(identified, np.linalg.norm(combination, axis=1), np.nan)
    return estimate, error
