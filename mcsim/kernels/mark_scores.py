"""From the scores of sites and lesions [case × most, study] to those that a wAFROC compares.

A case has only the first counts[case, study] of its places, and its shift is added to them all.
"""

import numpy as np

from mcsim.kernels.jit import kernel


@kernel
def highest_marks(
    scores: np.ndarray, most: int, counts: np.ndarray, shifts: np.ndarray, least: float
) -> np.ndarray:
    """[case, study]: the highest score that reaches `least`, or else −∞."""
    unmarked = scores.dtype.type(-np.inf)
    highest = np.full(counts.shape, unmarked)
    for case in range(len(counts)):
        best = highest[case]
        count = counts[case]
        for place in range(most):
            own = scores[case * most + place]
            for study in range(len(best)):
                is_higher = (place < count[study]) & (own[study] > best[study])
                best[study] = own[study] if is_higher else best[study]
        for study in range(len(best)):
            score = best[study] + shifts[case, study]
            best[study] = score if score >= least else unmarked
    return highest


@kernel
def shared_marks(
    scores: np.ndarray, shares: int, counts: np.ndarray, shifts: np.ndarray, least: float
) -> np.ndarray:
    """[case, share, study]: the lesions take a case's shares in turn. One under `least` is −∞."""
    unmarked = scores.dtype.type(-np.inf)
    cases, studies = counts.shape
    most = len(scores) // cases
    marks = np.empty((cases, shares, studies), scores.dtype)
    for case in range(cases):
        count = counts[case]
        for share in range(shares):
            mark = marks[case, share]
            for lesions in range(1, most + 1):
                own = scores[case * most + share % lesions]
                for study in range(studies):
                    mark[study] = own[study] if count[study] >= lesions else mark[study]
            for study in range(studies):
                score = mark[study] + shifts[case, study]
                mark[study] = score if score >= least else unmarked
    return marks
