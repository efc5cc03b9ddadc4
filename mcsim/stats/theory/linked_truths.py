"""The AUC where patients have cases of both truths: further terms, and the bias of Â.

Two comparisons have four cases, and a `Kinship` says which of them are of one patient. The terms
for siblings give each kinship the covariance that it would have if the truths were independent.
These terms add the rest. docs/theory.md gives the formula.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from mcsim.stats.case_lists import CaseLists, Cases
from mcsim.stats.covariances.pairs import OTHER_READER, SAME_READER, SAME_READING
from mcsim.stats.grouping import Patients
from mcsim.stats.layout import Layout
from mcsim.stats.theory.expansion import pairs_of_lists
from mcsim.stats.theory.normal_moments import (
    Moments,
    NormalForm,
    auc_moments,
    common_variances,
    covariance_of_wins,
    share_of_wins,
)
from mcsim.stats.theory.terms import (
    PART_NAMES,
    SAME_CASE,
    SIBLING,
    STRANGER,
    WITH_SIBLINGS,
    Part,
    Pattern,
    Term,
    Terms,
)

_TRUTHS = 0, 1


class Kinship(NamedTuple):
    """How the cases of two comparisons are related."""

    first: tuple[int, int]
    """[truth]: a label for the patient of the first comparison's case."""
    second: tuple[int, int]
    same_case: tuple[bool, ...]
    """[truth]: whether both have the very same case."""

    @property
    def pattern(self) -> Pattern:
        absent, present = (
            SAME_CASE if same else SIBLING if one == other else STRANGER
            for one, other, same in zip(*self, strict=True)
        )
        return absent, present

    @property
    def within_patient(self) -> tuple[bool, bool]:
        """[comparison]: whether its two cases are of one patient."""
        return self.first[0] == self.first[1], self.second[0] == self.second[1]

    @property
    def crossings(self) -> int:
        """How many of the absent cases are of the patient of the other comparison's present one."""
        return (self.first[0] == self.second[1]) + (self.first[1] == self.second[0])

    @property
    def ties(self) -> np.ndarray:
        """All that it says to be the same: patients, for each two of the four cases, and cases."""
        labels = *self.first, *self.second
        return np.append(np.equal.outer(labels, labels), self.same_case)


def _linking_kinships() -> Iterator[Kinship]:
    """The eighteen in which some absent case and some present one are of one patient."""
    for labels in product(range(4), repeat=4):
        if any(label > max(labels[:at], default=-1) + 1 for at, label in enumerate(labels)):
            continue  # the same patients under other labels
        for same_case in product((False, True), repeat=2):
            kinship = Kinship((labels[0], labels[1]), (labels[2], labels[3]), same_case)
            is_possible = all(
                one == other for one, other, same in zip(*kinship, strict=True) if same
            )
            if is_possible and (kinship.crossings or any(kinship.within_patient)):
                yield kinship


KINSHIPS = tuple(_linking_kinships())
WITH_LINKS = WITH_SIBLINGS + Terms(
    tuple(
        Term(f"{PART_NAMES[part]}, both truths {number}", part, kinship.pattern)
        for part in Part
        for number, kinship in enumerate(KINSHIPS, start=1)
    )
)


def linked_moments(form: NormalForm, links: np.ndarray, pairs: np.ndarray) -> Moments:
    """The terms WITH_LINKS of a normal model's AUC.

    links[modality, modality] is the covariance of an absent and a present case of one patient.
    """
    unlinked = auc_moments(form, pairs)
    added = [_added_terms(form.of_differences(), links, a, b) for a, b in pairs]
    return Moments(unlinked.means, np.hstack([unlinked.coefficients, added]), WITH_LINKS)


def within_patient_excess(form: NormalForm, links: np.ndarray) -> np.ndarray:
    """[modality]: how far the mean success of a pair of one patient's cases lies above μ."""
    of_strangers = form.of_differences().total.sum(axis=(1, 2))
    within = share_of_wins(form.separation, of_strangers - 2 * links.diagonal())
    return within - share_of_wins(form.separation, of_strangers)


