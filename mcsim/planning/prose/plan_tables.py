"""The tables of a sizing."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common.text_report import TextTable, labelled
from mcsim.common.wording import counted, joined
from mcsim.planning.detectable import rounded_up
from mcsim.planning.planned import MOST_READERS
from mcsim.planning.prose.aim_words import (
    SHARE_DECIMALS,
    aim,
    aims,
    endpoint_powers,
    has_fixed_cases,
    has_truths,
    interval_name,
    is_difference,
    is_lower_better,
    is_one_sided,
    on_its_scale,
    planned_test,
    power_name,
    sides,
    with_threshold,
)

OUT_OF_REACH = "out of reach"
ASSUMED = {
    "auc": "the AUC of the standard",
    "sensitivity": "the sensitivity of the standard",
    "specificity": "the specificity of the standard",
    "reader_sd": "the standard deviation of readers' true AUCs",
    "effect_sd": "that of their true differences between modalities",
    "r1": "the correlation of a reader's scores between modalities",
    "r2": "the correlation of two readers' scores in one modality",
    "r3": "that of two readers in two modalities",
    "correlation": "the share of a case's effect that a patient's cases have in common",
}


def _share(value: float) -> str:
    return f"{value:.{SHARE_DECIMALS}f}"


def measured(sizing: xr.Dataset, value: float) -> str:
    """A power or a width, whichever the sizing is for."""
    return _share(value) if sizing.attrs["measure"] == "power" else on_its_scale(sizing, value)


def with_error(sizing: xr.Dataset, row: Any) -> str:
    """A row's simulated power or width, with its Monte Carlo error."""
    name = f"simulated_{sizing.attrs['measure']}"
    value = measured(sizing, row[name])
    return f"{value} (Monte Carlo error {measured(sizing, row[f'{name}_se'])})"


def _by_size(sizing: xr.Dataset, title: str, name: str, style: Callable[[float], str]) -> TextTable:
    by_cases = zip(sizing["n_cases"].values, sizing[name].values.T, strict=True)
    columns = {str(cases): [*map(style, values)] for cases, values in by_cases}
    return labelled(f"{title}, by total cases", _readers(sizing), columns)


def grid_table(sizing: xr.Dataset) -> TextTable:
    measure = sizing.attrs["measure"]
    title = f"Full width of the {interval_name(sizing)}"
    if measure == "power":
        title = f"{power_name(sizing).capitalize()} {aim(sizing)}, {sides(sizing)}"
    return _by_size(sizing, title, measure, partial(measured, sizing))


def effect_words(effect: float) -> str:
    if np.isnan(effect):
        return OUT_OF_REACH
    rounded = rounded_up(effect)
    return f"{rounded:#.3g}" if rounded < 100 else f"{rounded:,.0f}"


def detectable_table(sizing: xr.Dataset) -> TextTable | None:
    if "detectable_effect" not in sizing:
        return None
    searched = {label: own for label, own in aims(sizing).items() if not own.margin}
    effect = "fall" if is_lower_better(sizing) else "difference"
    if not is_difference(sizing):
        side = "below" if is_lower_better(sizing) else "above"
        effect = f"distance {side} {'the goal' if is_one_sided(sizing) else 'chance'}"
    title = (
        f"Smallest {effect} in {with_threshold(sizing, joined([*searched]))} that is detected with "
        f"a {power_name(sizing)} of {sizing.attrs['target']:g}, {sides(sizing)}"
    )
    return _by_size(sizing, title, "detectable_effect", effect_words)


def _readers(sizing: xr.Dataset) -> list[str]:
    return [counted(readers, "reader").rjust(11) for readers in sizing["n_readers"].values]


def by_readers(sizing: xr.Dataset) -> pd.DataFrame:
    columns = {name: v.values for name, v in sizing.variables.items() if v.dims == ("n_readers",)}
    return pd.DataFrame(columns).set_index("n_readers")


def pilot_range(row: pd.Series) -> str:
    """The range of the cases needed that a pilot allows, or "" if the row has none."""
    return "" if is_withdrawn(row) else range_words(row, "cases_needed")


def range_words(row: Any, name: str, style: Callable[[float], str] = "{:,.0f}".format) -> str:
    """The range that a pilot allows for a variable, or "" if the row has none."""
    low, high = (float(row.get(f"{name}_{end}", np.nan)) for end in ("low", "high"))
    if np.isnan(low):
        return ""
    return f"{style(low)} to {OUT_OF_REACH if np.isnan(high) else style(high)}"


def is_withdrawn(row: pd.Series) -> bool:
    """Whether simulation found a size, and then too many errors at it."""
    errors = row.get("simulated_type_one_error", row.get("simulated_coverage", np.nan))
    return bool(np.isnan(row["cases_needed"]) and np.isfinite(errors))


def _cases(row: pd.Series) -> str:
    if not (row["n0_needed"] and row["n1_needed"]):
        has_condition = "with" if row["n1_needed"] else "without"
        return f"{row['cases_needed']:,.0f} cases {has_condition} the condition"
    split = f"{row['n0_needed']:,.0f} without the condition, {row['n1_needed']:,.0f} with it"
    return f"{row['cases_needed']:,.0f} cases ({split})"


