"""The entry points that turn a config into a result."""

import os
from collections.abc import Mapping
from typing import Any

import xarray as xr

from mcsim.config.load import load_config
from mcsim.execution.driver import Driver
from mcsim.execution.output import Output
from mcsim.execution.workers import open_pool
from mcsim.results.dataset import build_dataset
from mcsim.simulation.plan import Plan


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
            plan = Plan(config.seeded())
            Driver(plan.works, pool, progress).run()
            return build_dataset(plan)
        with Output(output, config, force) as place:
            plan = Plan(config.seeded(place.earlier_seed))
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
    plan = Plan(load_config(config, overrides).seeded(), simulate=False)
    with open_pool(jobs, scheduler) as pool:
        Driver(plan.works, pool, progress).run()
    return build_dataset(plan)
