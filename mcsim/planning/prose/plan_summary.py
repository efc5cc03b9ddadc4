"""A sizing as sentences and tables."""

import json
import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common.text_report import Report, TextTable
from mcsim.common.wording import counted, joined
from mcsim.planning.planned import MOST_READERS
from mcsim.planning.prose import plan_tables
from mcsim.planning.prose.aim_words import (
    endpoint_powers,
    has_fixed_cases,
    has_named_modalities,
    is_lower_better,
    the_study,
)
from mcsim.planning.prose.cost_words import cheapest, cost_table
from mcsim.planning.prose.plan_tables import (
    OUT_OF_REACH,
    by_readers,
    effect_words,
    is_withdrawn,
    pilot_range,
    range_words,
)
from mcsim.studies.prose.phrases import contrast_name

_WIDTH = 100
WHY_ROUGH = (
    "the formula is unreliable with so few cases, calls or mistakes, or so far from the pilot's "
    "values, and this kind of plan cannot be simulated"
)


def rough_readers(sizing: xr.Dataset) -> list[int]:
    """The numbers of readers whose size would have been simulated, had that been possible."""
    rough = json.loads(sizing.attrs.get("rough_readers", "[]"))
    return [count for count in rough if count in sizing["n_readers"]]


def given_size(sizing: xr.Dataset) -> xr.Dataset | None:
    """The part for the size whose detectable effect the plan is for, if it is for one."""
    size = {f"n_{name}": sizing.attrs.get(f"given_{name}") for name in ("readers", "cases")}
    is_there = all(count in sizing[dim].values.tolist() for dim, count in size.items())
    return sizing.sel(size) if is_there else None


def effect_range(size: xr.Dataset) -> str:
    """The range of the detectable effect that a pilot allows, or "" for another source."""
    return range_words(size, "detectable_effect", effect_words)


def detected(sizing: xr.Dataset) -> str | None:
    """A sentence on the effect that the rest of the sizing is for, if that was not given."""
    size = given_size(sizing)
    if size is None:
        return None
    kind = "fall" if is_lower_better(sizing) else "effect"
    span = f" (80% range {effect_range(size)})" if effect_range(size) else ""
    return (
        f"With {counted(size['n_readers'].item(), 'reader')} and "
        f"{counted(size['n_cases'].item(), 'case')}, the smallest detectable {kind} is "
        f"{effect_words(size['detectable_effect'].item())}{span}. The rest of this plan is for "
        "that effect."
    )


def _range_notes(ranges: list[str], what: str, how_often: str) -> Iterator[str]:
    if any(ranges):
        yield f"The range allows for the pilot's own error, and {how_often}."
    if any(OUT_OF_REACH in own for own in ranges):
        yield f"Where it ends in “{OUT_OF_REACH}”, readers may differ so much that {what}."


def _notes_on_cases(sizing: xr.Dataset, rows: list[pd.Series]) -> Iterator[str]:
    yield from _range_notes(
        [*map(pilot_range, rows)],
        "no number of cases would be enough",
        "holds the cases that are truly needed about 80% of the time or more",
    )
    if any(abs(row["cases_needed"] - row.get("formula_cases", np.nan)) > 0 for row in rows):
        yield (
            "Where the formula's size fell short, or its power was over 3 points off, the "
            "simulation set the cases."
        )
    if "formula_cases" in sizing and not sizing.attrs["simulate"]:
        yield "Sizes for which the formula is too rough were simulated."
    if rough := rough_readers(sizing):
        yield f"The size for {joined([*map(str, rough)])} readers is rough, since {WHY_ROUGH}."
    if any(map(is_withdrawn, rows)):
        yield "A size is withdrawn where its analysis errs too often; try more readers."
    if any(np.isnan(row["cases_needed"]) and not is_withdrawn(row) for row in rows):
        yield "Where no number of cases is enough, add readers."
        yield from more_readers(sizing)


def more_readers(sizing: xr.Dataset) -> Iterator[str]:
    """A sentence on how many readers would do, where none of the tabulated numbers does."""
    if found := json.loads(sizing.attrs.get("more_readers", "[]")):
        fewest, more, cases = found
        yield (
            f"At least {fewest} readers are needed, and by the formula {more} readers would need "
            f"{cases:,} cases."
        )


def notes(sizing: xr.Dataset) -> list[str]:
    found = []
    if sizing.attrs["either_way"]:
        found.append("No reference was named, so the plan is for the harder of the two directions.")
    if endpoint_powers(sizing):
        found.append(
            "Every endpoint must pass. The joint power takes their tests as independent; "
            "“joint, at least” holds however they are correlated, as they may be through readers' "
            "thresholds or through patients who have cases of both truths."
        )
    if has_fixed_cases(sizing):
        sizes = [sizing.sel(n_cases=cases) for cases in sizing["n_cases"].values]
        ranges = [range_words(size, "readers_needed") for size in sizes]
        found += _range_notes(
            ranges, f"{MOST_READERS} of them would be too few", "is only a rough guide"
        )
    else:
        found += _notes_on_cases(sizing, [row for _, row in by_readers(sizing).iterrows()])
    lacks_effect = "detectable_effect" in sizing and sizing["detectable_effect"].isnull().any()
    if lacks_effect or OUT_OF_REACH in (detected(sizing) or ""):
        found.append(f"An effect is “{OUT_OF_REACH}” if no possible one has the wanted power.")
    if sizing.attrs["zeroed"]:
        found.append(
            "By chance, the pilot gave negative estimates for some parts of the variance "
            f"({sizing.attrs['zeroed']}), and the plan takes those as 0."
        )
    if "α4" in sizing.attrs["zeroed"]:
        found.append("α4 is how much readers really differ, so more readers may be needed.")
    return found


def account(sizing: xr.Dataset) -> list[str]:
    """Sentences on what the pilot held, as its analysis gives them."""
    sentences = json.loads(sizing.attrs["account"])
    return [f"In the pilot, {sentences[0]}", *sentences[1:]] if sentences else []


def heading(sizing: xr.Dataset) -> str:
    attrs = sizing.attrs
    modalities = json.loads(attrs["modalities"])
    is_named = has_named_modalities(sizing)
    return f"{attrs['name']} for {contrast_name(modalities)}" if is_named else attrs["name"]


def _with_wrapped_title(part: str | TextTable) -> str | TextTable:
    if isinstance(part, str):
        return part
    title = textwrap.fill(part.title, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return part._replace(title=title)


def summary(sizing: xr.Dataset) -> Report:
    parts = (
        plan_tables.assumptions_table,
        plan_tables.detectable_table,
        detected,
        plan_tables.grid_table,
        plan_tables.needs_table,
        plan_tables.endpoints_table,
        plan_tables.simulation_table,
        cheapest,
        cost_table,
    )
    return [
        "\n".join([heading(sizing), *account(sizing), the_study(sizing)]),
        *map(_with_wrapped_title, filter(None, (part(sizing) for part in parts))),
        "\n".join(notes(sizing)),
    ]
