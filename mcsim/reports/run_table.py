"""A run or a prediction as sentences and tables."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common.text_report import DASH, Report, TextTable, labelled, with_error
from mcsim.common.wording import counted, joined
from mcsim.reports.simulated_designs import missing_sentence
from mcsim.reports.table_words import NOTE, degenerate_sentence
from mcsim.runs.results.agreement import Verdict, verdict
from mcsim.runs.results.constraints import broken_constraints
from mcsim.runs.results.kinds import EXPERIMENT, RESULTS, require
from mcsim.runs.results.migration import earlier_meaning
from mcsim.runs.results.selection import cell_names, each, grid_axes, label, thirteen, tidy
from mcsim.runs.results.stored_merits import estimands_of, full_labels, has_expansion, merit_label
from mcsim.simulation import diagnostics
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.simulation.predicting import predicted
from mcsim.simulation.variables import Variable, names_of
from mcsim.stats.theory.terms import THIRTEEN

_NUMBER_FORMATS = {
    "replicates": "{:,}",
    "failed_studies": "{:,}",
    "failed_pilot_studies": "{:,}",
    "degenerate_studies": "{:,}",
    "auc_mean": "{:.5f}",
    "mu": "{:.5f}",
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
_MOST_MODELS = 6
_MOST_COLUMNS = 4
MOST_CELLS = 100


class RunSummary(NamedTuple):
    heading: str
    key: list[str]
    """What the columns mean, where their names would mislead."""
    coefficients: TextTable | None
    cells: TextTable
    further: list[TextTable]
    excerpt: str | None
    """Which cells are listed, if not all are."""
    notes: list[str]
    verdict: str | None

    def as_report(self) -> Report:
        heading = "\n".join([self.heading, *self.key])
        tables = self.coefficients, self.cells, *self.further
        closing = self.excerpt, *self.notes, self.verdict
        return [part for part in (heading, *tables, *closing) if part]


def run_summary(result: xr.Dataset, most_cells: int | None) -> RunSummary:
    kind = require(result, *RESULTS, needs=predicted.VARIANCES)
    cells = tidy(result)
    notes = list(_notes(result, cells))
    judged = verdict(result) if kind is EXPERIMENT else None
    if judged is not None:
        cells["agrees"] = _agreement(judged, grid_axes(result))
    excerpt = None
    if most_cells is not None and len(cells) > most_cells:
        which = "first"
        if judged is not None and "z" in cells:
            which = "worst"
            cells = _worst_first(cells)
        excerpt = f"These are the {which} {most_cells} of {len(cells):,} cells."
        cells = cells.head(most_cells).sort_index()
    if "auc_mean" in result or has_expansion(result):  # which has μ among its coefficients
        cells = cells.drop(columns="mu", errors="ignore")
    names = cell_names(result)
    return RunSummary(
        heading=f"{result.attrs['name']} (seed {result.attrs['seed']})",
        key=_key(result),
        coefficients=_coefficients(result),
        cells=_main_table(cells, names),
        further=[*_measurements(result, cells[names]), *_chains(result)],
        excerpt=excerpt,
        notes=notes,
        verdict=None if judged is None else str(judged),
    )


def _agreement(judged: Verdict, axes: list[str]) -> np.ndarray:
    marks = {
        "NO": judged.disagrees,
        "?": judged.too_small,
        "-": judged.unjudged | judged.impossible,
    }
    where = [mark.transpose(*axes).values.ravel() for mark in marks.values()]
    return np.select(where, list(marks), "yes")


def _worst_first(cells: pd.DataFrame) -> pd.DataFrame:
    """Cells that disagree, then those that are not judged; and among like cells, by |z|."""
    least_weighty_first = -cells["z"].abs(), cells["agrees"] != "-", cells["agrees"] != "NO"
    return cells.iloc[np.lexsort(least_weighty_first)]


def _notes(result: xr.Dataset, cells: pd.DataFrame) -> Iterator[str]:
    if meaning := earlier_meaning(result):
        yield meaning
    if fewer_missing := missing_sentence(result, NOTE):
        yield fewer_missing
    if cells.filter(_FAILURES).any(axis=None):
        yield (
            "A study fails if the figure of merit has no finite value for one of its readings. "
            "Means and variances are those of the other studies."
        )
    if degenerate := degenerate_sentence(result):
        yield degenerate
    if "impossible" in cells:
        for reason, count in cells["impossible"].value_counts().drop("", errors="ignore").items():
            yield f"{counted(count, 'cell')} cannot exist: {reason}."
    if "alpha" in result:
        broken = ", ".join(broken_constraints(result))
        yield f"Constraints BROKEN: {broken}." if broken else "No constraint or bound is broken."


def _key(result: xr.Dataset) -> list[str]:
    if not has_expansion(result):
        merit = joined(list(full_labels(result)), "or")
        if "auc_mean" in result:
            return [f"auc_mean is the mean {merit}; Eq. 116 predicts."]
        if "mu" in result:
            return [f"mu is the predicted mean {merit}; Eq. 116 predicts its variance."]
        return [f"Eq. 116 predicts the variance of the mean {merit}."]
    if not result.attrs["independent_cases"]:
        return ["Cases are clustered, and ten_term is the prediction for independent ones."]
    if any(estimand.needs_marks for estimand in estimands_of(result)):
        return [f"The figure of merit is the {merit_label(result)}."]
    return []


def _main_table(cells: pd.DataFrame, axes: list[str]) -> TextTable:
    is_possible = cells["impossible"] == "" if "impossible" in cells else True
    columns = {
        name: cells[name].map(number_format.format).where(cells[name].notna() & is_possible, DASH)
        for name, number_format in _NUMBER_FORMATS.items()
        if name in cells
    }
    for name in ("ten_term_se", *_FAILURES):
        if name in cells and not cells[name].any():
            del columns[name]
    return TextTable("", cells[axes].assign(**columns), len(axes))


def _columns(
    result: xr.Dataset, variables: Iterable[Variable], cells: pd.DataFrame
) -> dict[str, list[str]]:
    """A column for each variable, or for each label of a variable's own dimensions."""
    shown = [v for v in variables if v.tabulated and set(v.names) <= set(result)]
    axes = grid_axes(result)
    columns = {}
    for variable in shown:
        own_dims = [dim for dim in variable.dims if dim in result.dims]
        for part in each(result[variable.names], own_dims):
            values, *errors = (
                part[name].transpose(*axes).values.ravel()[cells.index] for name in variable.names
            )
            if np.isnan(values).all():
                continue
            words = [str(part[dim].item()) for dim in own_dims]
            if len(shown) > 1 or not words:
                words.insert(0, variable.name.removeprefix("auc_"))
            as_text = with_error if variable.has_se else _without_error
            columns[" ".join(words)] = list(map(as_text, values, *errors, strict=True))
    return columns


