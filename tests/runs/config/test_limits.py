"""A limit holds wherever the work would be done, and its error names what the user gave."""

from functools import partial

import pytest
from support import YAML, cli, config, made_up_study, predict, write

import mcsim
from mcsim.common import limits

OWN_MERIT = {"kind": mcsim.wilcoxon}
BUILT_IN = {"kind": "auc"}, {"kind": "d_prime"}, {"kind": "partial_auc", "max_fpf": 0.2}
HUGE = {"sweep.n0": 5_000_000, "sweep.n_readers": 10_000}


@pytest.mark.parametrize(
    ("analysis", "cases"), [(True, 20_000), ({"methods": "bootstrap", "resamples": 100_000}, 5000)]
)
def test_resampling_of_a_users_merit_is_limited_in_simulated_studies(analysis, cases):
    with pytest.raises(mcsim.InputError, match="resampling a study are past the limit"):
        mcsim.load_config(config(n0=cases, n1=cases, merit=OWN_MERIT, analysis=analysis))
    mcsim.load_config(config(n0=cases // 10, n1=cases // 10, merit=OWN_MERIT, analysis=analysis))
    for merit in BUILT_IN:
        mcsim.load_config(config(n0=cases, n1=cases, merit=merit, analysis=analysis))


def test_only_a_users_merit_is_limited_in_real_studies(monkeypatch):
    monkeypatch.setattr(limits, "RESAMPLED_SCORES", 100)
    table = made_up_study({"a": 1, "b": 2}, readers=3, cases=12)
    for function in (mcsim.analyze, partial(mcsim.size, effect=0.1, readers=5)):
        with pytest.raises(mcsim.InputError, match="scores to go through are past the limit"):
            function(table, merit=OWN_MERIT)
        function(table, merit="d_prime")


@pytest.mark.parametrize("function", [mcsim.draw, mcsim.sample, mcsim.run])
def test_a_limit_names_the_source_and_the_overrides(function):
    mcsim.save(predict(), "p.nc")
    sources = {
        "c.yaml": write("c.yaml", YAML),
        "p.nc": "p.nc",
        "result": predict(),
        "small": mcsim.load_config("c.yaml"),
    }
    for name, source in sources.items():
        expected = rf"^{name} with overrides sweep.n0, sweep.n_readers: [\d,]+ scores in a study"
        with pytest.raises(mcsim.InputError, match=expected):
            function(source, overrides=HUGE)


def test_a_plan_that_is_too_large_to_simulate_blames_no_config():
    outcome = cli("size", "--auc", 0.85, "--effect", 0.05, "--readers", 1500, "--simulate")
    assert outcome.exit_code == 2
    assert "a study of 1,500 readers" in outcome.stderr and "past the limit" in outcome.stderr
    assert "config" not in outcome.stderr and "sweep" not in outcome.stderr
