"""The terms r, c, rc and ε of Eq. 82 themselves, study by study, for the normal model."""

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
from mcsim.simulation.measurement import SWEEP
from mcsim.simulation.predicting.closed_form import closed_form
from mcsim.simulation.sampler import Draws, Sampler
from mcsim.stats.theory.normal_moments import CASE, NOISE, READER
from mcsim.stats.theory.terms import PART_NAMES

_PAIRS_AT_ONCE = 1 << 20
_MOST_STUDIES, _MOST_PAIRS = 10**7, 10**7


def _expected_auc(absent: np.ndarray, present: np.ndarray, variance: float) -> np.ndarray:
    """The mean AUC once normal effects of that total variance are added."""
    if variance == 0:
        return doubled_wins(absent, present) / (2 * len(absent) * len(present))
    return ndtr((present[None] - absent[:, None]) / np.sqrt(variance)).mean(axis=(0, 1))


def _readers_alone(pipeline: Pipeline) -> Pipeline:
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
    model, (cell, *other_cells) = config.model, config.sweep.cells
    form, exact = model.normal_form, closed_form(model, config.estimand)
    plain = config.is_auc and config.design.crossed and not (model.modalities or model.thresholds)
    if form is None or exact is None or not plain or model.cases.kind != "normal":
        raise InputError("the terms are known only for the AUC of one fully crossed normal model")
    pairs = cell.n0 * cell.n1
    if other_cells or config.models[1:] or config.studies > _MOST_STUDIES or pairs > _MOST_PAIRS:
        raise InputError(
            f"the terms are kept for one cell, of up to {_MOST_PAIRS:,} pairs of cases and "
            f"{_MOST_STUDIES:,} replicates"
        )

    # Streams are keyed by role, so a sampler that lacks some roles repeats the others' draws.
    (whole,) = as_written(model)
    variances = form.shared.sum(axis=1)
    views = [
        (replace(whole, readers=[], noise=[]), np.delete(variances, CASE).sum()),
        (_readers_alone(whole), np.delete(variances, READER).sum()),
        (replace(whole, noise=[]), variances[NOISE]),
        (whole, 0),
    ]
    block, key = max(1, _PAIRS_AT_ONCE // pairs), (config.seed or 0, SWEEP, *cell)
    conditional = np.zeros((4, -(-config.studies // block), block))
    for totals, (pipeline, unseen) in zip(conditional, views, strict=True):
        sampler = Sampler(pipeline, cell, key, Draws())
        for total in totals:
            for absent, present in sampler.block(block):
                total += _expected_auc(absent, present, unseen) / (cell.n_readers * cell.k)
    case, reader, both, auc = conditional.reshape(4, -1)[:, : config.studies] - exact.means[0]
    terms = [case, reader, both - case - reader, auc - both]
    attrs = {"mu": exact.means[0], "seed": str(config.seed)}
    return xr.DataArray(terms, {"component": list(PART_NAMES)}, ("component", "study"), attrs=attrs)
