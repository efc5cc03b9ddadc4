"""The test that a study is expected to make, from the coefficients of its variance."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mcsim.stats.design import Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.inference.power import Modality, Outlook, Variance
from mcsim.stats.inference.suited import Sample
from mcsim.stats.theory.expansion import by_readers
from mcsim.stats.theory.terms import Terms


def variance_weights(weights: np.ndarray, terms: Terms, fixed: np.ndarray) -> Variance:
    """Split weights[..., pair of modalities, term] into those of each part. `fixed` marks the pairs
    in which either modality's readers are fixed."""
    of_readers = weights * terms.reader
    untested = of_readers * fixed[:, None]
    cases = np.where(fixed[:, None], weights - untested, by_readers(weights, terms)[1])
    return Variance(of_readers - untested, weights - of_readers - cases, cases, untested)


class Sizes(NamedTuple):
    """Of a whole study. The fields may be arrays."""

    n_readers: Any
    absent_patients: Any
    present_patients: Any
    reads_a_patient: Any
    """By one reader in one modality."""


def outlook(
    estimand: Estimand,
    design: Design,
    names: Sequence[str],
    fixed_readers: bool,
    sizes: Sizes,
    contrast: np.ndarray,
    means: np.ndarray,
    variance_of: Callable[[np.ndarray], Variance],
) -> Outlook:
    """For a contrast. `names` and `means` have an entry for each of the study's modalities."""
    used = sorted(np.flatnonzero(contrast).tolist(), key=lambda modality: -contrast[modality])
    modalities = []
    for modality in used:
        sample = _sample(design, sizes, len(names), fixed_readers, names[modality])
        own = variance_of(np.eye(len(contrast))[modality])
        modalities.append(Modality(means[modality], own, sample))
    readers = sizes.n_readers / (1 if design.paired_readers else len(names))
    panels = 1 if design.paired_readers else len(used)
    spread_df = panels * np.maximum(readers - 1, 1)
    return Outlook(estimand, modalities, variance_of(contrast), spread_df)


def _of_workloads(design: Design, readers: float) -> tuple[float, float]:
    """How much they raise the variance over cases: of two readers' mean, and of one reader."""
    workloads = np.array(design.workloads[: max(int(readers), 1)])
    return np.mean(1 / np.maximum.outer(workloads, workloads)), np.mean(1 / workloads)


def _sample(design: Design, sizes: Sizes, modalities: int, is_fixed: bool, name: str) -> Sample:
    shares = [1 if paired else 1 / modalities for paired in design.paired]
    counted = {0: sizes.absent_patients * shares[1], 1: sizes.present_patients * shares[2]}
    if name == design.algorithm:
        reads = {truth: count * sizes.reads_a_patient for truth, count in counted.items()}
        return Sample(1, True, counted, counted, reads)
    readers = sizes.n_readers * shares[0]
    overlap, sparseness = np.vectorize(partial(_of_workloads, design))(readers)
    reads_each = readers * sizes.reads_a_patient / (sparseness * design.groups)
    return Sample(
        readers=readers,
        is_fixed=is_fixed,
        counted={truth: count * max(design.workloads) for truth, count in counted.items()},
        patients={truth: count / overlap for truth, count in counted.items()},
        reads={truth: count * reads_each for truth, count in counted.items()},
    )
