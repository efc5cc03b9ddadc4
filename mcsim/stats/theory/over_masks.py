"""The weights of the expansion, as exact means over all masks of missing reads.

Readings lose cases independently, so two readings keep the weights of the planned layout. Only a
reading's pairing with itself changes.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from mcsim.stats.case_lists import CaseLists, case_counts
from mcsim.stats.layout import Layout, ListedLayout
from mcsim.stats.missing_reads import pick_factors
from mcsim.stats.theory.terms import SAME_CASE, SIBLING, WITH_SIBLINGS, Terms


def mean_weights(
    weights_of: Callable[[Layout], np.ndarray],
    terms: Terms,
    planned: Layout,
    sizes: tuple[int, int],
    missing: list[float],
) -> np.ndarray:
    """[pair of modalities, term], where each modality's reads have a chance of being `missing`.

    `weights_of` gives those of a layout with these `sizes` of the two truths.
    """
    weights = weights_of(planned)
    members = terms.members[: weights.shape[-1]]
    patterns = np.transpose([term.pattern for term in members])
    is_one_case = patterns == SAME_CASE
    # Strangers stand for any two picks, but in the later terms, for patients with both truths.
    is_two_cases = (patterns == SIBLING) | (np.arange(len(members)) >= len(WITH_SIBLINGS))
    pairs = combinations_with_replacement(range(len(missing)), 2)
    for pair, (a, b) in enumerate(pairs):
        if a != b or not missing[a]:
            continue
        lists = planned.case_lists[a]
        shares = lists.pairs_with(lists).same_reading.diagonal() / len(lists.of_reader) ** 2
        for cases, share in zip(lists.distinct, shares, strict=True):
            (alone,) = weights_of(ListedLayout([CaseLists([cases], {0: (0,)})], *sizes))
            by_truth = [pick_factors(count, missing[a]) for count in case_counts(cases).tolist()]
            same, other = np.transpose(by_truth)[..., None]
            factors = np.select([is_one_case, is_two_cases], [same, other], 1).prod(axis=0)
            weights[pair] += share * alone * (factors - 1)
    return weights
