"""The values of the normal model's readers on infinitely many cases, without drawing a case."""

from functools import lru_cache

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.supply import Supply
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.binormal import Binormal
from mcsim.stats.theory.normal_moments import READER

# The trapezoid rule over a standard normal. Unlike Gauss's, it copes with the kinks of ratings.
_NODES = np.linspace(-7, 7, 113)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_WIDEST_READERS = 4  # in SDs of one reader's scores; beyond it, the nodes lie too far apart


def _sds(model: Model, modality: int) -> tuple[np.ndarray, np.ndarray]:
    """[truth]: between readers, and within one reader's scores."""
    assert model.normal_form is not None
    variances = model.normal_form.total[modality]
    within = np.delete(variances, READER, axis=0).sum(axis=0)
    return np.sqrt(variances[READER]), np.sqrt(within)


def _values(model: Model, estimand: Estimand, modality: int, shifts: np.ndarray) -> np.ndarray:
    """[reader], for the readers' effects shifts[truth, reader]."""
    assert model.normal_form is not None
    means = shifts + np.array([[0], [model.normal_form.separation[modality]]])
    thresholds = None if model.thresholds is None else np.array(model.thresholds)
    return estimand.of_binormal(Binormal(means, _sds(model, modality)[1], thresholds))


@lru_cache(maxsize=256)
def mean_over_readers(model: Model, estimand: Estimand) -> np.ndarray | None:
    """[modality]. None if the model or the estimand has no formula."""
    if model.normal_form is None:
        return None
    means = []
    for modality in range(len(model.names)):
        between, within = _sds(model, modality)
        if between.max() >= _WIDEST_READERS * within.min():
            return None
        by_absent_shift = []
        for node in _NODES:
            shifts = between[:, None] * [np.full_like(_NODES, node), _NODES]
            by_absent_shift.append(_values(model, estimand, modality, shifts) @ _WEIGHTS)
        means.append(_WEIGHTS @ by_absent_shift)
    return np.array(means) if np.isfinite(means).all() else None


def of_each_study(of: Measurement, supply: Supply, modalities: list[int]) -> np.ndarray:
    """[modality, study]: the mean over its own readers, where `mean_over_readers` has a value."""
    model = supply.model
    samplers = supply.samplers()
    case_lists = supply.layout(of.design).case_lists

    def next_block(modality: int, window: slice) -> np.ndarray:
        readers = list(case_lists[modality].of_reader)
        shifts = samplers[modality].reader_shifts(supply.block_studies)[readers][..., window]
        return np.mean([_values(model, of.estimand, modality, own) for own in shifts], axis=0)

    return np.array(
        [np.hstack([next_block(m, window) for window in supply.windows()]) for m in modalities]
    )
