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
_READERS_A_GROUP = 4  # which leaves two to each modality, so that every term can count


def can_tell(moments: Moments, design: Design, names: tuple[str, ...]) -> bool:
    """Whether every term that counts in a design is known."""
    readers = _READERS_A_GROUP * (design.like.sizes["n_readers"] if design.like else design.groups)
    weights = weights_without_cases(design, names, readers, 1, 1)
    counts = (weights > 0) & ~TEN.noise
    return not np.isnan(moments.only(TEN).coefficients[counts]).any()


def simplest_design(
    source: str, moments: Moments, names: tuple[str, ...], algorithm: str | None
) -> Design:
    """A fully crossed design, unless the pilot cannot tell how its modalities covary."""
    candidates = list(DESIGNS) if len(names) > 1 else ["crossed"]
    for candidate in candidates:
        design = Design.model_validate(DESIGNS[candidate] | {"algorithm": algorithm})
        if can_tell(moments, design, names):
            return design
    raise InputError(
        f"{source}: cannot give all coefficients of '{' - '.join(names)}'. A pilot needs two or "
        "more readers who read some of the same cases, in each modality."
    )


def rows_of(layout: Layout, chosen: list[int]) -> np.ndarray:
    return np.flatnonzero(np.isin(layout.modality, chosen))


def readers_rows(study: Study, chosen: list[int]) -> np.ndarray:
    """The rows of some modalities, without those of an algorithm unless it is alone."""
    of_readers = [modality for modality in chosen if modality not in study.algorithms]
    return rows_of(study.batch.layout, of_readers or chosen)


def case_counts(study: Study, chosen: list[int]) -> np.ndarray:
    """[truth]: the cases that were read in some modalities."""
    layout = study.batch.layout
    return np.array([read[rows_of(layout, chosen)].any(axis=0).sum() for read in layout.read])


def cases_a_patient(study: Study) -> np.ndarray:
    """[truth]: how many cases are worth one patient. Large patients weigh more than small ones."""
    sizes = [np.bincount(patients) for patients in study.batch.patient_of]
    return np.array([(own**2).sum() / own.sum() if own.any() else 1 for own in sizes])


def usual_readings(layout: Layout, rows: np.ndarray) -> np.ndarray:
    """How often a reader most commonly read a case; several numbers if they are as common."""
    read = np.hstack(layout.read)[rows]
    first_rows = np.flatnonzero(np.diff(layout.unit[rows], prepend=-1))
    readings = np.add.reduceat(read, first_rows, dtype=np.int32)  # [unit, case]
    frequencies = np.bincount(readings[readings > 0])
    return np.flatnonzero(frequencies == frequencies.max())
