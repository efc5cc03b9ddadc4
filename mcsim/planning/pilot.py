"""What a pilot study says of the terms, and of its own design."""

import itertools
from dataclasses import replace

import numpy as np

from mcsim.errors import InputError
from mcsim.planning.term_weights import unit_weights
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.of_units import Covariances
from mcsim.stats.covariances.one_shot import coefficients, pooled_terms
from mcsim.stats.covariances.pairs import OTHER_READER, SAME_READER, SAME_READING
from mcsim.stats.design import Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.layout import Layout
from mcsim.stats.theory.normal_moments import Moments, at_other_means
from mcsim.stats.theory.terms import CASE_TERMS, DELTA, SEVEN, TEN, THIRTEEN
from mcsim.studies.study import Study

_DIFFERENCE = np.array([1, -2, 1])  # its variance, from those of the pairs of two modalities
_OTHER_CASES = {"paired_absent": False, "paired_present": False}
DESIGNS: dict[str, dict[str, bool]] = {
    "crossed": {},
    "crossover": {"crossover": True},
    "unpaired-cases": _OTHER_CASES,
    "unpaired-readers": {"paired_readers": False},
    "unpaired": _OTHER_CASES | {"paired_readers": False},
}


def _ten(thirteen: np.ndarray) -> np.ndarray:
    """Without repeated readings, all of α5..α7 counts as lasting."""
    if np.isnan(THIRTEEN.pick(DELTA, thirteen)).any():
        return np.append(THIRTEEN.pick(SEVEN, thirteen), np.zeros(len(DELTA)))
    return THIRTEEN.pick(TEN, thirteen)


def _with_algorithm(found: Covariances, a: int, b: int) -> np.ndarray:
    """All of an algorithm's variance is that of its cases."""
    everyone = np.ones(len(found.values), bool)
    relations = [SAME_READING] if a == b else [OTHER_READER, SAME_READER]
    terms = [pooled_terms(found, min(a, b), max(a, b), r, everyone)[:, 0] for r in relations]
    return np.append(
        terms[-1] if np.isnan(terms[0]).all() else terms[0], np.zeros(len(TEN) - len(CASE_TERMS))
    )


def pilot_moments(
    batch: Batch, estimand: Estimand, chosen: list[int], algorithms: frozenset[int]
) -> Moments:
    """Of some modalities. A term that the pilot cannot tell is NaN.

    A covariance is taken as what the two variances and that of the difference leave, since the
    difference's own terms are estimated far better than any sum of the three.
    """
    found, unit = estimand.covariances(batch), np.eye(batch.layout.n_modalities)
    own = {
        m: _with_algorithm(found, m, m)
        if m in algorithms
        else _ten(coefficients(found, unit[m])[:, 0])
        for m in chosen
    }
    terms = []
    for a, b in itertools.combinations_with_replacement(chosen, 2):
        if a == b:
            terms.append(own[a])
        elif algorithms & {a, b}:
            terms.append(_with_algorithm(found, a, b))
        else:
            terms.append((own[a] + own[b] - _ten(coefficients(found, unit[a] - unit[b])[:, 0])) / 2)
    return Moments(np.array([found.mean(m)[0] for m in chosen]), np.array(terms), TEN)


def without_negatives(moments: Moments) -> Moments:
    """Each modality's terms and each difference's are variances, and so are raised to 0."""
    a, b = np.triu_indices(len(moments.means))
    own = moments.coefficients[a == b]
    difference = (own[a] + own[b] - 2 * moments.coefficients).clip(0)
    return replace(moments, coefficients=(own.clip(0)[a] + own.clip(0)[b] - difference) / 2)


def moved_alike(moments: Moments, means: np.ndarray) -> Moments:
    """Two modalities at other means, with their readers taken to vary alike in both.

    A pilot says much of the difference, and little of which modality its variance comes from.
    """
    middle = np.full(2, moments.means.mean())
    first, _, second = at_other_means(moments, middle).coefficients
    own = (first + second) / 2
    difference = _DIFFERENCE @ moments.coefficients
    alike = Moments(middle, np.array([own, own - difference / 2, own]), moments.terms)
    overstated = _DIFFERENCE @ at_other_means(alike, moments.means).coefficients - difference
    first, between, second = at_other_means(alike, means).coefficients
    return Moments(means, np.array([first, between + overstated / 2, second]), moments.terms)


def can_tell(moments: Moments, design: Design, names: tuple[str, ...]) -> bool:
    """Whether every term that counts in a design is known."""
    weights = unit_weights(design, names, 4 * design.groups, 1, 1)
    counts = (weights > 0) & ~TEN.noise
    return not np.isnan(moments.only(TEN).coefficients[counts]).any()


def simplest_design(
    source: str, moments: Moments, names: tuple[str, ...], algorithm: str | None
) -> Design:
    """A fully crossed one, unless the pilot cannot tell how its modalities covary."""
    for keys in list(DESIGNS.values())[: None if names[1:] else 1]:
        if can_tell(
            moments, design := Design.model_validate(keys | {"algorithm": algorithm}), names
        ):
            return design
    raise InputError(
        f"{source}: cannot give all coefficients of '{' - '.join(names)}'. A pilot needs two or "
        "more readers who read some of the same cases, in each modality."
    )


def rows_of(layout: Layout, chosen: list[int]) -> np.ndarray:
    return np.flatnonzero(np.isin(layout.modality, chosen))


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
    starts = np.flatnonzero(np.diff(layout.unit[rows], prepend=-1))
    counts = np.bincount(np.add.reduceat(read, starts, dtype=np.int32).ravel())[1:]
    return np.flatnonzero(counts == counts.max()) + 1
