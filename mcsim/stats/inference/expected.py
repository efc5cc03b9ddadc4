"""The test that a study is expected to make, from the coefficients of its variance."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from mcsim.stats.batch import ABSENT, PRESENT
from mcsim.stats.case_lists import CaseLists
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.grouping import cases_of_each
from mcsim.stats.hypothesis_test import Scope
from mcsim.stats.inference.power import Modality, Outlook, Variance
from mcsim.stats.inference.suited import Sample
from mcsim.stats.real_layout import RealLayout
from mcsim.stats.theory.expansion import by_readers
from mcsim.stats.theory.terms import Terms

_NEXT_TO_NONE = 1e-30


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
    evenness: tuple[Any, Any] = (1, 1)
    """[truth]: how many patients of one size they are worth, over their number."""
    groups: Any = None
    """The groups of readers, if their number is not the design's."""
    worth: tuple[float, float] = (1, 1)
    """[truth]: what sampling weights leave of the worth of patients and of reads."""

    @classmethod
    def of_patients(cls, cells: list[Cell], patients: Sequence[Sequence[np.ndarray]]) -> Sizes:
        """From each cell's `Patients`."""
        n_readers, n0, n1, k = np.transpose(cells)
        sizes = [[cases_of_each(own) for own in of_cell] for of_cell in patients]
        absent, present = np.transpose([[len(own) for own in of_cell] for of_cell in sizes])
        squares = np.transpose([[own @ own for own in of_cell] for of_cell in sizes])
        evenness = n0**2 / squares[ABSENT] / absent, n1**2 / squares[PRESENT] / present
        return cls(n_readers, absent, present, k * (n0 + n1) / (absent + present), evenness)


