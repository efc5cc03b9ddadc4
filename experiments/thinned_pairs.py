"""How much thinning the pairs of cases changes a standard error: the table in docs/theory.md."""

from dataclasses import replace

import numpy as np
from scipy import stats

from mcsim.stats.batch import Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimates import Estimates
from mcsim.stats.methods.unbiased import unbiased

STUDIES = 1008
READER_SD = 0.1
SIZES = [(101, 101), (60, 320), (300, 300)]
SETTINGS = [(0.7, 0.5), (0.85, 0.5), (0.85, 0.95), (0.97, 0.5), (0.995, 0.5)]


def simulated(sizes, auc, correlation):
    rng = np.random.default_rng(2)
    layout = Design().layout(Cell(5, *sizes), "AB")
    rows = len(layout.reader)
    absent, present = (
        correlation**0.5 * rng.normal(size=(n, STUDIES))
        + (1 - correlation) ** 0.5 * rng.normal(size=(rows, n, STUDIES))
        for n in sizes
    )
    present += rng.normal(2**0.5 * stats.norm.ppf(auc), READER_SD, (rows, 1, STUDIES))
    return Batch(layout, absent, present)


def standard_errors(batch):
    estimates = Estimates(batch, Auc())
    contrasts = np.array([[1.0, 0], [1, -1]])
    return np.array([unbiased(estimates, c, fixed).se for c in contrasts for fixed in ((), (0, 1))])


if __name__ == "__main__":
    ratios = []
    for auc, correlation in SETTINGS:
        entries = []
        for sizes in SIZES:
            batch = simulated(sizes, auc, correlation)
            exact = standard_errors(batch)
            thinned = standard_errors(replace(batch, may_thin_pairs=True))
            change = np.sqrt(np.mean((thinned / exact - 1) ** 2, axis=1))
            entries.append(f"{100 * change.max():.1g}%")
            ratios.append(np.min(stats.variation(exact, axis=1) / change))
        print(f"| {auc} | {correlation} | {' | '.join(entries)} |")
    print(f"The standard error itself varies at least {min(ratios):.0f} times as much.")
