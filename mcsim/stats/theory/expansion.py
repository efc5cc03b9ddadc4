"""The seven- and ten-term expansions (Eqs. 28 and 121–124), and their extension to patients.

Two cases of one patient are siblings. Comparisons can then be related in five more ways, which
add fifteen terms to the ten. docs/theory.md gives the formula.
"""

from typing import Any

import numpy as np

from mcsim.stats.theory.terms import PATTERNS, SAME_CASE, SIBLING, STRANGER, Terms


def _by_cases(moments: np.ndarray, apart: np.ndarray) -> np.ndarray:
    _, same_absent, same_present, both = moments
    first, second = same_absent - apart, same_present - apart
    return np.array([first, second, both - apart - first - second])


def coefficients(moments: np.ndarray) -> np.ndarray:
    """The thirteen coefficients from moments[relation, pattern, ...].

    Relations: other reader, same reader read afresh, same reading. Patterns: no case shared, the
    absent one, the present one, both. A constant added to all moments changes nothing. Without
    the moments of a second reading, β and δ are NaN.
    """
    other_reader, afresh, same_reading = moments[:, :4]
    case = _by_cases(other_reader, other_reader[0])
    one_reading, lasting = _by_cases(same_reading, afresh[0]), _by_cases(afresh, afresh[0])
    reader = afresh[:1] - other_reader[:1]
    return np.concatenate([case, reader, one_reading - case, lasting - case, one_reading - lasting])


def sibling_coefficients(moments: np.ndarray) -> np.ndarray:
    """The fifteen coefficients for siblings, from moments[relation, pattern] of all PATTERNS."""
    _, absent, present, _, sibling0, sibling1, *pairs = moments.T - moments[:, 0]
    margins = sibling0 + present, absent + sibling1, sibling0 + sibling1
    by_relation = np.transpose([sibling0, sibling1, *(np.array(pairs) - margins)])
    return np.diff(by_relation, axis=0, prepend=0).ravel()


def _in_order(case: Any, same_reader: Any, k: Any) -> np.ndarray:
    """From the weights of each pattern for any two readers, and for one reader twice."""
    reader, *interaction = same_reader
    parts = case, interaction, [weight / k for weight in interaction]
    ten = [*case[:3], reader, *parts[1][:3], *parts[2][:3]]
    siblings = [weight for part in parts for weight in part[3:]]
    return np.stack(np.broadcast_arrays(*ten, *siblings), axis=-1)


def _by_pattern(first: Any, second: Any, per_patient: int) -> list[Any]:
    """For two readings of the cases in spans [..., truth, (start, stop)]: the chance of each
    pattern but the first, if a case of each truth is picked from each."""
    (start, stop), (other_start, other_stop) = (np.moveaxis(s, -1, 0) for s in (first, second))

    def of_one_patient(these: Any, those: Any) -> Any:
        """The pairs from the first so many cases, and the first so many, that share a patient."""
        whole, rest = np.divmod(np.minimum(these, those), per_patient)
        last = np.minimum(np.maximum(these, those) - whole * per_patient, per_patient)
        return whole * per_patient**2 + rest * last

    pairs = np.maximum((stop - start) * (other_stop - other_start), 1)
    same = (np.minimum(stop, other_stop) - np.maximum(start, other_start)).clip(0)
    chances = {STRANGER: np.ones(2), SAME_CASE: same / pairs}
    if per_patient > 1:
        ends = of_one_patient(stop, other_stop) + of_one_patient(start, other_start)
        related = ends - of_one_patient(start, other_stop) - of_one_patient(stop, other_start)
        chances[SIBLING] = (related - same) / pairs
    patterns = PATTERNS[1:] if per_patient > 1 else PATTERNS[1:4]
    return [chances[absent][..., 0] * chances[present][..., 1] for absent, present in patterns]


def weights(n_readers: Any, n0: Any, n1: Any, k: Any = 1, per_patient: int = 1) -> np.ndarray:
    """[..., term]: what multiplies each coefficient in a fully crossed study.

    There are ten terms, or twenty-five with several cases a patient.
    """
    absent, present = 1 / np.asarray(n0, float), 1 / np.asarray(n1, float)
    case = [absent, present, absent * present]
    if per_patient > 1:
        stops = np.stack(np.broadcast_arrays(n0, n1), axis=-1)
        spans = np.stack([0 * stops, stops], axis=-1)
        case = _by_pattern(spans, spans, per_patient)
    return _in_order(case, [weight / n_readers for weight in (1.0, *case)], k)


def design_weights(spans: np.ndarray, k: int, per_patient: int = 1) -> np.ndarray:
    """[modality, modality, term]: the weights in the covariance of two modalities' AUCs.

    `spans` is [modality, reader, truth, (start, stop)]. In place of 1/N, two readings have the
    number of cases that they share over the product of the numbers that they read.
    """
    readers = spans[..., 0, 1] > 0

    def between(a: int, b: int) -> np.ndarray:
        case = _by_pattern(spans[a, :, None], spans[b, None], per_patient)
        same_reader = [np.sum(readers[a] & readers[b]), *map(np.trace, case)]
        pairs = readers[a].sum() * readers[b].sum()
        return _in_order([part.sum() for part in case], same_reader, k) / pairs

    return np.array([[between(a, b) for b in range(len(spans))] for a in range(len(spans))])


def pair_factors(contrasts: np.ndarray) -> np.ndarray:
    """[..., pair of modalities]: how often its covariance enters the variance of each of
    contrasts[..., modality]."""
    a, b = np.triu_indices(contrasts.shape[-1])
    return contrasts[..., a] * contrasts[..., b] * np.where(a == b, 1, 2)


def by_readers(weights: np.ndarray, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """From the weights in a covariance of means over readers, those in the mean covariance over
    cases of one reader's two estimates, and of two readers'. NaN if there is no such pair."""
    own_share = weights[..., terms.reader]
    own = weights * (terms.interaction | terms.noise)
    own[..., terms.case] = weights[..., terms.interaction]
    others = (weights - own) * terms.case
    with np.errstate(divide="ignore", invalid="ignore"):
        return own / own_share, others / (1 - own_share)
