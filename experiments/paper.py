"""The claims of Clarkson, Kupinski and Barrett (2006)."""

import numpy as np
import pandas as pd
from workshop import ERRORS_ALLOWED, ROOT, largest_z

import mcsim
from mcsim import figures

MODELS = ("normal", "unequal_variance", "skewed", "heavy_tailed", "ratings")
MERITS = {
    "sensitivity": {"kind": "sensitivity", "threshold": 0.8},
    "specificity": {"kind": "specificity", "threshold": 0.8},
    "partial AUC": {"kind": "partial_auc", "max_fpf": 0.2},
    "d′": {"kind": "d_prime"},
    "a user's function": {"kind": f"{ROOT}/configs/best_accuracy.py:best_accuracy"},
}


def expansion(shop):
    results = {name: shop.run(f"paper/{name}") for name in MODELS}
    for name, result in results.items():
        shop.figure(name, figures.agreement(result))
        what = f"The expansions hold: {result.attrs['name']}"
        shop.agreement(what, "28, 116–124", f"paper/{name}", name, result)
    floors(shop, results["normal"])
    coefficients(shop, results)
    bounds(shop, results)


def floors(shop, normal):
    shop.figure("floors", figures.floors(normal))
    axes = figures.page(1, 2, 3.0, title=normal.attrs["name"])
    figures.terms(normal, axes[0], along="n_readers")
    shop.figure("terms", figures.terms(normal, axes[1], along="k"))
    lowest = ((normal["variance"] - mcsim.floors(normal)) / normal.variance_se).min().item()
    fails = mcsim.verdict(normal.assign(ten_term=normal.seven_term)).disagrees.sel(k=[3, 9])
    measured = f"the least margin of any cell over any of its floors is z = {lowest:+.1f}"
    what = "More cases, readers or readings alone leave a floor"
    shop.claim(what, "121–124", ["paper/normal"], "floors", measured, lowest > -ERRORS_ALLOWED)
    measured = f"the seven terms fail in {fails.sum().item()} of {fails.size} cells with K > 1"
    shop.claim(
        "Replication needs ten terms", "116", ["paper/normal"], "terms", measured, fails.any()
    )


def coefficients(shop, results):
    as_scipy = {"model.noise": {"kind": "scipy", "name": "norm", "scale": 0.5**0.5}}
    pilot, exact = mcsim.predict(shop.config("paper/normal", as_scipy)), results["normal"]
    shop.figure("moments", figures.moments(exact))
    z = largest_z(pilot.moment, exact.moment, pilot.moment_se)
    gap = abs(pilot.moment - exact.moment).max().item()
    measured = f"pilot estimates within {gap:.0e} of the closed form, largest z {z:.1f}"
    shop.claim(
        "The seven moments", "75–81", ["paper/normal"], "moments", measured, z < ERRORS_ALLOWED
    )

    axes = figures.page(2, 2, 3.4, height_ratios=(3, 1))
    figures.coefficients(results["normal"], axes[:, 0])
    shop.figure("coefficients", figures.coefficients(results["ratings"], axes[:, 1]))
    fits = [mcsim.fit_coefficients(result) for result in results.values()]
    z = max(largest_z(fit.estimate, fit.predicted, fit.se, fit.predicted_se) for fit in fits)
    found = sum(fit.identified.sum().item() for fit in fits)
    what = "Least squares on the sweep recovers the coefficients"
    measured = f"{found} coefficients of the five models, largest z {z:.1f}"
    shop.claim(what, "35–52", ["paper/normal"], "coefficients", measured, z < ERRORS_ALLOWED)


