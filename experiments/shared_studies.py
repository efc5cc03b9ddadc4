"""Cells of a family share their studies. What combines cells must hold its errors all the same."""

import numpy as np
import pandas as pd
import xarray as xr
from joblib import Parallel, delayed
from scipy import stats
from workshop import ERRORS_ALLOWED

import mcsim
from mcsim.runs.results.agreement import FALSE_ALARM_RATE

RUNS = 3000  # of each model
REPLICATES = 10_000
SWEEP = {"n_readers": [1, 2, 3, 4, 6], "n0": [2, 10], "n1": [2, 10], "k": [1, 2, 3]}
AUCS = 0.75, 0.97  # the second makes Â very skewed
CLEAR_OF_ZERO = 4  # standard errors; a coefficient nearer to zero is held by its constraint


def one_run(auc, seed):
    model = {
        "cases": {"auc": auc, "variance": 0.3},
        "readers": {"variance": 0.06, "case_interaction": 0.2},
        "noise": {"variance": 0.5},
    }
    config = {"seed": seed, "replicates": REPLICATES, "model": model, "sweep": SWEEP}
    result = mcsim.run(config, jobs=1, progress=False)
    # In a result of stream version 2 every cell had studies of its own.
    as_if_apart = mcsim.fit_coefficients(result.assign_attrs(stream_version=2))
    fit = mcsim.fit_coefficients(result).assign(se_if_apart=as_if_apart.se)
    return fit.assign(false_alarm=not mcsim.verdict(result))


def shared_studies(shop):
    runs = RUNS // 50 if shop.quick else RUNS
    tables = []
    alarms = 0
    for number, auc in enumerate(AUCS):
        seeds = range(number * runs, (number + 1) * runs)
        fits = xr.concat(Parallel(-1)(delayed(one_run)(auc, seed) for seed in seeds), "run")
        alarms += int(fits.false_alarm.sum())
        error = fits.estimate - fits.predicted
        columns = {
            "is_clear": fits.predicted.mean("run") > CLEAR_OF_ZERO * fits.se.mean("run"),
            "spread_over_se": error.std("run") / fits.se.mean("run"),
            "spread_over_se_if_apart": error.std("run") / fits.se_if_apart.mean("run"),
            "too_low": (error < -1.96 * fits.se).mean("run"),
            "too_high": (error > 1.96 * fits.se).mean("run"),
        }
        tables.append(xr.Dataset(columns).to_dataframe().reset_index().assign(auc=auc))
    table = pd.concat(tables)
    shop.table("shared_studies", table)

    clear = table[table.is_clear]
    tails = clear[["too_low", "too_high"]].to_numpy()
    measured = (
        f"over {runs:,} runs each, {len(clear)} coefficients spread "
        f"{clear.spread_over_se.min():.2f} to {clear.spread_over_se.max():.2f} times their errors, "
        f"and each tail of ± 1.96 errors has {tails.min():.1%} to {tails.max():.1%}; were the "
        f"cells taken as independent, {clear.spread_over_se_if_apart.min():.2f} to "
        f"{clear.spread_over_se_if_apart.max():.2f} times"
    )
    allowed = ERRORS_ALLOWED / np.sqrt(2 * runs)
    # Constraints at zero narrow the spread of some, so the widest is the one to judge.
    is_right = abs(np.log(clear.spread_over_se.max())) < allowed
    holds = is_right and np.abs(np.log(clear.spread_over_se_if_apart)).max() > allowed
    what = "The errors of a fit allow for cells that share studies"
    shop.scripted_claim(what, "shared_studies", "shared_studies", measured, holds)

    total = runs * len(AUCS)
    measured = f"{alarms} of {total:,} runs of 60 cells fail, where 1 in 1000 may"
    holds = stats.binom.sf(alarms - 1, total, FALSE_ALARM_RATE) > 1e-3
    what = "The verdict's false alarms stay rare where cells share studies"
    shop.scripted_claim(what, "shared_studies", "shared_studies", measured, holds)


EXPERIMENTS = (shared_studies,)
