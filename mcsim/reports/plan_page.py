"""The page of a sizing."""

import json
from typing import Any

import xarray as xr

from mcsim.figures.plan_figures import power, trade_off
from mcsim.planning.prose import plan_summary, plan_tables
from mcsim.planning.prose.aim_words import has_fixed_cases, the_study
from mcsim.planning.prose.cost_words import cheapest, cost_table
from mcsim.planning.prose.protocol import promise, protocol_paragraph
from mcsim.reports.page import Page, by_short_name, picture, short_name
from mcsim.stats.credits import references

_ALTERNATIVES = "Numbers of readers other than the protocol's are alternatives."
_COSTS = (
    "The least cost of reaching the target, and the cases that it takes, by the number of readers. "
    "With several groups, the readers are divided so that each group reads its own set of cases."
)


def plan_page(sizing: xr.Dataset) -> Page:
    paragraph = protocol_paragraph(sizing)
    measure = sizing.attrs["measure"]
    needed = "readers" if has_fixed_cases(sizing) else "cases"
    contours = f"The {measure} by readers and cases. The line joins the {needed} that are needed."
    alternatives = _ALTERNATIVES if len(sizing["n_readers"]) > 1 else None
    cost_figure = None
    if "cost" in sizing:
        cost_figure = picture(trade_off(sizing, title=False, letters=False), _COSTS)
    sections: dict[str, list[Any]] = {
        "For the protocol": [paragraph, references(paragraph)],
        "Detectable effect": [plan_tables.detectable_table(sizing), plan_summary.detected(sizing)],
        f"{needed.capitalize()} needed": [
            the_study(sizing),
            alternatives,
            plan_tables.needs_table(sizing),
            plan_tables.endpoints_table(sizing),
            plan_tables.simulation_table(sizing),
            plan_summary.notes(sizing),
        ],
        measure.capitalize(): [
            picture(power(sizing, title=False), contours),
            plan_tables.grid_table(sizing),
        ],
        "Cost": [cheapest(sizing), cost_table(sizing), cost_figure],
        "Pilot": plan_summary.account(sizing),
        "Assumptions": [plan_tables.assumptions_table(sizing)],
    }
    answer = promise(sizing)
    checksums = by_short_name(json.loads(sizing.attrs["checksums"]))
    return Page(f"Study plan: {short_name(sizing.attrs['name'])}", [answer], sections, checksums)
