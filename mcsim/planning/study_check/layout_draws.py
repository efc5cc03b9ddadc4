"""Normal scores for a real study's own layout and patients, which no `Design` need describe."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcsim.stats.batch import Batch
from mcsim.stats.grouping import renumbered
from mcsim.stats.layout import Layout
from mcsim.stats.theory.normal_moments import CASE, NOISE, PATIENT, READER, READER_CASE, NormalForm


class Frame(NamedTuple):
    """All that a simulated study keeps of the real one. It has only the truths that matter."""

    batch: Batch
    truths: list[int]

    @classmethod
    def of(cls, whole: Batch, modalities: list[int], truths: list[int]) -> Frame:
        """The part of a batch with these modalities, in their own order."""
        layout = whole.layout
        rows = np.flatnonzero(np.isin(layout.modality, modalities))
        absent, present = (
            layout.read[truth][rows].any(axis=0) & (truth in truths) for truth in (0, 1)
        )
        read = layout.read[0][rows].compress(absent, 1), layout.read[1][rows].compress(present, 1)
        patients = None
        if whole.patients is not None:
            patients = renumbered(whole.patients[0][absent], whole.patients[1][present])
        weights = None
        if whole.case_weights is not None:
            weights = whole.case_weights[0][absent], whole.case_weights[1][present]
        batch = Batch(
            Layout(np.searchsorted(modalities, layout.modality[rows]), layout.reader[rows], read),
            whole.absent[rows].compress(absent, axis=1),
            whole.present[rows].compress(present, axis=1),
            patients,
            weights,
            may_thin_pairs=True,
            is_read_by_patient=whole.is_read_by_patient,
        )
        return cls(batch, truths)

    @property
    def scores(self) -> int:
        return self.batch.absent.size + self.batch.present.size

    def with_scores(self, scores: dict[int, np.ndarray]) -> Batch:
        """From [row, case, study] of each truth that matters. What was not read is blanked."""
        studies = next(iter(scores.values())).shape[2]
        absent, present = (
            np.where(read[..., None], scores[truth], np.nan)
            if truth in scores
            else np.empty((*read.shape, studies))
            for truth, read in enumerate(self.batch.layout.read)
        )
        return replace(self.batch, absent=absent, present=present)

    def drawn(
        self, variances: NormalForm, truth: int, studies: int, seed: int, fixed_cases: bool
    ) -> np.ndarray:
        """[row, case, study]: scores about 0. Fixed cases are the same for every `seed`."""
        layout = self.batch.layout
        rng = np.random.default_rng([seed, truth])
        of_cases = np.random.default_rng([0, truth, 1]) if fixed_cases else rng
        cases = np.arange(layout.read[truth].shape[1])
        _, patient = np.unique(self.batch.patient_of[truth], return_inverse=True)
        one_case = np.zeros(1, int)
        one_row = np.zeros_like(layout.reader)
        _, reader = np.unique(layout.reader, return_inverse=True)
        # For each effect: who shares it over the modalities, who within one, and which cases do.
        sharing = {
            CASE: (one_row, layout.modality, cases),
            PATIENT: (one_row, layout.modality, patient),
            READER: (reader, layout.unit, one_case),
            READER_CASE: (reader, layout.unit, cases),
            NOISE: (one_row, np.arange(len(reader)), cases),
        }
        scores = np.zeros((len(reader), len(cases), studies), np.float32)
        for effect, (shared_by, own_by, columns) in sharing.items():
            is_of_cases = effect in (CASE, PATIENT)
            generator = of_cases if is_of_cases else rng
            samples = 1 if is_of_cases and fixed_cases else studies
            shared = np.full(len(reader), variances.shared[effect, truth])
            own = variances.own[layout.modality, effect, truth]
            for rows, variance in ((shared_by, shared), (own_by, own)):
                if variance.any():
                    shape = rows.max() + 1, columns.max() + 1, samples
                    normals = generator.standard_normal(shape, np.float32)[np.ix_(rows, columns)]
                    scores += np.sqrt(variance, dtype=np.float32)[:, None, None] * normals
        return scores
