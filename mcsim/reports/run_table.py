"""An experiment's result as text."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common.text_report import TextTable, as_text, labelled, with_error
from mcsim.errors import InputError, keyword
from mcsim.runs.results.agreement import verdict
from mcsim.runs.results.constraints import broken_constraints
from mcsim.runs.results.kinds import RESULTS, require
from mcsim.runs.results.migration import earlier_meaning
from mcsim.runs.results.selection import cell_names, each, grid_axes, label, thirteen, tidy
from mcsim.simulation import diagnostics
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.simulation.predicting import predicted
from mcsim.simulation.variables import Variable, names_of
from mcsim.stats.theory.terms import THIRTEEN

_NUMBER_FORMATS = {
    "replicates": "{:,}",
    "failed_studies": "{:,}",
    "failed_pilot_studies": "{:,}",
    "auc_mean": "{:.5f}",
    "variance": "{:.5e}",
    "variance_se": "{:.1e}",
    "seven_term": "{:.5e}",
    "ten_term": "{:.5e}",
    "ten_term_se": "{:.1e}",
    "clustered_variance": "{:.5e}",
    "z": "{:+.2f}",
    "agrees": "{}",
}
_FAILURES = "failed_studies", "failed_pilot_studies"
_MOST_MODELS, _MOST_COLUMNS = 6, 4


def table(result: xr.Dataset, rows: int | None = 100) -> str:
    """A result as text: its coefficients, its cells and the verdict.

    Parameters
    ----------
    result : xarray.Dataset
        From `run`, `predict` or `load`.
    rows : int or None
        The most cells to list. Of more, those that agree worst are shown. None lists all.

    Returns
    -------
    str

    Examples
    --------
    >>> print(mcsim.table(mcsim.predict("configs/roe_metz.yaml"), rows=1))
    roe-metz (seed 1)
    ...
    No constraint or bound is broken.
    """
    require(result, *RESULTS, needs=predicted.VARIANCES)
    if rows is not None and not (isinstance(rows, int | np.integer) and rows >= 0):
        raise InputError(f"{keyword('rows')} must be a whole number or None, not {rows!r}")
    cells, axes, closing = tidy(result), grid_axes(result), []
    if meaning := earlier_meaning(result):
        closing.append(meaning)
    if cells.filter(_FAILURES).any(axis=None):
        closing.append(
            "A study fails if the figure of merit has no finite value for one of its readings. "
            "Means and variances are those of the other studies."
        )
    if "alpha" in result:
        broken = ", ".join(broken_constraints(result))
        closing.append(
            f"Constraints BROKEN: {broken}." if broken else "No constraint or bound is broken."
        )
    if "variance" in result:
        judged = verdict(result)
        marks = {"NO": judged.disagrees, "?": judged.too_small, "-": judged.unjudged}
        where = [mark.transpose(*axes).values.ravel() for mark in marks.values()]
        cells["agrees"] = np.select(where, list(marks), "yes")
        closing.append(str(judged))
    if rows is not None and len(cells) > rows:
        which = "the worst" if "z" in cells else "the first"
        closing.insert(0, f"These are {which} {rows} of {len(cells):,} cells.")
        if "z" in cells:
            urgency = -cells["z"].abs(), cells["agrees"] != "-", cells["agrees"] != "NO"
            cells = cells.iloc[np.lexsort(urgency)]
        cells = cells.head(rows).sort_index()
    names = cell_names(result)
    tables = [*_coefficients(result), _main_table(cells, names), *_further(result, cells[names])]
    return as_text([_heading(result), *tables, *closing])


def _heading(result: xr.Dataset) -> str:
    heading = f"{result.attrs['name']} (seed {result.attrs['seed']})"
    if result.attrs["figure_of_merit"] != "auc":
        heading += f"\nauc_mean is the mean {result.attrs['figure_of_merit']}; Eq. 116 predicts."
    elif not result.attrs["independent_cases"]:
        heading += "\nCases are clustered, and ten_term is the prediction for independent ones."
    return heading


def _main_table(cells: pd.DataFrame, axes: list[str]) -> TextTable:
    columns = {
        name: cells[name].map(f.format) for name, f in _NUMBER_FORMATS.items() if name in cells
    }
    for name in ("ten_term_se", *_FAILURES):
        if name in cells and not cells[name].any():
            del columns[name]
    return TextTable("", cells[axes].assign(**columns))


def _columns(
    result: xr.Dataset, variables: Iterable[Variable], cells: pd.DataFrame
) -> dict[str, list[str]]:
    """A column for each variable, or for each label of a variable's own dimensions."""
    shown = [v for v in variables if v.tabulated and set(v.names) <= set(result)]
    columns, axes = {}, grid_axes(result)
    for variable in shown:
        own = [dim for dim in variable.dims if dim in result.dims]
        for part in each(result[variable.names], own):
            values = [
                part[name].transpose(*axes).values.ravel()[cells.index] for name in variable.names
            ]
            if np.isnan(values[0]).all():
                continue
            name = variable.name.removeprefix("auc_")
            words = [name] * (len(shown) > 1 or not own) + [str(part[dim].item()) for dim in own]
            columns[" ".join(words)] = list(
                map(with_error if variable.has_se else "{:.4f}".format, *values, strict=True)
            )
    return columns


def _in_pieces(title: str, cells: pd.DataFrame, columns: pd.DataFrame) -> Iterator[TextTable]:
    """A wide table as several, each with the coordinates that tell its rows apart."""
    varying = cells.loc[:, cells.nunique() > 1]
    pieces = np.array_split(columns.columns, -(-len(columns.columns) // _MOST_COLUMNS))
    for index, piece in enumerate(pieces):
        yield TextTable("" if index else f"{title}:", pd.concat([varying, columns[piece]], axis=1))


def _further(result: xr.Dataset, cells: pd.DataFrame) -> Iterator[TextTable]:
    """What measurements and chains add, for some cells. Each method has a row of its own."""
    for measurement in MEASUREMENTS:
        own_dims = {"estimator"} & set(result.dims) & set(measurement.variables[0].dims)
        rows, columns = [], []
        for part in each(result, own_dims):
            rows.append(cells.assign(**{dim: part[dim].item() for dim in own_dims}))
            columns.append(pd.DataFrame(_columns(part, measurement.variables, cells), cells.index))
        both = [pd.concat(frames).sort_index(kind="stable") for frames in (rows, columns)]
        if not both[1].columns.empty:
            yield from _in_pieces(measurement.title, *(f.reset_index(drop=True) for f in both))
    if set(names := names_of(diagnostics.VARIABLES)) <= set(result):
        chains = result[names].reset_coords(drop=True).expand_dims("row").to_dataframe().dropna()
        listing = chains.map("{:.3f}".format).reset_index().drop(columns="row")
        yield TextTable(
            "Chains have converged where R-hat is near 1 and the noise share near 0:", listing
        )


def _coefficients(result: xr.Dataset) -> list[TextTable]:
    if "alpha" not in result or result["mu"].size > _MOST_MODELS:
        return []
    columns = {}
    for one in each(result, result["mu"].dims):
        values, errors = (
            [one[f"mu{end}"].item(), *thirteen(one, end).values] for end in ("", "_se")
        )
        columns[label(one, result["mu"].dims) or "value"] = list(
            map(with_error, values, errors, strict=True)
        )
    studies = int(result["pilot_studies"].max())
    origin = f"from up to {studies:,} pilot studies" if studies else "in closed form"
    return [labelled(f"Coefficients, {origin}:", ["μ", *THIRTEEN.names], columns)]
