"""How the default analysis fares on simulated studies, and the example pilot's figures."""

import xarray as xr
from workshop import ERRORS_ALLOWED, ROOT, largest_z

import mcsim
from mcsim import figures
from mcsim.results.selection import tidy

SHIFT = "modalities.B.cases.separation"

# Roe and Metz (1997). The first letter is the correlation of the data, the second the variance
# of the readers: (case variance, a modality's own reader×case variance), and by separation.
CORRELATIONS = {"H": (0.3, 0.2), "L": (0.1, 0.6)}
READER_VARIANCES = {
    "H": {0.75: 0.011, 1.5: 0.03, 2.5: 0.056},
    "L": {0.75: 0.0055, 1.5: 0.0055, 2.5: 0.0055},
}


def roe_metz_models():
    for first, (case, interaction) in CORRELATIONS.items():
        for second, by_separation in READER_VARIANCES.items():
            for separation, reader in by_separation.items():
                own = {
                    "cases": {"variance": case},
                    "readers": {"variance": reader, "case_interaction": interaction},
                }
                yield (
                    f"{first}{second} {separation}",
                    {
                        "cases": {"separation": separation, "variance": case},
                        "readers": {"variance": reader, "case_interaction": 0.2},
                        "modalities": {"A": own, "B": own},
                    },
                )


def calibration(shop, what, name, result, along):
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
    config = [f"studies/{name}"]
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
    models = dict(roe_metz_models())
    results = [
        shop.run("studies/roe_metz", {"model": model, "seed": 5100 + index}, keep_as=False)
        for index, model in enumerate(models.values())
    ]
    result = xr.concat(results, xr.DataArray(list(models), dims="configuration"))
    shop.table("roe_metz", tidy(result))
    calibration(shop, "12 Roe–Metz configurations", "roe_metz", result, "configuration")


def unequal_workloads(shop):
    result = shop.run("studies/unequal_workloads")
    calibration(shop, "unequal workloads", "unequal_workloads", result, "n_readers")


def pilot(shop):
    analysis = mcsim.analyze(ROOT / "examples/pilot.csv")
    analysis["source"] = "the simulated pilot"
    axes = figures.page(1, 2, 3.2)
    figures.roc(analysis, axes[0])
    shop.figure("pilot", figures.study_variance(analysis, axes[1]))
    shop.figure("power", figures.power(mcsim.size(analysis, effect=0.05)))


EXPERIMENTS = roe_metz, unequal_workloads, pilot
