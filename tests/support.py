"""Configs and checks that many tests use."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

import mcsim
from mcsim.cli import commands

ROOT = Path(__file__).parents[1]
NORMAL = {
    "cases": {"kind": "normal", "separation": 1.5, "variance": 0.3},
    "readers": {"kind": "normal", "variance": 0.06, "case_interaction": 0.2},
    "noise": {"kind": "normal", "variance": 0.5},
}
TWO_MODALITIES = NORMAL | {
    "modalities": {
        "A": {"cases": {"variance": 0.2}, "readers": {"variance": 0.02, "case_interaction": 0.1}},
        "B": {"cases": {"separation": 0.4, "variance": [0.1, 0.4]}, "readers": {"variance": 0.04}},
    }
}
YAML = """\
name: small
seed: 1
replicates: 4000
model:
  cases:   {kind: normal, separation: 1.5, variance: 0.3}
  readers: {kind: normal, variance: 0.06, case_interaction: 0.2}
  noise:   {kind: normal, variance: 0.5}
sweep:
  n_readers: [1, 3]
  n0: 10
  n1: [8, 12]
"""


def config(model=NORMAL, n_readers=3, n0=8, n1=6, k=1, axes=(), **top):
    sweep = {"n_readers": n_readers, "n0": n0, "n1": n1, "k": k, **dict(axes)}
    effort = {} if "precision" in top else {"replicates": 20_000}
    return {"seed": 1, **effort, "model": copy.deepcopy(model), "sweep": sweep, **top}


def run(*args, **kwargs):
    return mcsim.run(config(*args, **kwargs), jobs=1, progress=False)


def predict(*args, **kwargs):
    return mcsim.predict(config(*args, **kwargs), jobs=1, progress=False)


def errors_off(value, expected, se):
    """The largest distance, in standard errors."""
    return float(np.max(np.abs(np.asarray((value - expected) / se))))


def mean_errors_off(samples, expected):
    samples = np.asarray(samples, float)
    return errors_off(samples.mean(-1), expected, samples.std(-1) / np.sqrt(samples.shape[-1]))


def as_table(batch, study):
    """One study of a batch, with a row a read."""
    scores = np.concatenate([batch.absent, batch.present], axis=1)[..., study]
    row, case = np.nonzero(~np.isnan(scores))
    layout = batch.layout
    columns = {
        "modality": np.array(list("ABC"))[layout.modality[row]],
        "reader": layout.reader[row],
        "reading": row - layout.first_row[layout.unit[row]],
        "case": case,
        "truth": case >= batch.absent.shape[1],
        "score": scores[row, case],
    }
    return pd.DataFrame(columns)


def cli(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


LUMPY = {
    "kind": "lumpy",
    "size": 12,
    "lumps": {"mean": 2, "amplitude": 1.2, "width": 2},
    "signal": {"amplitude": 0.9, "width": 1},
    "blur": {"height": 1.5, "width": 0.8},
    "noise_sd": 1.3,
}
POISSON = LUMPY | {"noise": "poisson", "noise_sd": None, "background": 1}


def images(cases):
    return mcsim.load_config(config({"cases": cases})).model.cases


def made_up_study(separations, readers=6, cases=60, seed=0, noise=1.0):
    """A crossed table. `separations` says by modality how far present scores lie above absent."""
    rng = np.random.default_rng(seed)
    truth = np.arange(2 * cases) >= cases
    by_case = rng.normal(size=2 * cases)
    parts = []
    for modality, separation in separations.items():
        for reader in range(readers):
            scores = by_case + noise * rng.normal(size=2 * cases) + separation * truth
            columns = {"modality": modality, "reader": f"R{reader}", "case": range(2 * cases)}
            parts.append(pd.DataFrame(columns | {"truth": truth.astype(int), "score": scores}))
    return pd.concat(parts, ignore_index=True)
