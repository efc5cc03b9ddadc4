"""How intervals fare off the beaten path: incomplete designs, and one AUC or rate near 1.

The second has skewed and heavy-tailed models, which the audit has not.
"""

import itertools

import numpy as np
import pandas as pd
from scipy import optimize, stats
from workshop import ERRORS_ALLOWED

from mcsim.stats.batch import Batch
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.rates import Sensitivity
from mcsim.stats.estimates import Estimates
from mcsim.stats.layout import Layout
from mcsim.stats.methods.unbiased import unbiased

SHIFT, CASE, READER, OWN_CASE, OWN_READER, INTERACTION, OWN = 1.5, 0.3, 0.03, 0.1, 0.01, 0.2, 0.4


def missing_reads(rng, read):
    read &= rng.random(read.shape) > 0.15


def missing_reader_modalities(rng, read):
    read[1, 0] = read[0, 1] = False


def nearly_disjoint_groups(rng, read):
    """Two groups of readers share one case of each truth."""
    half, n = read.shape[1] // 2, read.shape[3]
    read[:, :half, :, n // 2 + 1 :] = read[:, half:, :, : n // 2] = False


def unequal_workloads(rng, read):
    for reader, share in zip(range(read.shape[1]), itertools.cycle([1, 0.25, 0.5])):
        read[:, reader, :, rng.permutation(read.shape[3])[round(share * read.shape[3]) :]] = False


DESIGNS = missing_reads, missing_reader_modalities, nearly_disjoint_groups, unequal_workloads


def two_modalities(rng, read, studies):
    """Roe–Metz studies with the reads [modality, reader, truth, case]."""
    m, r, t, n = read.shape
    shapes = {
        (1, 1, t, n): CASE,
        (1, r, t, 1): READER,
        (m, 1, t, n): OWN_CASE,
        (m, r, t, 1): OWN_READER,
        (1, r, t, n): INTERACTION,
        (m, r, t, n): OWN,
    }
    scores = sum(v**0.5 * rng.standard_normal((*s, studies), "f4") for s, v in shapes.items())
    scores[:, :, 1] += SHIFT
    scores[~read] = np.nan
    rows = read.any(axis=(2, 3))
    layout = Layout(*np.nonzero(rows), (read[rows][:, 0], read[rows][:, 1]))
    truth = stats.norm.cdf(SHIFT / np.sqrt(2 * sum(shapes.values())))
    return Batch(layout, *(scores[rows][:, t].copy() for t in (0, 1))), truth


def incomplete_designs(shop):
    rng, rows = np.random.default_rng(61), []
    for design, readers, n in itertools.product(DESIGNS, (4, 6, 12), (30, 80)):
        read = np.ones((2, readers, 2, n), bool)
        design(rng, read)
        parts = {"one AUC": [], "difference": []}
        for _ in range(1 if shop.quick else 40):
            batch, truth = two_modalities(rng, read, 1008)
            estimates = Estimates(batch, Auc())
            for name, contrast in {"one AUC": [1, 0], "difference": [1, -1]}.items():
                found, true = unbiased(estimates, np.array(contrast)), truth * sum(contrast)
                squares = (found.estimate - true) ** 2
                low, high = found.interval(0.05)
                parts[name].append([found.variance, squares, (low <= true) & (true <= high)])
        for name, part in parts.items():
            variance, squares, covered = np.hstack(part)
            rows.append(
                {
                    "design": design.__name__.replace("_", " "),
                    "contrast": name,
                    "n_readers": readers,
                    "cases_a_truth": n,
                    "bias": (variance - squares).mean() / squares.mean(),
                    "bias_se": stats.sem(variance - squares) / squares.mean(),
                    "negative_share": (variance < 0).mean(),
                    "coverage": covered.mean(),
                    "coverage_se": stats.sem(covered),
                }
            )
    table = pd.DataFrame(rows)
    shop.table("incomplete_designs", table)
    for design, part in table.groupby("design", sort=False):
        z, slack = (part.bias / part.bias_se).abs().max(), ERRORS_ALLOWED * part.coverage_se
        spans = part.groupby("contrast").coverage.agg(lambda c: f"{c.min():.1%} to {c.max():.1%}")
        measured = (
            f"bias within {part.bias.abs().max():.1%}, largest z {z:.1f}; up to "
            f"{part.negative_share.max():.1%} negative; coverage {spans['difference']} for a "
            f"difference and {spans['one AUC']} for one AUC"
        )
        holds = z < ERRORS_ALLOWED and (part.coverage > 0.935 - slack).all()
        what = f"Variances are unbiased and intervals cover: {design}"
        shop.scripted_claim(what, "intervals", "incomplete_designs", measured, holds)


FAMILIES = {
    "normal": (stats.norm(), stats.norm()),
    "logistic": (stats.logistic(scale=0.55), stats.logistic(scale=0.55)),
    "skewed": (stats.gumbel_r(-0.45, 0.78), stats.norm()),
    "heavy-tailed": (stats.norm(), stats.t(4, scale=0.71)),
}
"""Distributions of the cases and of reader×case, each with a variance near 1."""


def one_modality(rng, family, correlation, reader_variance, shape):
    """Scores [reader, case, study] of one truth, before any separation."""
    (readers, n, studies), (case, interaction) = shape, FAMILIES[family]
    return (
        correlation**0.5 * case.rvs((1, n, studies), rng)
        + (1 - correlation) ** 0.5 * interaction.rvs(shape, rng)
        + reader_variance**0.5 * rng.standard_normal((readers, 1, studies))
    )


def single_coverage(rng, model, endpoint, level, readers, n, studies):
    """The true value comes from a million independent pairs of scores."""
    absent, present = (one_modality(rng, *model, (1, 1, 10**6)).ravel() for _ in range(2))
    cuts, estimand = np.quantile(absent, [0.4, 0.7, 0.9, 0.98]), Auc()

    def rated(scores):
        return np.searchsorted(cuts, scores).astype(float) if endpoint == "ratings" else scores

    def auc(shift, stop=None):
        gaps = rated(present[:stop] + shift) - rated(absent[:stop])
        return (1 + np.sign(gaps).mean()) / 2

    if endpoint == "sensitivity":
        shift, truth = 0, level
        estimand = Sensitivity(threshold=np.quantile(present, 1 - level))
    else:
        shift = optimize.brentq(lambda shift: auc(shift, 50_000) - level, 0, 30, xtol=0.01)
        truth = auc(shift)
    read = np.ones((readers, n), bool)
    layout = Layout(np.zeros(readers, int), np.arange(readers), (read, read))
    both = (rated(one_modality(rng, *model, (readers, n, studies)) + d) for d in (0, shift))
    found = unbiased(Estimates(Batch(layout, *both), estimand), np.ones(1))
    intervals = found.interval(0.05), found.hillis_interval(0.05)
    return [((low <= truth) & (truth <= high)).mean() for low, high in intervals]


def single_values(shop):
    rng, rows = np.random.default_rng(62), []
    endpoints = "continuous", "ratings", "sensitivity"
    grid = list(itertools.product(endpoints, (0.6, 0.8, 0.9, 0.98), (3, 6, 20), (10, 40, 150, 500)))
    for endpoint, level, readers, n in grid[:: 7 if shop.quick else 1]:
        model = rng.choice(list(FAMILIES)), rng.uniform(0.1, 0.8), rng.uniform(0, 0.12)
        studies = 400 if shop.quick else 4000 if readers * n > 2000 else 16_000
        coverage, hillis = single_coverage(rng, model, endpoint, level, readers, n, studies)
        rows.append([endpoint, level, readers, n, *model, studies, coverage, hillis])
    names = "endpoint true n_readers cases_a_truth family correlation reader_variance studies"
    table = pd.DataFrame(rows, columns=[*names.split(), "coverage", "hillis_coverage"])
    shop.table("single_values", table)
    for endpoint, part in table.groupby("endpoint", sort=False):
        error = np.sqrt(0.05 * 0.95 / part.studies)
        measured = (
            f"{len(part)} settings: coverage at least {part.coverage.min():.1%} "
            f"(errors ≤ {100 * error.max():.1f} points); "
            f"Hillis's interval down to {part.hillis_coverage.min():.0%}"
        )
        holds = (part.coverage > 0.935 - ERRORS_ALLOWED * error).all()
        what = f"The interval of one AUC or rate covers: {endpoint}"
        shop.scripted_claim(what, "intervals", "single_values", measured, holds)


EXPERIMENTS = incomplete_designs, single_values
