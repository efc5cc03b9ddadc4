"""Estimates from further samples of cases, which the readers of a supply's studies read too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcsim.simulation.performance import Performance
from mcsim.simulation.sampler import Draws, Sampler
from mcsim.simulation.supply import Supply

TO_INFINITY = np.array([2, -0.5, -0.5])
"""Weights on what is found with all of a pool of cases, and with each half of it.

An error that is inversely proportional to the number of cases cancels (Richardson).
"""


def whole_and_halves(samples: int) -> list[slice]:
    return [slice(0, samples), slice(0, samples // 2), slice(samples // 2, samples)]


def pooled_estimates(
    of: Performance, supply: Supply, modalities: Sequence[int], pools: list[slice]
) -> np.ndarray:
    """[pool, modality, study]: Â from each pool of samples, each sample as large as a study."""
    samples = range(1, 1 + max(pool.stop for pool in pools))  # sample 0 is the study's own
    samplers = [supply.samplers(Draws(cases=sample, noise=sample)) for sample in samples]
    if (
        of.estimand.is_mean_of_successes
    ):  # a mean of successes, for which a mean is as good and quicker
        means = np.array([np.hstack([*of.means(supply, own)])[modalities] for own in samplers])
        return np.array([means[pool].mean(axis=0) for pool in pools])
    spans = of.design.spans(supply.cell, supply.model.names).tolist()
    by_modality = []
    for modality in modalities:
        own = [of_sample[modality] for of_sample in samplers]
        blocks = [
            _next_block(of, own, spans[modality], pools, supply.block_studies, window)
            for window in supply.windows()
        ]
        by_modality.append(np.hstack(blocks))
    return np.stack(by_modality, axis=1)


def _next_block(
    of: Performance,
    samplers: list[Sampler],
    spans: list[Any],
    pools: list[slice],
    studies: int,
    window: slice,
) -> np.ndarray:
    """[pool, study], from one modality's sampler of each sample."""
    total = np.zeros((len(pools), window.stop - window.start))
    readings = 0
    for by_sample in zip(*(sampler.block(studies) for sampler in samplers), strict=True):
        reader = by_sample[0][0]
        (start0, stop0), (start1, stop1) = spans[reader]
        if not stop0:
            continue
        absent = np.concatenate([scores[start0:stop0] for _, scores, _ in by_sample])
        present = np.concatenate([scores[start1:stop1] for _, _, scores in by_sample])
        for row, pool in zip(total, pools, strict=True):
            pooled = (
                _cases_of(pool, absent, stop0 - start0),
                _cases_of(pool, present, stop1 - start1),
            )
            row += np.divide(*of.reading_value(samplers[0], *pooled, window))
        readings += 1
    return total / readings


def _cases_of(pool: slice, scores: np.ndarray, per_sample: int) -> np.ndarray:
    return scores[pool.start * per_sample : pool.stop * per_sample]
