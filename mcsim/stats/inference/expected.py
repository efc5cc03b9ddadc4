"""The test that a study is expected to make, from the coefficients of its variance."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcsim.stats.batch import ABSENT, PRESENT
from mcsim.stats.design import Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.inference.power import Modality, Outlook, Variance
from mcsim.stats.inference.suited import Sample
from mcsim.stats.theory.expansion import by_readers
from mcsim.stats.theory.terms import Terms


def variance_weights(weights: np.ndarray, terms: Terms, fixed: np.ndarray) -> Variance:
    """Split weights[..., pair of modalities, term] into those of each part of a variance.

    `fixed` marks the pairs in which either modality's readers are fixed.
    """
    of_readers = weights * terms.reader
    untested = of_readers * fixed[:, None]
    _, of_two_readers = by_readers(weights, terms)
    cases = np.where(fixed[:, None], weights - untested, of_two_readers)
    return Variance(of_readers - untested, weights - of_readers - cases, cases, untested)


class Sizes(NamedTuple):
    """The sizes of a whole study. The fields may be arrays."""

    n_readers: Any
    absent_patients: Any
    present_patients: Any
    reads_a_patient: Any
    """How many scores one reader gives a patient in one modality."""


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
    """What is expected of a contrast's test.

    `names` and `means` have an entry for each of the study's modalities, and `variance_of` gives
    the variance of any contrast of them.
    """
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


def _of_workloads(design: Design, readers: Any) -> tuple[Any, Any]:
    """How much light workloads raise the variance over cases: of the readers' mean, and of one."""
    if min(design.workloads) == 1:
        return 1.0, 1.0

    def of_panel(size: float) -> tuple[float, float]:
        workloads = np.array(design.workloads[: max(int(size), 1)])
        return np.mean(1 / np.maximum.outer(workloads, workloads)), np.mean(1 / workloads)

    return np.vectorize(of_panel)(readers)


def _sample(design: Design, sizes: Sizes, modalities: int, is_fixed: bool, name: str) -> Sample:
    """What the estimate of the modality with this name will rest on."""
    of_readers, of_absent, of_present = (1 if own else 1 / modalities for own in design.paired)
    counted = {
        ABSENT: sizes.absent_patients * of_absent,
        PRESENT: sizes.present_patients * of_present,
    }
    if name == design.algorithm:
        reads = {truth: count * sizes.reads_a_patient for truth, count in counted.items()}
        return Sample(readers=1, is_fixed=True, counted=counted, patients=counted, reads=reads)
    readers = sizes.n_readers * of_readers
    overlap, sparseness = _of_workloads(design, readers)
    reads_each = readers * sizes.reads_a_patient / (sparseness * design.groups)
    return Sample(
        readers=readers,
        is_fixed=is_fixed,
        counted={truth: count * max(design.workloads) for truth, count in counted.items()},
        patients={truth: count / overlap for truth, count in counted.items()},
        reads={truth: count * reads_each for truth, count in counted.items()},
    )
