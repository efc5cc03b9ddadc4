"""Studies a second through `mcsim.run` on one core, beside the hand-written baseline.

python experiments/benchmark.py            # the standard sizes
python experiments/benchmark.py 7 13 311 1 # readers, N0, N1, K
"""

import sys
import time

import baseline

import mcsim

SIZES = [
    (3, 10, 10, 1),
    (5, 50, 50, 1),
    (5, 50, 50, 4),
    (10, 200, 200, 1),
    (5, 2000, 2000, 1),
    (1, 1, 1, 1),
    (1, 25, 25, 1),
    (7, 13, 311, 1),
    (4, 3, 3000, 1),
    (100, 30, 37, 1),
    (2, 70, 61, 40),
    (6, 130, 140, 1),
    (5, 600, 600, 1),
    (3, 2100, 2100, 2),
    (2, 20_000, 20_000, 1),
    (2, 100_000, 100_000, 1),
    (2, 500_000, 500_000, 1),
]
MODEL = {
    "cases": {"kind": "normal", "separation": baseline.SEPARATION, "variance": baseline.CASE},
    "readers": {
        "kind": "normal",
        "variance": baseline.READER,
        "case_interaction": baseline.READER_CASE,
    },
    "noise": {"kind": "normal", "variance": baseline.NOISE},
}


def seconds(size, replicates, jobs=1, model=MODEL, **options):
    """The whole call: config, simulation, prediction and dataset."""
    sweep = dict(zip(("n_readers", "n0", "n1", "k"), size, strict=True))
    config = {"seed": 1, "replicates": replicates, "model": model, "sweep": sweep, **options}
    start = time.perf_counter()
    mcsim.run(config, jobs=jobs, progress=False)
    return time.perf_counter() - start


def studies_per_second(size, duration=0.7, **options):
    """The best of three runs, as for the baseline."""
    replicates = 32
    seconds(size, replicates, **options)
    while (spent := seconds(size, replicates, **options)) < duration / 4:
        replicates *= 4
    replicates = max(32, int(replicates * duration / spent) // 16 * 16)
    return replicates / min(seconds(size, replicates, **options) for _ in range(3))


def baseline_rate(size, seconds=0.4):
    if size[1] * size[2] < 10**8:
        return max(baseline.studies_per_second(*size, seconds).values())
    # Counting pairs would take minutes here, and is not the fastest of the three.
    pairs, baseline.numba_pairs = baseline.numba_pairs, baseline.numba_sort
    try:
        return max(baseline.studies_per_second(*size, seconds).values())
    finally:
        baseline.numba_pairs = pairs


def side_by_side(size):
    """The baseline's rate and mcsim's: the best of each, taken in turns as the machine varies."""
    rates = [(baseline_rate(size, 0.05), studies_per_second(size, 0.3)) for _ in range(3)]
    return map(max, zip(*rates, strict=True))


def main():
    chosen = [tuple(map(int, sys.argv[1:5]))] if sys.argv[1:] else SIZES
    print("| readers × N0+N1 | K | baseline, studies/s | mcsim, studies/s | ratio |")
    print("|---|--:|--:|--:|--:|")
    for size in chosen:
        theirs, ours = side_by_side(size)
        readers, n0, n1, k = size
        cells = f"{readers} × {n0:,}+{n1:,}", k, f"{theirs:,.0f}", f"{ours:,.0f}"
        print("|", " | ".join(map(str, cells)), f"| {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
