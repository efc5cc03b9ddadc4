"""Time fitted curves on one core.

python experiments/benchmark_fits.py [VAN_DYKE.csv]
"""

import sys
from pathlib import Path

import numpy as np
from benchmark import seconds
from benchmark_features import TWO, best, report

import mcsim
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.rating_tables import Categories

THRESHOLDS = [0, 0.7, 1.4, 2.1]
RATED = TWO.describe() | {"thresholds": THRESHOLDS}
KINDS = "binormal", "proper"


def single_fits():
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(50, 2000)), rng.normal(1.5, 1.3, size=(50, 2000))
    tables = Categories.of(*(np.digitize(own, THRESHOLDS) for own in scores)).whole()
    for kind in KINDS:
        spent = best(lambda kind=kind: ESTIMANDS[kind]().of_tables(tables))
        report(f"one {kind} fit of five categories", f"{1e6 * spent / 2000:.1f} µs")


def real_studies():
    studies = {Path(path).name: path for path in sys.argv[1:]}
    for readers, cases, model in [(20, 2000, RATED), (5, 150, TWO), (5, 1000, TWO)]:
        sweep = {"n_readers": readers, "n0": cases, "n1": cases}
        name = f"2 × {readers} × {cases:,}+{cases:,}, {'rated' if model is RATED else 'continuous'}"
        studies[name] = mcsim.sample({"seed": 1, "model": model, "sweep": sweep})
    for name, data in studies.items():
        times = [
            best(lambda kind=kind, data=data: mcsim.analyze(data, merit=kind, method="jackknife"))
            for kind in ("auc", *KINDS)
        ]
        found = "; ".join(f"{spent:.3f} s" for spent in times)
        report(f"`analyze` of {name}, jackknife: empirical; binormal; proper", found)


def simulations():
    """Whole runs, with their probes, that take some seconds each."""
    for kind, counts in {"binormal": (12_000, 1500), "proper": (2000, 150)}.items():
        times = []
        for model, studies in zip((RATED, TWO), counts, strict=True):
            options = {"model": model, "merit": {"kind": kind}, "analysis": True}
            seconds((5, 10, 10, 1), 16, **options)
            times.append(f"{1e3 * seconds((5, 50, 50, 1), studies, **options) / studies:.2f} ms")
        what = f"simulate and analyse 2 × 5 × 50+50, {kind}: five ratings; continuous"
        report(what, "; ".join(times))


if __name__ == "__main__":
    print("| what | measured |\n|---|--:|")
    single_fits()
    real_studies()
    simulations()
