"""How the default analysis fares on simulated studies, and the example pilot's figures."""

from workshop import ERRORS_ALLOWED, ROOT, largest_z

import mcsim
from mcsim import figures
from mcsim.runs.results.selection import tidy

SHIFT = "modalities.B.cases.separation"


def calibration(shop, what, name, result, along, config):
    null, shifted = (result.isel({SHIFT: [index]}) for index in (0, 1))
    shop.figure(f"{name}_null", figures.calibration(null, along=along))
    shop.figure(f"{name}_power", figures.calibration(shifted, along=along))
    null, shifted, both = (part.sel(modality="A - B") for part in (null, shifted, result))

    def span(values):
        return f"{100 * values.min().item():.1f}–{100 * values.max().item():.1f}%"

    z = largest_z(result.estimator_bias, 0, result.estimator_bias_se)
    bias = abs(result.estimator_bias / result.ten_term).max().item()
    gap = 100 * (shifted.formula_power - shifted.rejection_rate)
    single = result.coverage.sel(modality=["A", "B"])
    error = max(result[f"{rate}_se"].max().item() for rate in ("coverage", "rejection_rate"))
    config = [f"studies/{config}"]
    measured = f"bias within {bias:.2%}, largest z {z:.1f}; {span(both.negative_share)} negative"
    holds = z < ERRORS_ALLOWED and mcsim.verdict(result)
    shop.claim(
        f"The one-shot variance is unbiased: {what}", "", config, f"{name}_null", measured, holds
    )
    measured = (
        f"type I error {span(null.rejection_rate)}; coverage {span(both.coverage)} for a "
        f"difference and {span(single)} for one AUC; "
        f"formula minus simulated power {gap.min().item():+.1f} to "
        f"{gap.max().item():+.1f} points (errors ≤ {100 * error:.2f} points)"
    )
    holds = (both.coverage + ERRORS_ALLOWED * both.coverage_se > 0.93).all()
    shop.claim(
        f"The 95% interval of a difference covers: {what}",
        "",
        config,
        f"{name}_power",
        measured,
        holds,
    )


def roe_metz(shop):
    changes = {"name": "Roe–Metz configurations", "analysis": True, "replicates": 1e5}
    result = shop.run("studies/methods", changes, keep_as=False)
    shop.table("roe_metz", tidy(result))
    calibration(
        shop,
        "12 Roe–Metz configurations and a skewed model",
        "roe_metz",
        result,
        "model",
        "methods",
    )


def unequal_workloads(shop):
    result = shop.run("studies/unequal_workloads")
    calibration(
        shop, "unequal workloads", "unequal_workloads", result, "n_readers", "unequal_workloads"
    )


def pilot(shop):
    analysis = mcsim.analyze(ROOT / "examples/pilot.csv")
    analysis["source"] = "the simulated pilot"
    axes = figures.page(1, 2, 3.2, title=analysis["source"])
    figures.roc(analysis, axes[0])
    shop.figure("pilot", figures.study_variance(analysis, axes[1]))
    shop.figure("power", figures.power(mcsim.size(analysis, effect=0.05)))


EXPERIMENTS = roe_metz, unequal_workloads, pilot
