"""Other distributions and estimands beside the normal AUC, through `mcsim.run` on one core.

python experiments/benchmark_models.py         # the usual rows
python experiments/benchmark_models.py every   # every SciPy distribution, in every role
"""

import sys
import time

import baseline
import baseline_noise
import numpy as np
from benchmark import MODEL, seconds
from scipy.stats._distr_params import distcont, distdiscrete

import mcsim
from mcsim.model.distributions.specs import frozen_as_data

SIZE, STUDIES = (5, 50, 50, 1), 500_000
RETIMED = 12  # the slowest, in turns with the normal model


def scipy(name, **parameters):
    return {"kind": "scipy", "name": name, **parameters}


class NumpyNoise:
    def perturb(self, rng, scores, truth, reader):
        return scores + rng.standard_normal(scores.shape)


CONTAMINATED = {"parts": [{"name": "norm", "weight": 0.3}, {"name": "norm", "loc": 2.5}]}
MODELS = {
    "t noise": {"noise": scipy("t", df=3)},
    "logistic noise": {"noise": scipy("logistic", scale=0.4)},
    "skew-normal noise": {"noise": scipy("skewnorm", a=4)},
    "Poisson noise": {"noise": scipy("poisson", mu=2)},
    "exponential cases": {"cases": scipy("expon", separation=1.5)},
    "Cauchy readers": {"readers": scipy("cauchy", scale=0.1, case_interaction=0.2)},
    "contaminated binormal cases": {
        "cases": {"kind": "mixture", "absent": {"name": "norm"}, "present": CONTAMINATED}
    },
    "`noise_spread`": {"readers": MODEL["readers"] | {"noise_spread": 0.5}},
    "five-point ratings": {"thresholds": [0, 0.5, 1, 1.5]},
    "ratings with t noise": {"thresholds": [0, 0.5, 1, 1.5], "noise": scipy("t", df=3)},
    "a NumPy plug-in as noise": {"noise": NumpyNoise()},
}
MERITS = {
    "sensitivity": {"kind": "sensitivity", "threshold": 0.8},
    "specificity": {"kind": "specificity", "threshold": 0.8},
    "partial AUC": {"kind": "partial_auc", "max_fpf": 0.2},
}


def best(repeats=3, **options):
    seconds(SIZE, 1000, **options)
    return min(seconds(SIZE, STUDIES, **options) for _ in range(repeats))


def in_turns(**options):
    """The best time with these options, and the normal model's between those runs."""
    turns = [(best(1, **options), best(1)) for _ in range(3)]
    return map(min, zip(*turns, strict=True))


def predicting(model=MODEL, **options):
    sweep = dict(zip(("n_readers", "n0", "n1", "k"), SIZE, strict=True))
    config = {"seed": 1, "replicates": STUDIES, "model": model, "sweep": sweep, **options}
    start = time.perf_counter()
    mcsim.predict(config, jobs=1, progress=False)
    return time.perf_counter() - start


def usual():
    normal, times = best(), {}
    print("| model or estimand | µs a study | against the normal AUC | prediction's share |")
    print(f"|---|--:|--:|--:|\n| normal | {1e6 * normal / STUDIES:.2f} | | |")
    rows = {name: {"model": MODEL | change} for name, change in MODELS.items()}
    for name, options in (
        rows | {name: {"merit": merit} for name, merit in MERITS.items()}
    ).items():
        times[name], normal = in_turns(**options)
        share = min(predicting(**options) for _ in range(2)) / times[name]
        each = 1e6 * times[name] / STUDIES
        print(f"| {name} | {each:.2f} | {times[name] / normal:.1f} | {share:.0%} |", flush=True)
    for noise in ("t", "logistic"):
        theirs = STUDIES / baseline_noise.studies_per_second(noise, *SIZE[:3])
        print(f"\n{noise} noise: {theirs / times[f'{noise} noise']:.1f} times hand-written numba")


def every():
    from scipy import stats

    normal, ratios, models = best(), {}, {}
    for name, shapes in distcont + distdiscrete:
        if not isinstance(name, str) or np.ndim(shapes[0] if shapes else 0):
            continue
        data = frozen_as_data(getattr(stats, name)(*shapes))
        roles = {
            "cases": data | {"separation": baseline.SEPARATION},
            "readers": data | {"case_interaction": baseline.READER_CASE},
            "noise": data,
        }
        for role, part in roles.items():
            models[name, role] = MODEL | {role: part}
            ratios[name, role] = best(1, model=models[name, role]) / normal
    for key in sorted(ratios, key=ratios.get)[-RETIMED:]:
        own, normal = in_turns(model=models[key])
        ratios[key] = own / normal
    for role in roles:
        found = {name: ratio for (name, other), ratio in ratios.items() if other == role}
        slowest = sorted(found, key=found.get)[-4:]
        listed = ", ".join(f"{name} {found[name]:.1f}" for name in slowest)
        print(
            f"{len(found)} as {role}: median {np.median([*found.values()]):.1f}; slowest {listed}"
        )


if __name__ == "__main__":
    every() if "every" in sys.argv else usual()
