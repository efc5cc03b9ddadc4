"""Images as cases and model observers as readers."""

import numpy as np
from scipy.special import ndtr
from workshop import ERRORS_ALLOWED, largest_z

import mcsim
from mcsim import figures


def closed_form_auc(model):
    """From the full covariance matrix, which the simulation never builds."""
    cases = model.cases
    pixels = np.indices(cases.case_shape).reshape(2, -1).T
    squared = ((pixels[:, None] - pixels) ** 2).sum(axis=-1)
    covariance = cases.correlated_sd**2 * np.exp(-squared / (2 * cases.correlation_length**2))
    covariance += cases.noise_sd**2 * np.eye(len(pixels))
    template = signal = cases.mean_difference().ravel()
    if model.readers.kind == "hotelling":
        template = np.linalg.solve(covariance, signal)
    return ndtr(template @ signal / np.sqrt(2 * template @ covariance @ template))


def gaussian_noise(shop):
    name = "observers/gaussian"
    result = shop.run(name)
    exact = np.reshape(
        [closed_form_auc(m) for m in shop.config(name).models], result.auc_mean.shape
    )
    figure = figures.mean(result, by="readers.kind")
    look = {"color": "black", "marker": "_", "markersize": 14, "linestyle": "none"}
    x = result["cases.correlated_sd"].values.repeat(2)
    figure.axes[0].plot(x, exact.ravel(), label="closed form", **look)
    figure.axes[0].legend(fontsize=7, frameon=False)
    shop.figure("gaussian_noise", figure)
    z, gap = (
        largest_z(result.auc_mean, exact, result.auc_mean_se),
        abs(result.auc_mean - exact).max(),
    )
    what = "Linear observers in Gaussian noise have the closed-form AUC"
    measured = f"{exact.size} AUCs within {gap.item():.0e}, largest z {z:.1f}"
    shop.claim(
        what, "", [name], "gaussian_noise", measured, z < ERRORS_ALLOWED and mcsim.verdict(result)
    )


def linear(shop):
    shop.figure("images", figures.images(mcsim.sample_images(shop.config("observers/linear"))))
    result = shop.run("observers/linear")
    shop.figure("linear_observers", figures.agreement(result))
    what = "The expansion holds: perturbed NPW and Hotelling, Laguerre–Gauss and Gabor observers"
    shop.agreement(what, "28", "observers/linear", "linear_observers", result)
    result = shop.run("observers/channelised")
    shop.figure("channelised", figures.variance(result, along="n_readers", by="readers.training"))
    shop.agreement(
        "The expansion holds: finite training", "28", "observers/channelised", "channelised", result
    )


def ideal(shop):
    result = shop.run("observers/ideal")
    shop.figure("ideal_observer", figures.variance(result, along="k", by="n_readers"))
    what = "The expansion holds: the MCMC ideal observer"
    shop.agreement(what, "116–124", "observers/ideal", "ideal_observer", result)

    name = "observers/chain_length"
    chains = shop.run(name, {"sweep.readers.steps": [100, 3200]} if shop.quick else None)
    linear = {"model.readers": {"kind": "hotelling"}, "replicates": 1e5}
    settings = shop.config(name).describe()
    del settings["sweep"]["readers.steps"]
    hotelling = mcsim.run(settings, overrides=linear).auc_mean.item()
    axes = figures.page(1, 2, 3.0, title=chains.attrs["name"], width_ratios=(1, 1.1))
    figures.mean(chains, axes[0])
    axes[0].axhline(hotelling, color="0.4", linestyle="--", linewidth=0.8, label="Hotelling")
    axes[0].legend(fontsize=7, frameon=False, loc="lower right")
    shop.figure("chain_length", figures.terms(chains, axes[1]))
    short, long = (chains.isel({"readers.steps": index}).squeeze() for index in (0, -1))
    noise = [part.delta.sum().item() for part in (short, long)]
    measured = (
        f"from {short['readers.steps'].item()} to {long['readers.steps'].item():,} steps: AUC "
        f"{short.auc_mean.item():.3f} to {long.auc_mean.item():.3f} "
        f"± {long.auc_mean_se.item():.3f} (Hotelling {hotelling:.3f}); δ1+δ2+δ3 "
        f"{noise[0]:.3f} to {noise[1]:.3f}; median R-hat "
        f"{short.chain_r_hat.item():.2f} to {long.chain_r_hat.item():.2f}"
    )
    holds = long.auc_mean + ERRORS_ALLOWED * long.auc_mean_se > hotelling and noise[1] < noise[0]
    what = "A long chain is no worse than Hotelling, and its noise terms shrink"
    shop.claim(what, "", [name], "chain_length", measured, holds and mcsim.verdict(chains))


EXPERIMENTS = gaussian_noise, linear, ideal
