"""Random reader studies in plain NumPy, for the audit of a trial's further questions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from mcsim.stats.batch import Batch
from mcsim.stats.grouping import renumbered
from mcsim.stats.layout import Layout

DESIGNS = "crossed", "crossed", "missing reads", "split plot", "crossover"


@dataclass(frozen=True)
class Trial:
    """Two modalities. A score's variance is 1, of which `reader_variance` is the reader's."""

    seed: int
    readers: int
    absent: int
    present: int
    per_patient: int
    design: str
    fixed_readers: bool
    reader_variance: float
    case_share: float
    sensitivity: float
    specificity: float
    gain: float
    """What the first modality adds to the present scores."""

    @classmethod
    def random(cls, seed):
        rng = np.random.default_rng([28, seed])
        readers = int(rng.choice([2, 3, 4, 5, 6, 8, 12]))
        per_patient = int(rng.choice([1, 1, 2, 3]))
        fixed = rng.random() < 0.2
        absent, present = np.exp(rng.uniform(np.log(12), np.log(120), 2)).astype(int)
        return cls(
            seed=seed,
            readers=readers,
            absent=int(absent) * per_patient,
            present=int(present) * per_patient,
            per_patient=per_patient,
            design=str(rng.choice(DESIGNS)) if readers > 3 else "crossed",
            fixed_readers=bool(fixed),
            reader_variance=0 if fixed else rng.uniform(0, 0.12),
            case_share=rng.uniform(0.2, 0.7),
            sensitivity=rng.uniform(0.65, 0.96),
            specificity=rng.uniform(0.65, 0.96),
            gain=float(rng.choice([0, 0.3])),
        )

    @property
    def fixed(self):
        return [0, 1] if self.fixed_readers else []

    @property
    def means(self):
        """[truth, modality]: a score of 0 or more is a positive call."""
        present = ndtri(self.sensitivity) + np.array([self.gain, 0])
        return np.array([np.full(2, -ndtri(self.specificity)), present])

    @property
    def rates(self):
        """[truth, modality]"""
        return ndtr(self.means * [[-1], [1]])

    def read(self, cases, rng):
        """[row, case]: the readers in one modality, and then in the other."""
        modality, reader = np.divmod(np.arange(2 * self.readers)[:, None], self.readers)
        patient = np.arange(cases) // self.per_patient
        if self.design == "split plot":
            return (reader + patient) % 2 == 0
        if self.design == "crossover":
            return (modality + reader + patient) % 2 == 0
        missing = 0.2 if self.design == "missing reads" else 0
        return rng.random((len(reader), cases)) >= missing

    def case_effects(self, cases, studies, rng):
        """[modality, case, study]. Half of their variance is the patient's."""
        effects = 0
        for size in (1, self.per_patient):
            patients = -(-cases // size)
            shared = rng.standard_normal((1, patients, studies))
            both = 0.8**0.5 * shared + 0.2**0.5 * rng.standard_normal((2, patients, studies))
            effects = effects + both.repeat(size, axis=1)[:, :cases]
        return (self.case_share / 2) ** 0.5 * effects

    def reader_effects(self, studies, rng):
        """[modality, reader, 1, study]"""
        shared = rng.standard_normal((1, self.readers, 1, studies))
        own = rng.standard_normal((2, self.readers, 1, studies))
        return self.reader_variance**0.5 * (0.7**0.5 * shared + 0.3**0.5 * own)

    def noise(self, cases, studies, rng):
        """[modality, reader, case, study]"""
        shared = rng.standard_normal((1, self.readers, cases, studies), "f4")
        own = rng.standard_normal((2, self.readers, cases, studies), "f4")
        rest = 1 - self.case_share - self.reader_variance
        return rest**0.5 * (0.4**0.5 * shared + 0.6**0.5 * own)

    def scores(self, truth, studies, rng, of_cases=None):
        """[row, case, study], with every case read."""
        cases = (self.absent, self.present)[truth]
        if of_cases is None:
            of_cases = self.case_effects(cases, studies, rng)
        scores = self.noise(cases, studies, rng) + self.reader_effects(studies, rng)
        scores += of_cases[:, None] + self.means[truth, :, None, None, None]
        return scores.reshape(-1, cases, studies)

    def batch(self, scores, read, weights=None, rows=slice(None), cases=(slice(None),) * 2):
        """Some rows and cases of them. Both `scores` and `read` are by truth."""
        modality, reader = np.divmod(np.arange(2 * self.readers)[rows], self.readers)
        patients = [np.arange(own.shape[1]) // self.per_patient for own in read]
        patients[1] = patients[1] + self.absent
        patients = [own[chosen] for own, chosen in zip(patients, cases, strict=True)]
        read = [own[rows][:, chosen].copy() for own, chosen in zip(read, cases, strict=True)]
        absent, present = (
            np.where(mask[..., None], own[rows][:, chosen], np.nan).copy()
            for mask, own, chosen in zip(read, scores, cases, strict=True)
        )
        return Batch(
            Layout(modality, reader, tuple(read)),
            absent,
            present,
            renumbered(*patients) if self.per_patient > 1 else None,
            weights,
            may_thin_pairs=weights is None,
            study_patients=np.unique(np.concatenate(patients)),
        )
