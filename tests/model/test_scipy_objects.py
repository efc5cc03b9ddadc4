"""SciPy's distributions in each of their forms, wherever mcsim takes one."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from support import NORMAL, YAML, cli, config, run, write

import mcsim
from mcsim.model.stream import Stream
from mcsim.runs.execution import driver


class Ramp:
    __make_distribution_version__ = "1.16.0"
    parameters = {"top": {"endpoints": (0, np.inf)}}  # noqa: RUF012
    support = {"endpoints": (0, "top")}  # noqa: RUF012

    def pdf(self, x, top):
        return 2 * x / top**2


Gamma = stats.make_distribution(stats.gamma)
OBJECTS = {
    "half normal": stats.truncnorm(0, np.inf),
    "lower half": stats.truncnorm(-np.inf, 1, scale=2),
    "standard": stats.Normal(),
    "normal": stats.Normal(mu=1, sigma=2),
    "uniform": stats.Uniform(a=1, b=3),
    "logistic": stats.Logistic(),
    "binomial": stats.Binomial(n=5, p=0.3),
    "mixture": stats.Mixture([stats.Normal(), stats.Uniform(a=2, b=3)], weights=[0.3, 0.7]),
    "made": Gamma(a=2),
    "made discrete": stats.make_distribution(stats.poisson)(mu=3),
    "made mixture": stats.Mixture([stats.Normal(), Gamma(a=3)]),
    "own": stats.make_distribution(Ramp())(top=2.0),
    "mirrored": 1 - 2 * Gamma(a=2),
    "truncated": stats.truncate(stats.Normal(), lb=0),
    "transformed": stats.exp(stats.Normal()),
    "histogram": stats.rv_histogram(([1, 3], [0, 1, 2]))(),
}


def of_model(model, **settings):
    """Without a copy of the model, since SciPy copies any `Normal` as a standard one."""
    return config(**settings) | {"model": model}


@pytest.mark.parametrize("name", OBJECTS)
def test_draws_follow_the_objects_own_distribution(name):
    item = OBJECTS[name]
    in_a_model = mcsim.draw(of_model({"cases": item}, n_readers=1, n0=100), 1000).absent.values
    for drawn in (Stream(1).draw(item, 100_000), in_a_model):
        places = np.quantile(drawn, [0.01, 0.2, 0.5, 0.8, 0.99], method="lower")
        expected = item.cdf(places)
        shares = (drawn.ravel() <= places[:, None]).mean(axis=1)
        se = np.sqrt(expected * (1 - expected) / drawn.size)
        assert (np.abs(shares - expected) <= 4 * se).all()


@pytest.mark.lengthy
@pytest.mark.parametrize("name", ["half normal", "normal", "mixture", "made discrete", "own"])
def test_a_result_is_saved_extended_and_run_again(name):
    item = OBJECTS[name]
    model = {
        "cases": {"kind": "scipy", "absent": item, "present": {"parts": [item]}},
        "readers": {"kind": item, "case_interaction": 0.1},
        "noise": item,
    }
    mcsim.run(of_model(model, replicates=200), "r.nc", jobs=1)
    extended = mcsim.run(of_model(model, replicates=400), "r.nc", jobs=1)
    assert mcsim.run("r.nc", jobs=1).identical(extended)
    json.loads(extended.attrs["config"], parse_constant=pytest.fail)
    write("c.yaml", cli("show", "r.nc", "--config").stdout)
    assert mcsim.run("c.yaml", jobs=1).equals(extended)


@pytest.mark.slow
def test_workers_draw_the_same(monkeypatch):
    settings = config(axes={"model.noise": [OBJECTS[n] for n in ("own", "made", "half normal")]})
    here = mcsim.run(settings, jobs=1)
    assert max(map(len, here.noise.values)) < 100
    monkeypatch.setattr(driver, "_SECONDS_WORTH_A_POOL", 0)
    assert mcsim.run(settings, jobs=2).identical(here)


@pytest.mark.lengthy
def test_a_plug_ins_distributions_reach_workers_unchanged(monkeypatch):
    class Noise:
        def __init__(self):
            shifted = 1 + stats.Normal(mu=1, sigma=3)
            self.parts = [OBJECTS["normal"], shifted, OBJECTS["made"], OBJECTS["mixture"]]

        def perturb(self, rng, scores, truth, reader):
            return scores + sum(rng.draw(part, scores.shape) for part in self.parts)

    settings = of_model(NORMAL | {"noise": Noise()}, n0=[8, 9, 10], replicates=50_000)
    here = mcsim.run(settings, jobs=1)
    monkeypatch.setattr(driver, "_SECONDS_WORTH_A_POOL", 0)
    assert mcsim.run(settings, jobs=2).equals(here)


SCRIPT = """
import sys, mcsim
from scipy import stats
class Noise:
    def __init__(self, shape):
        gamma = stats.make_distribution(stats.gamma)(a=shape)
        self.parts = [stats.Normal(), 2 * gamma, stats.truncnorm(0, float("inf"))]
    def perturb(self, rng, scores, truth, reader):
        return scores + sum(rng.draw(part, scores.shape) for part in self.parts)
