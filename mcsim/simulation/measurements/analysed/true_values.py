"""The true values that the estimates and intervals of simulated studies are judged against."""

from typing import NamedTuple

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.drawing.sampler import Draws
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.measurements.analysed import normal_readers
from mcsim.simulation.measurements.analysed.further_cases import (
    TO_INFINITY,
    pooled_estimates,
    whole_and_halves,
)
from mcsim.simulation.measurements.analysed.population import population_value
from mcsim.simulation.performance import Forecast
from mcsim.simulation.supply import Supply
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.normal_moments import READER

_CASE_SAMPLES = 16
FURTHER_PANELS = 16
"""How many further samples of readers read a study's fixed cases, to show their true values."""


class TrueValue(NamedTuple):
    """One contrast's true value in each study.

    One that is simulated for each study has a bias and a noise, which would count against every
    method. So studies are judged against several versions of it, with weights that cancel both.
    """

    versions: np.ndarray  # [version, study]
    weights: np.ndarray  # [version]
    shared_error: float
    """The standard error that all studies have in common."""

    def padded(self, studies: slice, length: int) -> TrueValue:
        """That of some studies, in a batch that has been filled up to this length."""
        wanted = self.versions[:, studies]
        return self._replace(versions=np.pad(wanted, [(0, 0), (0, length - wanted.shape[1])]))


def varying(model: Model, fixed: list[int]) -> list[int]:
    """Those of the fixed modalities whose readers differ from one study to the next."""
    form = model.normal_form
    if form is not None:
        return [modality for modality in fixed if form.total[modality, READER].any()]
    return [modality for modality in fixed if model.readers or model.own_layers[modality].readers]


def case_samples(model: Model, estimand: Estimand, fixed: list[int]) -> int:
    """How many further samples of cases the fixed readers read, to show their true values."""
    if not varying(model, fixed) or normal_readers.mean_over_readers(model, estimand) is not None:
        return 0
    return _CASE_SAMPLES


def values_on_fixed_cases(measurement: Measurement, supply: Supply) -> list[TrueValue]:
    """For each contrast: its mean over all possible readers, on each study's own cases."""
    forecast = Forecast(measurement.design, measurement.estimand)
    panels = range(1, 1 + FURTHER_PANELS)  # panel 0 is the study's own
    by_panel = np.array([forecast.of_one_cell(supply, Draws(readers=own)) for own in panels])
    pooled = np.array([by_panel[pool].mean(axis=0) for pool in whole_and_halves(FURTHER_PANELS)])
    return [TrueValue(versions, TO_INFINITY, shared_error=0) for versions in pooled.swapaxes(0, 1)]


def true_values(measurement: Measurement, supply: Supply, fixed: list[int]) -> list[TrueValue]:
    """One for each contrast.

    A modality has the population's value, or, if its readers are fixed, that of the study's own.
    """
    model = supply.model
    modalities = len(model.names)
    by_study = varying(model, fixed)
    samples = case_samples(model, measurement.estimand, fixed)
    weights = TO_INFINITY if samples else np.ones(1)
    values = np.empty((len(weights), modalities, supply.stop - supply.start))
    covariance = np.zeros((modalities, modalities))
    if len(by_study) < modalities:
        population = population_value(model, measurement.estimand, supply.cell, supply.seed)
        is_shared = ~np.isin(range(modalities), by_study)
        values[:] = population.values[:, None]
        covariance = population.covariance * np.outer(is_shared, is_shared)
    if samples:
        forecast = Forecast(measurement.design, measurement.estimand)
        pools = whole_and_halves(samples)
        values[:, by_study] = pooled_estimates(
            forecast, supply.with_unlinked_truths(), by_study, pools
        )
    elif by_study:
        values[:, by_study] = normal_readers.of_each_study(measurement, supply, by_study)
    return [
        TrueValue(contrast @ values, weights, max(contrast @ covariance @ contrast, 0) ** 0.5)
        for contrast in model.contrast_matrix
    ]
