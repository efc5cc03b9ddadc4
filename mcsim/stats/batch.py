"""A batch of studies that share one layout. A real study is a batch of one."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mcsim.errors import InputError
from mcsim.kernels.ranking.pair_blocks import has_many_pairs
from mcsim.kernels.ranking.placements import Placements, placements
from mcsim.stats.layout import Layout

ABSENT = 0
PRESENT = 1
_TRUTH_NAMES = "absent", "present"


def _distinct(patients: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(patients)))


@lru_cache(maxsize=4)
def _with_shares(layout: Layout, shares: int) -> Layout:
    absent, present = layout.read
    return Layout(layout.modality, layout.reader, (absent, present.repeat(shares, axis=1)))


@dataclass(frozen=True, eq=False)
class Batch:
    """Scores are C-contiguous arrays [row, case, study], with NaN where the layout has no read."""

    layout: Layout
    absent: np.ndarray
    present: np.ndarray
    patients: tuple[np.ndarray, np.ndarray] | None = None
    """For each truth, the patient of each case, numbered from 0 over both truths. None if every
    case is a patient of its own."""
    case_weights: tuple[np.ndarray, np.ndarray] | None = None
    """For each truth, how much each case counts in an estimate. Only their ratios within a truth
    matter, and a heavier case is still one case. None if all count alike."""
    may_thin_pairs: bool = False
    """Whether a large study's pair term may come from a fixed subset of its pairs of cases. That is
    unbiased only if their order says nothing of the cases, as in a simulation."""
    units: tuple[float, np.ndarray] | None = None
    """A factor, and an offset for each modality, that turn scores which keep only their order into
    those that a user is given. None if they are those already."""

    is_read_by_patient: bool = False
    """Whether a patient's cases are the sites on one image, and so count as one read."""
    study_patients: np.ndarray | None = None
    """[patient]: its number in the study that this batch is a part of. None if they are alike."""

    @classmethod
    def of_equal_shares(cls, layout: Layout, absent: np.ndarray, present: np.ndarray) -> Batch:
        """From present[row, case, share, study]. A case becomes the patient of its shares."""
        rows, n1, shares, studies = present.shape
        n0 = absent.shape[1]
        patients = (np.arange(n0), n0 + np.arange(n1).repeat(shares)) if shares > 1 else None
        present = present.reshape(rows, -1, studies)
        return cls(_with_shares(layout, shares), absent, present, patients, is_read_by_patient=True)

    def __post_init__(self) -> None:
        if self.case_weights is None:
            return
        both = zip(_TRUTH_NAMES, self.case_weights, (self.absent, self.present), strict=True)
        for truth, weights, scores in both:
            if np.shape(weights) != (scores.shape[1],):
                raise InputError(f"the {scores.shape[1]} {truth} cases need one weight each")
            if not np.all(np.isfinite(weights) & (weights > 0)):
                raise InputError(f"the weights of the {truth} cases must be finite and above 0")

    @property
    def studies(self) -> int:
        return self.absent.shape[2]

    def score_rows(self, studies: slice = slice(None)) -> np.ndarray:
        """[study and row, case]: the rows of each study in turn, with the absent cases first."""
        both = np.concatenate([self.absent[..., studies], self.present[..., studies]], axis=1)
        return np.ascontiguousarray(both.transpose(2, 0, 1)).reshape(-1, both.shape[1])

    @property
    def thins_pairs_of_cases(self) -> bool:
        return self.may_thin_pairs and has_many_pairs(self.absent.shape[1], self.present.shape[1])

    @cached_property
    def placements(self) -> Placements:
        """These take no account of weights."""
        return placements(self.absent, self.present)

    @cached_property
    def unequal_weights(self) -> np.ndarray | None:
        """[case]: the weights, with the absent cases first. None if they would change nothing."""
        if self.case_weights is None or all((own == own[:1]).all() for own in self.case_weights):
            return None
        return np.concatenate(self.case_weights, dtype=float)

    @property
    def is_weighted(self) -> bool:
        return self.unequal_weights is not None

    @property
    def has_plain_cases(self) -> bool:
        """Whether every case is a patient of its own, and those of a truth weigh the same."""
        return self.patients is None and not self.is_weighted

    @cached_property
    def read_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """For each truth, [row, case]: the case's weight, or 0 if the row did not read it."""
        if self.unequal_weights is None:
            return self.layout.read
        absent, present = np.split(self.unequal_weights, [self.absent.shape[1]])
        return self.layout.read[ABSENT] * absent, self.layout.read[PRESENT] * present

    @cached_property
    def total_weight(self) -> np.ndarray:
        """[truth, row]: the weight of all the cases that the row read."""
        if not self.is_weighted:
            return self.layout.workload
        return np.array([weights.sum(axis=1) for weights in self.read_weights])

    @cached_property
    def effective_workload(self) -> np.ndarray:
        """[truth, row]: how many cases of equal weight would be worth as much as those read."""
        if self.is_read_by_patient and self.patients is not None:
            squares = (self.patient_shares**2).sum(axis=2)
            return np.divide(1, squares, np.zeros_like(squares), where=squares > 0)
        if not self.is_weighted:
            return self.layout.workload
        squares = np.array([(weights**2).sum(axis=1) for weights in self.read_weights])
        return self.total_weight**2 / np.where(squares > 0, squares, 1)

    @cached_property
    def patient_of(self) -> tuple[np.ndarray, np.ndarray]:
        """As `patients`, with each case a patient of its own if there are none."""
        n0 = self.absent.shape[1]
        n1 = self.present.shape[1]
        return self.patients or (np.arange(n0), n0 + np.arange(n1))

    @cached_property
    def n_patients(self) -> int:
        return int(np.concatenate(self.patient_of).max()) + 1

    @cached_property
    def patient_counts(self) -> tuple[int, int]:
        """How many patients have an absent case, and how many a present one."""
        absent, present = map(_distinct, self.patient_of)
        return absent, present

    @cached_property
    def has_mixed_patients(self) -> bool:
        """Whether any patient has cases of both truths."""
        return self.patients is not None and bool(np.isin(*self.patients).any())

    def by_patient(self, values: np.ndarray, truth: int) -> np.ndarray:
        """[row, patient, ...]: values[row, case, ...] of one truth, summed within each patient."""
        order = np.argsort(self.patient_of[truth], kind="stable")
        patients, starts = np.unique(self.patient_of[truth][order], return_index=True)
        sums = np.zeros((len(values), self.n_patients, *values.shape[2:]))
        if self.patients is None:
            sums[:, patients] = values
        elif len(patients):
            sums[:, patients] = np.add.reduceat(values[:, order], starts, axis=1, dtype=float)
        return sums

    @cached_property
    def patient_shares(self) -> np.ndarray:
        """[truth, row, patient]: the patient's share of the weight of the cases that a row read."""
        held = np.array([self.by_patient(own, t) for t, own in enumerate(self.read_weights)])
        total = held.sum(axis=2, keepdims=True)  # so that a lone patient's share is exactly 1
        return held / np.where(total > 0, total, 1)

    @cached_property
    def overlap(self) -> np.ndarray:
        """[truth, row, row]: the chance that two cases, picked by weight from the two rows, are of
        the same patient."""
        if self.has_plain_cases:
            workload = self.layout.workload.clip(1)
            return self.layout.shared / (workload[:, None] * workload[..., None])
        return self.patient_shares @ self.patient_shares.swapaxes(1, 2)

    @cached_property
    def shared_patients(self) -> np.ndarray:
        """[truth, row, row]: the number of patients that both rows read."""
        if self.patients is None:
            return self.layout.shared
        seen = np.sign(self.patient_shares)
        return seen @ seen.swapaxes(1, 2)

    def counted_patients(self, modality: int, truth: int) -> int:
        """How many patients have a case of this truth that was read in a modality."""
        is_read = self.layout.read[truth][self.layout.rows_of(modality)].any(axis=0)
        return _distinct(self.patient_of[truth][is_read])

    def effective_patients(self, modality: int, truth: int) -> float:
        """How many equally weighted patients would be worth as much as those of a modality."""
        rows = self.layout.rows_of(modality)
        weight = self.layout.share[rows] / self.layout.share[rows].sum()
        return 1 / float(weight @ self.overlap[truth][np.ix_(rows, rows)] @ weight)

    def effective_reads(self, modality: int, truth: int) -> float:
        """How many reads of equal weight would make as steady a mean, were all independent."""
        rows = self.layout.rows_of(modality)
        weight = self.layout.share[rows] / len(self.layout.units_of(modality))
        return 1 / np.sum(weight**2 / self.effective_workload[truth, rows])

    def as_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """For users: each truth's [study, modality, reader, reading, case], NaN where unread."""
        if self.is_weighted:
            raise InputError("the cases have weights, which arrays of scores alone would lose")
        return self.layout.as_array(self.absent), self.layout.as_array(self.present)
