"""Time each feature on one core. Ratios are against something measured in the same run."""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import cloudpickle
import numpy as np
from benchmark import MODEL, seconds, studies_per_second

import mcsim
from mcsim.runs.execution.cluster import ClusterPool
from mcsim.runs.execution.driver import Driver
from mcsim.runs.execution.schedule import Schedule
from mcsim.runs.execution.tasks import run_task
from mcsim.simulation.family import Family, Span

ROOT = Path(__file__).resolve().parents[1]
TWO = mcsim.load_config(ROOT / "configs/two_modalities.yaml", {"thresholds": None}).model
CLUSTERED = TWO.describe()
CLUSTERED["cases"] |= {"kind": "clustered", "correlation": 0.5}


def report(what, value):
    print(f"| {what} | {value} |", flush=True)


def best(function, repeats=3):
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def sweep_seconds(size, model):
    """A study of the sweep alone, without probes, once its rounds have their full size."""
    sweep = dict(zip(("n_readers", "n0", "n1", "k"), size, strict=True))
    (work,) = Schedule(mcsim.load_config({"seed": 1, "model": model, "sweep": sweep})).sweep
    studies = work.job.rounds.around(10**9)
    span = Span(Family((work.job,)), studies.start, studies.stop)
    return best(lambda: run_task([span])) / len(studies)


def models():
    for size in [(3, 10, 10, 1), (5, 50, 50, 1), (7, 13, 311, 1), (5, 2000, 2000, 1)]:
        ratio = sweep_seconds(size, MODEL) / sweep_seconds(
            size, MODEL | {"thresholds": [0, 0.5, 1, 1.5]}
        )
        report(f"five-point ratings at {size}, speed against continuous scores", f"{ratio:.2f}")
    tiny = {
        "seed": 1,
        "replicates": 1000,
        "model": MODEL,
        "sweep": dict.fromkeys(("n_readers", "n0", "n1"), range(1, 11)),
    }
    report("1,000 tiny cells", f"{best(lambda: mcsim.run(tiny, jobs=1, progress=False), 1):.2f} s")


def no_method(absent, present, contrast):
    """A user's method that does nothing."""
    return {"variance": np.ones(len(absent))}


def simulated_analyses():
    sizes = [(5, cases, cases, 1) for cases in (50, 200, 1000, 5000)]
    for size in [*sizes, (7, 13, 311, 1), (20, 100, 100, 1)]:
        alone = 1e6 / studies_per_second(size, model=TWO)
        analysed = 1e6 / studies_per_second(size, model=TWO, analysis=True)
        found = f"{analysed:,.1f} µs, {analysed / alone:.1f} times the {alone:,.1f} without"
        report(f"a study of two modalities at {size} with `analysis`", found)
    size = sizes[0]
    own = 1e6 / studies_per_second(size, model=TWO, analysis={"methods": [no_method]})
    extra = own - 1e6 / studies_per_second(size, model=TWO)
    report(f"what a user's method that does nothing adds at {size}", f"{extra:.1f} µs")
    partial = {"merit": {"kind": "partial_auc", "max_fpf": 0.2}, "design": {"groups": 2}}
    rate = studies_per_second((6, 50, 50, 1), model=TWO, analysis=True, **partial)
    report(
        "a study with `analysis` at (6, 50, 50, 1), a split plot's partial AUC",
        f"{1e6 / rate:,.0f} µs",
    )
    for what, options in {
        "crossed": {"model": TWO},
        "a split plot": {"model": TWO, "design": {"groups": 2}},
        "two cases a patient": {"model": CLUSTERED},
    }.items():
        rates = [
            studies_per_second((6, 50, 50, 1), analysis={"methods": [method]}, **options)
            for method in ("unbiased", "jackknife", "delong")
        ]
        times = ", ".join(f"{1e6 / rate:.1f}" for rate in rates)
        report(f"the same at (6, 50, 50, 1), {what}: unbiased, jackknife, delong", f"{times} µs")


def missing_reads():
    """Each mask has a fixed cost, so the ratio depends on the length of the run."""
    for replicates, analysis in [(400_000, False), (2000, True), (40_000, True)]:
        options = {"model": TWO, "analysis": analysis}
        missing, split = (
            min(seconds((6, 50, 50, 1), replicates, design=design, **options) for _ in range(2))
            for design in ({"missing": 0.2}, {"groups": 2})
        )
        how = "analysed " if analysis else ""
        what = f"{replicates:,} {how}studies at (6, 50, 50, 1) with a fifth of the reads missing"
        report(what, f"{missing:.1f} s, {missing / split:.1f} times a split plot")


