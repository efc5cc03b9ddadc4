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
    planned_test,
    sides,
    true_values,
    with_error,
)
from mcsim.stats.hypothesis_test import PROTOCOL

_NO_SIZE = "No size can be recommended with these readers."


def recommended(sizing: xr.Dataset) -> pd.Series | None:
    """The row of the cheapest design if there is one, and otherwise a middle number of readers."""
    rows = by_readers(sizing).dropna(subset="cases_needed")
    if "cheapest_readers" in sizing and sizing["cheapest_readers"].item() in rows.index:
        return rows.loc[sizing["cheapest_readers"].item()]
    return None if rows.empty else rows.iloc[len(rows) // 2]


def promise(sizing: xr.Dataset) -> str:
    """The recommended design, what it is sized for, and what any simulation found."""
    row = recommended(sizing)
    if row is None:
        return _NO_SIZE
    purpose = _purpose(sizing, with_level=True)
    return " ".join([*_design(sizing, row), purpose, *_simulated(sizing, row)])


def protocol_paragraph(sizing: xr.Dataset) -> str:
    row = recommended(sizing)
    if row is None:
        return _NO_SIZE
    is_difference = len(json.loads(sizing.attrs["modalities"])) == 2
    sentences = [
        *_design(sizing, row),
        _purpose(sizing, with_level=not is_difference),  # a difference's has its own sentence
        *_analysis(sizing, row["test"]),
        *_grounds(sizing, row),
        *_simulated(sizing, row),
        f"The software was mcsim {__version__}.",
    ]
    return " ".join(sentences)


def _design(sizing: xr.Dataset, row: pd.Series) -> Iterator[str]:
    attrs = sizing.attrs
    names = json.loads(attrs["modalities"])
    purpose = f", to compare {names[0]} with {names[1]}" if len(names) == 2 else ""
    yield (
        f"{counted(row.name, 'reader')} will read {row['cases_needed']:,.0f} cases, "
        f"{attrs['prevalence']:.0%} of them signal present{purpose} (design: {attrs['design']})."
    )
    if attrs["readings"] > 1:
        yield f"Each case will be read {attrs['readings']} times."
    if attrs["per_patient"] > 1:
        cases = attrs["per_patient"]
        yield f"A patient will give about {cases:.2g} cases, and be the sampled unit."


def _purpose(sizing: xr.Dataset, with_level: bool) -> str:
    attrs = sizing.attrs
    if attrs["measure"] == "power":
        level = f", in a test that is {sides(sizing)}" if with_level else ""
        return f"The study is sized for {attrs['target']:.0%} power {aim(sizing)}{level}."
    subject = attrs["endpoint"]
    if len(json.loads(attrs["modalities"])) == 2:
        subject = f"difference in {subject}"
    return (
        f"The study is sized for a {planned_test(sizing).confidence} interval of the {subject} "
        f"that is on average {attrs['target']:g} wide."
    )


def _analysis(sizing: xr.Dataset, test_name: str) -> Iterator[str]:
    """The sentences on the analysis. A sizing that an earlier version saved has fewer attrs."""
    attrs = sizing.attrs
    test = planned_test(sizing)
    names = json.loads(attrs["modalities"])
    yield f"The analysis will be of the readers' mean {attrs.get('definition', attrs['endpoint'])}."
    algorithms = [attrs["algorithm"]] if attrs["algorithm"] else []
    yield from test.variance_sentences(PROTOCOL, attrs["per_patient"] > 1, algorithms)
    named = test.named_test(test_name, is_crossed=attrs.get("is_crossed", True))
    if len(names) == 1:
        yield f"The interval will come from {named}."
        yield from test.level_sentences(PROTOCOL, has_differences=False)
        return
    yield f"The difference will be tested by {named}."
    if test.margin is not None and test_name == "hillis":
        further = test.further_test([attrs.get("single_test", "korn_graubard")])
        yield f"Non-inferiority must also pass {further}."
    reference = None if attrs["either_way"] else names[1]
    yield from test.level_sentences(PROTOCOL, has_differences=True, reference=reference)


def _grounds(sizing: xr.Dataset, row: pd.Series) -> Iterator[str]:
    """The sentences on what the size rests on."""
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


def _simulated(sizing: xr.Dataset, row: pd.Series) -> Iterator[str]:
    measure = sizing.attrs["measure"]
    if pd.notna(row.get(f"simulated_{measure}")):
        yield (
            f"In simulated studies of this size, analysed in the same way, the {measure} was "
            f"{with_error(sizing, row)}."
        )
