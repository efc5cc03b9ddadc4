"""What a run would take, from timing a small piece of it."""

from dataclasses import dataclass, replace

import numpy as np
import psutil

from mcsim.common.files import PathLike
from mcsim.common.wording import duration
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_config
from mcsim.runs.execution.schedule import Schedule
from mcsim.runs.execution.tasks import run_task
from mcsim.runs.execution.workers import open_pool
from mcsim.simulation.family import Family, Span
from mcsim.simulation.work import Work, cost_left, shared_spans
from mcsim.stats.design import Cell

_SAMPLED_JOBS = 5
_LONGEST_TRIAL = 3e8  # nominal nanoseconds
_SHORTEST_TIMING = 0.01  # seconds
_FEWEST_TRIAL_STUDIES = 16
_MOST_TRIAL_STUDIES = 2000
_MOST_SKIPPED_STUDIES = 10**7
_BYTES_A_VALUE = 8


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
        cores = "core" if self.workers == 1 else "cores"
        return (
            f"{self.cells:,} cells, about {self.studies:,} studies with the pilots\n"
            f"estimated time: {duration(self.core_seconds / self.workers)} on {self.workers} "
            f"{cores} ({duration(self.core_seconds)} of processor time)\n"
            f"estimated memory: {self.bytes_per_worker / 1e6:,.0f} MB a worker"
        )


def _pace(family: Family) -> float:
    """The seconds that a nominal nanosecond of the family really takes."""
    job = family.jobs[0]
    if family.cost * job.rounds.unit > _LONGEST_TRIAL:  # a very long study is timed on fewer reads
        n_readers, n0, n1, k = family.nest.largest
        smaller = Cell(min(n_readers, 12), n0, n1, min(k, 2))
        of_one_cell = [own for own in family.jobs if own.cell == job.cell]
        family = Family(tuple(replace(own, cell=smaller) for own in of_one_cell))
    Span(family, 0, 1).run()  # loads the kernels
    start = 0
    while True:  # later chunks are longer, and spend less of their time in starting
        span = Span(family, start, job.end_of_chunk(start))
        seconds = run_task([span]).seconds
        if seconds > _SHORTEST_TIMING or start > _MOST_SKIPPED_STUDIES:
            return seconds / span.cost
        start = job.rounds.around(4 * span.stop).start


def _growth(work: Work) -> float:
    """How many times its first demand a work will want, judging by its first studies."""
    job = work.job
    if work.exact or job.cost * _FEWEST_TRIAL_STUDIES > _LONGEST_TRIAL:
        return 1
    studies = min(int(_LONGEST_TRIAL / job.cost), _MOST_TRIAL_STUDIES)
    (seen,) = Family((job,)).run_chunk(0, studies)
    while seen.count < work.wanted:  # as if more of the same had come
        seen = seen.merged(seen)
    return max(work.goal.wanted(seen), work.wanted) / work.wanted


def _mean_pace_and_growth(works: list[Work]) -> tuple[float, float]:
    """Those of a few families, at even steps through the total cost."""
    spans = shared_spans([(work, range(work.wanted)) for work in works])
    spans.sort(key=lambda shared: shared[1].cost)
    running = np.cumsum([span.cost for _, span in spans])
    quantiles = running[-1] * (np.arange(_SAMPLED_JOBS) + 0.5) / _SAMPLED_JOBS
    picks, counts = np.unique(np.searchsorted(running, quantiles), return_counts=True)
    trials = []
    for pick in picks:
        members, span = spans[pick]
        trials.append((_pace(span.family), _growth(members[-1])))
    pace, growth = np.average(trials, axis=0, weights=counts)
    return pace, growth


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
    schedule = Schedule(load_config(config, overrides).seeded())
    with open_pool(jobs, scheduler) as pool:
        workers = pool.size
    seconds = 0.0
    studies = 0.0
    for works, counted in [(schedule.sweep, schedule.measured_once), (schedule.probes,) * 2]:
        if works:
            pace, growth = _mean_pace_and_growth(works)
            seconds += growth * pace * cost_left(works)
            studies += growth * sum(work.wanted for work in counted)
    block_bytes = _BYTES_A_VALUE * max(work.job.values_in_memory for work in schedule.works)
    return Cost(
        cells=schedule.config.sweep.size,
        studies=round(studies),
        core_seconds=seconds,
        workers=workers,
        bytes_per_worker=psutil.Process().memory_info().rss + block_bytes,
    )
