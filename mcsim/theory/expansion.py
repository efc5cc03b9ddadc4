"""The seven- and ten-term expansions (Eqs. 28 and 121–124)."""

from typing import Any

import numpy as np

TEN_NAMES = ("α1", "α2", "α3", "α4", "β1", "β2", "β3", "δ1", "δ2", "δ3")
VARIANCE_PARTS = {
    "case": slice(0, 3),
    "reader": slice(3, 4),
    "reader×case": slice(4, 7),
    "noise": slice(7, 10),
}

MERIT_TERMS = ("case", "reader and reader×case", "noise")
"""Those of Eq. 116, which holds for any estimand."""

THIRTEEN_NAMES = (*TEN_NAMES[:4], "α5", "α6", "α7", *TEN_NAMES[4:])
ALPHA, BETA, DELTA = slice(0, 7), slice(7, 10), slice(10, 13)
TEN = [0, 1, 2, 3, 7, 8, 9, 10, 11, 12]
"""Places among the thirteen values α1..α7, β1..β3, δ1..δ3."""

THIRTEEN_FROM_TEN = np.eye(13)[:, TEN]
THIRTEEN_FROM_TEN[4:7] = THIRTEEN_FROM_TEN[BETA] + THIRTEEN_FROM_TEN[DELTA]


def _by_cases(moments: np.ndarray, apart: np.ndarray) -> np.ndarray:
    _, same_absent, same_present, both = moments
    first, second = same_absent - apart, same_present - apart
    return np.array([first, second, both - apart - first - second])


def coefficients(moments: np.ndarray) -> np.ndarray:
    """The thirteen coefficients from moments[relation, pattern, ...].

    Relations: other reader, same reader read afresh, same reading. Patterns: no case shared, the
    absent one, the present one, both. A constant added to all moments changes nothing. Without
    the moments of a second reading, β and δ are NaN.
    """
    other_reader, afresh, same_reading = moments
    case = _by_cases(other_reader, other_reader[0])
    one_reading, lasting = _by_cases(same_reading, afresh[0]), _by_cases(afresh, afresh[0])
    reader = afresh[:1] - other_reader[:1]
    return np.concatenate([case, reader, one_reading - case, lasting - case, one_reading - lasting])


def _ten_weights(case: Any, same_reader: Any, k: Any) -> np.ndarray:
    noise = [weight / k for weight in same_reader[1:]]
    return np.stack(np.broadcast_arrays(*case, *same_reader, *noise), axis=-1)


def weights(n_readers: Any, n0: Any, n1: Any, k: Any = 1) -> np.ndarray:
    """[..., 10]: what multiplies each of the ten coefficients in a fully crossed study."""
    absent, present = 1 / np.asarray(n0, float), 1 / np.asarray(n1, float)
    case = [absent, present, absent * present]
    return _ten_weights(case, [weight / n_readers for weight in (1.0, *case)], k)


def design_weights(spans: np.ndarray, k: int) -> np.ndarray:
    """[modality, modality, 10]: the weights in the covariance of two modalities' AUCs.

    `spans` is [modality, reader, truth, (start, stop)]. In place of 1/N, two readings have the
    number of cases that they share over the product of the numbers that they read.
    """
    result = np.empty((len(spans), len(spans), 10))
    counts = np.maximum(spans[..., 1] - spans[..., 0], 1)
    readers = spans[..., 0, 1] > 0
    for a, b in np.ndindex(result.shape[:2]):
        first, second = spans[a, :, None], spans[b, None]
        shared = np.minimum(first[..., 1], second[..., 1]) - np.maximum(
            first[..., 0], second[..., 0]
        )
        absent, present = np.moveaxis(
            shared.clip(0) / (counts[a, :, None] * counts[b, None]), -1, 0
        )
        case = [absent, present, absent * present]
        same_reader = [np.sum(readers[a] & readers[b]), *map(np.trace, case)]
        pairs = readers[a].sum() * readers[b].sum()
        result[a, b] = _ten_weights([part.sum() for part in case], same_reader, k) / pairs
    return result
