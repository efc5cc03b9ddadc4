"""A sizing as sentences and tables."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common.text_report import Report, TextTable, labelled
from mcsim.common.wording import counted, joined
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.studies.prose.answer import is_or_are

ASSUMED = {
    "auc": "the AUC of the standard",
    "sensitivity": "the sensitivity of the standard",
    "specificity": "the specificity of the standard",
    "reader_sd": "the standard deviation of readers' true AUCs",
    "effect_sd": "that of their true differences between modalities",
    "r1": "the correlation of a reader's scores between modalities",
    "r2": "that of two readers in one modality",
    "r3": "that of two readers in two modalities",
    "correlation": "the share of a case's effect that a patient's cases have in common",
}
_SHARE_DECIMALS = 3


def planned_test(sizing: xr.Dataset) -> HypothesisTest:
    """The test that a sizing was made for."""
    attrs = sizing.attrs
    return HypothesisTest.model_construct(
        alpha=attrs["level"],
        margin=attrs["margin"] or None,
        fixed_readers=bool(attrs["fixed_readers"]),
        method=attrs["method"],
    )


def _on_its_scale(sizing: xr.Dataset, value: float) -> str:
    """A value or a width of the estimand. A sizing from an earlier version is of a share."""
    return f"{value:.{sizing.attrs.get('decimals', _SHARE_DECIMALS)}f}"


def _share(value: float) -> str:
    return f"{value:.{_SHARE_DECIMALS}f}"


def measured(sizing: xr.Dataset, value: float) -> str:
    """A power or a width, whichever the sizing is for."""
    return _share(value) if sizing.attrs["measure"] == "power" else _on_its_scale(sizing, value)


def with_error(sizing: xr.Dataset, row: Any) -> str:
    """A row's simulated power or width, with its Monte Carlo error."""
    name = f"simulated_{sizing.attrs['measure']}"
    value = measured(sizing, row[name])
    return f"{value} (Monte Carlo error {measured(sizing, row[f'{name}_se'])})"


def aim(sizing: xr.Dataset) -> str:
    """What the power is for, in words that follow "power"."""
    attrs = sizing.attrs
    effect = attrs["effect"]
    names = json.loads(attrs["modalities"])
    first_values, *others = json.loads(attrs["true_values"]).values()
    endpoint = f"both {attrs['endpoint']}" if others else attrs["endpoint"]
    if attrs["margin"]:
        claim = f"that {names[0]} {is_or_are(names[0])} non-inferior to {names[1]}"
        if attrs["either_way"]:
            claim = "non-inferiority, whichever modality is the reference,"
        truth = f"at a true difference of {effect:.4g}"
        return f"to show {claim} in {endpoint} within {attrs['margin']:g}, {truth}"
    if len(names) == 1:
        (value,) = first_values
        chance = round(value - effect, 8)
        return f"to tell {value:.4g} from {chance:z.4g} in {endpoint}"
    return f"to detect a difference of {abs(effect):.4g} in {endpoint}"


def true_values(sizing: xr.Dataset) -> str:
    """A sentence on the true values that the plan assumes."""
    names = json.loads(sizing.attrs["modalities"])
    if sizing.attrs["either_way"]:
        names = "the modality under test", "the reference"
    parts = []
    for endpoint, values in json.loads(sizing.attrs["true_values"]).items():
        shown = [_on_its_scale(sizing, value) for value in values]
        if len(values) == 1:
            taken_as = shown[0]
        elif values[0] == values[1]:
            taken_as = f"{shown[0]} with both"
        else:
            taken_as = f"{shown[0]} with {names[0]} and {shown[1]} with {names[1]}"
        parts.append(f"{endpoint} is taken as {taken_as}")
    sentence = f"The true {'; the true '.join(parts)}."
    if sizing.attrs.get("depends_on_prevalence"):
        sentence += " It depends on the prevalence, so the plan holds for this prevalence only."
    return sentence


def sides(sizing: xr.Dataset) -> str:
    test = planned_test(sizing)
    if test.margin is None:
        return f"two-sided at {test.alpha:g}"
    return f"one-sided at {test.one_sided_level:g}"


def the_study(sizing: xr.Dataset) -> str:
    attrs = sizing.attrs
    parts = [
        f"{attrs['prevalence']:.0%} signal present",
        f"{counted(attrs['readings'], 'reading')} of each case",
    ]
    if attrs["per_patient"] > 1:
        parts.append(f"{attrs['per_patient']:.2g} cases a patient")
    parts.append(f"{'fixed' if attrs['fixed_readers'] else 'random'} readers")
    if attrs["algorithm"]:
        parts.append(f"{attrs['algorithm']} as an algorithm")
    return f"The planned study ({attrs['design']}) has {joined(parts)}. {true_values(sizing)}"


def grid_table(sizing: xr.Dataset) -> TextTable:
    attrs = sizing.attrs
    title = (
        f"Full width of the {planned_test(sizing).confidence} interval of the {attrs['endpoint']}"
    )
    if attrs["measure"] == "power":
        title = f"Power {aim(sizing)}, {sides(sizing)}"
    by_cases = zip(sizing["n_cases"].values, sizing[attrs["measure"]].values.T, strict=True)
    columns = {
        str(cases): [measured(sizing, value) for value in values] for cases, values in by_cases
    }
    return labelled(f"{title}, by total cases", _readers(sizing), columns)


def _readers(sizing: xr.Dataset) -> list[str]:
    return [counted(readers, "reader").rjust(11) for readers in sizing["n_readers"].values]


