from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats
from support import LUMPY, NORMAL, ROOT, TWO_MODALITIES, YAML, cli, config, write

import mcsim

NOISE = "{kind: normal, variance: 0.5}"
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
FAULTS = [
    ("replicates", "replicats", "line 3: replicats: unknown key; did you mean 'replicates'?"),
    (
        "variance: 0.5",
        "varience: 0.5",
        "line 7: model.noise.varience: unknown key; did you mean 'var",
    ),
    ("n_readers", "nreaders", "line 9: sweep.nreaders: unknown key; did you mean 'n_readers'?"),
    ("n_readers", "readers", "sweep.readers: unknown key; did you mean 'n_readers'?"),
    ("  n0: 10", "  n0: 10\n  n0: 20", "line 11: sweep.n0: repeats the key on line 10"),
    ("variance: 0.5", "variance: -0.5", "line 7: model.noise.variance: a variance cannot be neg"),
    ("variance: 0.5", "variance: .nan", "line 7: model.noise.variance: must be a finite number"),
    ("variance: 0.5", "variance: NaN", "line 7: model.noise.variance: must be a finite number"),
    ("variance: 0.5", "variance: [1, 2, 3]", "a pair [absent, present]"),
    ("variance: 0.5", "variance: 0,5", "line 7: model.noise.5: unknown key; a comma ends a value"),
    ("variance: 0.5", "variance:0.5", "put a space after the colon"),
    ("variance: 0.5", "variance: true", "must be a number, not true"),
    ("n0: 10", "n0: 0", "line 10: sweep.n0[0]: must be at least 1"),
    ("n0: 10", "n0: 2.5", "line 10: sweep.n0[0]: must be a whole number"),
    ("n0: 10", "n0: []", "needs at least one value"),
    ("n0: 10", "n0: [5, 5]", "5 is listed twice"),
    ("n0: 10", "n0: [1,000]", "'1,000' could be one number or two"),
    (NOISE, NOISE + "\n  thresholds: [0,5, 7]", "'0,5' could be one number or two"),
    ("n0: 10", "n0: [500, 1,500]", "'1,500' could be one number or two"),
    ("n0: 10", "n0:\n    - 4\n    - x", "line 12: sweep.n0[1]: must be a number, not 'x'"),
    ("  n0: 10\n", "", "line 8: sweep.n0: this key is needed"),
    ("4000", "4,000", "write numbers as 0.5 and 1000"),
    ("4000", "", "give either replicates or precision"),
    ("4000", "4000\nprecision: 0.1", "line 4: precision: give either"),
    ("separation: 1.5", "separation: 1, auc: 0.8", "either separation or auc"),
    ("separation: 1.5, ", "", "needs a separation or an auc"),
    ("separation: 1.5", "auc: 1", "strictly between 0 and 1"),
    (
        NOISE,
        "{kind: norml}",
        "model.noise.kind: 'norml' is no kind of noise; did you mean 'normal'?",
    ),
    (NOISE, "0.5", "line 7: model.noise: must be a mapping"),
    (NOISE, "{kind: scipy, name: lognormal}", "did you mean 'lognorm'?"),
    (NOISE, "{kind: scipy, name: t}", "line 7: model.noise.df: 't' needs this parameter"),
    (NOISE, "{kind: scipy, name: t, df: -1}", "outside the range"),
    (NOISE, "{kind: scipy, name: t, df: 3, scal: 1}", "did you mean 'scale'?"),
    (NOISE, "{kind: 'gone.py:Noise'}", "there is no file"),
    (NOISE, NOISE + "\n  thresholds: [1, 0]", "line 8: model.thresholds: must rise"),
    ("  n0: 10", "\tn0: 10", "line 10: YAML takes spaces here, not a tab"),
    ("seed: 1", "seed:\xa01", "no-break spaces"),
    ("[1, 3]", "[1, 3", "from line 9"),
    ("n0: 10", "n0: 10\n  noise.varianse: [1, 2]", "line 11: sweep.noise.varianse: unknown key"),
    ("n0: 10", "n0: 10\n  noise.variance: [1, -2]", "line 11: sweep.noise.variance[1]: a variance"),
    ("seed: 1", "seed: !!python/object/apply:os.getcwd []", "line 2: could not determine"),
    (
        "seed: 1",
        "design: {groups: 4}",
        "line 9: sweep.n_readers: must be at least 4 for the design",
    ),
    ("seed: 1", "analysis: true\ndesign: {groups: 6}", "must be at least 6 for the design"),
    (YAML, "", "is empty"),
    (YAML, "- 1", "must be a mapping"),
    ("n0: 10", "n0: 1e9", "past the limit of 5,000,000"),
    ("n0: 10", "n0: 1e6\n  k: 1e4", "scores in a study are past the limit"),
    (
        "n0: 10",
        f"n0: {list(range(1, 300))}\n  k: {list(range(1, 300))}",
        "cells are past the limit",
    ),
    ("seed: 1", "#" * 300_000, "limit of 256 KiB"),
    ("seed: 1", "seed: " + "[" * 50_000, "nesting is past the limit"),
    ("seed: 1", "seed: &self [*self]", "past the limit"),
    ("seed: 1", f"seed: [&long {'x' * 100_000}{', *long' * 1000}]", "aliases expanded"),
    ("seed: 1", BOMB, "past the limit"),
    ("seed: 1", "seed: " + "9" * 5000, "cannot be read"),
]


