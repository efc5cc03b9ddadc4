"""The Wilcoxon count when one truth has few cases: sort those, and look the others up among them.

Each lane searches its own study. A comparison picks the half that is left, so nothing is gathered.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from mcsim.kernels.jit import helper, step
from mcsim.kernels.ranking.pair_counts import count_with_ties
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import (
    Vector,
    aligned,
    convert,
    full,
    lane_bits,
    load,
    pointer,
    store,
    where,
)

_MOST_PIVOTS = 15  # they stay in registers


@intrinsic(prefer_literal=True)
def _look_up(typing: Any, size: Any, pivots: Any, score: Any) -> Any:
    """How many of 2ⁿ − 1 sorted pivots are below a score, and whether one equals it."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    result = types.Tuple([Vector(types.uint32, WIDTH), Vector(types.boolean, WIDTH)])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counts = context.get_value_type(result[0])
        start = context.get_constant(types.intp, 0)
        first = pointer(context, builder, pivots, values[1], start, WIDTH)
        places = map(counts.element, range(size.literal_value))
        left = [builder.load(builder.gep(first, [place])) for place in places]
        below = counts(None)
        next_up = left[len(left) // 2]
        while left:
            half = len(left) // 2
            above = builder.fcmp_ordered(">", values[2], left[half])
            next_up = builder.select(above, next_up, left[half])
            below = builder.select(above, builder.add(below, counts([half + 1] * WIDTH)), below)
            left = [builder.select(above, left[half + 1 + i], left[i]) for i in range(half)]
        tied = builder.fcmp_ordered("==", values[2], next_up)  # no other pivot could be equal
        return context.make_tuple(builder, result, [below, tied])

    return result(size, pivots, score), emit


@helper
def _sort_pivots(scores: np.ndarray, study: int, pivots: np.ndarray) -> None:
    """Sort each lane's scores into `pivots`, by insertion. Spare places hold infinity."""
    for i in range(len(scores)):
        score = load(scores, i * scores.shape[1] + study, WIDTH)
        for j in range(i):
            held = load(pivots, j * WIDTH, WIDTH)
            store(pivots, j * WIDTH, where(held > score, score, held))
            score = where(score > held, score, held)
        store(pivots, i * WIDTH, score)
    pivots[len(scores) * WIDTH :] = np.inf


@helper
def _look_up_all(size: int, pivots: np.ndarray, many: np.ndarray, study: int) -> Any:
    total = full(np.uint32(0), WIDTH)
    ties = 0
    for case in range(len(many)):
        below, tied = _look_up(size, pivots, load(many, case * many.shape[1] + study, WIDTH))
        total += below
        ties |= lane_bits(tied)
    return total, ties


@helper
def new_pivots(dtype: Any) -> np.ndarray:
    return aligned(_MOST_PIVOTS * WIDTH, dtype)


@step
def count_searched(few: np.ndarray, many: np.ndarray, pivots: np.ndarray, wins: np.ndarray) -> None:
    """Fill `wins` with the doubled count of pairs in which the score of `few` is lower."""
    for study in range(0, few.shape[1], WIDTH):
        total = full(np.uint32(0), WIDTH)
        for start in range(0, len(few), _MOST_PIVOTS):
            part = few[start : start + _MOST_PIVOTS]
            _sort_pivots(part, study, pivots)
            if len(part) <= 3:
                lower, ties = _look_up_all(3, pivots, many, study)
            elif len(part) <= 7:
                lower, ties = _look_up_all(7, pivots, many, study)
            else:
                lower, ties = _look_up_all(15, pivots, many, study)
            total += count_with_ties(part, many, study) if ties else lower + lower
        store(wins, study, convert(total, np.int64))
