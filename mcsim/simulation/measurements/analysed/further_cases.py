"""Estimates from further samples of cases, which the readers of a supply's studies read too."""

from collections.abc import Sequence

import numpy as np

from mcsim.simulation.drawing.sampler import Block, Draws, Sampler
from mcsim.simulation.performance import Performance
from mcsim.simulation.supply import Supply
from mcsim.stats.case_lists import CaseLists
from mcsim.stats.estimands.estimand import Estimand

TO_INFINITY = np.array([2, -0.5, -0.5])
"""Weights on what is found with all of a pool of cases, and with each half of it.

An error that is inversely proportional to the number of cases cancels (Richardson).
"""


def whole_and_halves(samples: int) -> list[slice]:
    """The pools of so many samples that `TO_INFINITY` weighs."""
    return [slice(0, samples), slice(0, samples // 2), slice(samples // 2, samples)]


def pooled_estimates(
    performance: Performance, supply: Supply, modalities: Sequence[int], pools: list[slice]
) -> np.ndarray:
    """[pool, modality, study]: Â from each pool of samples, each sample as large as a study."""
    samples = range(1, 1 + max(pool.stop for pool in pools))  # sample 0 is the study's own
    draws = [Draws(cases=sample) for sample in samples]
    if performance.estimand.is_mean_of_successes:
        # The mean of the samples' estimates is then as good, and quicker.
        means = np.array([performance.of_one_cell(supply, own)[modalities] for own in draws])
        return np.array([means[pool].mean(axis=0) for pool in pools])
    by_sample = [supply.samplers(own) for own in draws]
    case_lists = supply.layout(performance.design).case_lists
    by_modality = []
    for modality in modalities:
        samplers = [own[modality] for own in by_sample]
        lists = case_lists[modality]
        blocks = [
            _next_block(performance.estimand, samplers, lists, pools, block)
            for block in supply.blocks()
        ]
        by_modality.append(np.hstack(blocks))
    return np.stack(by_modality, axis=1)


def _next_block(
    estimand: Estimand,
    samplers: list[Sampler],
    lists: CaseLists,
    pools: list[slice],
    block: Block,
) -> np.ndarray:
    """[pool, study]: one modality's Â, from its sampler of each sample."""
    studies, window = block
    sampler = samplers[0]  # all of them are on one scale
    totals = np.zeros((len(pools), window.stop - window.start))
    for by_sample in zip(*(own.readings(studies, lists) for own in samplers), strict=True):
        # Each is [sample, case, study].
        absent = np.stack([reading.absent[reading.cases.absent] for reading in by_sample])
        present = np.stack([reading.present[reading.cases.present] for reading in by_sample])
        for total, pool in zip(totals, pools, strict=True):
            pooled = absent[pool].reshape(-1, studies), present[pool].reshape(-1, studies)
            numerators, denominator = sampler.estimate(estimand, *pooled, window)
            total += numerators / (denominator * by_sample[0].completeness)
    return totals / (len(lists.of_reader) * sampler.cell.k)