def outlook(
    estimand: Estimand,
    design: Design,
    names: Sequence[str],
    scope: Scope,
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
        sample = _sample(design, sizes, names, scope.fixed_readers, names[modality])
        sample = sample._replace(
            patients={truth: own * sizes.worth[truth] for truth, own in sample.patients.items()},
            reads={truth: own * sizes.worth[truth] for truth, own in sample.reads.items()},
        )
        own = variance_of(np.eye(len(contrast))[modality])
        modalities.append(Modality(means[modality], own, sample))
    readers = sizes.n_readers / (1 if design.paired_readers else len(names))
    panels = 1 if design.paired_readers else len(used)
    spread_df = panels * np.maximum(readers - 1, 1)
    if design.like:
        of_panels = [own for own in used if names[own] != design.algorithm] or used
        spread_df = np.vectorize(partial(_real_df, design.like, tuple(names), tuple(of_panels)))(
            sizes.n_readers
        )
    return Outlook(estimand, modalities, variance_of(contrast), spread_df, scope.fixed_cases)


def _of_workloads(design: Design, readers: Any) -> tuple[Any, Any]:
    """How much light workloads raise the variance over cases: of the readers' mean, and of one."""
    if min(design.workloads) == 1:
        return 1.0, 1.0

    def of_panel(size: float) -> tuple[float, float]:
        workloads = np.array(design.workloads[: max(int(size), 1)])
        return np.mean(1 / np.maximum.outer(workloads, workloads)), np.mean(1 / workloads)

    return np.vectorize(of_panel)(readers)


def _real_lists(real: RealLayout, names: tuple[str, ...], readers: int) -> list[CaseLists]:
    """[modality]: the real study's cases, read once by so many readers."""
    return real.case_lists((int(readers), real.sizes["n0"], real.sizes["n1"], 1), names)


@lru_cache(maxsize=1024)
def _real_df(real: RealLayout, names: tuple[str, ...], used: tuple[int, ...], readers: int) -> int:
    """The spread's degrees of freedom: of the readers in common, or else of separate panels."""
    lists = _real_lists(real, names, readers)
    panels = [set(lists[modality].of_reader) for modality in used]
    common = set.intersection(*panels)
    return len(common) - 1 if len(common) > 1 else sum(max(len(own) - 1, 1) for own in panels)


class _Reach(NamedTuple):
    """How a modality's readers cover one truth's cases. All but `readers` are for each case."""

    readers: Any
    counted: Any
    patients: Any
    reads: Any


@lru_cache(maxsize=1024)
def _real_reach(
    real: RealLayout, names: tuple[str, ...], name: str, truth: int, readers: int
) -> _Reach:
    lists = _real_lists(real, names, readers)[names.index(name)]
    cases = real.layout.read[truth].shape[1]
    by_reader = np.zeros((len(lists.of_reader), cases))
    for row, (number,) in zip(by_reader, lists.of_reader.values(), strict=True):
        row[lists.distinct[number][truth]] = 1
    weights = by_reader / (by_reader.sum(axis=1, keepdims=True) * len(by_reader))
    by_case = weights.sum(axis=0)
    return _Reach(
        readers=len(by_reader),
        counted=np.mean(by_case > 0),
        patients=1 / (cases * np.sum(by_case**2)),
        reads=1 / (cases * np.sum(weights**2)),
    )


def _real_sample(
    real: RealLayout, sizes: Sizes, names: Sequence[str], is_fixed: bool, name: str
) -> Sample:
    """As `_regular_sample`, for a design that is like a real study."""
    by_truth = {ABSENT: sizes.absent_patients, PRESENT: sizes.present_patients}
    counted = {}
    patients = {}
    reads = {}
    for truth, count in by_truth.items():
        of_readers = np.vectorize(partial(_real_reach, real, tuple(names), name, truth))
        reach = _Reach(*of_readers(sizes.n_readers))
        counted[truth] = count * reach.counted
        patients[truth] = count * reach.patients
        reads[truth] = count * reach.reads * sizes.reads_a_patient
    return Sample(
        readers=reach.readers, is_fixed=is_fixed, counted=counted, patients=patients, reads=reads
    )


def _sample(
    design: Design, sizes: Sizes, names: Sequence[str], is_fixed: bool, name: str
) -> Sample:
    """What the estimate of the modality with this name will rest on."""
    is_algorithm = name == design.algorithm
    if design.like:
        whole = _real_sample(design.like, sizes, names, is_fixed or is_algorithm, name)
    else:
        whole = _regular_sample(design, sizes, len(names), is_fixed, name)
    worth = {truth: count * sizes.evenness[truth] for truth, count in whole.patients.items()}
    whole = whole._replace(patients=worth)
    if is_algorithm or not design.missing:
        return whole
    kept = 1 - design.missing
    counted = {}
    patients = {}
    for truth, reads in whole.reads.items():
        reads_each = reads / np.maximum(whole.counted[truth], _NEXT_TO_NONE)
        counted[truth] = whole.counted[truth] * (1 - design.missing**reads_each)
        # Each read's own chance of being lost makes the patients' weights uneven.
        unevenness = (
            whole.patients[truth] * design.missing / np.maximum(kept * reads, _NEXT_TO_NONE)
        )
        patients[truth] = whole.patients[truth] / (1 + unevenness)
    kept_reads = {truth: reads * kept for truth, reads in whole.reads.items()}
    return whole._replace(counted=counted, patients=patients, reads=kept_reads)


def _regular_sample(
    design: Design, sizes: Sizes, modalities: int, is_fixed: bool, name: str
) -> Sample:
    """The `_sample` before any read goes missing."""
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
    groups = design.groups if sizes.groups is None else sizes.groups
    reads_each = readers * sizes.reads_a_patient / (sparseness * groups)
    return Sample(
        readers=readers,
        is_fixed=is_fixed,
        counted={truth: count * max(design.workloads) for truth, count in counted.items()},
        patients={truth: count / overlap for truth, count in counted.items()},
        reads={truth: count * reads_each for truth, count in counted.items()},
    )