def bounds(shop, results):
    names = "paper/bound_cases", "paper/bound_readers"
    cases, readers = map(shop.run, names)
    axes = figures.page(1, 3, 2.9, sharey=True)
    for ax, result in zip(axes, (results["normal"], cases, readers), strict=True):
        figures.bounds(result, ax)
    shop.figure("bounds", axes[0].figure)
    broken = [
        name for r in (*results.values(), cases, readers) for name in mcsim.broken_constraints(r)
    ]
    sharp, paper = (
        (cases["variance"] / cases[b]).max().item() for b in ("sharp_bound", "paper_bound")
    )
    measured = (
        f"{len(broken)} broken in seven models; the extreme ones reach α1 = "
        f"{cases.alpha[0].item():.3f}, α4 = {readers.alpha[3].item():.3f}, {paper:.0%} of Eq. 74 "
        f"and {sharp:.0%} of the sharp bound"
    )
    shop.claim("Constraints and bounds", "64–74", names, "bounds", measured, not broken)


def decomposition(shop):
    result = shop.run("paper/decomposition")
    shop.figure("decomposition", figures.decomposition(result))
    errors = result.measured_component_se, result.predicted_component_se
    z = largest_z(result.measured_component, result.predicted_component, *errors)
    what = "Var r, c, rc and ε are the groups of terms"
    measured = f"{result.measured_component.size} variances, largest z {z:.1f}"
    shop.claim(
        what, "93–110", ["paper/decomposition"], "decomposition", measured, z < ERRORS_ALLOWED
    )

    errors = result.measured_merit_moment_se, result.merit_moment_se
    z = largest_z(result.measured_merit_moment, result.merit_moment, *errors)
    what, measured = (
        "The moments of one reader's AUC",
        f"{result.merit_moment.size} moments, largest z {z:.1f}",
    )
    shop.claim(
        what, "20–22, 141", ["paper/decomposition"], "decomposition", measured, z < ERRORS_ALLOWED
    )

    terms = mcsim.linear_terms(shop.config("paper/linear_terms"))
    shop.figure("linear_terms", figures.linear_terms(terms))
    scores, pairs = (terms / terms.std("study")).values, np.triu_indices(4, 1)
    products = scores[pairs[0]] * scores[pairs[1]]
    z = largest_z(products.mean(1), 0, products.std(1) / np.sqrt(products.shape[1]))
    squares, skew = np.corrcoef(scores**2)[pairs], (scores**3).mean(1)
    measured = (
        f"correlations within {abs(products.mean(1)).max():.4f} (largest z {z:.1f}); of squares up "
        f"to {squares.max():.2f}; skewness down to {skew.min():.2f}"
    )
    holds = z < ERRORS_ALLOWED and squares.max() > 0.05 and skew.min() < -0.3
    what = "The terms are uncorrelated, yet neither independent nor normal"
    shop.claim(what, "82–92", ["paper/linear_terms"], "linear_terms", measured, holds)


def prevalence(shop):
    result = shop.run("paper/prevalence")
    shop.figure("prevalence", figures.prevalence(result))
    right, printed = [], []
    for n0, n1 in [(2, 8), (5, 5), (8, 2), (10, 30), (20, 20), (30, 10)]:
        cell = result.sel(n0=n0, n1=n1, component="case").squeeze()
        for found, share in ((right, n1), (printed, n0)):
            form = mcsim.prevalence_form(result, n0 + n1, share / (n0 + n1)).case_variance.item()
            found.append(largest_z(cell.measured_component, form, cell.measured_component_se))
    lost = mcsim.prevalence_form(result, [10, 160], 0.5).dropping_error.values.ravel()
    measured = (
        f"largest z {max(right):.1f} (as printed: {max(printed):.0f}); the second term is "
        f"{lost[0]:.1%} of Var c at 5+5 cases and {lost[1]:.1%} at 80+80; of 40 cases, "
        f"{mcsim.best_split(result, 40).best_n1.item()} are best present"
    )
    holds = max(right) < ERRORS_ALLOWED < max(printed)
    shop.claim(
        "The prevalence form, corrected", "103", ["paper/prevalence"], "prevalence", measured, holds
    )


