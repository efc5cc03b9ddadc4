"""Every way to write a sweep gives the numbers of its cells, each run alone."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import NORMAL, TWO_MODALITIES, config

import mcsim

CELLS = [{"n_readers": 5, "n0": 69, "n1": 45}, {"n_readers": 2, "n_cases": 20, "k": 2}]
RATES = [
    {"kind": "sensitivity", "threshold": 1},
    {"kind": "auc"},
    {"kind": "d_prime", "label": "d′"},
]
MODELS = [
    TWO_MODALITIES | {"label": "plain"},
    TWO_MODALITIES | {"thresholds": [1], "label": "rated"},
]
SIZES = {"n_readers": 4, "n0": 12, "n1": 8}


def swept(sweep, **top):
    return config(TWO_MODALITIES, replicates=400, **top) | {"sweep": sweep}


@pytest.mark.parametrize(
    "sweep, where, alone, changes",
    [
        (
            {"n_readers": [2, 4], "n_cases": [10, 20], "prevalence": [0.25, 0.4], "k": [1, 2]},
            {"n_readers": 4, "n_cases": 20, "prevalence": 0.4, "k": 1},
            SIZES,
            {},
        ),
        ({"cells": CELLS}, {"cell": 1}, {"n_readers": 2, "n0": 10, "n1": 10, "k": 2}, {}),
        (
            {"cells": [{"n0": 5, "n1": 5}, {"n0": 12, "n1": 8}], "n_readers": [3, 4]},
            {"cell": 1, "n_readers": 4},
            SIZES,
            {},
        ),
        (SIZES | {"design.groups": [1, 2]}, {"design.groups": 2}, SIZES, {"design.groups": 2}),
        (
            SIZES | {"analysis.alpha": [0.1, 0.2]},
            {"analysis.alpha": 0.2},
            SIZES,
            {"analysis.alpha": 0.2},
        ),
        (SIZES | {"merit": RATES}, {"merit": "d′"}, SIZES, {"merit": {"kind": "d_prime"}}),
        (
            SIZES | {"model": MODELS, "noise.variance": [2]},
            {"model": "rated"},
            SIZES,
            {"thresholds": [1], "noise.variance": 2},
        ),
    ],
)
@pytest.mark.slow
def test_each_kind_of_axis_through_every_feature(sweep, where, alone, changes):
    settings = swept(sweep)
    if "model" in sweep:
        settings["sweep"] = sweep | {"model": [m | {"noise": {}} for m in MODELS]}
    mcsim.run(settings | {"replicates": 100}, "r.nc", jobs=1)
    result = mcsim.run(settings, "r.nc", jobs=1)
    assert result.equals(mcsim.run("r.nc", jobs=1)) and mcsim.verdict(result)
    expected = mcsim.run(swept(alone), overrides=changes, jobs=1)
    for name in ("variance", "n0", "n1", *["coverage"] * ("coverage" in result)):
        assert result.sel(where)[name].values.ravel() == pytest.approx(
            expected[name].values.ravel()
        )
    mcsim.export(result, "r.csv")
    table = pd.read_csv("r.csv")
    assert len(table) == result["variance"].size and {"n0", "n1", *where} <= set(table)
    assert "ten_term" in mcsim.table(result, rows=None) and mcsim.plot(result)
    if "alpha" in result and result.attrs["fully_crossed"]:
        assert "estimate" in mcsim.fit_coefficients(result)


@pytest.mark.parametrize(
    "axis, written, values",
    [
        ("n_readers", {"from": 2, "to": 32, "count": 5, "spacing": "log"}, (2, 4, 8, 16, 32)),
        ("n0", {"from": 1, "to": 3, "count": 9}, (1, 2, 3)),
        ("cases.separation", {"from": 0.2, "to": -0.1, "count": 4}, [0.2, 0.1, 0, -0.1]),
    ],
)
def test_ranges(axis, written, values):
    assert mcsim.load_config(swept(SIZES | {axis: written})).sweep.axes[axis] == values


@pytest.mark.parametrize(
    "sweep, words",
    [
        (SIZES | {"n_cases": 10}, "n_cases: give either n0 and n1, or"),
        ({"n_readers": 2, "n_cases": 10, "prevalence": 0.01}, "leaves none present"),
        ({"cells": [{"n_readers": 2, "n0": 3}]}, r"cells\[0\].n1: this key is needed"),
        ({"cells": CELLS, "k": 2}, r"cells\[1\].k: is also an axis"),
        ({"cells": CELLS * 2}, "listed twice"),
        (SIZES | {"k": {"from": 0, "to": 3, "count": 2, "spacing": "log"}}, "above 0"),
        (SIZES | {"k": {"from": 1, "to": 3, "step": 1}}, "k.step: unknown key"),
        (SIZES | {"design.groups": [9, 10]}, "at least 9 for the design"),
        (SIZES | {"design.group": [1, 2]}, "did you mean 'groups'"),
        (SIZES | {"model": [TWO_MODALITIES, NORMAL]}, "the same modalities"),
        (SIZES | {"analysis.methods": ["delong"]}, "list them under analysis"),
    ],
)
def test_faults_are_named(sweep, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.load_config(swept(sweep))


def test_overrides_take_the_place_of_axes():
    base = swept(SIZES | {"design.groups": [1, 2], "model": MODELS})
    changes = {"design.groups": 2, "sweep.n_cases": 30, "noise.variance": 3}
    loaded = mcsim.load_config(base, changes)
    assert [(s.design.groups, s.model.noise.variance[0]) for s in loaded.setups] == [(2, 3)] * 2
    assert loaded.sweep.cells == [(4, 15, 15, 1)]


@pytest.mark.lengthy
@settings(max_examples=6)
@given(st.permutations([1, 2, 4]))
def test_the_order_of_a_design_axis_changes_nothing(groups):
    def found(order):
        model = TWO_MODALITIES | {"noise": {"kind": "scipy", "name": "logistic"}}
        return mcsim.run(swept(SIZES | {"design.groups": order}) | {"model": model}, jobs=1)

    assert found(groups).sortby("design.groups").equals(found([1, 2, 4]))
