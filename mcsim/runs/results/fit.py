"""The coefficients recovered from simulated variances alone, by non-negative least squares."""

from typing import Any

import numpy as np
import xarray as xr
lazy from scipy.optimize import nnls

from mcsim.errors import InputError
from mcsim.runs.results.kinds import EXPERIMENT, require
from mcsim.runs.results.selection import SIZES, size_axes, thirteen
from mcsim.simulation import performance
from mcsim.simulation.variables import FOLDS
from mcsim.stats.theory.bounds import MOMENTS
from mcsim.stats.theory.expansion import weights
from mcsim.stats.theory.terms import THIRTEEN_FROM_TEN

_FIRST_SHARED_STREAMS = 4  # in results of earlier stream versions, all cells are independent
_RANK_TOLERANCE = 1e-11
_LEAST_ERROR = 1e-8  # of the largest; without noise, cells that differ in K have the same errors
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
        unconstrained fit, and allow for cells that share their studies. While some coefficient is
        near zero, they are too large for it and for those that it is correlated with.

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
    if (result["replicates"] < FOLDS).all():
        return fit.assign_attrs(note=f"A fit needs at least {FOLDS} replicates to know its errors.")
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
    mu, mu_se = _pooled_mean(result)  # Eq. 75
    others, others_se = _fitted(result, np.array(list(MOMENTS.values())))
    return np.append(mu - mu**2, others), np.append(abs(1 - 2 * mu) * mu_se, others_se)


def _sizes(result: xr.Dataset) -> dict[str, Any]:
    """[cell] for each size."""
    shape = {axis: result.sizes[axis] for axis in size_axes(result)}
    return {size: result.variables[size].set_dims(shape).values.ravel() for size in SIZES}


def _families(result: xr.Dataset) -> np.ndarray:
    """[cell]: a number that is the same for cells that share their studies."""
    sizes = _sizes(result)
    if result.attrs.get("stream_version", 0) < _FIRST_SHARED_STREAMS:
        return np.arange(len(sizes["n0"]))
    return np.unique([sizes["n0"], sizes["n1"]], axis=1, return_inverse=True)[1]


def _pooled_mean(result: xr.Dataset) -> tuple[float, float]:
    """μ and its error, from the most precise cell of each family."""
    means, errors = (
        result[name].transpose(*size_axes(result)).values.ravel()
        for name in ("auc_mean", "auc_mean_se")
    )
    by_precision = np.argsort(errors)
    _, firsts = np.unique(_families(result)[by_precision], return_index=True)
    best = by_precision[firsts]
    precision = np.maximum(errors[best], 1e-100) ** -2
    return np.average(means[best], weights=precision), precision.sum() ** -0.5


def _fold_errors(result: xr.Dataset) -> xr.DataArray:
    """What each fold adds to the error of a cell's variance.

    Folds are independent, so the products of two cells' values add up to their covariance.
    """
    if result.attrs.get("stream_version", 0) < _FIRST_SHARED_STREAMS:
        return result["variance_se"].expand_dims(fold=1)
    if result.sizes.get("fold") != FOLDS or "fold_variance" not in result:
        raise InputError("a fit needs all of fold_variance, since the cells share their studies")
    studies = result["replicates"]
    shares = (studies - result["fold"] + FOLDS - 1) // FOLDS / studies
    by_fold = result["fold_variance"].fillna(0)
    deviations = by_fold - (shares * by_fold).sum("fold")
    return shares * deviations * np.sqrt(FOLDS / (FOLDS - 1))


def _fitted(result: xr.Dataset, sums: np.ndarray) -> tuple[xr.DataArray, xr.DataArray]:
    """Each model's estimates of some sums [sum, 10] of the ten coefficients, and their errors."""
    axes = size_axes(result)
    cell_weights = weights(**_sizes(result))
    estimate, se = xr.apply_ufunc(
        _fit_one_model,
        result["variance"],
        result["variance_se"].where(result["replicates"] >= FOLDS, 0),
        _fold_errors(result),
        kwargs={"families": _families(result), "cell_weights": cell_weights, "sums": sums},
        input_core_dims=[axes, axes, [*axes, "fold"]],
        output_core_dims=[["coefficient"], ["coefficient"]],
        vectorize=True,
    )
    return estimate, se


def _fit_one_model(
    variance: np.ndarray,
    se: np.ndarray,
    fold_errors: np.ndarray,
    families: np.ndarray,
    cell_weights: np.ndarray,
    sums: np.ndarray,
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
    sums = sums / scale

    # The cells tell of these directions among the coefficients, and `combination` estimates them.
    left, lengths, directions = np.linalg.svd(matrix / scale, full_matrices=False)
    is_seen = lengths > _RANK_TOLERANCE * lengths[0]
    directions = directions[is_seen]
    combination = left[:, is_seen] / lengths[is_seen]  # [cell, direction]
    by_cell = fold_errors.reshape(len(se), -1)[used] / se[used, None]
    errors = _independent_errors(combination, by_cell, families[used])
    coefficients = _nearest_non_negative(directions, observed @ combination, errors)

    along = sums @ directions.T
    unexplained = np.linalg.norm(along @ directions - sums, axis=1) / np.linalg.norm(sums, axis=1)
    identified = unexplained < _MOST_UNEXPLAINED
    estimate = np.where(identified, sums @ coefficients, np.nan)
    error = np.linalg.norm(along @ errors, axis=1)
    return estimate, np.where(identified, error.clip(_LEAST_ERROR * error.max()), np.nan)


def _independent_errors(
    combination: np.ndarray, by_cell: np.ndarray, families: np.ndarray
) -> np.ndarray:
    """[direction, family and fold]: independent parts of the error of a combination of cells.

    Within a family the cells' errors add up fold by fold.
    """
    by_family = np.zeros((families.max() + 1, combination.shape[1], by_cell.shape[1]))
    np.add.at(by_family, families, combination[:, :, None] * by_cell[:, None])
    return np.hstack([*by_family])


def _nearest_non_negative(
    directions: np.ndarray, estimates: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """The coefficients that come nearest to the estimates, measured in their correlated errors.

    By any other measure, holding one coefficient at zero would push its error into the others.
    """
    axes, sizes, _ = np.linalg.svd(errors, full_matrices=False)
    whitening = (axes / sizes.clip(_LEAST_ERROR * sizes[0])).T
    coefficients, _ = nnls(whitening @ directions, whitening @ estimates, maxiter=1000)
    return coefficients