def merits(shop):
    axes, results = figures.page(6, 2, 9.4, height_ratios=3 * (3, 1)), []
    for index, (name, merit) in enumerate(MERITS.items()):
        stored = "merit_" + merit["kind"].rpartition(":")[2]
        results.append(shop.run("paper/merit", {"name": name, "merit": merit}, stored))
        figures.variance(results[-1], axes[index // 2 * 2 :, index % 2][:2])
    for ax in axes[4:, 1]:
        ax.remove()
    shop.figure("merits", axes[0, 0].figure)
    shop.agreement(
        "Sensitivity, specificity, partial AUC, d′ and a user's function",
        "19, 116",
        "paper/merit",
        "merits",
        *results,
    )


def clustered(shop):
    result = shop.run("paper/clustered")
    shop.figure("clustered", figures.variance(result, along="cases.correlation", by="n_readers"))
    fails = mcsim.verdict(result.drop_vars("clustered_variance")).disagrees
    excess = (result["variance"] / result.ten_term - 1).squeeze()
    measured = (
        f"{fails[1:].sum().item()} of {fails[1:].size} correlated cells fail; at correlation 0.5 "
        f"the variance is {excess[2, 0].item():.0%} too high for 1 reader, and "
        f"{excess[2, -1].item():.0%} for 20"
    )
    what, holds = (
        "The paper's theory ends at correlated cases",
        fails[-1].all() and not fails[0].any(),
    )
    shop.claim(what, "10", ["paper/clustered"], "clustered", measured, holds)
    changes = {
        "noise": {"kind": "scipy", "name": "t", "df": 3, "scale": 0.4},
        "cases.per_patient": 4,
    }
    other = shop.run("paper/clustered", changes, keep_as=False)
    what = "The expansion with patients holds: two cases each, and four with t noise"
    shop.agreement(what, "", "paper/clustered", "clustered", result, other)


def case_terms(shop):
    """Each sample of cases gives an estimate of each variance, with a known small-sample part."""
    rows, cases, readers = [], 200, 1000
    for name in ("normal", "skewed"):
        config = shop.config(f"paper/{name}")
        predicted = mcsim.predict(config)
        alpha, se = predicted.alpha.values, predicted.alpha_se.values
        pair = alpha[2] + alpha[6] / readers
        expected = [*(alpha[:2] + alpha[4:6] / readers + pair / cases), pair]
        samples = [
            mcsim.case_terms(config, cases, readers, overrides={"seed": seed})
            for seed in range(10 if shop.quick else 100)
        ]
        for index, term in enumerate(("s0", "s1", "epsilon")):
            found = np.array([(sample[term] ** 2).mean() for sample in samples])
            found *= (cases / (cases - 1)) ** (1 + (index == 2))
            error = np.hypot(found.std(ddof=1) / np.sqrt(len(found)), se[index])
            rows.append((name, term, found.mean(), expected[index], error))
    table = pd.DataFrame(rows, columns=["model", "term", "variance", "predicted", "se"])
    shop.table("case_terms", table)
    z = largest_z(table["variance"], table.predicted, table.se)
    what = "The variances of s₀, s₁ and ε are α1, α2 and α3 (Eqs. 53–63)"
    measured = f"in two models, largest z {z:.1f}"
    shop.scripted_claim(what, "paper", "case_terms", measured, z < ERRORS_ALLOWED)


def distribution(shop):
    result = shop.run("paper/distribution")
    shop.figure("distribution", figures.distribution(result))
    low, high = (
        ((result.auc_quantile - result.mu) / result.ten_term**0.5)
        .sel(quantile=[0.025, 0.975])
        .values.ravel()
    )
    measured = (
        f"skewness {result.auc_skewness.item():.2f}; the middle 95% lies from {low:.2f} to "
        f"{high:+.2f} standard deviations"
    )
    holds = result.auc_skewness < -ERRORS_ALLOWED * result.auc_skewness_se
    shop.claim(
        "A high AUC is far from normal", "", ["paper/distribution"], "distribution", measured, holds
    )


EXPERIMENTS = expansion, decomposition, prevalence, merits, clustered, case_terms, distribution