def _without_error(value: float) -> str:
    return DASH if math.isnan(value) else f"{value:.4f}"


def _in_pieces(title: str, cells: pd.DataFrame, columns: pd.DataFrame) -> Iterator[TextTable]:
    """A wide table as several, each with the coordinates that tell its rows apart."""
    varying = cells.loc[:, cells.nunique() > 1]
    count = math.ceil(len(columns.columns) / _MOST_COLUMNS)
    for index, piece in enumerate(np.array_split(columns.columns, count)):
        table = pd.concat([varying, columns[piece]], axis=1)
        yield TextTable("" if index else f"{title}:", table, len(varying.columns))


def _by_cell(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Several tables of the same cells as one, in which the rows of a cell lie together."""
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def _measurements(result: xr.Dataset, cells: pd.DataFrame) -> Iterator[TextTable]:
    """What the measurements add, for some cells. Each method has a row of its own."""
    for measurement in MEASUREMENTS:
        own_dims = {"estimator"} & set(result.dims) & set(measurement.variables[0].dims)
        names = []
        numbers = []
        for part in each(result, own_dims):
            names.append(cells.assign(**{dim: part[dim].item() for dim in own_dims}))
            numbers.append(pd.DataFrame(_columns(part, measurement.variables, cells), cells.index))
        columns = _by_cell(numbers).fillna(DASH)
        if not columns.columns.empty:
            yield from _in_pieces(measurement.title, _by_cell(names), columns)


def _chains(result: xr.Dataset) -> Iterator[TextTable]:
    names = names_of(diagnostics.VARIABLES)
    if set(names) <= set(result):
        chains = result[names].reset_coords(drop=True).expand_dims("row").to_dataframe().dropna()
        listing = chains.map("{:.3f}".format).reset_index().drop(columns="row")
        yield TextTable(
            "Chains have converged where R-hat is near 1 and the noise share near 0:",
            listing,
            len(listing.columns) - len(names),
        )


def _coefficients(result: xr.Dataset) -> TextTable | None:
    if "alpha" not in result or result["mu"].size > _MOST_MODELS:
        return None
    columns = {}
    for one in each(result, result["mu"].dims):
        values = [one["mu"].item(), *thirteen(one).values]
        errors = [one["mu_se"].item(), *thirteen(one, "_se").values]
        heading = label(one, result["mu"].dims) or "value"
        columns[heading] = list(map(with_error, values, errors, strict=True))
    studies = int(result["pilot_studies"].max())
    origin = f"from up to {studies:,} pilot studies" if studies else "in closed form"
    return labelled(f"Coefficients, {origin}:", ["μ", *THIRTEEN.names], columns)
