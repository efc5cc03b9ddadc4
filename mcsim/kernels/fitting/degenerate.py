"""Tables that have no single best curve within a model, and the curves that they are given.

As a or b runs off, binormal curves tend to a step: flat at one TPF from edge to edge, or upright at
one FPF. Proper curves tend only to the perfect step. If a step passes through every operating
point, no curve of the model does as well.
"""

import numpy as np

from mcsim.kernels.jit import helper, step

REGULAR, UNDETERMINED, STEP, AT_CHANCE, EMPTY = range(5)
"""The rule that gives a table its curve."""

RULE, A, B, LOG_LIKELIHOOD, FPF_1, TPF_1, FPF_2, TPF_2 = range(8)
"""The fields of a curve. One that is not regular is straight between the two corners given."""
FIELDS = 8

type _Corner = tuple[float, float]


@helper
def _set(curve: np.ndarray, rule: int, first: _Corner, second: _Corner) -> None:
    curve[RULE] = rule
    curve[FPF_1] = first[0]
    curve[TPF_1] = first[1]
    curve[FPF_2] = second[0]
    curve[TPF_2] = second[1]


@step
def classify(is_proper: bool, table: np.ndarray, curve: np.ndarray) -> None:
    """Write the rule of a merged table[category, truth], and its corners if it is not regular."""
    for field in range(FIELDS):
        curve[field] = np.nan
    absent = 0.0
    present = 0.0
    for k in range(len(table)):
        absent += table[k, 0]
        present += table[k, 1]
    if absent == 0 or present == 0:
        curve[RULE] = EMPTY
        return

    # The heights at which a flat step would meet every point, and the places for an upright one.
    lowest = 0.0
    highest = 1.0
    leftmost = 0.0
    rightmost = 1.0
    first = 1.0, 1.0
    last = 1.0, 1.0
    beats_chance = False
    alarms = 0.0
    hits = 0.0
    for k in range(len(table) - 1, 0, -1):
        alarms += table[k, 0]
        hits += table[k, 1]
        fpf = alarms / absent
        tpf = hits / present
        last = fpf, tpf
        if k == len(table) - 1:
            first = last
        beats_chance |= tpf > fpf
        if fpf < 1:
            lowest = tpf
        if fpf > 0:
            highest = min(highest, tpf)
        if tpf < 1:
            leftmost = fpf
        if tpf > 0:
            rightmost = min(rightmost, fpf)

    is_separated = abs(first[1] - first[0]) == 1
    if is_proper and len(table) > 1 and not beats_chance:
        _set(curve, AT_CHANCE, (0.0, 0.0), (1.0, 1.0))
    elif len(table) <= 2 and not is_separated:
        _set(curve, UNDETERMINED, first, last)
    elif leftmost == 0 and highest == 1:
        _set(curve, STEP, (0.0, 1.0), (1.0, 1.0))
    elif is_proper or (lowest > highest and leftmost > rightmost):
        curve[RULE] = REGULAR
    elif lowest == highest:
        _set(curve, STEP, (0.0, lowest), (1.0, lowest))
    elif leftmost == rightmost:
        _set(curve, STEP, (leftmost, 0.0), (leftmost, 1.0))
    else:
        _set(curve, UNDETERMINED, first, last)
