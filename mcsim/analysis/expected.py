"""The test that a study is expected to make, from the coefficients of its variance."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcsim.analysis.estimands.base import Estimand
from mcsim.analysis.power import Modality, Outlook, Variance
from mcsim.analysis.tests import Sample
from mcsim.data.design import Design
from mcsim.theory.expansion import PART_OF_TERM, READER_PART, by_readers


def variance_weights(weights: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, ...]:
    """Split weights[..., pair of modalities, term] into those of the spread, of the rest of the
    tested variance, and of what is not tested since either modality's readers are `fixed`."""
    untested = weights * (PART_OF_TERM[: weights.shape[-1]] == READER_PART) * fixed[:, None]
    cases = np.where(fixed[:, None], weights - untested, by_readers(weights)[1])
    return weights - untested - cases, cases, untested


class Sizes(NamedTuple):
    """Of a whole study. The fields may be arrays."""

    n_readers: Any
    absent_patients: Any
    present_patients: Any


def outlook(
    estimand: Estimand,
    design: Design,
    fixed: Sequence[bool],
    sizes: Sizes,
    contrast: np.ndarray,
    means: np.ndarray,
    variance_of: Callable[[np.ndarray], Variance],
) -> Outlook:
    """For a contrast. `fixed` and `means` have an entry for each of the study's modalities."""
    shares = [1 if paired else len(contrast) for paired in design.paired]
    readers, *patients = (size / share for size, share in zip(sizes, shares, strict=True))
    used = sorted(np.flatnonzero(contrast).tolist(), key=lambda modality: -contrast[modality])
    modalities = []
    for modality in used:
        sample = Sample(math.inf if fixed[modality] else readers, dict(enumerate(patients)))
        own = variance_of(np.eye(len(contrast))[modality])
        modalities.append(Modality(means[modality], own, sample))
    panels = 1 if design.paired_readers else len(used)
    spread_df = panels * np.maximum(readers - 1, 1)
    return Outlook(estimand, modalities, variance_of(contrast), spread_df)
