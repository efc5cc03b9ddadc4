"""The entry points that turn a config into a result."""

import xarray as xr

from mcsim.common.files import PathLike
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_config
from mcsim.runs.execution.assembly import build_dataset, outline
from mcsim.runs.execution.driver import Driver
from mcsim.runs.execution.output import open_output
from mcsim.runs.execution.schedule import Schedule
from mcsim.runs.execution.workers import open_pool
from mcsim.runs.results.storage import rehearse


def run(
    config: ConfigSource,
    output: PathLike | None = None,
    *,
    jobs: int | None = None,
    overrides: Overrides = None,
    scheduler: PathLike | None = None,
    force: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Simulate a sweep, and set its variances beside the predicted ones.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        Anything that `load_config` takes.
    output : str or path, optional
        Where to save the result. The run then checkpoints, resumes, and extends a result there.
    jobs : int, optional
        The most local processes to use. By default all the cores that are available.
    overrides : dict, optional
        Values by dotted key that replace the config's.
    scheduler : str or path, optional
        The address, or the scheduler file, of a Dask cluster to run on.
    force : bool
        Compute afresh, and replace whatever is at `output`.
    progress : bool
        Show progress on standard error, if the work takes over a second.

    Returns
    -------
    xarray.Dataset
        With ``variance`` and ``ten_term`` for every cell, among others.

    Examples
    --------
    >>> result = mcsim.run("configs/roe_metz.yaml", overrides={"replicates": 10_000})
    >>> result["variance"].dims
    ('n_readers', 'n0', 'n1', 'k')
    """
    config = load_config(config, overrides)
    with open_pool(jobs, scheduler) as pool:
        if output is None:
            schedule = Schedule(config.seeded())
            Driver(schedule.works, pool, progress).run()
            return build_dataset(schedule)
        with open_output(output, force) as destination:
            schedule = Schedule(config.seeded(destination.earlier_seed(config)))
            with destination.keeping(schedule):
                rehearse(outline(schedule.config), output)
                Driver(schedule.works, pool, progress, destination.checkpoint_if_due).run()
                result = build_dataset(schedule)
                destination.finish(result)
            return result


def predict(
    config: ConfigSource,
    *,
    jobs: int | None = None,
    overrides: Overrides = None,
    scheduler: PathLike | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """The coefficients and predicted variances of `run`, without simulating its sweep.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        Anything that `load_config` takes.
    jobs : int, optional
        The most local processes to use. By default all the cores that are available.
    overrides : dict, optional
        Values by dotted key that replace the config's.
    scheduler : str or path, optional
        The address, or the scheduler file, of a Dask cluster to run on.
    progress : bool
        Show progress on standard error, if the work takes over a second.

    Returns
    -------
    xarray.Dataset
        A result without its simulated variables.

    Examples
    --------
    >>> round(mcsim.predict("configs/roe_metz.yaml").mu.item(), 4)
    0.8485
    """
    schedule = Schedule(load_config(config, overrides).seeded(), simulate=False)
    with open_pool(jobs, scheduler) as pool:
        Driver(schedule.works, pool, progress).run()
    return build_dataset(schedule)
