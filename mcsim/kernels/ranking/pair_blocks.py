"""The pairs of an absent and a present case that a pair term is summed over.

Runs of cases that the same rows read divide all pairs into rectangles. A large one may be thinned
to blocks along its diagonal, which hold each of its cases about equally often. Its cases are drawn
alike, so the blocks' sum, scaled up, has the mean of the whole. Patients can stand for cases.

The blocks' products are taken about each row's mean over all pairs, which is known. Otherwise they
would vary with how many lost comparisons happen to lie in the blocks.
"""

import math
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

_MOST_PAIRS_A_CASE = 50  # as with 100 cases of each truth
_BLOCK_SIDE = 32  # for the truth with fewer cases


class Blocks(NamedTuple):
    bounds: np.ndarray
    """[block, 4]: where its absent cases start and stop, and then its present ones."""
    weights: np.ndarray
    """[block]: how many pairs each of its own stands for."""


def has_many_pairs(n0: int, n1: int) -> bool:
    """Whether sorting the cases is quicker than comparing every pair."""
    return n0 * n1 > _MOST_PAIRS_A_CASE * (n0 + n1)


def run_edges(counts: np.ndarray) -> tuple[int, ...]:
    """The edges of the runs of equal columns in an array [row, case]."""
    changes = np.flatnonzero((counts[:, 1:] != counts[:, :-1]).any(axis=0)) + 1
    return 0, *changes.tolist(), counts.shape[1]


@lru_cache(maxsize=16)
def pair_blocks(edges0: tuple[int, ...], edges1: tuple[int, ...], may_thin: bool) -> Blocks:
    """From the edges of each truth's runs."""
    bounds = []
    weights = []
    for (start0, stop0), (start1, stop1) in product(pairwise(edges0), pairwise(edges1)):
        n0 = stop0 - start0
        n1 = stop1 - start1
        parts = math.ceil(min(n0, n1) / _BLOCK_SIDE) if may_thin and has_many_pairs(n0, n1) else 1
        cuts0 = start0 + np.arange(parts + 1) * n0 // parts
        cuts1 = start1 + np.arange(parts + 1) * n1 // parts
        bounds.append(np.column_stack([cuts0[:-1], cuts0[1:], cuts1[:-1], cuts1[1:]]))
        weights += [n0 * n1 / (np.diff(cuts0) @ np.diff(cuts1))] * parts
    return Blocks(np.concatenate(bounds), np.array(weights))