@pytest.mark.parametrize(("old", "new", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_is_named_with_its_place(old, new, message):
    assert old in YAML
    outcome = cli("run", write("c.yaml", YAML.replace(old, new)))
    assert outcome.exit_code == 2
    assert outcome.stderr.startswith("Error: c.yaml")
    assert message in outcome.stderr
    assert [path.name for path in Path().iterdir()] == ["c.yaml"]


@pytest.mark.parametrize(
    "content",
    [
        YAML.replace("\n", "\r\n").encode("utf-8-sig"),
        YAML.encode("utf-16"),
        YAML.replace("4000", "4e3").replace("n0: 10", "n0: 010").encode(),
        YAML.replace("4000", "4_000").replace("0.5", "'0.5'").replace("[8, 12]", "[8,12]").encode(),
        YAML.replace("kind: normal, v", "<<: *n, v")
        .replace("kind: normal", "<<: &n {kind: normal}")
        .encode(),
    ],
)
def test_other_ways_to_save_or_type_it_read_the_same(content):
    Path("other.yaml").write_bytes(content)
    clean = mcsim.load_config(write("clean.yaml", YAML))
    assert mcsim.load_config("other.yaml").describe() == clean.describe()


@pytest.mark.parametrize("name", ["1.10", "2027-01-02", "no", "007"])
def test_a_name_stays_as_typed(name):
    assert mcsim.load_config(write("c.yaml", YAML.replace("small", name))).name == name


def test_python_values_are_accepted():
    loaded = mcsim.load_config(
        config(n0=np.array([4, 5]), n1=range(2, 4), k=np.int64(2), seed=2**100 + 1)
    )
    assert (loaded.sweep.n0, loaded.sweep.n1, loaded.seed) == ((4, 5), (2, 3), 2**100 + 1)
    assert mcsim.load_config(loaded, {"seed": 3}).describe() == loaded.describe() | {"seed": 3}


def test_overrides():
    path = write("c.yaml", YAML + "  noise.variance: [1, 2]\n")
    changes = {"model.noise.variance": 3, "precision": 0.1, "cases.auc": 0.9, "sweep.n0": [2, 3]}
    loaded = mcsim.load_config(path, changes)
    assert [model.noise.variance for model in loaded.models] == [(3, 3)]
    assert (loaded.replicates, loaded.model.cases.separation, loaded.sweep.n0) == (
        None,
        None,
        (2, 3),
    )
    assert (
        "--set: sweep.n0[0]: must be at least 1" in cli("run", path, "--set", "sweep.n0=0").stderr
    )
    assert cli("predict", path, "--set", "thresholds=[0,1]").exit_code == 0
    assert "must be KEY=VALUE" in cli("run", path, "--set", "seed").stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/**/*.yaml")), ids=lambda path: path.stem)
def test_shipped_configs_survive_being_stored(path):
    loaded = mcsim.load_config(path)
    assert mcsim.load_config(loaded.describe()).fingerprint() == loaded.fingerprint()


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(0, len(YAML)), st.integers(0, 12), st.text("[]{}:,-&*!?'\"#.\n 01ek", max_size=4)
)
@pytest.mark.slow
def test_any_slip_gives_a_config_or_an_input_error(start, removed, inserted):
    path = write("c.yaml", YAML[:start] + inserted + YAML[start + removed :])
    try:
        assert mcsim.load_config(path).sweep.cells
    except mcsim.InputError as error:
        assert str(error).startswith("c.yaml")


T = {"kind": "scipy", "name": "t", "df": 3}
BY_TRUTH = {
    "kind": "scipy",
    "absent": {"name": "norm", "scale": 1},
    "present": {"name": "norm", "scale": 1},
}


@pytest.mark.parametrize(
    ("model", "axis", "values"),
    [
        (NORMAL | {"noise": T}, "noise.df", [3, 5]),
        (NORMAL | {"readers": T}, "readers.scale", [1, 2]),
        (NORMAL | {"cases": BY_TRUTH}, "cases.present.scale", [1, 2]),
        (NORMAL, "model.noise", [T, {"variance": 1}]),
        (NORMAL, "cases.auc", [0.6, 0.9]),
        (NORMAL, "thresholds", [[0, 1], [0, 1, 2]]),
        (TWO_MODALITIES, "modalities.B.readers.noise_spread", [0, 1]),
        ({"cases": LUMPY, "readers": {"kind": "npw"}}, "cases.lumps.mean", [1, 2]),
    ],
)
def test_any_parameter_can_be_swept_stored_and_set(model, axis, values):
    swept = mcsim.load_config(config(model, axes={axis: values}))
    assert swept.models[0].digest != swept.models[1].digest
    assert mcsim.load_config(swept.describe()).fingerprint() == swept.fingerprint()
    assert mcsim.load_config(swept, {axis: values[1]}).models == swept.models[1:]


def test_a_name_that_netcdf_cannot_hold_does_not_lose_the_run():
    mcsim.run(config(name="a\0b\udc80"), "out.nc")
    assert mcsim.load("out.nc").attrs["name"] == "a?b?"


WHOLE = [{"kind": "scipy", "name": "logistic"}, {"kind": "scipy", "name": "laplace"}]


def noises(loaded):
    return {(model.noise.absent.name, model.noise.absent.scale) for model in loaded.models}


@pytest.mark.parametrize("order", [1, -1])
def test_a_parameter_of_a_swept_component_takes_effect_in_any_order(order):
    axes = [("noise.scale", [1, 2]), ("model.noise", WHOLE)][::order]
    expected = {(name, scale) for name in ("logistic", "laplace") for scale in (1, 2)}
    assert noises(mcsim.load_config(config(axes=axes))) == expected
    changes = dict([("noise.scale", 2), ("model.noise", WHOLE[0])][::order])
    assert noises(mcsim.load_config(config(), changes)) == {("logistic", 2)}
    swept = config(axes={"model.noise": WHOLE})
    assert noises(mcsim.load_config(swept, {"noise.scale": 3})) == {("logistic", 3), ("laplace", 3)}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "settings",
    [
        [("noise.variance", 1), ("model.noise", {"variance": 2})],
        [("cases.auc", 0.8), ("cases.separation", 1)],
        [("noise.variance", 1), ("model.noise.variance", 2)],
    ],
)
def test_two_settings_of_one_parameter_are_refused(settings, order):
    with pytest.raises(mcsim.InputError, match="is also set by"):
        mcsim.load_config(config(), dict(settings[::order]))
    with pytest.raises(mcsim.InputError, match="is also set by"):
        mcsim.load_config(config(axes=[(key, [value]) for key, value in settings[::order]]))


@pytest.mark.parametrize(
    ("axis", "change"),
    [
        ("noise.variance", {"model.noise": {"variance": 9}}),
        ("cases.separation", {"cases.auc": 0.9}),
    ],
)
def test_an_override_displaces_an_axis_that_it_decides(axis, change):
    loaded = mcsim.load_config(config(axes={axis: [1, 2]}), change)
    assert loaded.models == mcsim.load_config(config(), change).models


def test_a_dict_may_hold_frozen_distributions():
    frozen = {
        "cases": {"kind": "scipy", "absent": stats.expon(), "present": stats.gamma(2, scale=3)},
        "readers": {"kind": stats.laplace(0, 0.2), "case_interaction": 0.1},
        "noise": stats.t(3),
    }
    named = {
        "cases": {
            "kind": "scipy",
            "absent": {"name": "expon"},
            "present": {"name": "gamma", "a": 2, "scale": 3},
        },
        "readers": {
            "kind": "scipy",
            "name": "laplace",
            "loc": 0,
            "scale": 0.2,
            "case_interaction": 0.1,
        },
        "noise": T,
    }
    assert (
        mcsim.load_config(config(frozen)).describe() == mcsim.load_config(config(named)).describe()
    )
