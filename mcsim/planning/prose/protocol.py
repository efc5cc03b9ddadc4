"""A plan as a paragraph for a protocol."""

import json
import math
from collections.abc import Iterator

import pandas as pd
import xarray as xr

from mcsim import __version__
from mcsim.common.wording import counted, joined, named, percent
from mcsim.planning.prose.aim_words import (
    aim,
    aims,
    compared,
    groups_meaning,
    has_fixed_cases,
    has_named_modalities,
    has_truths,
    interval_name,
    is_difference,
    is_lower_better,
    is_one_sided,
    planned_test,
    power_name,
    sides,
    true_values,
    with_prevalence,
)
from mcsim.planning.prose.cost_words import cost_sentences
from mcsim.planning.prose.plan_summary import (
    WHY_ROUGH,
    effect_range,
    given_size,
    more_readers,
    rough_readers,
)
from mcsim.planning.prose.plan_tables import (
    ASSUMED,
    OUT_OF_REACH,
    by_readers,
    least_joint_power,
    pilot_range,
    powers_at_need,
    range_words,
    with_error,
)
from mcsim.stats.hypothesis_test import PROTOCOL


def _no_size(sizing: xr.Dataset) -> str:
    sentences = ["No size can be recommended with these readers.", *more_readers(sizing)]
    return " ".join([*sentences, _purpose(sizing, with_level=True, verb="was to be")])