def run(noise, replicates):
    model = {"cases": {"separation": 1, "variance": 1}, "noise": noise}
    sweep = {"n_readers": 2, "n0": 4, "n1": 4}
    mcsim.run({"seed": 1, "replicates": replicates, "model": model, "sweep": sweep}, "r.nc", jobs=1)
noise = Noise(2)
run(noise, int(sys.argv[1]))
run(noise, int(sys.argv[1]) + 10)
try:
    run(Noise(3), 1000)
except mcsim.InputError:
    print("refused")
"""


@pytest.mark.slow
def test_a_plug_in_that_holds_distributions_is_known_again_in_another_process():
    for replicates in ("100", "200"):
        done = subprocess.run([sys.executable, "-c", SCRIPT, replicates], capture_output=True)
        assert done.stdout.strip() == b"refused", done.stderr.decode()


def test_an_infinite_bound_may_be_written_set_or_swept():
    noise = "{kind: scipy, name: truncnorm, a: 0, b: .inf}"
    write("c.yaml", YAML.replace("{kind: normal, variance: 0.5}", noise))
    written = mcsim.run("c.yaml", jobs=1)
    assert mcsim.run("c.yaml", jobs=1, overrides={"noise.b": np.inf}).equals(written)
    swept = mcsim.run("c.yaml", "r.nc", jobs=1, overrides={"sweep.noise.b": [1, np.inf]})
    assert (swept["variance"][-1] == written["variance"]).all()
    assert "variance_by_noise_b" in mcsim.plot("r.nc")


@pytest.mark.parametrize(
    ("noise", "cause"),
    [
        ({"variance": np.inf}, "must be a finite number"),
        ({"kind": "scipy", "name": "norm", "loc": np.inf}, "must be a finite number"),
        ({"kind": lambda sd: None, "sd": [np.inf]}, "must be a finite number"),
        (stats.gamma(np.inf), "outside the range"),
        ({"kind": "scipy", "name": "poisson", "mu": 1, "scale": 0}, "outside the range"),
        (Gamma(a=-1), "outside the range"),
        (stats.Normal(mu=[0, 1]), "one distribution"),
        ({"kind": "scipy", "object": "Gamma", "table": "AAAA"}, "is damaged"),
    ],
)
def test_what_cannot_be_drawn_from_is_refused(noise, cause):
    with pytest.raises(mcsim.InputError, match=rf"model\.noise.*{cause}"):
        mcsim.load_config(of_model(NORMAL | {"noise": noise}))


@pytest.mark.parametrize("step", [0.1, 0.3, 2, 1 / 3])
@pytest.mark.parametrize("rated", [False, True])
def test_scaled_counts_keep_their_ties(step, rated):
    def counts(scale):
        cases = {"kind": "scipy", "name": "poisson", "mu": 9, "scale": scale, "separation": scale}
        noise = {"kind": "scipy", "name": "binom", "n": 2, "p": 0.5, "scale": round(3 * scale, 15)}
        thresholds = [round(level * scale, 15) for level in (7, 11, 12)] if rated else None
        return run({"cases": cases, "noise": noise, "thresholds": thresholds}, replicates=500)

    assert counts(step).auc_mean == counts(1).auc_mean
    drawn = Stream(1).draw({"name": "bernoulli", "p": 0.5, "loc": 1, "scale": step}, 100)
    assert np.unique(drawn) == pytest.approx([1, 1 + step])
