"""A result as text."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.reporting.export import tidy
from mcsim.results.agreement import verdict
from mcsim.results.constraints import broken_constraints
from mcsim.results.selection import each, grid_axes, label, thirteen
from mcsim.theory.expansion import THIRTEEN_NAMES

_FORMATS = {
    "replicates": "{:,}",
    "auc_mean": "{:.5f}",
    "variance": "{:.5e}",
    "variance_se": "{:.1e}",
    "seven_term": "{:.5e}",
    "ten_term": "{:.5e}",
    "ten_term_se": "{:.1e}",
    "z": "{:+.2f}",
}
_ANALYSIS = ("estimator_bias", "negative_share", "coverage", "rejection_rate")
_MOST_MODELS = 6


def with_error(value: float, se: float) -> str:
    return f"{value:.6g}" if se == 0 else f"{value:.4g} ± {se:.2g}"


def table(result: xr.Dataset, rows: int | None = 100) -> str:
    """Coefficients, cells and the verdict. Of more than `rows` cells, the worst are shown."""
    frame, axes = tidy(result), grid_axes(result)
    title = f"{result.attrs['name']} (seed {result.attrs['seed']})"
    if result.attrs["figure_of_merit"] != "auc":
        title += f"\nauc_mean is the mean {result.attrs['figure_of_merit']}; Eq. 116 predicts."
    if "alpha" in result and not result.attrs["independent_cases"]:
        title += "\nCases are clustered; the predictions are those for independent cases."
    parts, closing = [title, *_coefficients(result)], []
    if "alpha" in result:
        broken = ", ".join(broken_constraints(result))
        closing.append(
            f"Constraints BROKEN: {broken}." if broken else "No constraint or bound is broken."
        )
    formats = {name: form for name, form in _FORMATS.items() if name in frame}
    if not frame["ten_term_se"].any():
        del formats["ten_term_se"]
    if "variance" in result:
        judged = verdict(result)
        marks = [judged.disagrees.values.ravel(), judged.too_small.values.ravel()]
        frame["agrees"], formats["agrees"] = np.select(marks, ["NO", "?"], "yes"), "{}"
        closing.append(str(judged))
    if rows is not None and len(frame) > rows:
        which = "the first"
        if "z" in frame:
            which, worst = "the worst", np.lexsort((-frame["z"].abs(), frame["agrees"] != "NO"))
            frame = frame.iloc[worst]
        shown = f"These are {which} {rows} of {len(frame):,} cells; `mcsim show --all` lists all."
        frame, closing = frame.head(rows).sort_index(), [shown, *closing]
    columns = {name: frame[name].map(form.format) for name, form in formats.items()}
    parts.append(frame[axes].assign(**columns).to_string(index=False))
    return "\n\n".join([*parts, *_further_tables(result, frame, axes), *closing])


def _further_tables(result: xr.Dataset, frame: pd.DataFrame, axes: list[str]) -> Iterator[str]:
    """What an analysis, a decomposition or a chain adds, for the cells in `frame`."""
    if "coverage" in result:
        fared = {
            name: list(map(with_error, frame[name], frame[f"{name}_se"])) for name in _ANALYSIS
        }
        power = frame["formula_power"].map("{:.4f}".format)
        yield frame[axes].assign(**fared, formula_power=power).to_string(index=False)
    if "measured_component" in result:
        values, errors = (
            result[name].transpose(*axes, ...).values.reshape(-1, 4)[frame.index].T
            for name in ("measured_component", "measured_component_se")
        )
        columns = zip(result["component"].values, values, errors, strict=True)
        measured = {name: list(map(with_error, *pair)) for name, *pair in columns}
        yield "Measured components:\n" + frame[axes].assign(**measured).to_string(index=False)
    if "chain_r_hat" in result:
        chains = frame[[*result["chain_r_hat"].dims, *frame.filter(regex="^chain_")]]
        listing = chains.drop_duplicates().dropna().to_string(index=False, float_format="%.3f")
        yield f"Chains have converged where R-hat is near 1 and the noise share near 0:\n{listing}"


def _coefficients(result: xr.Dataset) -> list[str]:
    if "alpha" not in result or result["mu"].size > _MOST_MODELS:
        return []
    columns = {}
    for one in each(result, result["mu"].dims):
        values, errors = (
            [one[f"mu{end}"].item(), *thirteen(one, end).values] for end in ("", "_se")
        )
        columns[label(one, result["mu"].dims) or "value"] = list(map(with_error, values, errors))
    listing = pd.DataFrame(columns, index=["μ", *THIRTEEN_NAMES]).to_string()
    pilots = int(result["pilot_studies"].max())
    source = f"from up to {pilots:,} pilot studies" if pilots else "in closed form"
    return [f"Coefficients, {source}:\n{listing}"]
