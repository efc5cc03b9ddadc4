"""An additive model as the arrays that kernels draw it from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcsim.kernels.random.table_draws import CELLS, Lookup

# What a term is drawn anew for, in the order in which terms must come.
OF_PATIENT = 0
OF_CASE = 1
OF_READER = 2
OF_READER_AND_CASE = 3
NOISE_FACTOR = 4
"""A reader's lognormal factor on all noise. Its mean square is 1."""
NORMAL_NOISE = 5
"""Drawn as one normal with a reader×case effect, whose variance is `lasting`."""
OTHER_NOISE = 6
THRESHOLD_FACTOR = 7
"""A reader's lognormal factor on the thresholds' distances from their `middle`. Its mean is 1."""

NORMAL = -1
"""In place of a table's number. A table is scaled already, so its term's scale is 1."""

TERM = np.dtype(
    [
        ("level", np.int64),
        ("table", np.int64, 2),  # each of these three is by truth
        ("scale", np.float64, 2),
        ("lasting", np.float64, 2),
        ("correlation", np.float64),  # of a reader's or a patient's two normal effects
        ("middle", np.float64),
    ]
)


class Tables(NamedTuple):
    """Several `Lookup`s end to end, so that any number of them has the same type."""

    cells: np.ndarray
    stepped: np.ndarray
    guide: np.ndarray
    starts: np.ndarray
    pieces: np.ndarray
    edges: np.ndarray
    """[table + 1, (guide, pieces)]: where each begins."""


def packed(lookups: Sequence[Lookup], dtype: np.dtype) -> Tables:
    lengths = [(len(own.guide), len(own.starts)) for own in lookups]
    return Tables(
        cells=np.array([own.cells for own in lookups], dtype).reshape(-1, CELLS, 4),
        stepped=np.array([own.stepped for own in lookups], bool),
        guide=np.concatenate([np.empty(0, np.int32), *(own.guide for own in lookups)]),
        starts=np.concatenate([[], *(own.starts for own in lookups)]),
        pieces=np.concatenate([np.empty((0, 4)), *(own.pieces for own in lookups)]),
        edges=np.cumsum([(0, 0), *lengths], axis=0),
    )


class Recipe(NamedTuple):
    """One modality's studies of one size."""

    terms: np.ndarray
    key: np.ndarray
    """Three random words, from which all of its streams start."""
    names: np.ndarray
    """[term]: a number that tells its streams from others. Equal ones give equal draws."""
    tables: Tables
    separation: float
    has_lasting_effects: bool
    """Whether some term has a reader×case effect, which must be kept for further readings."""
    n0: int
    n1: int
    patient_effects: np.ndarray
    """[case], the absent ones first: which of its truth's draws OF_PATIENT it gets, if any."""
    links: np.ndarray
    """[patient with both truths, truth]: its two draws."""
    strip: int
    """How many studies are drawn together: 1, or LANES times a power of 2."""
