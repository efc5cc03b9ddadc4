"""Fitted ROC curves: whether each fit is the best, and how they fare beside empirical curves."""

import numpy as np
import pandas as pd
import slow_fits
from joblib import Parallel, delayed
from methods import SHIFT, span
from workshop import ERRORS_ALLOWED, largest_z

import mcsim
from mcsim import figures
from mcsim.figures import style
from mcsim.stats.estimands import ESTIMANDS

THRESHOLDS = [0, 0.7, 1.4, 2.1]
MERITS = {"auc": "empirical", "binormal": "binormal", "proper": "proper"}
STUDIES = 4000
TOLERANCE = 1e-5  # of a log-likelihood


def random_table(rng):
    """[category, truth], of any skill and spread. In a third of them some lesions are invisible."""
    categories = rng.integers(3, 8)
    n0, n1 = np.exp(rng.uniform(np.log(8), np.log(300), 2)).astype(int)
    separation = rng.uniform(-0.3, 3.5)
    is_visible = rng.random(n1) > rng.choice([0, 0, 0.3])
    present = separation * is_visible + np.exp(rng.uniform(-0.9, 1.1)) * rng.normal(size=n1)
    cuts = np.sort(rng.uniform(-1.5, separation + 1.5, categories - 1))
    ratings = [np.digitize(scores, cuts) for scores in (rng.normal(size=n0), present)]
    table = np.array([np.bincount(own, minlength=categories) for own in ratings]).T
    return table[table.any(axis=1)]


def likelihood_gaps(seed):
    """For each model that does not find the table degenerate: how far the slow fit is ahead."""
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    scores = [np.arange(len(table), dtype=float).repeat(counts) for counts in table.T]
    merged = slow_fits.merged(table)
    rows = []
    for kind in ("binormal", "proper"):
        fit = ESTIMANDS[kind]().fit(*scores)
        if not fit.degenerate:
            slow = slow_fits.best_log_likelihood(merged, kind == "proper", rng)
            rows.append([seed, kind, slow - fit.parameters["log_likelihood"]])
    return rows


def best_fits(shop):
    found = Parallel(-1)(map(delayed(likelihood_gaps), range(8 if shop.quick else 3000)))
    table = pd.DataFrame([row for rows in found for row in rows], columns=["seed", "kind", "gap"])
    shop.table("best_fits", table.round(7))
    measured = "; ".join(
        f"{kind}: {len(own):,} tables, the slow fit is ahead in {(own.gap > TOLERANCE).sum()} "
        f"(by at most {own.gap.max():.0e}) and behind in {(own.gap < -TOLERANCE).sum()}"
        for kind, own in table.groupby("kind")
    )
    what = f"No slow fit from {slow_fits.STARTS} random starts has a higher log-likelihood"
    shop.scripted_claim(what, "fitted_curves", "best_fits", measured, table.gap.max() <= TOLERANCE)


def rated_roe_metz(shop):
    """The run of each merit. All three have the same studies."""
    config = shop.config("studies/methods").describe()
    models = [own for own in config["sweep"]["model"] if own["label"] != "skewed"]
    chosen = models[1::6] if shop.quick else models
    config["sweep"]["model"] = [own | {"thresholds": THRESHOLDS} for own in chosen]
    config["analysis"] = {"methods": ["jackknife"]}
    config["replicates"] = STUDIES // 20 if shop.quick else STUDIES
    del config["model"]
    return {kind: mcsim.run(config | {"merit": {"kind": kind}}) for kind in MERITS}


def measures(results):
    """A row for each merit and model. Bias is against the AUC of the scores before rating."""
    latent = results["binormal"].true_value.sel(modality="A").isel({SHIFT: 0}).values.ravel()
    frames = []
    for kind, result in results.items():
        null, shifted = (result.isel({SHIFT: index}) for index in (0, 1))
        one = null.sel(modality="A")
        columns = {
            "bias": one.auc_mean,
            "variance": one["variance"],
            "type_one_error": null.rejection_rate.sel(modality="A - B"),
            "power": shifted.rejection_rate.sel(modality="A - B"),
        }
        errors = {
            "bias_se": one.auc_mean_se,
            "variance_se": one.variance_se,
            "type_one_error_se": null.rejection_rate_se.sel(modality="A - B"),
            "power_se": shifted.rejection_rate_se.sel(modality="A - B"),
        }
        frame = pd.DataFrame({name: own.values.ravel() for name, own in (columns | errors).items()})
        frame["bias"] -= latent
        frame["degenerate_share"] = np.ravel(one.get("degenerate_share", np.zeros(len(frame))))
        frames.append(frame.assign(merit=MERITS[kind], model=result["model"].values))
    return pd.concat(frames)


