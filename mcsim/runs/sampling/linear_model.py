"""The terms r, c, rc and ε of Eq. 82 themselves, study by study, for the normal model."""

import math
from dataclasses import replace

import numpy as np
import xarray as xr
from scipy.special import ndtr

from mcsim.errors import InputError
from mcsim.kernels.ranking.wins import doubled_wins
from mcsim.model.normal_components import NormalCases
from mcsim.model.pipeline import as_written
from mcsim.model.stages import SHARED, Pipeline, Stage
from mcsim.runs.config.config_loading import ConfigSource, load_config
from mcsim.runs.config.schema import Config
from mcsim.simulation.drawing.by_stages import StageSampler
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Draws
from mcsim.simulation.measurement import SWEEP
from mcsim.simulation.predicting.prediction import closed_form
from mcsim.stats.theory.normal_moments import CASE, NOISE, READER
from mcsim.stats.theory.terms import PART_NAMES

_PAIRS_AT_ONCE = 1 << 20
_MOST_STUDIES = 10**7
_MOST_PAIRS = 10**7


def _expected_auc(absent: np.ndarray, present: np.ndarray, variance: float) -> np.ndarray:
    """The mean AUC once normal effects of that total variance are added."""
    if variance == 0:
        return doubled_wins(absent, present) / (2 * len(absent) * len(present))
    return ndtr((present[None] - absent[:, None]) / np.sqrt(variance)).mean(axis=(0, 1))


def _readers_alone(pipeline: Pipeline) -> Pipeline:
    """The pipeline with no effects but the separation and the readers' own."""
    cases = NormalCases(separation=pipeline.cases[0].component.separation, variance=(0, 0))
    readers = [
        Stage(layer, part.model_copy(update={"case_interaction": (0, 0)}))
        for layer, part in pipeline.readers
    ]
    return replace(pipeline, cases=[Stage(SHARED, cases)], readers=readers, noise=[])


def linear_terms(config: ConfigSource) -> xr.DataArray:
    """The terms c, r, rc and ε of Eq. 82, study by study. With μ, they add up to each Â.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        One cell of one fully crossed normal model.

    Returns
    -------
    xarray.DataArray
        Over ``component`` and ``study``, with the attribute ``mu``.

    Examples
    --------
    >>> config = mcsim.load_config("configs/paper/linear_terms.yaml", {"replicates": 100})
    >>> mcsim.linear_terms(config).shape
    (4, 100)
    """
    config = load_config(config).seeded()
    model = config.model
    exact = closed_form(model, config.estimand)
    if model.normal_form is None or exact is None or not _is_the_papers_setting(config):
        raise InputError("the terms are known only for the AUC of one fully crossed normal model")
    cell = config.sweep.cells[0]
    is_swept = len(config.sweep.cells) > 1 or len(config.models) > 1
    if is_swept or config.studies > _MOST_STUDIES or cell.n0 * cell.n1 > _MOST_PAIRS:
        raise InputError(
            f"the terms are kept for one cell, of up to {_MOST_PAIRS:,} pairs of cases and "
            f"{_MOST_STUDIES:,} replicates"
        )

    (mu,) = exact.means
    (whole,) = as_written(model)
    variances = model.normal_form.of_differences().shared.sum(axis=1)

    def excess(pipeline: Pipeline, undrawn_variance: float) -> np.ndarray:
        return _conditional_means(config, pipeline, undrawn_variance) - mu

    # Streams are keyed by role, so a pipeline that lacks some roles repeats the others' draws.
    case = excess(replace(whole, readers=[], noise=[]), np.delete(variances, CASE).sum())
    reader = excess(_readers_alone(whole), np.delete(variances, READER).sum())
    without_noise = excess(replace(whole, noise=[]), variances[NOISE])
    with_noise = excess(whole, 0)
    terms = [case, reader, without_noise - case - reader, with_noise - without_noise]
    attrs = {"mu": mu, "seed": str(config.seed)}
    return xr.DataArray(terms, {"component": list(PART_NAMES)}, ("component", "study"), attrs=attrs)


def _is_the_papers_setting(config: Config) -> bool:
    """Whether one modality's unrated scores of independent cases are read by every reader."""
    model = config.model
    if model.modalities or model.thresholds or model.cases.kind != "normal":
        return False
    return config.estimand.has_expansion and config.first_point().setup.design.crossed


def _conditional_means(config: Config, pipeline: Pipeline, undrawn_variance: float) -> np.ndarray:
    """[study]: the mean of Â, given the effects that the pipeline draws."""
    cell = config.sweep.cells[0]
    sampler = StageSampler(pipeline, Nest.of(cell), (config.seed or 0, SWEEP, *cell), Draws())
    block = max(1, _PAIRS_AT_ONCE // (cell.n0 * cell.n1))
    means = np.zeros((math.ceil(config.studies / block), block))
    for of_block in means:
        for absent, present in sampler.block(block):
            of_block += _expected_auc(absent, present, undrawn_variance) / (cell.n_readers * cell.k)
    return means.ravel()[: config.studies]
