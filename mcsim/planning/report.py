"""A sizing as text."""

import numpy as np
import pandas as pd
import xarray as xr


def aim(sizing: xr.Dataset) -> str:
    """What the power is for."""
    effect, margin = sizing.attrs["effect"], sizing.attrs["margin"]
    if margin:
        return f"to show non-inferiority within {margin:g}, at a true difference of {effect:.4g}"
    return f"to detect {effect:.4g}"


def _answer(row: xr.Dataset) -> str:
    total, measure = row["cases_needed"].item(), row.attrs["measure"]
    if np.isnan(total):
        answer = f"no number of cases is enough; the best {measure} is {row['best']:.3f}"
    else:
        answer = f"{total:,.0f} ({row['n0_needed']:,.0f} absent + {row['n1_needed']:,.0f} present)"
    if "cases_needed_low" in row and not np.isnan(low := row["cases_needed_low"].item()):
        high = row["cases_needed_high"].item()
        answer += f"; range {low:,.0f} to {'out of reach' if np.isnan(high) else f'{high:,.0f}'}"
    return answer


def sizing_text(sizing: xr.Dataset) -> str:
    attrs = sizing.attrs
    measure, what = attrs["measure"], f" for {attrs['contrast']}" if attrs["contrast"] else ""
    heading = f"Full width of the {100 * (1 - attrs['level']):g}% interval"
    if measure == "power":
        sides, level = ("one", attrs["level"] / 2) if attrs["margin"] else ("two", attrs["level"])
        heading = f"Power {aim(sizing)}, {sides}-sided at {level:g}"
    grid = pd.DataFrame(
        sizing[measure].values, sizing["n_readers"].values, sizing["n_cases"].values
    )
    readings = f"{attrs['readings']} reading{'s' * (attrs['readings'] > 1)} of each case"
    lines = [
        f"{attrs['name']}{what}: a fully crossed study, {attrs['prevalence']:.0%} signal present, "
        f"{readings}, {'fixed' if attrs['fixed_readers'] else 'random'} readers",
        f"\n{heading}",
        grid.rename_axis(index="readers", columns="cases").to_string(float_format="{:.3f}".format),
        f"\nCases needed for a {measure} of {attrs['target']:g}",
    ]
    for readers in sizing["n_readers"].values:
        lines.append(f"{readers:5} readers: {_answer(sizing.sel(n_readers=readers))}")
    if "cases_needed_low" in sizing:
        lines.append(
            "\nThe range holds the true need 80% of the time, given the pilot's own error."
        )
    if sizing["cases_needed"].isnull().any():
        lines.append("Where no number of cases is enough, add readers.")
    if attrs["zeroed"]:
        lines.append(f"Note: the estimates of {attrs['zeroed']} were negative, and are taken as 0.")
    return "\n".join(lines)
