"""Whole sweeps through `mcsim.run` on one core, beside the baseline run cell by cell."""

import itertools
import time
from functools import cache

from benchmark import MODEL, baseline_rate

import mcsim

SWEEPS = {
    "configs/roe_metz.yaml": ([1, 2, 5, 10], [10, 50], [10, 50], [1, 4]),
    "seven numbers of readers up to 20, at 50+50": ([1, 2, 3, 5, 10, 15, 20], [50], [50], [1]),
    "readers 1 to 12 by K 1 to 3, at 20 or 50 cases of each truth": (
        range(1, 13),
        [20, 50],
        [20, 50],
        [1, 2, 3],
    ),
    "readers 1 to 20 by K 1 to 4, at 50+50": (range(1, 21), [50], [50], [1, 2, 3, 4]),
}
REPLICATES = 200_000


def seconds(axes, replicates, jobs=1):
    sweep = dict(zip(("n_readers", "n0", "n1", "k"), axes, strict=True))
    config = {"seed": 1, "replicates": replicates, "model": MODEL, "sweep": sweep}
    start = time.perf_counter()
    mcsim.run(config, jobs=jobs, progress=False)
    return time.perf_counter() - start


@cache
def baseline_seconds(size):
    return REPLICATES / baseline_rate(size, seconds=0.04)


def ratios():
    print("| sweep | cells | baseline, s | mcsim, s | ratio |\n|---|--:|--:|--:|--:|")
    for name, axes in SWEEPS.items():
        cells = list(itertools.product(*axes))
        theirs = sum(map(baseline_seconds, cells))
        ours = min(seconds(axes, REPLICATES) for _ in range(4))
        row = name, len(cells), f"{theirs:.0f}", f"{ours:.2f}", f"{theirs / ours:.0f}"
        print("|", " | ".join(map(str, row)), "|", flush=True)


def two_cores():
    axes = list(SWEEPS.values())[-1]
    replicates = int(60 * REPLICATES / seconds(axes, REPLICATES))
    one, two = (seconds(axes, replicates, jobs) for jobs in (1, 2))
    print(f"\nThe last, with {replicates:,} replicates, starting the workers included:")
    print(f"{one:.1f} s on one core and {two:.1f} s on two, {one / two:.2f} times as fast.")


if __name__ == "__main__":
    ratios()
    two_cores()
