"""The cheapest design of a sizing: what it costs, and what it is the cheapest of."""

import json
from typing import Any

import xarray as xr

from mcsim.common.text_report import TextTable, labelled
from mcsim.common.wording import counted, joined
from mcsim.planning.prose.aim_words import with_prevalence
from mcsim.planning.prose.plan_tables import with_error

_ITEMS = {
    "reader": ("readers", "a reader"),
    "case": ("cases", "a case"),
    "present": ("cases with the condition, extra", "more for a case with the target condition"),
    "read": ("reads", "a read"),
}
"""By price: the name of its row, and the words that follow it in a sentence."""


def _amount(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")


def _cheapest(sizing: xr.Dataset) -> dict[str, Any]:
    names = [name for name in map(str, sizing) if name.startswith("cheapest_")]
    return {name.removeprefix("cheapest_"): sizing[name].item() for name in names}


def _items(sizing: xr.Dataset) -> dict[str, list[float]]:
    """For each thing with a price, its number and that price. Earlier versions kept none."""
    return json.loads(sizing.attrs.get("cost_items", "{}")) if "cheapest_cost" in sizing else {}


def _numbers(values: list[int]) -> str:
    if len(values) > 3:
        return f"{values[0]} to {values[-1]}"
    return joined([str(value) for value in values], "or")


def _searched(sizing: xr.Dataset) -> str:
    """The designs that were compared."""
    readers = sizing["cost_readers"].values.tolist()
    groups = sizing["cost_groups"].values.tolist()
    parts = [f"{_numbers(readers)} {'reader' if readers == [1] else 'readers'}"]
    if len(groups) > 1:
        parts.append(f"{_numbers(groups)} groups of readers (each group has its own cases)")
    if prevalences := json.loads(sizing.attrs.get("cost_prevalences", "[]")):
        low, high = prevalences
        parts.append(f"{low:.0%} to {high:.0%} of cases with the target condition")
    return joined(parts)


def cost_sentences(sizing: xr.Dataset) -> list[str]:
    """Among what the design is the cheapest, and at which prices."""
    measure = sizing.attrs["measure"]
    sentences = []
    if "cost" in sizing:
        sentences.append(
            f"No other design reaches the wanted {measure} for less, among those with "
            f"{_searched(sizing)}."
        )
    prices = [f"{price:,.12g} {_ITEMS[name][1]}" for name, (_, price) in _items(sizing).items()]
    at_prices = f", at prices of {joined(prices)}" if prices else ""
    return [*sentences, f"The design costs {_amount(sizing['cheapest_cost'].item())}{at_prices}."]


def cheapest(sizing: xr.Dataset) -> str | None:
    if "cheapest_cost" not in sizing:
        return None
    best = _cheapest(sizing)
    readers = counted(best["readers"], "reader")
    if best["groups"] > 1:
        readers += f" in {best['groups']} groups"
    sentences = [
        f"The cheapest design has {readers} and "
        f"{with_prevalence(sizing, best['cases'], best['prevalence'])}.",
        *cost_sentences(sizing),
    ]
    measure = sizing.attrs["measure"]
    if f"simulated_{measure}" in best:
        sentences.append(f"Its simulated {measure} is {with_error(sizing, best)}.")
    return " ".join(sentences)


def cost_table(sizing: xr.Dataset) -> TextTable | None:
    items = _items(sizing)
    if not items:
        return None
    total = sizing["cheapest_cost"].item()
    columns = {
        "number": [*(_amount(count) for count, _ in items.values()), ""],
        "price": [*(f"{price:,.12g}" for _, price in items.values()), ""],
        "cost": [*(_amount(count * price) for count, price in items.values()), _amount(total)],
    }
    labels = [*(_ITEMS[name][0] for name in items), "total"]
    return labelled("Cost of the cheapest design, in the units of the prices", labels, columns)
