"""The entry points that turn a config into a result."""

import os
import secrets
from collections.abc import Mapping
from typing import Any

import xarray as xr

from mcsim.config.load import load_config
from mcsim.config.schema import Config
from mcsim.output import Output
from mcsim.results.dataset import build_dataset
from mcsim.simulation.driver import Driver
from mcsim.simulation.plan import Plan
from mcsim.simulation.workers import open_pool


def seeded(config: Config, seed: int | None = None) -> Config:
    """The config with a seed: its own, or else the one offered, or else a new one."""
    if config.seed is not None:
        return config
    return config.model_copy(update={"seed": secrets.randbits(63) if seed is None else seed})


def run(
    config: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Simulate a sweep, and set its variances beside the predicted ones.

    `config` is a YAML or .irm path, a dict, a Config, or an earlier result. With an `output` path
    the run checkpoints, resumes, and extends a result that is there; `force` lets it replace a
    different one. `jobs` limits the local processes; `scheduler` is the address of a Dask cluster.
    """
    config = load_config(config, overrides)
    with open_pool(jobs, scheduler) as pool:
        if output is None:
            plan = Plan(seeded(config))
            Driver(plan.works, pool, progress).run()
            return build_dataset(plan)
        with Output(output, config, force) as place:
            plan = Plan(seeded(config, place.earlier_seed))
            with place.keeping(plan):
                Driver(plan.works, pool, progress, place.checkpoint_if_due).run()
                result = build_dataset(plan)
                place.finish(result)
            return result


def predict(
    config: Any,
    *,
    jobs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """The coefficients and predicted variances of `run`, without its sweep."""
    plan = Plan(seeded(load_config(config, overrides)), simulate=False)
    with open_pool(jobs, scheduler) as pool:
        Driver(plan.works, pool, progress).run()
    return build_dataset(plan)
