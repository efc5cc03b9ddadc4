"""A plan as a paragraph for a protocol."""

import json
from collections.abc import Iterator

import pandas as pd
import xarray as xr

from mcsim import __version__
from mcsim.common.wording import counted
from mcsim.planning.prose.plan_summary import (
    ASSUMED,
    aim,
    by_readers,
    pilot_range,
    sides,
    true_values,
)
from mcsim.stats.credits import TESTS
from mcsim.stats.methods import METHODS


def recommended(sizing: xr.Dataset) -> pd.Series | None:
    """The row of the cheapest design if there is one, and otherwise a middle number of readers."""
    rows = by_readers(sizing).dropna(subset="cases_needed")
    if "cheapest_readers" in sizing and sizing["cheapest_readers"].item() in rows.index:
        return rows.loc[sizing["cheapest_readers"].item()]
    return None if rows.empty else rows.iloc[len(rows) // 2]


def promise(sizing: xr.Dataset) -> str:
    """The design, and what it achieves."""
    if (row := recommended(sizing)) is None:
        return "No size can be recommended with these readers."
    attrs = sizing.attrs
    names = json.loads(attrs["modalities"])
    purpose = f", to compare {names[0]} with {names[1]}" if len(names) == 2 else ""
    sentences = [
        f"{counted(row.name, 'reader')} will read {row['cases_needed']:,.0f} cases, "
        f"{attrs['prevalence']:.0%} of them signal present{purpose} (design: {attrs['design']})."
    ]
    if attrs["readings"] > 1:
        sentences.append(f"Each case will be read {attrs['readings']} times.")
    if attrs["per_patient"] > 1:
        sentences.append(
            f"A patient will give about {attrs['per_patient']:.2g} cases, and be the sampled unit."
        )
    goal = f"{attrs['target']:.0%} power {aim(sizing)}, in a test that is {sides(attrs)}"
    if attrs["measure"] == "width":
        subject = f"difference in {attrs['endpoint']}" if len(names) == 2 else attrs["endpoint"]
        goal = (
            f"a {100 * (1 - attrs['level']):g}% interval of the {subject} that is on average "
            f"{attrs['target']:g} wide"
        )
    return " ".join([*sentences, f"This gives {goal}."])


def protocol_paragraph(sizing: xr.Dataset) -> str:
    if (row := recommended(sizing)) is None:
        return promise(sizing)
    sentences = [promise(sizing), *_analysis(sizing, row["test"]), *_grounds(sizing, row)]
    return " ".join([*sentences, f"The software was mcsim {__version__}."])


def _analysis(sizing: xr.Dataset, test: str) -> Iterator[str]:
    attrs = sizing.attrs
    readers = "fixed" if attrs["fixed_readers"] else "random"
    yield f"The analysis will take cases as random and readers as {readers}, and use {TESTS[test]}."
    if attrs["algorithm"] and not attrs["fixed_readers"]:
        yield f"As an algorithm, {attrs['algorithm']} will be taken as fixed."
    if attrs["margin"] and test == "hillis":
        yield f"Non-inferiority must also pass {TESTS['score']}."
    yield f"Its variances will come from {METHODS[attrs['method']].description}."


def _grounds(sizing: xr.Dataset, row: pd.Series) -> Iterator[str]:
    measure = sizing.attrs["measure"]
    yield true_values(sizing)
    yield sizing.attrs["origin"]
    if assumed := json.loads(sizing.attrs["assumed"]):
        listed = "; ".join(f"{ASSUMED[name]} is {value:.3g}" for name, value in assumed.items())
        yield f"It was assumed that {listed}."
    if pilot_range(row):
        span = f"is {pilot_range(row)}"
        if pd.isna(row["cases_needed_high"]):
            span = (
                f"starts at {row['cases_needed_low']:,.0f} and has no upper end, since these "
                "readers may be too few for any number of cases"
            )
        yield f"Allowing for the pilot's sampling error, the 80% range of the cases needed {span}."
    if pd.notna(row.get(f"simulated_{measure}")):
        yield (
            f"In simulated studies of this size, analysed in the same way, the {measure} was "
            f"{row[f'simulated_{measure}']:.3f} (Monte Carlo error "
            f"{row[f'simulated_{measure}_se']:.3f})."
        )
