"""A sizing as sentences and tables."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim import __version__
from mcsim.common.tables import Report, Table, labelled

_ASSUMED = {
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


def aim(sizing: xr.Dataset) -> str:
    """What the power is for."""
    effect, margin, endpoint = (sizing.attrs[name] for name in ("effect", "margin", "endpoint"))
    endpoint = endpoint if " and " not in endpoint else f"both {endpoint}"
    if margin:
        return (
            f"to show non-inferiority in {endpoint} within {margin:g}, at a true difference of "
            f"{effect:.4g}"
        )
    return f"to detect {effect:.4g} in {endpoint}"


def _sides(attrs: Any) -> str:
    return (
        f"one-sided at {attrs['level'] / 2:g}"
        if attrs["margin"]
        else f"two-sided at {attrs['level']:g}"
    )


def the_study(sizing: xr.Dataset) -> str:
    attrs = sizing.attrs
    parts = [
        f"{attrs['prevalence']:.0%} signal present",
        f"{attrs['readings']} reading{'s' * (attrs['readings'] > 1)} of each case",
        *[f"{attrs['per_patient']:.2g} cases a patient"] * (attrs["per_patient"] > 1),
        f"{'fixed' if attrs['fixed_readers'] else 'random'} readers",
        *[f"the algorithm {attrs['algorithm']}"] * bool(attrs["algorithm"]),
    ]
    return f"The planned study ({attrs['design']}) has {', '.join(parts[:-1])} and {parts[-1]}."


def grid_table(sizing: xr.Dataset) -> Table:
    attrs = sizing.attrs
    title = f"Full width of the {100 * (1 - attrs['level']):g}% interval of the {attrs['endpoint']}"
    if attrs["measure"] == "power":
        title = f"Power {aim(sizing)}, {_sides(attrs)}"
    by_cases = zip(sizing["n_cases"].values, sizing[attrs["measure"]].values.T, strict=True)
    columns = {str(cases): [f"{value:.3f}" for value in values] for cases, values in by_cases}
    return labelled(f"{title}, by total cases", _readers(sizing), columns)


def _readers(sizing: xr.Dataset) -> list[str]:
    return [f"{readers:3} readers" for readers in sizing["n_readers"].values]


def _by_readers(sizing: xr.Dataset) -> pd.DataFrame:
    columns = {name: v.values for name, v in sizing.variables.items() if v.dims == ("n_readers",)}
    return pd.DataFrame(columns).set_index("n_readers")


def _range(row: pd.Series) -> str:
    low, high = (row.get(f"cases_needed_{end}", np.nan) for end in ("low", "high"))
    return (
        ""
        if np.isnan(low)
        else f"{low:,.0f} to {'out of reach' if np.isnan(high) else f'{high:,.0f}'}"
    )


def needs_table(sizing: xr.Dataset) -> Table:
    measure, rows = sizing.attrs["measure"], [row for _, row in _by_readers(sizing).iterrows()]
    needs = [
        f"no number of cases is enough; the best {measure} is {row['best']:.3f}"
        if np.isnan(row["cases_needed"])
        else f"{row['cases_needed']:,.0f} ({row['n0_needed']:,.0f} absent + "
        f"{row['n1_needed']:,.0f} present)"
        for row in rows
    ]
    columns = {"cases": needs} | (
        {"80% range": [*map(_range, rows)]} if "cases_needed_low" in sizing else {}
    )
    return labelled(
        f"Cases needed for a {measure} of {sizing.attrs['target']:g}", _readers(sizing), columns
    )


def simulation_table(sizing: xr.Dataset) -> Table | None:
    if "formula_cases" not in sizing:
        return None
    rows, measure = _by_readers(sizing), sizing.attrs["measure"]
    other, nominal = "coverage", 1 - sizing.attrs["level"]
    if measure == "power":
        other, nominal = (
            "type_one_error",
            sizing.attrs["level"] / (2 if sizing.attrs["margin"] else 1),
        )

    def shown(name: str, style: str) -> list[str]:
        pairs = zip(rows[name], rows.get(f"{name}_se", [None] * len(rows)), strict=True)
        return [
            "-" if np.isnan(v) else format(v, style) + (f" ± {se:.3f}" if se is not None else "")
            for v, se in pairs
        ]

    columns = {
        "cases": shown("cases_needed", ",.0f"),
        "formula's cases": shown("formula_cases", ",.0f"),
        f"formula's {measure}": shown(f"formula_{measure}", ".3f"),
        f"simulated {measure}": shown(f"simulated_{measure}", ".3f"),
        f"{other.replace('_one_', ' I ')} ({nominal:g})": shown(f"simulated_{other}", ".3f"),
    }
    return labelled("Checked by simulating the study and its analysis", _readers(sizing), columns)


def assumptions_table(sizing: xr.Dataset) -> Table | None:
    if not (assumed := json.loads(sizing.attrs["assumed"])):
        return None
    labels = (f"{name}: {_ASSUMED[name]}" for name in assumed)
    return labelled("Assumed", labels, {"value": [f"{value:.3g}" for value in assumed.values()]})


def _cheapest_values(sizing: xr.Dataset) -> dict[str, Any]:
    names = [name for name in map(str, sizing) if name.startswith("cheapest_")]
    return {name.removeprefix("cheapest_"): sizing[name].item() for name in names}


def cheapest(sizing: xr.Dataset) -> str | None:
    if "cheapest_cost" not in sizing:
        return None
    best = _cheapest_values(sizing)
    groups = f" in {best['groups']} groups" * (best["groups"] > 1)
    sentence = (
        f"The cheapest design has {best['readers']} readers{groups} and "
        f"{best['cases']:,.0f} cases, "
        f"{best['prevalence']:.0%} of them signal present, and costs {best['cost']:,.0f}."
    )
    simulated = best.get(f"simulated_{sizing.attrs['measure']}")
    return sentence + (
        "" if simulated is None else f" Its simulated {sizing.attrs['measure']} is {simulated:.3f}."
    )


def notes(sizing: xr.Dataset) -> list[str]:
    found = []
    if "cases_needed_low" in sizing:
        found.append("The range holds the true need 80% of the time, given the pilot's own error.")
    if "formula_cases" in sizing and not sizing["cases_needed"].equals(sizing["formula_cases"]):
        found.append(
            "Where the formula's power was over 3 points off, the simulation set the cases."
        )
    if np.isnan(sizing["cases_needed"].values).any():
        found.append("Where no number of cases is enough, add readers.")
    if sizing.attrs["zeroed"]:
        found.append(
            f"The estimates of {sizing.attrs['zeroed']} were negative, and are taken as 0."
        )
    return found


def protocol_paragraph(sizing: xr.Dataset) -> str:
    """For the cheapest design if there is one, and otherwise for a middle number of readers."""
    attrs, rows = sizing.attrs, _by_readers(sizing).dropna(subset="cases_needed")
    if rows.empty and "cheapest_cost" not in sizing:
        return "No number of cases reaches the target with these readers."
    names, measure = json.loads(attrs["modalities"]), attrs["measure"]
    if "cheapest_cost" in sizing:
        row, design = pd.Series(_cheapest_values(sizing)), attrs["cheapest_design"]
        readers, total, prevalence = row["readers"], row["cases"], row["prevalence"]
    else:
        row, design = rows.iloc[len(rows) // 2], attrs["design"]
        readers, total, prevalence = row.name, row["cases_needed"], attrs["prevalence"]
    goal = f"{attrs['target']:.0%} power {aim(sizing)}, in a test that is {_sides(attrs)}"
    if measure == "width":
        goal = (
            f"a {100 * (1 - attrs['level']):g}% interval of the {attrs['endpoint']} that is "
            f"{attrs['target']:g} wide"
        )
    assumed, readers_are = (
        json.loads(attrs["assumed"]),
        "fixed" if attrs["fixed_readers"] else "random",
    )
    sentences = [
        f"{readers:.0f} readers will read {total:,.0f} cases, {prevalence:.0%} of them "
        f"signal present"
        + (f", to compare {names[0]} with {names[1]}" if names[1:] else "")
        + f" (design: {design}).",
        attrs["readings"] > 1 and f"Each case will be read {attrs['readings']} times.",
        attrs["per_patient"] > 1
        and f"A patient will give about {attrs['per_patient']:.2g} cases, and be the sampled unit.",
        f"This gives {goal}.",
        f"The analysis will take "
        f"cases as random and readers as {readers_are}, "
        "in the model of Obuchowski and Rockette (1995) with the degrees of freedom of "
        "Hillis (2007).",
        attrs["origin"],
        assumed
        and "It was assumed that "
        + "; ".join(f"{_ASSUMED[k]} is {v:.3g}" for k, v in assumed.items())
        + ".",
        _range(row)
        and f"Allowing for the pilot's sampling error, the 80% range of the cases needed is "
        f"{_range(row)}.",
        f"simulated_{measure}" in row
        and f"In simulated studies of this size, analysed in the same way, the {measure} was "
        f"{row[f'simulated_{measure}']:.3f} (Monte Carlo error "
        f"{row[f'simulated_{measure}_se']:.3f}).",
        f"The software was mcsim {__version__}.",
    ]
    return " ".join(sentence for sentence in sentences if sentence and isinstance(sentence, str))


def heading(sizing: xr.Dataset) -> str:
    return sizing.attrs["name"] + (
        f" for {sizing.attrs['contrast']}" if sizing.attrs["contrast"] else ""
    )


def summary(sizing: xr.Dataset) -> Report:
    parts = assumptions_table, grid_table, needs_table, simulation_table, cheapest
    return [
        f"{heading(sizing)}\n{the_study(sizing)}",
        *filter(None, (part(sizing) for part in parts)),
        "\n".join(notes(sizing)),
    ]