def studies():
    for readers, cases, model in [
        (5, 5000, TWO),
        (5, 5000, CLUSTERED),
        (5, 50_000, TWO),
        (60, 300, TWO),
    ]:
        sweep = {"n_readers": readers, "n0": cases, "n1": cases}
        table = mcsim.sample({"seed": 1, "model": model, "sweep": sweep})
        table.to_csv("study.csv", index=False)
        frame, file = (best(lambda s=source: mcsim.analyze(s)) for source in (table, "study.csv"))
        patients = ", with patients" * ("patient" in table)
        report(
            f"`analyze`, two modalities of {readers} × {cases:,}+{cases:,}{patients}",
            f"{frame:.3f} s from a DataFrame, {file:.3f} s from CSV",
        )
    report(
        "`size` from the example pilot",
        f"{best(lambda: mcsim.size(ROOT / 'examples/pilot.csv', effect=0.05)):.2f} s",
    )


def driver():
    """What the driver spends on a task, apart from the transport."""
    sweep = {"n_readers": 5, "n0": 50, "n1": 50}
    plan = Schedule(
        mcsim.load_config({"seed": 1, "replicates": 2e10, "model": MODEL, "sweep": sweep})
    )
    family = Family((plan.works[0].job,))
    tasks = []

    @cache
    def tallies(studies):
        return family.run_chunk(0, studies)

    class InstantWorkers:
        remote, size = True, 2

        def run(self, work):
            for task in work:
                tasks.append(len(cloudpickle.dumps(task)))
                chunks = [[tallies(stop - start) for start, stop in span.chunks()] for span in task]
                yield chunks, 1e-9 * sum(span.cost for span in task)

    start = time.perf_counter()
    Driver(plan.works, InstantWorkers(), progress=False).run()
    report(
        "driver, a task, without transport",
        f"{1e3 * (time.perf_counter() - start) / len(tasks):.2f} ms",
    )

    from distributed import Client

    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        pool, tiny = ClusterPool(client), [Span(family, 0, 1)]
        list(pool.run([tiny] * 10))
        start = time.process_time()
        list(pool.run([tiny] * 1000))
        report(
            "driver and Dask scheduler, a task's transport", f"{time.process_time() - start:.2f} ms"
        )


def commands():
    def command(*arguments, **environment):
        line = [sys.executable, "-m", "mcsim", *map(str, arguments)]
        return lambda: subprocess.run(
            line, check=True, capture_output=True, env=os.environ | environment
        )

    small = (
        "run",
        ROOT / "configs/roe_metz.yaml",
        "--set",
        "replicates=1e4",
        "--set",
        "seed=",
        "--force",
    )
    report("`mcsim --help`", f"{best(command('--help')):.2f} s")
    report("a small run with its figure", f"{best(command(*small)):.1f} s")
    report(
        "the same, compiling the kernels",
        f"{best(command(*small, NUMBA_CACHE_DIR='cold'), 0):.1f} s",
    )
    probed = command(*small, "--set", "readers.noise_spread=0.5", NUMBA_CACHE_DIR="colder")
    report("the same, with the kernels for probes", f"{best(probed, 0):.1f} s")
    report(
        "`mcsim plot`, 8 figures in 3 formats", f"{best(command('plot', 'roe_metz.nc'), 0):.1f} s"
    )
    pilot, plan = ROOT / "examples/pilot.csv", ("--effect", 0.05, "--readers", 10)
    for what, arguments in {
        "`mcsim analyze` of the example pilot": ("analyze", pilot),
        "the same with `--report`": ("analyze", pilot, "--report", "pilot.html"),
        "`mcsim size` of it, for 10 readers": ("size", pilot, *plan),
        "the same with `--simulate`, on two cores": ("size", pilot, *plan, "--simulate"),
    }.items():
        report(what, f"{best(command(*arguments), 2):.1f} s")


if __name__ == "__main__":
    print("| what | measured |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in (models, simulated_analyses, missing_reads, studies, driver, commands):
            if part.__name__ in sys.argv or not sys.argv[1:]:
                part()
