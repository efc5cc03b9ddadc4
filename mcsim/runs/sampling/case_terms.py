"""The terms s₀, s₁ and ε of Eqs. 53–55, case by case, for any model."""

from typing import Annotated

import numpy as np
import xarray as xr

from mcsim.common.fields import Spec, whole
from mcsim.common.problems import validated
from mcsim.errors import InputError, keyword
from mcsim.model.pipeline import as_written
from mcsim.model.stages import Pipeline
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_config
from mcsim.simulation.drawing.by_stages import StageSampler
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Draws, Sampler
from mcsim.simulation.measurement import DIAGNOSIS
from mcsim.stats.design import Cell


class _Request(Spec):
    cases: Annotated[int, whole(2, 2000)]
    readers: Annotated[int, whole(1, 100_000)]


def case_terms(
    config: ConfigSource, cases: int = 300, readers: int = 3000, *, overrides: Overrides = None
) -> xr.Dataset:
    """Split the mean success of each pair of cases into μ + s₀ + s₁ + ε (Eqs. 53–55).

    The variances of the three terms are α1, α2 and α3 (Eqs. 61–63). Means over readers and over
    the other truth's cases are those of the sample that is drawn.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        Anything that `load_config` takes, with one model.
    cases : int
        How many cases of each truth to draw.
    readers : int
        How many readers read them. Their error adds about α7/readers to the variance of ε.
    overrides : dict, optional
        Values by dotted key that replace the config's.

    Returns
    -------
    xarray.Dataset
        ``success`` and its parts ``mu``, ``s0``, ``s1`` and ``epsilon``, over ``absent_case``,
        ``present_case`` and any modalities. Cases that are numbers are there as ``g0`` and ``g1``.

    Examples
    --------
    >>> terms = mcsim.case_terms("configs/roe_metz.yaml", cases=50, readers=100)
    >>> terms.epsilon.shape
    (50, 50)
    """
    request = validated(_Request, cases=cases, readers=readers)
    config = load_config(config, overrides).seeded()
    if len(set(config.models)) > 1:
        raise InputError(f"{config.name}: sweeps the model; choose one with {keyword('overrides')}")
    if config.model.marks:
        raise InputError(f"{config.name}: has marks, and these terms need one score a case")
    cell = Cell(n_readers=request.readers, n0=request.cases, n1=request.cases)
    key = config.seed or 0, DIAGNOSIS
    by_modality = [_terms_of(pipeline, cell, key) for pipeline in as_written(config.model)]
    if config.model.modalities:
        names = xr.DataArray(list(config.model.names), dims="modality")
        terms = xr.concat(by_modality, names, data_vars="all")
    else:
        (terms,) = by_modality
    return terms.assign_attrs(name=config.name, seed=str(config.seed))


def _terms_of(pipeline: Pipeline, cell: Cell, key: tuple[int, ...]) -> xr.Dataset:
    """The terms of one modality."""
    nest = Nest.of(cell)
    sampler = StageSampler(pipeline, nest, key, Draws())
    success = xr.DataArray(_mean_successes(sampler), dims=("absent_case", "present_case"))
    mu = success.mean()
    s0 = success.mean("present_case") - mu
    s1 = success.mean("absent_case") - mu
    terms = xr.Dataset({"success": success, "mu": mu, "s0": s0, "s1": s1})
    replay = StageSampler(pipeline, nest, key, Draws())  # the same streams draw the same cases
    for truth, cases in enumerate(replay.draw_cases(studies=1)):
        if cases.ndim == 2:  # each case is a number, and not an image
            terms[f"g{truth}"] = success.dims[truth], cases.ravel()
    return terms.assign(epsilon=success - mu - s0 - s1)


def _mean_successes(sampler: Sampler) -> np.ndarray:
    """[absent case, present case]: the mean over the readers of one study."""
    doubled = np.zeros((sampler.cell.n0, sampler.cell.n1), np.int32)
    for reading in sampler.block(studies=1):
        absent, present = map(sampler.rated, reading)
        doubled += absent < present.T
        doubled += absent <= present.T
    return doubled / (2 * sampler.cell.n_readers)
