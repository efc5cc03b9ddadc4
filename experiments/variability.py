"""The three levels of variability that `mcsim size` assumes with no pilot.

MCSIM_REFERENCE=FOLDER python experiments/variability.py

Each public study is calibrated. The five of them together weigh as much as the 12 Roe–Metz
configurations. The levels are the quartiles of each variance; that of the shared cases, which a
paired study hardly feels, stays at its median.
"""

import os
from pathlib import Path

import numpy as np

import mcsim
from mcsim.planning.bases.from_assumptions import Variability
from mcsim.stats.theory.normal_moments import CASE, NOISE, READER, READER_CASE

ROOT = Path(__file__).resolve().parents[1]
STUDIES = "franken", "penedo_dataset08", "ruschin_dataset10", "vandyke", "zanca_dataset14"


def variability(model):
    form = model.normal_form
    shared, own = form.shared, form.own[0]
    total = np.delete(shared + own, READER, axis=0).sum(axis=0)
    parts = shared[CASE], own[CASE], own[READER_CASE] + own[NOISE]
    readers = (variances[READER].sum() / total.sum() for variances in (shared, own))
    return [*(np.mean(part / total) for part in parts), *readers]


def levels(folder):
    real = [
        mcsim.load_config(mcsim.calibrate(folder / f"data/{name}.csv")).model for name in STUDIES
    ]
    simulated = mcsim.load_config(ROOT / "configs/studies/methods.yaml").models[:24:2]
    values = np.array([*map(variability, real), *map(variability, simulated)])
    values = values.repeat([len(simulated)] * len(real) + [len(real)] * len(simulated), axis=0)
    quartiles = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    quartiles[:, 0] = quartiles[1, 0]
    rounded = ([float(f"{value:.2g}") for value in row] for row in quartiles)
    return {
        name: Variability(*row)
        for name, row in zip(("low", "moderate", "high"), rounded, strict=True)
    }


if __name__ == "__main__":
    for name, level in levels(Path(os.environ["MCSIM_REFERENCE"])).items():
        print(name, level)
