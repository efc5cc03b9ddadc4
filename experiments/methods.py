"""Four methods over the 12 Roe–Metz configurations and a skewed model: a table and a figure.

python experiments/methods.py
"""

import time

from workshop import ERRORS_ALLOWED, ROOT, Workshop

import mcsim
from mcsim import figures

SHIFT = "modalities.B.cases.separation"
MEASURES = "estimator_bias", "estimator_mse", "negative_share"
MEASURES += "coverage", "interval_width", "rejection_rate"


def span(values):
    return f"{100 * values.min().item():.1f} to {100 * values.max().item():.1f}%"


def methods(shop):
    result = shop.run("studies/methods", keep_as=False)
    mcsim.export(result, shop.folder / "data/methods.csv", force=True)
    drawn = figures.calibration(result.isel({SHIFT: [0]}), along="model", measures=MEASURES)
    shop.figure("methods", drawn)
    difference = result.sel(modality="A - B")
    for name in result["estimator"].values:
        own = difference.sel(estimator=name)
        null, shifted = (own.isel({SHIFT: index}) for index in (0, 1))
        measured = (
            f"coverage {span(own.coverage)}; "
            f"bias {span(own.estimator_bias / own.true_variance)}; root mean squared error "
            f"{span(own.estimator_mse**0.5 / own.true_variance)}; type I error "
            f"{span(null.rejection_rate)}; power {span(shifted.rejection_rate)}"
        )
        holds = (own.coverage + ERRORS_ALLOWED * own.coverage_se > 0.93).all()
        what = f"The 95% interval of a difference covers: `{name}`, in 13 models"
        shop.claim(what, "", ["studies/methods"], "methods", measured, holds)


EXPERIMENTS = (methods,)

if __name__ == "__main__":
    start = time.perf_counter()
    methods(Workshop(ROOT / "results", quick=False))
    print(f"{time.perf_counter() - start:.0f} s")