def by_readers(sizing: xr.Dataset) -> pd.DataFrame:
    columns = {name: v.values for name, v in sizing.variables.items() if v.dims == ("n_readers",)}
    return pd.DataFrame(columns).set_index("n_readers")


def pilot_range(row: pd.Series) -> str:
    """The range of the cases needed that a pilot allows, or "" if the row has none."""
    low, high = (row.get(f"cases_needed_{end}", np.nan) for end in ("low", "high"))
    if np.isnan(low) or _is_withdrawn(row):
        return ""
    return f"{low:,.0f} to out of reach" if np.isnan(high) else f"{low:,.0f} to {high:,.0f}"


def _is_withdrawn(row: pd.Series) -> bool:
    """Whether simulation found a size, and then too many errors at it."""
    errors = row.get("simulated_type_one_error", row.get("simulated_coverage", np.nan))
    return bool(np.isnan(row["cases_needed"]) and np.isfinite(errors))


def _need(sizing: xr.Dataset, row: pd.Series) -> str:
    """The cases that a row needs, or why it has no number."""
    measure = sizing.attrs["measure"]
    if np.isfinite(row["cases_needed"]):
        split = f"{row['n0_needed']:,.0f} absent + {row['n1_needed']:,.0f} present"
        return f"{row['cases_needed']:,.0f} ({split})"
    if _is_withdrawn(row) and measure == "power":
        return f"withdrawn: its simulated type I error is {row['simulated_type_one_error']:.3f}"
    if _is_withdrawn(row):
        return f"withdrawn: its simulated coverage is {row['simulated_coverage']:.3f}"
    if np.isfinite(row.get("formula_cases", np.nan)):
        return (
            f"no simulated size was enough; the best {measure} was {measured(sizing, row['best'])}"
        )
    return f"no number of cases is enough; the best {measure} is {measured(sizing, row['best'])}"


def needs_table(sizing: xr.Dataset) -> TextTable:
    measure = sizing.attrs["measure"]
    rows = [row for _, row in by_readers(sizing).iterrows()]
    columns = {"cases": [_need(sizing, row) for row in rows]}
    if "cases_needed_low" in sizing:
        columns["80% range"] = [*map(pilot_range, rows)]
    if "cheapest_readers" in sizing:
        costs = (row["cost_needed"] for row in rows)
        columns["cost"] = ["" if np.isnan(cost) else f"{cost:,.0f}" for cost in costs]
        columns["design"] = [_standing(row, sizing["cheapest_readers"].item()) for row in rows]
    title = f"Cases needed for a {measure} of {sizing.attrs['target']:g}"
    return labelled(title, _readers(sizing), columns)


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
        level = test.alpha if test.margin is None else test.one_sided_level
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


def cheapest(sizing: xr.Dataset) -> str | None:
    if "cheapest_cost" not in sizing:
        return None
    names = [name for name in map(str, sizing) if name.startswith("cheapest_")]
    best = {name.removeprefix("cheapest_"): sizing[name].item() for name in names}
    readers = counted(best["readers"], "reader")
    if best["groups"] > 1:
        readers += f" in {best['groups']} groups"
    sentence = (
        f"The cheapest design has {readers} and {best['cases']:,.0f} cases, "
        f"{best['prevalence']:.0%} of them signal present, and costs {best['cost']:,.0f}."
    )
    measure = sizing.attrs["measure"]
    if f"simulated_{measure}" in best:
        sentence += f" Its simulated {measure} is {with_error(sizing, best)}."
    return sentence


def notes(sizing: xr.Dataset) -> list[str]:
    rows = [row for _, row in by_readers(sizing).iterrows()]
    found = []
    if sizing.attrs["either_way"]:
        found.append("No reference was named, so the plan is for the harder of the two directions.")
    if any(map(pilot_range, rows)):
        found.append(
            "The range allows for the pilot's own error, and holds the true need about 80% of the "
            "time or more."
        )
    if any(abs(row["cases_needed"] - row.get("formula_cases", np.nan)) > 0 for row in rows):
        found.append(
            "Where the formula's size fell short, or its power was over 3 points off, the "
            "simulation set the cases."
        )
    if "formula_cases" in sizing and not sizing.attrs["simulate"]:
        found.append("Sizes for which the formula is too rough were simulated.")
    if any(map(_is_withdrawn, rows)):
        found.append("A size is withdrawn where its analysis errs too often; try more readers.")
    if any(np.isnan(row["cases_needed"]) and not _is_withdrawn(row) for row in rows):
        found.append("Where no number of cases is enough, add readers.")
    if sizing.attrs["zeroed"]:
        found.append(
            f"The estimates of {sizing.attrs['zeroed']} were negative, and are taken as 0."
        )
    return found


def account(sizing: xr.Dataset) -> list[str]:
    """Sentences on what the pilot held, as its analysis gives them."""
    sentences = json.loads(sizing.attrs["account"])
    return [f"In the pilot, {sentences[0]}", *sentences[1:]] if sentences else []


def heading(sizing: xr.Dataset) -> str:
    attrs = sizing.attrs
    return f"{attrs['name']} for {attrs['contrast']}" if attrs["contrast"] else attrs["name"]


def summary(sizing: xr.Dataset) -> Report:
    parts = assumptions_table, grid_table, needs_table, simulation_table, cheapest
    return [
        "\n".join([heading(sizing), *account(sizing), the_study(sizing)]),
        *filter(None, (part(sizing) for part in parts)),
        "\n".join(notes(sizing)),
    ]