def _need(sizing: xr.Dataset, row: pd.Series) -> str:
    """The cases that a row needs, or why it has no number."""
    measure = sizing.attrs["measure"]
    if np.isfinite(row["cases_needed"]):
        return _cases(row) if has_truths(sizing) else f"{row['cases_needed']:,.0f} cases"
    if is_withdrawn(row) and measure == "power":
        return f"withdrawn: its simulated type I error is {row['simulated_type_one_error']:.3f}"
    if is_withdrawn(row):
        return f"withdrawn: its simulated coverage is {row['simulated_coverage']:.3f}"
    if np.isfinite(row.get("formula_cases", np.nan)):
        return (
            f"no simulated size was enough; the best {measure} was {measured(sizing, row['best'])}"
        )
    return f"no number of cases is enough; the best {measure} is {measured(sizing, row['best'])}"


def _readers_table(sizing: xr.Dataset) -> TextTable:
    rows = [sizing.sel(n_cases=cases) for cases in sizing["n_cases"].values]
    needs = [row["readers_needed"].item() for row in rows]
    too_many = f"over {MOST_READERS} readers"
    columns = {"needed": [too_many if np.isnan(n) else counted(int(n), "reader") for n in needs]}
    if "readers_needed_low" in sizing:
        columns["80% range"] = [range_words(row, "readers_needed") for row in rows]
    labels = [counted(cases, "fixed case") for cases in sizing["n_cases"].values]
    title = f"Readers needed for a {sizing.attrs['measure']} of {sizing.attrs['target']:g}"
    return labelled(title, labels, columns)


def needs_table(sizing: xr.Dataset) -> TextTable:
    if has_fixed_cases(sizing):
        return _readers_table(sizing)
    measure = sizing.attrs["measure"]
    rows = [row for _, row in by_readers(sizing).iterrows()]
    columns = {"needed": [_need(sizing, row) for row in rows]}
    if "cases_needed_low" in sizing:
        columns["80% range"] = [*map(pilot_range, rows)]
    if "cheapest_readers" in sizing:
        costs = (row["cost_needed"] for row in rows)
        columns["cost"] = ["" if np.isnan(cost) else f"{cost:,.0f}" for cost in costs]
        columns["design"] = [_standing(row, sizing["cheapest_readers"].item()) for row in rows]
    title = f"Cases needed for a {measure} of {sizing.attrs['target']:g}"
    return labelled(title, _readers(sizing), columns)


def powers_at_need(sizing: xr.Dataset, row: pd.Series) -> dict[str, float]:
    """By label, the power of each co-primary endpoint at the row's size."""
    return {label: row[f"{name}_at_need"] for label, name in endpoint_powers(sizing).items()}


def least_joint_power(powers: dict[str, float]) -> float:
    """Bonferroni's bound, which holds whatever the correlation of the tests."""
    return max(1 - sum(1 - power for power in powers.values()), 0)


def endpoints_table(sizing: xr.Dataset) -> TextTable | None:
    rows = by_readers(sizing).dropna(subset="cases_needed")
    if rows.empty or not endpoint_powers(sizing):
        return None
    powers = [powers_at_need(sizing, row) for _, row in rows.iterrows()]
    columns = {
        "cases": [f"{cases:,.0f}" for cases in rows["cases_needed"]],
        **{label: [_share(own[label]) for own in powers] for label in powers[0]},
        "joint": [_share(np.prod([*own.values()])) for own in powers],
        "joint, at least": [_share(least_joint_power(own)) for own in powers],
    }
    title = f"{with_threshold(sizing, 'Power of each endpoint')}, at the cases needed"
    return labelled(title, _readers(sizing.sel(n_readers=rows.index.values)), columns)


def _standing(row: pd.Series, cheapest_readers: int) -> str:
    if np.isnan(row["cases_needed"]):
        return ""
    return "recommended" if row.name == cheapest_readers else "alternative"


def simulation_table(sizing: xr.Dataset) -> TextTable | None:
    if "formula_cases" not in sizing:
        return None
    rows = by_readers(sizing)
    measure = sizing.attrs["measure"]
    test = planned_test(sizing)
    if measure == "power":
        level = test.one_sided_level if is_one_sided(sizing) else test.alpha
        errors = "simulated_type_one_error"
        errors_heading = f"type I error ({level:g})"
    else:
        errors = "simulated_coverage"
        errors_heading = f"coverage ({1 - test.alpha:g})"

    def column(name: str, style: Callable[[float], str]) -> list[str]:
        """A variable's values, each with its standard error if it has one."""
        cells = rows[name].map(style)
        if f"{name}_se" in rows:
            cells += " ± " + rows[f"{name}_se"].map(style)
        return cells.where(rows[name].notna(), "-").tolist()

    columns = {
        "cases": column("cases_needed", "{:,.0f}".format),
        "formula's cases": column("formula_cases", "{:,.0f}".format),
        f"formula's {measure}": column(f"formula_{measure}", partial(measured, sizing)),
        f"simulated {measure}": column(f"simulated_{measure}", partial(measured, sizing)),
        errors_heading: column(errors, _share),
    }
    return labelled("Checked by simulating the study and its analysis", _readers(sizing), columns)


def assumptions_table(sizing: xr.Dataset) -> TextTable | None:
    assumed = json.loads(sizing.attrs["assumed"])
    if not assumed:
        return None
    labels = (f"{name}: {ASSUMED[name]}" for name in assumed)
    return labelled("Assumed", labels, {"value": [f"{value:.3g}" for value in assumed.values()]})
