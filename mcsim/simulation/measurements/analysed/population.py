"""The population's value: what a reader would score on infinitely many cases, on average."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.family import MOST_JOBS
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import POPULATION
from mcsim.simulation.measurements.analysed import normal_readers
from mcsim.simulation.measurements.analysed.further_cases import (
    TO_INFINITY,
    pooled_estimates,
    whole_and_halves,
)
from mcsim.simulation.performance import Forecast
from mcsim.simulation.predicting.prediction import closed_form
from mcsim.simulation.supply import Supply
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand

# Studies of the cell's own size.
_LEAST_STUDIES = 1024
_FULL_ROUNDS = 24  # of one reader's studies
_NEGLIGIBLE_FAILURES = 2e-5  # as a share; leaving those out moves a mean far less than its error

# Large studies, each of which pools several samples of the cell's cases.
_LARGE_STUDIES = 96
_LARGE_BLOCK = 48
_LARGE_READERS = 2
_WANTED_PATIENTS = 1024  # of each truth
_LEAST_SAMPLES = 4
_MOST_SAMPLES = 64


class Mean(NamedTuple):
    """Each modality's mean over simulated studies."""

    values: np.ndarray  # [modality]
    covariance: np.ndarray
    """[modality, modality]: that of their Monte Carlo errors."""

    @classmethod
    def of(cls, by_study: np.ndarray) -> Mean:
        """From values [modality, study]. It is NaN if the estimand failed on any study."""
        return cls(by_study.mean(axis=1), np.atleast_2d(np.cov(by_study)) / by_study.shape[1])

    @classmethod
    def of_known(cls, by_study: np.ndarray) -> Mean:
        """The same without the studies on which it failed, unless too few are left."""
        known = by_study[:, ~np.isnan(by_study).any(axis=0)]
        return cls.of(known if known.shape[1] > 1 else by_study)


@lru_cache(maxsize=MOST_JOBS)
def population_value(model: Model, estimand: Estimand, cell: Cell, seed: int) -> Mean:
    """By a formula if there is one, and otherwise by simulation.

    Studies of the cell's size give a precise mean, and a few large ones give its bias.
    """
    moments = closed_form(model, estimand)
    exact = moments.means if moments else normal_readers.mean_over_readers(model, estimand)
    if exact is not None:
        return Mean(exact, np.zeros((len(exact), len(exact))))
    job = Job(model, cell._replace(k=1), Forecast(Design(), estimand), seed)
    usual = _of_usual_studies(job)
    if estimand.is_mean_of_successes:  # which has no bias
        return usual
    apart, together = _of_large_studies(job)
    bias = Mean.of(apart - together)  # both have the same readers and cases, so little varies
    if np.isnan(usual.values + bias.values).any():
        # The small studies that have a value are no fair sample, so only the large ones count.
        return Mean.of_known(together)
    return Mean(usual.values - bias.values, usual.covariance + bias.covariance)


def _of_usual_studies(job: Job) -> Mean:
    """Studies of the cell's size are cheap, so they are the ones to average over many readers."""
    affordable = _FULL_ROUNDS * job.rounds.largest / job.measurement.estimand.slowness
    studies = int(affordable / job.model.readings(job.cell))
    supplies = job.supplies(0, max(studies, _LEAST_STUDIES))
    forecast = Forecast(Design(), job.measurement.estimand)
    by_contrast = np.hstack([forecast.of_one_cell(own.with_unlinked_truths()) for own in supplies])
    by_modality = by_contrast[: len(job.model.names)]  # the differences come after these
    if np.isnan(by_modality).any(axis=0).mean() < _NEGLIGIBLE_FAILURES:
        return Mean.of_known(by_modality)
    return Mean.of(by_modality)


def _of_large_studies(job: Job) -> tuple[np.ndarray, np.ndarray]:
    """[modality, study]: the mean estimate from many samples of cases, and that from them all."""
    model = job.model
    cell = job.cell._replace(n_readers=_LARGE_READERS)
    patients = min(cell.n0, cell.n1) / np.mean(model.grouping.sizes)
    samples = 2 * math.ceil(_WANTED_PATIENTS / patients / 2)  # even, so that it has halves
    samples = min(max(samples, _LEAST_SAMPLES), _MOST_SAMPLES)
    large = cell._replace(n0=samples * cell.n0, n1=samples * cell.n1)
    block = min(Job(model, large, job.measurement, job.seed).block_studies, _LARGE_BLOCK)
    supply = Supply(model, Nest.of(cell), (job.seed, POPULATION, *cell), block, stop=_LARGE_STUDIES)

    pools = whole_and_halves(samples) + [slice(i, i + 1) for i in range(samples)]
    forecast = Forecast(Design(), job.measurement.estimand)
    estimates = pooled_estimates(
        forecast, supply.with_unlinked_truths(), range(len(model.names)), pools
    )
    together, apart = np.split(estimates, [len(TO_INFINITY)])
    return apart.mean(axis=0), np.tensordot(TO_INFINITY, together, 1)
