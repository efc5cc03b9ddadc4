"""A real reader study as arrays."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mcsim.stats.batch import Batch
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.layout import Layout
from mcsim.stats.marks import Marks, Sites
from mcsim.studies.tables.account import Account


@dataclass(frozen=True)
class Study:
    name: str
    modalities: list[str]
    readers: list[str]
    modality: np.ndarray  # [row]
    reader: np.ndarray  # [row]
    scores: np.ndarray  # [row, case], and NaN where unread
    truth: np.ndarray  # [case]
    patient: np.ndarray  # [case]
    algorithms: frozenset[int]
    """Modalities whose one reader is the thing under test, not a sample."""
    notes: list[str]
    """Sentences on what was left out or recoded, which a paper must give."""
    levels: tuple[str, ...] = ()
    """The words that the scores 1, 2, ... stand for."""
    is_calls: bool = False
    """Whether the scores 1 and 0 stand for words that mean yes and no."""
    checksums: dict[str, str] = field(default_factory=dict)
    unworded: frozenset[str] = frozenset()
    """The algorithms whose scores do not stand for the `levels`."""
    reversed_rows: np.ndarray | None = None
    """[row]: whether the user had it reversed. None if the user has not said."""
    negated: frozenset[str] = frozenset()
    """The modalities whose scores are the negatives of those written."""
    mirrors: dict[str, float] = field(default_factory=dict)
    """For other modalities with reversed rows: such a score and the written one add up to this."""
    partly_turned: frozenset[str] = frozenset()
    """The modalities on a scale whose ends were guessed, to mirror some of its scores."""
    passed_over: list[str] = field(default_factory=list)
    """Sentences on the rows, columns and sheets that were not used."""
    split_from: dict[str, str] = field(default_factory=dict)
    """If a reader was set apart as an algorithm: for each modality, the table's that it is of."""
    account: Account | None = None
    """None for a part of a study."""
    is_percent: bool = False
    """Whether scores were written as percentages, so that 60% is 60."""
    marks: Marks | None = None
    """If readers said where lesions are. A case's score is then that of its highest mark."""
    outcome: str | None = None
    """The name of what the scores measure, if that needs no truth. Cases then count as absent."""
    weights: np.ndarray | None = None
    """[case]: the sampling weights, if the user gave any."""

    @cached_property
    def batch(self) -> Batch:
        return self.batch_of(Sites.of_cases(self.scores, self.truth))

    def batch_for(self, estimand: Estimand) -> Batch:
        if self.marks is None or not estimand.needs_marks:
            return self.batch
        return self.batch_of(estimand.sites(self.marks))

    def patients_among(self, cases: np.ndarray) -> np.ndarray:
        """For each row of a mask [row, case], how many patients its cases are of."""
        return np.array([len(np.unique(self.patient[own])) for own in cases])

    def batch_of(self, sites: Sites) -> Batch:
        """Each site that someone read is a case of the batch, with its own case's patient."""
        seen = ~np.isnan(self.scores).all(axis=0)
        is_absent = seen[sites.absent_case]
        is_present = seen[sites.present_case]
        absent = sites.absent[:, is_absent].copy(order="C")
        present = sites.present[:, is_present].copy(order="C")
        layout = Layout(self.modality, self.reader, (~np.isnan(absent), ~np.isnan(present)))
        cases = np.append(sites.absent_case[is_absent], sites.present_case[is_present])
        numbers, distinct = pd.factorize(self.patient[cases])
        n0 = absent.shape[1]
        patients = None
        if len(distinct) < len(numbers):
            patients = numbers[:n0], numbers[n0:]
        weights = None
        if sites.present_weights is not None or self.weights is not None:
            of_sites = np.ones(len(cases)) if self.weights is None else self.weights[cases]
            if sites.present_weights is not None:
                of_sites[n0:] *= sites.present_weights[is_present]
            weights = of_sites[:n0], of_sites[n0:]
        return Batch(
            layout,
            absent[..., None],
            present[..., None],
            patients,
            weights,
            is_read_by_patient=self.marks is not None,
            study_patients=distinct,
        )

    @property
    def truths(self) -> list[int]:
        """The truths of which some case was read."""
        return [truth for truth, read in enumerate(self.batch.layout.read) if read.size]

    @cached_property
    def scales(self) -> list[list[int]]:
        """The modalities that share a scale: the readers' together, then each algorithm alone."""
        readers = [index for index in range(len(self.modalities)) if index not in self.algorithms]
        alone = [[index] for index in sorted(self.algorithms)]
        return [readers, *alone] if readers else alone

    @property
    def algorithm_names(self) -> list[str]:
        return [self.modalities[index] for index in sorted(self.algorithms)]

    @property
    def is_worded_call(self) -> bool:
        """Whether the readers answered with one of two words."""
        return self.marks is None and (self.is_calls or len(self.levels) == 2)

    def scores_on_scale(self, modality: int) -> np.ndarray:
        """Every score on this modality's scale."""
        alike = next(scale for scale in self.scales if modality in scale)
        return self.scores_of(np.isin(self.modality, alike))

    def scores_of(self, rows: np.ndarray) -> np.ndarray:
        """Every score that was given in a mask of the rows."""
        if self.marks is not None:
            return self.marks.score[rows[self.marks.row]]
        scores = self.scores[rows]
        return scores[~np.isnan(scores)]

    def as_written(self, row: int, scores: np.ndarray) -> np.ndarray:
        """Some scores of one row, as its table has them."""
        modality = self.modality[row]
        name = self.modalities[modality]
        if name in self.negated:
            scores = 0 - scores  # which, unlike a minus sign, leaves no −0
        elif name in self.mirrors and self.reversed_rows is not None and self.reversed_rows[row]:
            scores = np.array([float(f"{own:.12g}") for own in self.mirrors[name] - scores])
        if self.has_levels(modality):
            return np.array(self.levels, object)[scores.astype(int) - 1]
        return scores

    def has_levels(self, modality: int) -> bool:
        return bool(self.levels) and self.modalities[modality] not in self.unworded

    def is_yes_or_no(self, modality: int) -> bool:
        """Whether this modality's scale has only those two answers."""
        if self.marks is not None and not self.marks.is_forced:  # a mark is itself the answer
            return False
        if self.has_levels(modality):
            return len(self.levels) == 2
        scores = self.scores_on_scale(modality)
        return bool(((scores == 0) | (scores == 1)).all())

    @cached_property
    def is_binary(self) -> bool:
        """Whether every read is a yes or a no."""
        return all(self.is_yes_or_no(scale[0]) for scale in self.scales)

    def part(self, name: str, chosen: np.ndarray) -> Self | None:
        """Some of the reads [row, case]. A reading that then lacks a truth is left out."""
        read = chosen & ~np.isnan(self.scores)
        has_truth = np.array([read[:, self.truth == truth].any(axis=1) for truth in (0, 1)])
        has_reads = read.any(axis=1)
        truths_of_part = has_truth.any(axis=1)
        rows = has_reads & has_truth[truths_of_part].all(axis=0)
        if not rows.any():
            return None
        used, modality = np.unique(self.modality[rows], return_inverse=True)
        notes = []
        if dropped := int(has_reads.sum() - rows.sum()):
            notes.append(f"Readings left out for having only one truth here: {dropped}.")
        return replace(
            self,
            name=f"{self.name}, {name}",
            modalities=[self.modalities[index] for index in used],
            modality=modality,
            reader=self.reader[rows],
            scores=np.where(read, self.scores, np.nan)[rows],
            algorithms=frozenset(i for i, index in enumerate(used) if index in self.algorithms),
            reversed_rows=None if self.reversed_rows is None else self.reversed_rows[rows],
            passed_over=[],
            account=None,
            notes=notes,
            marks=None if self.marks is None else self.marks.part(read, rows),
        )
