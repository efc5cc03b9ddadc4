"""The page of a sizing."""

import json
from typing import Any

import xarray as xr

from mcsim.figures.plan_figures import power, trade_off
from mcsim.planning.prose import plan_summary
from mcsim.planning.prose.protocol import promise, protocol_paragraph
from mcsim.reports.page import Page, by_short_name, picture, short_name
from mcsim.stats.credits import references

_ALTERNATIVES = "Numbers of readers other than the protocol's are alternatives."


def plan_page(sizing: xr.Dataset) -> Page:
    paragraph = protocol_paragraph(sizing)
    measure = sizing.attrs["measure"]
    contours = f"The {measure} by readers and cases. The line joins the cases that are needed."
    costs = "The least cost of reaching the target, by readers and groups."
    alternatives = _ALTERNATIVES if len(sizing["n_readers"]) > 1 else None
    cost_figure = None
    if "cost" in sizing:
        cost_figure = picture(trade_off(sizing, title=False, letters=False), costs)
    sections: dict[str, list[Any]] = {
        "For the protocol": [paragraph, references(paragraph)],
        "Cases needed": [
            plan_summary.the_study(sizing),
            alternatives,
            plan_summary.needs_table(sizing),
            plan_summary.simulation_table(sizing),
            plan_summary.notes(sizing),
        ],
        measure.capitalize(): [
            picture(power(sizing, title=False), contours),
            plan_summary.grid_table(sizing),
        ],
        "Cost": [plan_summary.cheapest(sizing), cost_figure],
        "Pilot": plan_summary.account(sizing),
        "Assumptions": [plan_summary.assumptions_table(sizing)],
    }
    answer = promise(sizing)
    checksums = by_short_name(json.loads(sizing.attrs["checksums"]))
    return Page(f"Study plan: {short_name(sizing.attrs['name'])}", [answer], sections, checksums)
