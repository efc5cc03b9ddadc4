"""What a run would take, from timing a small piece of it."""

from dataclasses import dataclass, replace

import numpy as np
import psutil

from mcsim.common.files import PathLike
from mcsim.common.wording import duration
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_config
from mcsim.runs.execution.schedule import Plan
from mcsim.runs.execution.tasks import run_task
from mcsim.runs.execution.workers import open_pool
from mcsim.simulation.job import Job
from mcsim.simulation.work import Span, Work
from mcsim.stats.design import Cell

_SAMPLED_JOBS = 5
_LONGEST_TRIAL = 3e8  # nominal nanoseconds


@dataclass(frozen=True)
class Cost:
    """What `estimate_cost` returns. It prints as three lines.

    Attributes
    ----------
    cells, studies : int
        How much would be simulated, the studies behind the predictions included.
    core_seconds : float
        The processor time, which the ``workers`` share.
    bytes_per_worker : int
        The memory that each would need.

    Examples
    --------
    >>> print(mcsim.estimate_cost("configs/roe_metz.yaml", jobs=1))
    32 cells, about 32,000,000 studies with the pilots
    ...
    """

    cells: int
    studies: int
    core_seconds: float
    workers: int
    bytes_per_worker: int

    def __str__(self) -> str:
        return (
            f"{self.cells:,} cells, about {self.studies:,} studies with the pilots\n"
            f"estimated time: {duration(self.core_seconds / self.workers)} on {self.workers} "
            f"core{'s' * (self.workers > 1)} ({duration(self.core_seconds)} of processor time)\n"
            f"estimated memory: {self.bytes_per_worker / 1e6:,.0f} MB a worker"
        )


def _pace(job: Job) -> float:
    """Seconds for a unit of the job's nominal cost. A very long study is timed with fewer reads."""
    n_readers, n0, n1, k = job.cell
    if job.cost * min(job.block_studies, job.chunk_studies) > _LONGEST_TRIAL:
        job = replace(job, cell=Cell(min(n_readers, 12), n0, n1, min(k, 2)))
    job.run_chunk(0, 1)  # loads the kernels
    span = Span(job, 0, min(job.block_studies, job.chunk_studies))
    if (seconds := run_task([span])[1]) < 0.01:
        span = Span(job, 0, min(job.chunk_studies, 100 * job.block_studies))
        seconds = run_task([span])[1]
    return seconds / span.cost


def _sample(works: list[Work]) -> list[Work]:
    """Works spread evenly over the total cost."""
    ordered = sorted(works, key=lambda work: work.cost_left)
    running = np.cumsum([work.cost_left for work in ordered])
    quantiles = running[-1] * (np.arange(_SAMPLED_JOBS) + 0.5) / _SAMPLED_JOBS
    return [ordered[index] for index in np.searchsorted(running, quantiles)]


def estimate_cost(
    config: ConfigSource,
    *,
    jobs: int | None = None,
    overrides: Overrides = None,
    scheduler: PathLike | None = None,
) -> Cost:
    """Estimate the time and memory of a run from scratch, by timing a little of it.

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

    Returns
    -------
    Cost

    Examples
    --------
    >>> mcsim.estimate_cost("configs/roe_metz.yaml").studies
    32000000
    """
    plan = Plan(load_config(config, overrides).seeded())
    with open_pool(jobs, scheduler) as pool:
        workers = pool.size
    seconds, studies = 0.0, 0.0
    for works in filter(None, (plan.sweep, plan.probes)):
        sample = _sample(works)
        distinct = {work.key: work for work in sample}
        trials = {key: (_pace(work.job), _growth(work)) for key, work in distinct.items()}
        pace, growth = np.mean([trials[work.key] for work in sample], axis=0)
        seconds += growth * pace * sum(work.cost_left for work in works)
        studies += growth * sum(work.wanted for work in works)
    blocks = max(8 * work.job.values_in_memory for work in plan.works)
    memory = psutil.Process().memory_info().rss + blocks
    return Cost(len(plan.by_measurement[0]), round(studies), seconds, workers, memory)


def _growth(work: Work) -> float:
    """How many times its first demand a work will want, judging by its first studies."""
    job = work.job
    if work.exact or job.cost * 16 > _LONGEST_TRIAL:
        return 1
    first, seen = job.run_chunk(0, min(max(job.chunk_studies, 16), 2000)), job.empty_tally()
    while seen.count < work.wanted:  # as if more of the same had come
        seen = seen.merged(seen if seen.count else first)
    return max(work.goal.wanted(seen), job.chunk_studies, work.wanted) / work.wanted
