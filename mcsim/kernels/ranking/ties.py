"""The walk through one reading's sorted scores, a run of ties at a time.

`scores` has the n0 absent cases first, and NaN for a case that was not read. `order` lists cases
by their scores. `weights` has one for each case, or is None if all weigh 1.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper


@helper
def cases_read(scores: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The order without the unread cases, which a sort puts last."""
    stop = len(order)
    while stop and np.isnan(scores[order[stop - 1]]):
        stop -= 1
    return order[:stop]


@helper
def end_of_ties(scores: np.ndarray, order: np.ndarray, start: int) -> int:
    """The first place in the order, after `start`, whose case has another score."""
    score = scores[order[start]]
    stop = start + 1
    while stop < len(order) and scores[order[stop]] == score:
        stop += 1
    return stop


@helper
def weight_of(weights: Any, case: int) -> Any:
    """numba compiles only the branch that applies, so unweighted sums stay whole numbers."""
    if weights is None:
        return 1
    return weights[case]


@helper
def fill_placements(scores: Any, order: Any, n0: int, weights: Any, out: np.ndarray) -> None:
    """Give each case in a rising order its weighted sum of 2s against the other truth's there."""
    absent_below = 0
    present_left = 0
    for case in order:
        present_left += (case >= n0) * weight_of(weights, case)
    start = 0
    while start < len(order):
        stop = end_of_ties(scores, order, start)
        tied_absent = 0
        tied_present = 0
        for place in range(start, stop):
            weight = weight_of(weights, order[place])
            tied_absent += (order[place] < n0) * weight
            tied_present += (order[place] >= n0) * weight
        of_absent = 2 * present_left - tied_present
        of_present = 2 * absent_below + tied_absent
        for place in range(start, stop):
            out[order[place]] = of_absent if order[place] < n0 else of_present
        absent_below += tied_absent
        present_left -= tied_present
        start = stop
