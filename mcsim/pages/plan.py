"""The page of a sizing."""

import json
from typing import Any

import xarray as xr

from mcsim.figures.plans import power, trade_off
from mcsim.pages.page import Page, by_short_name, picture, short_name
from mcsim.planning import summary
from mcsim.planning.protocol import promise, protocol_paragraph
from mcsim.studies.credits import references

_ALTERNATIVES = "Numbers of readers other than the protocol's are alternatives."


def plan_page(sizing: xr.Dataset) -> Page:
    paragraph = protocol_paragraph(sizing)
    measure = sizing.attrs["measure"]
    contours = f"The {measure} by readers and cases. The line joins the cases that are needed."
    costs = "The least cost of reaching the target, by readers and groups."
    sections: dict[str, list[Any]] = {
        "For the protocol": [paragraph, references(paragraph)],
        "Cases needed": [
            summary.the_study(sizing),
            len(sizing["n_readers"]) > 1 and _ALTERNATIVES,
            summary.needs_table(sizing),
            summary.simulation_table(sizing),
            summary.notes(sizing),
        ],
        measure.capitalize(): [
            picture(power(sizing, title=False), contours),
            summary.grid_table(sizing),
        ],
        "Cost": [
            summary.cheapest(sizing),
            "cost" in sizing and picture(trade_off(sizing, title=False, letters=False), costs),
        ],
        "Pilot": summary.account(sizing),
        "Assumptions": [summary.assumptions_table(sizing)],
    }
    answer = promise(sizing)
    checksums = by_short_name(json.loads(sizing.attrs["checksums"]))
    return Page(f"Study plan: {short_name(sizing.attrs['name'])}", [answer], sections, checksums)