def _added_terms(form: NormalForm, links: np.ndarray, a: int, b: int) -> np.ndarray:
    """[part and kinship], in the covariance of two modalities."""
    both = [a, b]
    totals = form.total[both].sum(axis=(1, 2))

    def added(pattern: Pattern, within_patient: tuple[bool, bool], crossings: int) -> np.ndarray:
        """[relation]: what the links add to the covariance of two successes."""
        common = common_variances(form, a, b, pattern)
        variances = totals - 2 * links.diagonal()[both] * within_patient
        linked = covariance_of_wins(
            form.separation[both], variances, common - crossings * links[a, b]
        )
        return linked - covariance_of_wins(form.separation[both], totals, common)

    terms = np.empty((len(Part), len(KINSHIPS)))
    for own, kinship in zip(terms.T, KINSHIPS, strict=True):
        by_relation = added(kinship.pattern, kinship.within_patient, kinship.crossings)
        own[Part.CASE] = by_relation[OTHER_READER]
        own[Part.READER] = added((STRANGER, STRANGER), kinship.within_patient, 0)[SAME_READER]
        own[Part.INTERACTION] = by_relation[SAME_READER] - own[Part.CASE] - own[Part.READER]
        own[Part.NOISE] = by_relation[SAME_READING] - by_relation[SAME_READER]
    return terms.ravel()


class _Picks(NamedTuple):
    """The chances with which a comparison of each of a modality's lists takes one truth's cases."""

    of_case: np.ndarray  # [list, case]
    of_patient: np.ndarray  # [list, patient]


class _Picker:
    """Chances of picks from the cases of some patients."""

    def __init__(self, patients: Patients) -> None:
        count = int(np.concatenate(patients).max()) + 1
        self._owners = [
            csr_array((np.ones(len(own)), (np.arange(len(own)), own)), (len(own), count))
            for own in patients
        ]

    def picks(self, lists: CaseLists) -> list[_Picks]:
        """[truth]"""
        return [self._of_truth(lists.of_truth(truth), truth) for truth in _TRUTHS]

    def _of_truth(self, lists: list[Cases], truth: int) -> _Picks:
        chances = np.zeros((len(lists), self._owners[truth].shape[0]))
        for row, cases in zip(chances, lists, strict=True):
            row[cases] = 1
        chances /= chances.sum(axis=1, keepdims=True).clip(1)
        return _Picks(chances, chances @ self._owners[truth])

    def ties(self, first: list[_Picks], place: int, second: list[_Picks]) -> np.ndarray:
        """[kinship, list of the second]: the chance of at least its ties, with one first list."""
        same_case = [
            (first[truth].of_case[place] * second[truth].of_case) @ self._owners[truth]
            for truth in _TRUTHS
        ]

        @cache
        def of_one_patient(*by_truth: tuple[bool, bool, bool]) -> np.ndarray:
            """By truth: whether it has the first's case, the second's, and they are the same."""
            chances = np.ones_like(same_case[0])
            for truth, (has_first, has_second, is_same) in enumerate(by_truth):
                if has_first and is_same:
                    chances *= same_case[truth]
                    continue
                if has_first:
                    chances *= first[truth].of_patient[place]
                if has_second:
                    chances *= second[truth].of_patient
            return chances.sum(axis=1)

        def at_least(kinship: Kinship) -> np.ndarray:
            by_truth = list(zip(*kinship, strict=True))
            by_patient = [
                of_one_patient(*((one == own, other == own, same) for one, other, same in by_truth))
                for own in sorted({*kinship.first, *kinship.second})
            ]
            return np.prod(by_patient, axis=0)

        return np.array([at_least(kinship) for kinship in KINSHIPS])


@cache
def _from_at_least() -> np.ndarray:
    """Turns the chances of at least each kinship's ties into those of no others (Möbius)."""
    ties = np.array([kinship.ties for kinship in KINSHIPS])
    return np.linalg.inv((ties[:, None] <= ties).all(axis=-1).astype(float)).round()


def link_weights(layout: Layout, patients: Patients) -> np.ndarray:
    """[pair of modalities, term]: the weights of the terms that WITH_LINKS adds."""
    picker = _Picker(patients)
    modalities = [(lists, picker.picks(lists)) for lists in layout.case_lists]
    weights = []
    for (first, of_first), (second, of_second) in combinations_with_replacement(modalities, 2):
        at_least = sum(
            pairs @ picker.ties(of_first, place, of_second).T
            for place, pairs in enumerate(pairs_of_lists(first, second).swapaxes(0, 1))
        )
        pairs_of_readers = len(first.of_reader) * len(second.of_reader)
        weights.append((at_least @ _from_at_least().T).ravel() / pairs_of_readers)
    return np.array(weights)


def within_patient_shares(layout: Layout, patients: Patients) -> np.ndarray:
    """[modality]: the part of the weight in Â that pairs of one patient's cases have."""
    picker = _Picker(patients)
    shares = []
    for lists in layout.case_lists:
        absent, present = picker.picks(lists)
        by_list = (absent.of_patient * present.of_patient).sum(axis=1)
        shares.append(lists.readers_of_list @ by_list / len(lists.of_reader))
    return np.array(shares)
