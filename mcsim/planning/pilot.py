"""A pilot's own sizes, and the designs that it can tell of."""

import numpy as np

from mcsim.errors import InputError
from mcsim.planning.term_weights import weights_without_cases
from mcsim.stats.design import Design
from mcsim.stats.layout import Layout
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import TEN
from mcsim.studies.study import Study

_OTHER_CASES = {"paired_absent": False, "paired_present": False}
DESIGNS: dict[str, dict[str, bool]] = {
    "crossed": {},
    "crossover": {"crossover": True},
    "unpaired-cases": _OTHER_CASES,
    "unpaired-readers": {"paired_readers": False},
    "unpaired": _OTHER_CASES | {"paired_readers": False},
}
DESIGNS_WITH_OWN_CASES = "crossed", "unpaired-cases", "unpaired"
"""Those in which no two readers share a case, once they are split into enough groups."""
_READERS_A_GROUP = 4  # which leaves two to each modality, so that every term can count


def readers_a_group(design: Design) -> int:
    """If each reader has their own cases: one, or one for each of two modalities."""
    return 1 if design.paired_readers else 2


def can_tell(moments: Moments, design: Design, names: tuple[str, ...]) -> bool:
    """Whether every term that counts in a design is known."""
    readers = _READERS_A_GROUP * (design.like.sizes["n_readers"] if design.like else design.groups)
    weights = weights_without_cases(design, names, readers, 1, 1)
    counts = (weights > 0) & ~TEN.noise
    return not np.isnan(moments.only(TEN).coefficients[counts]).any()


def simplest_design(
    source: str,
    moments: Moments,
    names: tuple[str, ...],
    algorithm: str | None,
    has_own_cases: bool,
) -> Design:
    """A fully crossed design, unless the pilot cannot tell how its modalities covary."""
    candidates = list(DESIGNS_WITH_OWN_CASES if has_own_cases else DESIGNS)
    for candidate in candidates if len(names) > 1 else ["crossed"]:
        design = Design.model_validate(DESIGNS[candidate] | {"algorithm": algorithm})
        if can_tell(moments, design, names):
            return design
    raise too_few_readers(source, names)


def too_few_readers(source: str, names: tuple[str, ...]) -> InputError:
    return InputError(
        f"{source}: cannot give all coefficients of '{' - '.join(names)}'. A pilot needs two or "
        "more readers who read some of the same cases, in each modality."
    )


def rows_of(layout: Layout, chosen: list[int]) -> np.ndarray:
    return np.flatnonzero(np.isin(layout.modality, chosen))


def readers_rows(study: Study, chosen: list[int]) -> np.ndarray:
    """The rows of some modalities, without those of an algorithm unless it is alone."""
    of_readers = [modality for modality in chosen if modality not in study.algorithms]
    return rows_of(study.batch.layout, of_readers or chosen)


def has_own_cases(study: Study, chosen: list[int]) -> bool:
    """Whether no two readers share a case within any of some modalities, an algorithm aside."""
    layout = study.batch.layout
    read = np.hstack(layout.read)
    for modality in set(chosen) - study.algorithms:
        rows = rows_of(layout, [modality])
        by_reader = np.logical_or.reduceat(read[rows], _first_rows(layout, rows))
        if by_reader.sum(axis=0).max() > 1:
            return False
    return True


def has_lone_reader(study: Study, chosen: list[int]) -> bool:
    """Whether one of some modalities has a single reader, who is not an algorithm."""
    layout = study.batch.layout
    return any(len(layout.units_of(own)) == 1 for own in set(chosen) - study.algorithms)


def _first_rows(layout: Layout, rows: np.ndarray) -> np.ndarray:
    """The places among these rows at which a reader's readings in a modality begin."""
    return np.flatnonzero(np.diff(layout.unit[rows], prepend=-1))


def case_counts(study: Study, chosen: list[int]) -> np.ndarray:
    """[truth]: the cases that were read in some modalities."""
    layout = study.batch.layout
    return np.array([read[rows_of(layout, chosen)].any(axis=0).sum() for read in layout.read])


def cases_a_patient(study: Study) -> np.ndarray:
    """[truth]: how many cases are worth one patient. Large patients weigh more than small ones."""
    sizes = [np.bincount(patients) for patients in study.batch.patient_of]
    return np.array([(own**2).sum() / own.sum() if own.any() else 1 for own in sizes])


def worth_of_weights(study: Study) -> tuple[float, float]:
    """By truth, how many patients of equal weight a weighted one is worth."""
    batch = study.batch
    if batch.case_weights is None:
        return 1, 1

    def effective(patients: np.ndarray, weights: np.ndarray | None) -> float:
        totals = np.bincount(patients, weights)
        return float(totals.sum() ** 2 / (totals @ totals)) if totals.any() else 1

    by_truth = zip(batch.patient_of, batch.case_weights, strict=True)
    absent, present = (effective(own, weights) / effective(own, None) for own, weights in by_truth)
    return absent, present


def usual_readings(layout: Layout, rows: np.ndarray) -> np.ndarray:
    """How often a reader most commonly read a case; several numbers if they are as common."""
    read = np.hstack(layout.read)[rows]
    readings = np.add.reduceat(read, _first_rows(layout, rows), dtype=np.int32)  # [unit, case]
    frequencies = np.bincount(readings[readings > 0])
    return np.flatnonzero(frequencies == frequencies.max())
