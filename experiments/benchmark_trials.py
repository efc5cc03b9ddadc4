"""Time a trial's analysis and its check on one core.

python experiments/benchmark_trials.py [STUDY.csv ...]
"""

import sys
from functools import partial
from pathlib import Path

from benchmark_features import best, report

import mcsim

ROOT = Path(__file__).parents[1]
TRIAL = ROOT / "examples/trial.csv"
OPTIONS = {
    "the AUC": {},
    "with a threshold": {"threshold": 3},
    "and co-primary margins, at a stated prevalence": {
        "threshold": 3,
        "margin": "sensitivity=0,specificity=0.1",
        "prevalence": 0.01,
    },
    "with a threshold and weights": {"threshold": 3, "columns": {"weight": "weight"}},
    "with a threshold, by site and experience": {"threshold": 3, "by": ["site", "experience"]},
    "the reading time": {"outcome": "seconds"},
}


def timed(what, study, **options):
    analyse = partial(mcsim.analyze, study, **options)
    report(what, f"{best(analyse):.2f} s | {best(partial(analyse, check=True)):.1f} s")


if __name__ == "__main__":
    print("| what | `analyze` | with `--check` |\n|---|--:|--:|")
    for what, options in OPTIONS.items():
        timed(f"examples/trial.csv: {what}", TRIAL, **options)
    config = ROOT / "configs/two_modalities.yaml"
    large = mcsim.sample(config, overrides={"sweep": {"n_readers": 20, "n0": 2000, "n1": 2000}})
    timed("2 × 20 × 2,000+2,000, with a threshold", large, threshold=1)
    for path in sys.argv[1:]:
        timed(Path(path).name, path)
