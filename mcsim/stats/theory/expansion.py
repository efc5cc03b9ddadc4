"""The seven- and ten-term expansions (Eqs. 28 and 121–124), and their extension to patients.

Two cases of one patient are siblings. Comparisons can then be related in five more ways, which
add fifteen terms to the ten. docs/theory.md gives the formula.
"""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from mcsim.stats.case_lists import (
    CaseLists,
    Cases,
    Owners,
    case_counts,
    leading_pairs,
    pairs_of_one_patient,
)
from mcsim.stats.grouping import Patients
from mcsim.stats.layout import Layout
from mcsim.stats.theory.terms import (
    READER_TERM,
    SAME_CASE,
    SIBLING,
    STRANGER,
    WITH_SIBLINGS,
    Part,
    Terms,
    terms_for,
)

_RELATIONS = STRANGER, SIBLING, SAME_CASE


def _case_terms(moments: np.ndarray, unrelated: np.ndarray) -> np.ndarray:
    """What a shared absent case, a shared present one, and both add to the `unrelated` moment."""
    _, same_absent, same_present, same_both, *_ = moments
    of_absent = same_absent - unrelated
    of_present = same_present - unrelated
    return np.array([of_absent, of_present, same_both - unrelated - of_absent - of_present])


def coefficients(moments: np.ndarray) -> np.ndarray:
    """The thirteen coefficients from moments[relation, pattern, ...].

    Relations: other reader, same reader read afresh, same reading. Patterns: no case shared, the
    absent one, the present one, both. A constant added to all moments changes nothing. Without
    the moments of a second reading, β and δ are NaN.
    """
    other_reader, afresh, same_reading = moments
    nothing_shared = other_reader[0]
    reader_shared = afresh[0]
    case = _case_terms(other_reader, nothing_shared)
    lasting = _case_terms(afresh, reader_shared)
    one_reading = _case_terms(same_reading, reader_shared)
    reader = [reader_shared - nothing_shared]
    return np.concatenate([case, reader, one_reading - case, lasting - case, one_reading - lasting])


def sibling_coefficients(moments: np.ndarray) -> np.ndarray:
    """The fifteen coefficients for siblings, from moments[relation, pattern] of all PATTERNS."""
    excess = moments.T - moments[:, 0]
    _, same_absent, same_present, _, sibling_absent, sibling_present, *of_both_truths = excess
    explained_by_each_truth = [
        sibling_absent + same_present,
        same_absent + sibling_present,
        sibling_absent + sibling_present,
    ]
    joint = np.subtract(of_both_truths, explained_by_each_truth)
    by_relation = np.transpose([sibling_absent, sibling_present, *joint])
    return np.diff(by_relation, axis=0, prepend=0).ravel()


def weights(n_readers: Any, n0: Any, n1: Any, k: Any = 1, per_patient: int = 1) -> np.ndarray:
    """[..., term]: what multiplies each coefficient in a fully crossed study.

    There are ten terms, or twenty-five with several cases a patient.
    """
    absent = _crossed_chances(np.asarray(n0, float), per_patient)
    present = _crossed_chances(np.asarray(n1, float), per_patient)
    terms = terms_for(per_patient)
    patterns = {term.pattern for term in terms.members}
    chances = {(a, b): absent[a] * present[b] for a, b in patterns}
    found = np.empty((*np.broadcast(n_readers, n0, n1, k).shape, len(terms)))
    for place, term in enumerate(terms.members):
        weight = chances[term.pattern]
        if term.part != Part.CASE:
            weight = weight / n_readers
        if term.part == Part.NOISE:
            weight = weight / k
        found[..., place] = weight
    return found


def _crossed_chances(cases: np.ndarray, per_patient: int) -> dict[int, Any]:
    """The chance of each relation between two picks from so many cases of one truth.

    That of STRANGER is 1: a term asks nothing of a truth at which its pattern has strangers.
    """
    chances = {STRANGER: 1.0, SAME_CASE: 1 / cases}
    if per_patient > 1:
        chances[SIBLING] = (leading_pairs(cases, cases, per_patient) - cases) / cases**2
    return chances


def layout_weights(layout: Layout, patients: int | Patients = 1) -> np.ndarray:
    """[pair of modalities, term]: the weights in the covariance of two modalities' means.

    In place of 1/N, two readings have the number of cases that they share, over the product of
    the numbers that they read. If `patients` is a number, so many consecutive cases make one.
    """
    pairs = combinations_with_replacement(layout.case_lists, 2)
    owners = patients if isinstance(patients, tuple) else (patients, patients)
    chances = np.array([_mean_chances(first, second, owners) for first, second in pairs])
    terms = WITH_SIBLINGS if isinstance(patients, tuple) else terms_for(patients)
    of_absent, of_present = zip(*(term.pattern for term in terms.members), strict=True)
    return chances[:, terms.parts, of_absent, of_present]


def _mean_chances(first: CaseLists, second: CaseLists, owners: tuple[Owners, Owners]) -> np.ndarray:
    """[part, relation of the absent cases, relation of the present ones], for two modalities.

    It is the chance that a comparison from each has that pattern, and has in common what the part
    needs: nothing more for the cases, the reading for the noise, and otherwise the reader.
    """
    absent, present = (
        _list_chances(first.of_truth(truth), second.of_truth(truth), owners[truth])
        for truth in (0, 1)
    )
    totals = np.einsum("pij,aij,bij->pab", pairs_of_lists(first, second), absent, present)
    return totals / (len(first.of_reader) * len(second.of_reader))


def pairs_of_lists(first: CaseLists, second: CaseLists) -> np.ndarray:
    """[part, first list, second list]: how many pairs of readers have what the part needs."""
    same_reader, same_reading = first.pairs_with(second)
    pairs = np.empty((len(Part), *same_reader.shape))
    pairs[Part.CASE] = first.readers_of_list[:, None] * second.readers_of_list
    pairs[Part.READER] = same_reader
    pairs[Part.INTERACTION] = same_reader
    pairs[Part.NOISE] = same_reading
    return pairs


def _list_chances(first: list[Cases], second: list[Cases], per_patient: Owners) -> np.ndarray:
    """[relation, first list, second list]: as `_crossed_chances`, for a pick from each list."""
    pairs = np.maximum(case_counts(first)[:, None] * case_counts(second), 1)
    same_case = pairs_of_one_patient(first, second, per_patient=1)
    chances = np.zeros((len(_RELATIONS), *pairs.shape))
    chances[STRANGER] = 1
    chances[SAME_CASE] = same_case / pairs
    if isinstance(per_patient, np.ndarray) or per_patient > 1:
        chances[SIBLING] = (pairs_of_one_patient(first, second, per_patient) - same_case) / pairs
    return chances


def pair_factors(contrasts: np.ndarray) -> np.ndarray:
    """How often each covariance enters the variance of each of contrasts[..., modality].

    Returns [..., pair of modalities].
    """
    a, b = np.triu_indices(contrasts.shape[-1])
    return contrasts[..., a] * contrasts[..., b] * np.where(a == b, 1, 2)


def by_readers(weights: np.ndarray, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """Split the weights in a covariance of means over readers, by whose estimates are paired.

    Returns the weights in the mean covariance over cases of one reader's two estimates, and in
    that of two readers' estimates. They are NaN if the study has no such pair.
    """
    own_share = terms.pick(READER_TERM, weights)
    own = weights * (terms.interaction | terms.noise)
    own[..., terms.case] = weights[..., terms.interaction]
    others = (weights - own) * terms.case
    with np.errstate(divide="ignore", invalid="ignore"):
        return own / own_share, others / (1 - own_share)
