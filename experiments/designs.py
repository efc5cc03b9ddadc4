"""Two simulation papers' studies, each from its YAML file to a LaTeX table and a figure.

Every step is one command: `mcsim run`, `mcsim export` and `mcsim plot`, with these flags.
"""

from methods import span
from workshop import ERRORS_ALLOWED, largest_z

import mcsim

SHIFT = "modalities.B.cases.separation"


def publish(shop, name, result, table, figure):
    mcsim.export(result, shop.folder / f"tables/{name}.tex", force=True, **table)
    (drawn,) = mcsim.plot(result, only="calibration", **figure).values()
    shop.figure(name, drawn)


def missing_reads(shop):
    name = "missing_reads"
    config = f"studies/{name}"
    result = shop.run(config, keep_as=False)
    measures = ["relative_bias", "negative_share", "rejection_rate"]
    table = {"measures": measures, "rows": ["n_readers", "design.missing"]}
    figure = {
        "along": "design.missing",
        "panels": "n_readers",
        "measures": ["estimator_bias", "negative_share", "rejection_rate"],
    }
    publish(shop, name, result, table, figure)
    shop.agreement("The expansion holds with reads missing at random", "", config, name, result)

    difference = result.sel(modality="A - B")
    parts = []
    for estimator in result["estimator"].values:
        own = difference.sel(estimator=estimator)
        parts.append(
            f"`{estimator}`: bias {span(own.estimator_bias / own.true_variance)}, "
            f"negative {span(own.negative_share)}, type I error {span(own.rejection_rate)}"
        )
    z = {
        estimator: largest_z(own.estimator_bias, 0, own.estimator_bias_se)
        for estimator, own in difference.groupby("estimator")
    }
    holds = max(z["unbiased"], z["imrmc"]) < ERRORS_ALLOWED < z["mle"]
    what = "With up to 60% of reads missing, `unbiased` and `imrmc` have no bias, and `mle` has"
    shop.claim(what, "", [config], name, "; ".join(parts), holds)


def split_plots(shop):
    name = "split_plots"
    config = f"studies/{name}"
    result = shop.run(config, keep_as=False)
    table = {"rows": [SHIFT, "cell"]}
    figure = {"along": "cell", "panels": SHIFT, "measures": ["coverage", "rejection_rate"]}
    publish(shop, name, result, table, figure)
    shop.agreement("The expansion holds in six designs of one run", "", config, name, result)

    null = result.sel(modality="A - B").isel({SHIFT: 0})
    efficiency = null.ten_term[0] / null.ten_term
    measured = (
        f"precision against two blocks: {', '.join(f'{own:.2f}' for own in efficiency.values)}; "
        f"type I error {span(null.rejection_rate)}"
    )
    two, three, four, paired = null["variance"][:4]
    holds = four < three < two < paired
    what = "For 720 reads, more blocks are more precise, and a crossed study is the least"
    shop.claim(what, "", [config], name, measured, holds)


EXPERIMENTS = missing_reads, split_plots