def figure_of(table):
    panels = figures.page(2, 2, height=4.4, sharex=True)
    labels = {
        "bias": ("bias of the AUC", 1),
        "variance": ("variance of the AUC (× 10⁻³)", 1000),
        "type_one_error": ("type I error (%)", 100),
        "power": ("power (%)", 100),
    }
    for ax, (name, (label, factor)) in zip(panels.flat, labels.items(), strict=True):
        for index, (merit, own) in enumerate(table.groupby("merit", sort=False)):
            x = np.arange(len(own)) + 0.22 * (index - 1)
            values = factor * own[name], factor * own[f"{name}_se"]
            style.points(ax, x, *values, index, label=merit, markersize=3)
        ax.set_ylabel(label, fontsize=7)
        ax.set_xticks(range(len(own)), own.model, rotation=90)
    panels[0, 0].axhline(0, color="0.6", linewidth=0.6)
    panels[1, 0].axhline(5, color="0.6", linewidth=0.6)
    figure = panels[0, 0].figure
    handles, names = panels[0, 0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=3, frameon=False, fontsize=7)
    return figure


def three_aucs(shop):
    results = rated_roe_metz(shop)
    table = measures(results)
    shop.table("fitted_curves", table.set_index(["merit", "model"]).round(7).reset_index())
    shop.figure("fitted_curves", figure_of(table))
    empirical = table[table.merit == "empirical"]
    for kind, merit in MERITS.items():
        own = table[table.merit == merit]
        ratio = own.variance / empirical.variance
        measured = (
            f"bias {own.bias.min():.4f} to {own.bias.max():.4f}; variance {ratio.min():.2f} to "
            f"{ratio.max():.2f} of the empirical's; type I error {span(own.type_one_error)}; power "
            f"{span(own.power)}; degenerate readings {span(own.degenerate_share)}; largest z of "
            f"the verdict {largest_z(results[kind].z, 0, 1):.1f}"
        )
        keeps_level = (own.type_one_error - ERRORS_ALLOWED * own.type_one_error_se < 0.065).all()
        is_less_biased = kind == "auc" or own.bias.abs().mean() < empirical.bias.abs().mean()
        holds = keeps_level and is_less_biased and mcsim.verdict(results[kind])
        what = (
            f"On five ratings of the Roe–Metz models, the test of the {merit} AUC keeps its level"
        )
        if kind != "auc":
            what += ", and the AUC has less bias"
        links = ["studies/methods"], "fitted_curves"
        shop.claim(what, "116", *links, measured, holds)


def strict_readers(shop):
    """Both modalities have one curve, but B's ratings cover only its lower left."""
    own = {"readers": {"variance": 0.005, "case_interaction": [0.3, 0.6]}}
    cuts = {"A": THRESHOLDS, "B": [1.6, 2, 2.5, 3]}
    config = {
        "seed": 1,
        "replicates": STUDIES // 40 if shop.quick else STUDIES,
        "model": {
            "cases": {"separation": 1.5, "variance": [0.7, 1.4]},
            "modalities": {name: own | {"thresholds": at} for name, at in cuts.items()},
        },
        "analysis": {"methods": ["jackknife"]},
        "sweep": {"n_readers": 5, "n0": 40, "n1": 40},
    }
    rates = {}
    for kind, merit in MERITS.items():
        result = mcsim.run(config | {"merit": {"kind": kind}})
        rates[merit] = result.rejection_rate.sel(modality="A - B").item()
    table = pd.DataFrame({"merit": list(rates), "rejected": list(rates.values())})
    shop.table("strict_readers", table)
    measured = "at 5%: " + ", ".join(f"{merit} {rate:.1%}" for merit, rate in rates.items())
    what = "With stricter readers in one modality, the proper AUC finds fewest false differences"
    others = ["empirical"] if shop.quick else ["empirical", "binormal"]
    holds = all(rates["proper"] < rates[other] for other in others)
    shop.scripted_claim(what, "fitted_curves", "strict_readers", measured, holds)


EXPERIMENTS = best_fits, three_aucs, strict_readers
