"""What a result's coefficients say about study sizes that it did not simulate."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcsim.common import limits
from mcsim.errors import InputError
from mcsim.runs.results.kinds import RESULTS, require
from mcsim.runs.results.selection import SIZES, ten, terms_of
from mcsim.runs.results.stored_settings import stored_sections
from mcsim.simulation.predicting import predicted
from mcsim.stats.design import Design
from mcsim.stats.theory.expansion import weights
from mcsim.stats.theory.terms import CASE_TERMS, TEN, Part, Terms

_UNLIMITED = {
    "cases": ("n0", "n1"),
    "n0": ("n0",),
    "n1": ("n1",),
    "n_readers": ("n_readers",),
    "k": ("k",),
}
"""For each label of `more`, the sizes that grow without limit."""


def _known_sizes(terms: Terms) -> tuple[str, ...]:
    """The sizes whose effect on these terms is known. Eq. 116 leaves that of the cases open."""
    return SIZES if terms == TEN else ("n_readers", "k")


def scaling(terms: Terms, sizes: Mapping[str, Any]) -> np.ndarray:
    """[..., term]: what each term is proportional to in a crossed study, as far as is known."""
    if terms == TEN:
        return weights(**sizes)
    by_part = {
        Part.CASE: 1.0,
        Part.READER: 1 / sizes["n_readers"],
        Part.NOISE: 1 / (sizes["n_readers"] * sizes["k"]),
    }
    return np.stack(np.broadcast_arrays(*(by_part[part] for part in terms.parts)), axis=-1)


def floors(result: xr.Dataset) -> xr.DataArray:
    """The variance of each cell that would remain if one of its sizes had no limit.

    Parameters
    ----------
    result : xarray.Dataset
        From `run` or `predict`.

    Returns
    -------
    xarray.DataArray
        Over the cells and ``more``, which is cases, n0, n1, n_readers or k. It is NaN where the
        cell's own terms do not tell, as for more readers or readings with `missing` or `like`.

    Examples
    --------
    >>> round(float(mcsim.floors(result).sel(more="cases", n_readers=1).max()), 5)  # α4
    0.00321
    """
    require(result, *RESULTS, needs=predicted.VARIANCES)
    terms = terms_of(result)
    remaining = {}  # 1 for each term that stays, and 0 for each that vanishes
    for more, growing in _UNLIMITED.items():
        if set(growing) <= set(_known_sizes(terms)):
            sizes = {size: np.inf if size in growing else 1 for size in SIZES}
            remaining[more] = scaling(terms, sizes)
    kept = xr.DataArray(list(remaining.values()), {"more": list(remaining)}, ("more", "term"))
    found = (result["contribution"] * kept).sum("term", skipna=False)
    if terms == TEN and "clustered_variance" in result:
        found = _with_patients(result, found)
    for design in _uncrossed_designs(result):
        found = found.where((found["more"] != "k") | design.is_regular)
        found = found.where((found["more"] != "n_readers") | _has_final_shares(design, result))
    return found


def _with_patients(result: xr.Dataset, independent: xr.DataArray) -> xr.DataArray:
    """The floors where siblings add to the ten terms. Only the parts of their sum are stored."""
    whole = result["clustered_variance"]
    case, noise = (
        result["predicted_component"].isel(component=part, drop=True)
        for part in (Part.CASE, Part.NOISE)
    )
    more = independent["more"]
    known = independent.where((more == "cases") | (whole == result["ten_term"]))
    return known.where(more != "n_readers", case).where(more != "k", whole - noise)


def _uncrossed_designs(result: xr.Dataset) -> list[Design]:
    """Those that its cells may have."""
    if result.attrs.get("fully_crossed", 1):
        return []
    listed = json.loads(result.attrs["config"])["sweep"].get("cells") or []
    described = [*stored_sections(result, "design"), *(cell.get("design") for cell in listed)]
    designs = (Design.model_validate(own or {}) for own in described)
    return [design for design in designs if not design.crossed]


def _has_final_shares(design: Design, result: xr.Dataset) -> xr.DataArray | bool:
    """Whether each list of cases has the share of the readers that it would have among many.

    Only then are the case terms what more readers would leave. An algorithm's noise stays too.
    """
    if not design.is_regular or design.algorithm:
        return False
    lists = design.groups * len(design.workloads)
    if lists == 1:
        return True
    return (result["n_readers"] % lists == 0) & design.paired_readers


def prevalence_form(result: xr.Dataset, total: ArrayLike, prevalence: ArrayLike) -> xr.Dataset:
    """The case variance by total cases and prevalence (Eq. 103, corrected).

    Parameters
    ----------
    result : xarray.Dataset
        From `run` or `predict`, of the AUC.
    total : int or array_like
        The number of cases.
    prevalence : float or array_like
        The share of them that are signal present.

    Returns
    -------
    xarray.Dataset
        ``case_variance``, its ``first_term`` and ``second_term``, and ``dropping_error``, the
        share that is lost without the second.

    Examples
    --------
    >>> round(mcsim.prevalence_form(result, 100, 0.5).case_variance.item(), 6)
    0.000336
    """
    grid = xr.Dataset(
        coords={"total": np.atleast_1d(total), "prevalence": np.atleast_1d(prevalence)}
    )
    n = grid["total"]
    phi = grid["prevalence"]
    if not ((n > 0).all() and ((phi > 0) & (phi < 1)).all()):
        raise InputError("total must be above 0, and prevalence strictly between 0 and 1")
    coefficients = ten(result).drop_vars("prevalence", errors="ignore")
    alpha1, alpha2, alpha3 = (
        coefficients.sel(coefficient=name, drop=True) for name in CASE_TERMS.names
    )
    first = (alpha1 / (1 - phi) + alpha2 / phi) / n
    second = alpha3 / (phi * (1 - phi)) / n**2
    return grid.assign(
        first_term=first,
        second_term=second,
        case_variance=first + second,
        dropping_error=second / (first + second),
    )


def best_split(result: xr.Dataset, total: int, n_readers: float = np.inf, k: int = 1) -> xr.Dataset:
    """The numbers of absent and present cases that give the least variance.

    Parameters
    ----------
    result : xarray.Dataset
        From `run` or `predict`, of the AUC.
    total : int
        The number of cases to divide.
    n_readers : float
        The number of readers. With the default, only the case variance counts.
    k : int
        The number of readings.

    Returns
    -------
    xarray.Dataset
        ``best_n0``, ``best_n1`` and their ``variance``.

    Examples
    --------
    >>> int(mcsim.best_split(result, total=100).best_n1)
    50
    """
    is_usable_total = 2 <= total <= limits.CASES and total == int(total)
    if not (is_usable_total and n_readers >= 1 and k >= 1):
        raise InputError(f"needs a whole total from 2 to {limits.CASES:,}, a reader and a reading")
    n1 = np.arange(1, int(total))
    by_split = xr.DataArray(
        weights(n_readers, total - n1, n1, k), {"n1": n1}, ("n1", "coefficient")
    )
    variance = xr.dot(ten(result).drop_vars("n1", errors="ignore"), by_split, dim="coefficient")
    best = variance.idxmin("n1").astype(int)
    return xr.Dataset({"best_n0": total - best, "best_n1": best, "variance": variance.min("n1")})
