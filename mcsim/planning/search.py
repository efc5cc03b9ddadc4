"""The fewest cases that are enough, for several plans at once and in few trials."""

from collections.abc import Callable

import numpy as np

Surplus = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From some plans' numbers and a total for each: how far each lies beyond its target."""


def first_enough(surplus: Surplus, scanned: np.ndarray, plans: int) -> np.ndarray:
    """[plan]: the fewest cases with no negative surplus. NaN if no `scanned` total is enough.

    Power can fall again as cases take degrees of freedom away, so those are tried from the least.
    """
    short = np.full(plans, scanned[0] - 1)
    enough = np.full(plans, np.nan)
    at_short = np.zeros(plans)
    at_enough = np.zeros(plans)

    def note(rows: np.ndarray, totals: np.ndarray) -> None:
        found = surplus(rows, totals)
        reached = found >= 0
        enough[rows[reached]] = totals[reached]
        at_enough[rows[reached]] = found[reached]
        short[rows[~reached]] = totals[~reached]
        at_short[rows[~reached]] = found[~reached]

    for total in scanned:
        rows = np.flatnonzero(np.isnan(enough))
        if rows.size:
            note(rows, np.full(len(rows), total))
    while np.any(enough - short > 1):
        rows = np.flatnonzero(enough - short > 1)
        before = short[rows]
        # The surplus is nearly straight in 1/√N.
        share = at_short[rows] / (at_short[rows] - at_enough[rows])
        guess = ((1 - share) / np.sqrt(before) + share / np.sqrt(enough[rows])) ** -2
        note(rows, np.ceil(guess).clip(before + 1, enough[rows] - 1))
        # The end that stayed counts for less, so that it is soon replaced (the Illinois rule).
        has_stayed = short[rows] == before
        at_short[rows[has_stayed]] /= 2
        at_enough[rows[~has_stayed]] /= 2
    return enough
