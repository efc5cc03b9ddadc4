"""The true values that the intervals of simulated studies should cover."""

import math
from functools import lru_cache

import numpy as np

from mcsim.data.design import Cell
from mcsim.model.model import Model
from mcsim.simulation.closed_form import closed_form
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.performance import Forecast
from mcsim.simulation.sampler import Draws
from mcsim.simulation.supply import Supply
from mcsim.theory.normal import READER

_LEAST_STUDIES, _ROUNDS = 1024, 4
_SAMPLES_FOR_ALL, _SAMPLES_FOR_ONE = 16, 64


def _forecast(of: Measurement) -> Forecast:
    return Forecast(of.design, of.estimand)


def truth_studies(of: Measurement, model: Model, cell: Cell) -> float:
    """How many further studies stand behind the mean over all readers and cases."""
    if closed_form(model, of.estimand) is not None:
        return math.inf
    return max(_LEAST_STUDIES, _ROUNDS * Job(model, cell, _forecast(of), 0).round_studies)


@lru_cache(maxsize=64)
def _simulated_means(job: Job) -> np.ndarray:
    return job.run_chunk(0, int(truth_studies(job.measurement, job.model, job.cell))).mean[:, 0]


def varying(model: Model, fixed: list[int]) -> list[int]:
    """Those of the fixed modalities whose readers differ from one study to the next."""
    if (form := model.normal_form) is not None:
        return [m for m in fixed if form.total[m, READER].any()]
    return [m for m in fixed if model.readers or model.own_layers[m].readers]


def case_samples(model: Model, fixed: list[int]) -> int:
    """How many further samples of cases the fixed readers read, to show their true values."""
    if not varying(model, fixed):
        return 0
    return _SAMPLES_FOR_ALL if len(fixed) == len(model.names) else _SAMPLES_FOR_ONE


def true_values(of: Measurement, supply: Supply, fixed: list[int]) -> np.ndarray:
    """[modality, study]. With fixed readers it is the value for each study's own."""
    model, forecast = supply.model, _forecast(of)
    if (exact := closed_form(model, of.estimand)) is not None:
        means = exact.means
    else:
        means = _simulated_means(Job(model, supply.cell, forecast, supply.key[0]))
    values = np.tile(means[: len(model.names), None], supply.stop - supply.start)
    if not (samples := case_samples(model, fixed)):
        return values

    def estimates(sample: int) -> np.ndarray:
        samplers = supply.samplers(Draws(cases=sample, noise=sample))
        return np.hstack([*forecast.means(supply, samplers)])[fixed]

    values[fixed] = sum(map(estimates, range(1, samples + 1))) / samples
    if len(fixed) == len(values):
        # These values have 1/samples of the estimate's variance. Shrinking takes that out again.
        own = estimates(0)
        values = own - (own - values) / math.sqrt(1 + 1 / samples)
    return values
