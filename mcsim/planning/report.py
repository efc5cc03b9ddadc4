"""A sizing as text."""

import numpy as np
import pandas as pd
import xarray as xr


def sizing_text(result: xr.Dataset) -> str:
    attrs = result.attrs
    measure, what = attrs["measure"], f" for {attrs['contrast']}" if attrs["contrast"] else ""
    heading = f"Full width of the {100 * (1 - attrs['level']):g}% interval"
    if measure == "power":
        heading = f"Power to detect {attrs['effect']:.4g}, two-sided at {attrs['level']:g}"
    grid = pd.DataFrame(
        result[measure].values, result["n_readers"].values, result["n_cases"].values
    )
    lines = [
        f"{attrs['name']}{what}: a fully crossed study, {attrs['prevalence']:.0%} signal present",
        f"\n{heading}",
        grid.rename_axis(index="readers", columns="cases").to_string(float_format="{:.3f}".format),
        f"\nCases needed for a {measure} of {attrs['target']:g}",
    ]
    columns = "n_readers", "cases_needed", "n0_needed", "n1_needed", "best"
    for readers, total, n0, n1, best in zip(
        *(result[name].values for name in columns), strict=True
    ):
        answer = f"{total:,.0f} ({n0:,.0f} absent + {n1:,.0f} present)"
        if np.isnan(total):
            answer = f"no number of cases is enough; the best {measure} is {best:.3f}. Add readers."
        lines.append(f"{readers:5} readers: {answer}")
    if attrs["zeroed"]:
        lines.append(
            f"\nNote: the estimates of {attrs['zeroed']} were negative, and are taken as 0."
        )
    return "\n".join(lines)