def recommended(sizing: xr.Dataset) -> pd.Series | None:
    """The row of the cheapest design or of a given size, or else of a middle number of readers.

    With fixed cases it is that of the fewest readers who are enough.
    """
    rows = by_readers(sizing).dropna(subset="cases_needed")
    chosen = sizing.attrs.get("given_readers")
    if "cheapest_readers" in sizing:
        chosen = sizing["cheapest_readers"].item()
    if chosen in rows.index:
        return rows.loc[chosen]
    if rows.empty:
        return None
    return rows.iloc[0 if has_fixed_cases(sizing) else len(rows) // 2]


def promise(sizing: xr.Dataset) -> str:
    """The recommended design, what it is sized for, and what any simulation found."""
    row = recommended(sizing)
    if row is None:
        return _no_size(sizing)
    purpose = _purpose(sizing, with_level=True)
    return " ".join([*_design(sizing, row), purpose, *_simulated(sizing, row)])


def protocol_paragraph(sizing: xr.Dataset) -> str:
    row = recommended(sizing)
    if row is None:
        return _no_size(sizing)
    has_level_sentence = is_difference(sizing) or is_one_sided(sizing)
    sentences = [
        *_design(sizing, row),
        _purpose(sizing, with_level=not has_level_sentence),
        *_each_endpoint(sizing, row),
        *_analysis(sizing, row),
        *_grounds(sizing, row),
        *_simulated(sizing, row),
        *_cost(sizing, row),
        f"The software was mcsim {__version__}.",
    ]
    return " ".join(sentences)


def _design(sizing: xr.Dataset, row: pd.Series) -> Iterator[str]:
    attrs = sizing.attrs
    names = [*map(named, json.loads(attrs["modalities"]))]
    purpose = ""
    if len(names) == 2:
        purpose = f", to compare {names[0]} with {names[1]}"
    elif has_named_modalities(sizing):
        purpose = f", to assess {names[0]}"
    cases_read = with_prevalence(sizing, row["cases_needed"], attrs["prevalence"])
    yield (
        f"{counted(row.name, 'reader')} will read {cases_read}{purpose} (design: "
        f"{attrs['design']})."
    )
    yield from groups_meaning(sizing)
    if attrs["readings"] > 1:
        yield f"Each case will be read {attrs['readings']} times."
    if attrs["per_patient"] > 1:
        cases = attrs["per_patient"]
        yield (
            f"A patient will give {cases:.3g} cases on average, and be the sampled unit, so about "
            f"{math.ceil(row['cases_needed'] / cases):,} patients are needed."
        )


def _purpose(sizing: xr.Dataset, with_level: bool, verb: str = "is") -> str:
    attrs = sizing.attrs
    if attrs["measure"] == "power":
        level = f", in a test that is {sides(sizing)}" if with_level else ""
        target = percent(attrs["target"])
        return f"The study {verb} sized for {target} {power_name(sizing)} {aim(sizing)}{level}."
    return (
        f"The study {verb} sized for a {interval_name(sizing)} that is on average "
        f"{attrs['target']:g} wide."
    )


def _each_endpoint(sizing: xr.Dataset, row: pd.Series) -> Iterator[str]:
    powers = powers_at_need(sizing, row)
    if not powers:
        return
    each = joined([f"{power:.1%} for {label}" for label, power in powers.items()])
    yield (
        "The endpoints are co-primary: the study succeeds only if every one passes, so the level "
        f"needs no adjustment. The power is {each}. The joint power takes their tests as "
        f"independent, and is at least {least_joint_power(powers):.1%} whatever their correlation."
    )


def _analysis(sizing: xr.Dataset, row: pd.Series) -> Iterator[str]:
    """The sentences on the analysis. A sizing that an earlier version saved has fewer attrs."""
    attrs = sizing.attrs
    test = planned_test(sizing)
    whose = "readers' mean"
    if row.name == 1:
        whose = "reader's" if has_truths(sizing) else "reader's mean"
    yield f"The analysis will be of the {whose} {attrs.get('definition', attrs['endpoint'])}."
    algorithms = [attrs["algorithm"]] if attrs["algorithm"] else []
    yield from test.variance_sentences(PROTOCOL, attrs["per_patient"] > 1, algorithms)
    yield from json.loads(attrs.get("procedure", "[]"))
    words = test.named_test(row["test"], is_crossed=attrs.get("is_crossed", True))
    if is_difference(sizing):
        yield f"{'Each' if len(aims(sizing)) > 1 else 'The'} difference will be tested by {words}."
    else:
        yield f"The interval will come from {words}."
    if any(own.margin for own in aims(sizing).values()) and row["test"] == "hillis":
        further = test.further_test([attrs.get("single_test", "korn_graubard")])
        yield f"Non-inferiority must also pass {further}."
    if is_one_sided(sizing):
        yield _one_sided_tests(sizing)
    else:
        yield from test.level_sentences(PROTOCOL, has_differences=is_difference(sizing))


def _one_sided_tests(sizing: xr.Dataset) -> str:
    limits = []
    end, passes = ("upper", "be below") if is_lower_better(sizing) else ("lower", "exceed")
    sign = 1 if is_lower_better(sizing) else -1
    for label, own in aims(sizing).items():
        if own.margin is None:
            limits.append(f"{own.goal:.10g} for the {label}")
        else:
            limits.append(f"{sign * own.margin:zg} for the difference in {label}")
    tested, *reference = compared(sizing)
    opening = "Testing will be"
    if reference:
        opening = f"In the primary analysis, {tested} will be tested against {reference[0]},"
    return (
        f"{opening} {sides(sizing)}: the {end} limit of the two-sided "
        f"{planned_test(sizing).confidence} interval must {passes} {joined(limits)}."
    )


def _grounds(sizing: xr.Dataset, row: pd.Series) -> Iterator[str]:
    """The sentences on what the size rests on."""
    yield true_values(sizing)
    yield sizing.attrs["origin"]
    if assumed := json.loads(sizing.attrs["assumed"]):
        listed = "; ".join(f"{ASSUMED[name]} is {value:.3g}" for name, value in assumed.items())
        yield f"It was assumed that {listed}."
    if row.name in rough_readers(sizing):
        yield f"The size is rough, since {WHY_ROUGH}."
    if span := _range(sizing, row):
        yield f"Allowing for the pilot's sampling error, the 80% range of {span}."


def _range(sizing: xr.Dataset, row: pd.Series) -> str | None:
    """What a pilot's range is of, and its ends."""
    size = given_size(sizing)
    if size is not None and size["n_readers"] == row.name:
        subject = "the detectable effect"
        ends = effect_range(size)
        why_open = "so small a study may be unable to detect any effect"
    elif has_fixed_cases(sizing):
        subject = "the readers needed"
        ends = range_words(sizing.sel(n_cases=row["cases_needed"]), "readers_needed")
        why_open = "readers may differ too much"
    else:
        subject = "the cases needed"
        ends = pilot_range(row)
        why_open = "these readers may be too few for any number of cases"
    low, _, high = ends.partition(" to ")
    if high == OUT_OF_REACH:
        return f"{subject} starts at {low} and has no upper end, since {why_open}"
    return f"{subject} is {ends}" if ends else None


def _cost(sizing: xr.Dataset, row: pd.Series) -> list[str]:
    is_cheapest = "cheapest_readers" in sizing and sizing["cheapest_readers"].item() == row.name
    return cost_sentences(sizing) if is_cheapest else []


def _simulated(sizing: xr.Dataset, row: pd.Series) -> Iterator[str]:
    measure = sizing.attrs["measure"]
    if pd.notna(row.get(f"simulated_{measure}")):
        yield (
            f"In simulated studies of this size, analysed in the same way, the {measure} was "
            f"{with_error(sizing, row)}."
        )
    if pd.notna(errors := row.get("simulated_type_one_error")):
        yield f"Their type I error was {errors:.3f}, where the test is {sides(sizing)}."
