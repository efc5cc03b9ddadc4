"""What test_structure.py expects of a copy of the package to which it has added one of each."""

import html
import math
from pathlib import Path
from statistics import NormalDist

import numpy as np

import mcsim

LAYER = {"cases": {"variance": 0.25}, "readers": {"variance": 0.01, "case_interaction": 0.25}}
CONFIG = {
    "seed": 1,
    "replicates": 1000,
    "model": {"cases": {"separation": 1, "variance": 0.5}, "modalities": {"A": LAYER, "B": LAYER}},
    "sweep": {"n_readers": 5, "n0": 30, "n1": 30},
}
TOP = {"kind": "top"}


def page_of(result):
    mcsim.report(result, "page.html", force=True)
    return html.unescape(Path("page.html").read_text("utf-8"))


def use_the_estimand():
    assert mcsim.check_merit("top")
    result = mcsim.run(CONFIG | {"merit": TOP, "analysis": True}, jobs=1)
    first = result.sel(modality="A").squeeze()
    true_mean = NormalDist().cdf(1 / math.sqrt(1.02 + 0.25 / 30 + 0.75 / 30))
    assert abs(first.auc_mean - true_mean) < 4 * first.auc_mean_se
    assert abs(first.auc_mean - true_mean - 0.02) > 4 * first.auc_mean_se
    assert mcsim.verdict(result)
    assert mcsim.figures.terms(result).axes[0].get_ylabel() == "variance of share above the mean"

    analysis = mcsim.analyze(mcsim.sample(CONFIG), merit="top")
    curves = mcsim.figures.roc(analysis).axes[0].lines
    assert all(np.allclose(*line.get_data()) for line in curves)
    assert mcsim.size(analysis, effect=0.1, readers=20).cases_needed > 0

    better = {"merit": TOP, "model.modalities.A.cases.separation": 0.7}
    sizing = mcsim.size(CONFIG, overrides=better, readers=5)
    sweep = {
        "n_readers": 5,
        "n_cases": [int(sizing.cases_needed.item()) // 2, int(sizing.cases_needed.item())],
    }
    planned = mcsim.run(CONFIG | {"sweep": sweep, "analysis": True}, overrides=better, jobs=1)
    halved, as_sized = planned.sel(modality="A - B").rejection_rate.squeeze().values
    tolerance = 0.04 + 3 * math.sqrt(0.8 * 0.2 / CONFIG["replicates"])
    assert abs(as_sized - 0.8) < tolerance < abs(halved - 0.8)

    for described in (result, analysis, sizing):
        page = page_of(described)
        assert "share above the mean" in page
        assert "as in Top (2027)" in page
        assert "Top B. Above the mean." in page
        assert "empirical" not in page
        assert "AUC" not in page


def use_the_method():
    assert mcsim.check_method("again")
    result = mcsim.run(CONFIG | {"analysis": {"methods": ["unbiased", "again"]}}, jobs=1)
    usual, again = result.estimated_variance.transpose("estimator", ...)
    assert (usual == again).all()
    legend = mcsim.figures.calibration(result)
    assert "again" in {text.get_text() for text in legend.findobj(lambda a: hasattr(a, "get_text"))}

    analysis = mcsim.analyze(mcsim.sample(CONFIG), method="again")
    sizing = mcsim.size(analysis, effect=0.1, readers=20)
    assert "Variances came from the rule of Again (2027)." in page_of(analysis)
    assert "Variances will come from the rule of Again (2027)." in page_of(sizing)
    assert "Again A. The same will do." in page_of(sizing)


def use_the_measurement_and_the_format():
    perfect = CONFIG | {"model": {"cases": {"separation": 99, "variance": 1}}, "replicates": 50}
    result = mcsim.run(perfect | {"perfect": True}, jobs=1)
    assert result.perfect_share == 1
    assert "Perfect studies" in mcsim.table(result)
    assert "perfect_share" in mcsim.plot(result)
    mcsim.sample(perfect).to_json("study.json")
    assert mcsim.analyze("study.json")["modalities"]["A"]["auc"] == 1


use_the_estimand()
use_the_method()
use_the_measurement_and_the_format()
