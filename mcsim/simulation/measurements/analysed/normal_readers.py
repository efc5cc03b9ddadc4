"""The values of the normal model's readers on infinitely many cases, without drawing a case."""

from functools import lru_cache

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.drawing.compiled import CompiledSampler
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.supply import Supply
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.binormal import Binormal
from mcsim.stats.theory.normal_moments import READER

# The trapezoid rule over a standard normal. Unlike Gauss's, it copes with the kinks of ratings.
_NODES = np.linspace(-7, 7, 113)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_WIDEST_READERS = 4  # in SDs of one reader's scores; beyond it, the nodes lie too far apart


def _reader_sds(model: Model, modality: int) -> np.ndarray:
    """[truth]: the standard deviation of what a reader adds to every score."""
    assert model.normal_form is not None
    return np.sqrt(model.normal_form.total[modality, READER])


def _reader_correlation(model: Model, modality: int) -> float:
    """That of what a reader adds to absent scores and to present ones."""
    assert model.normal_form is not None
    covariance = model.normal_form.covariance[modality]
    return np.clip(covariance / _reader_sds(model, modality).prod(), -1, 1) if covariance else 0.0


def _score_sds(model: Model, modality: int) -> np.ndarray:
    """[truth]: the standard deviation of one reader's scores."""
    assert model.normal_form is not None
    return np.sqrt(np.delete(model.normal_form.total[modality], READER, axis=0).sum(axis=0))


def _values(model: Model, estimand: Estimand, modality: int, shifts: np.ndarray) -> np.ndarray:
    """[reader]: the estimand's value, for the readers' effects shifts[truth, reader]."""
    assert model.normal_form is not None
    means = shifts + np.array([[0], [model.normal_form.separation[modality]]])
    cuts = model.rating_scales[modality]
    thresholds = None if cuts is None else np.array(cuts)
    return estimand.of_binormal(Binormal(means, _score_sds(model, modality), thresholds))


@lru_cache(maxsize=256)
def mean_over_readers(model: Model, estimand: Estimand) -> np.ndarray | None:
    """[modality]: the mean over all readers. None if the model or the estimand has no formula."""
    if model.normal_form is None:
        return None
    means = []
    for modality in range(len(model.names)):
        reader_sds = _reader_sds(model, modality)
        if reader_sds.max() >= _WIDEST_READERS * _score_sds(model, modality).min():
            return None
        correlation = _reader_correlation(model, modality)
        by_absent_shift = []
        for node in _NODES:
            present = correlation * node + np.sqrt(1 - correlation**2) * _NODES
            shifts = reader_sds[:, None] * [np.full_like(_NODES, node), present]
            by_absent_shift.append(_values(model, estimand, modality, shifts) @ _WEIGHTS)
        means.append(_WEIGHTS @ by_absent_shift)
    return np.array(means) if np.isfinite(means).all() else None


def of_each_study(measurement: Measurement, supply: Supply, modalities: list[int]) -> np.ndarray:
    """[modality, study]: the mean over its own readers, where `mean_over_readers` has a value."""
    samplers = supply.samplers()
    case_lists = supply.layout(measurement.design).case_lists
    by_modality = []
    for modality in modalities:
        sampler = samplers[modality]
        assert isinstance(sampler, CompiledSampler)  # as that of every normal model is
        blocks = []
        for block in supply.blocks():
            shifts = sampler.reader_shifts(block.studies)[..., block.window]
            by_reader = [
                _values(supply.model, measurement.estimand, modality, shifts[reader])
                for reader in case_lists[modality].of_reader
            ]
            blocks.append(np.mean(by_reader, axis=0))
        by_modality.append(np.hstack(blocks))
    return np.array(by_modality)
