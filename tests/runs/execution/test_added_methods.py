"""A run that gains a method computes that one alone, and ends as a fresh run does."""

import itertools

import numpy as np
import pytest
from support import TWO_MODALITIES, config, write

import mcsim
from mcsim.common.plugins.reach import reached_text
from mcsim.simulation.measurements.analysed.one_method import OneMethod
from mcsim.simulation.tally import Tally
from mcsim.stats.estimands import Auc

MINE = """
SCALE = 100
def noisy(absent, present, contrast, rng):
    return {"variance": rng.random(len(absent)) / SCALE}
"""
ANOTHER = """
import math
def flat(absent, present, contrast):
    return {"variance": math.pi / 1000}
flat.label = "level"
"""


def run(methods, output=None, effort=(), readers=2):
    analysis = {"methods": methods, "resamples": 10}
    effort = dict(effort) or {"replicates": 100}
    settings = config(TWO_MODALITIES, readers, 200, 200, analysis=analysis, **effort)
    return mcsim.run(settings, output, jobs=1, progress=False)


@pytest.fixture
def computed(monkeypatch):
    """The labels of the methods that have been computed."""
    labels = set()
    measure_kin = OneMethod.measure_kin

    def noting(self, supply, kin):
        labels.update(own.test.method_label for own in kin)
        return measure_kin(self, supply, kin)

    monkeypatch.setattr(OneMethod, "measure_kin", noting)
    return labels


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "effort, readers", [({"replicates": 100}, [2, 3]), ({"precision": 0.2}, 2)]
)
def test_only_the_new_methods_are_computed(computed, effort, readers):
    write("mine.py", MINE)
    run(["mine.py:noisy", "unbiased"], "r.nc", effort, readers)
    write("mine.py", MINE + ANOTHER)
    computed.clear()
    methods = ["delong", "mine.py:noisy", "mine.py:flat", "unbiased"]
    extended = run(methods, "r.nc", effort, readers)
    assert computed == {"delong", "level"}
    assert extended.identical(run(methods, None, effort, readers))


def test_a_methods_numbers_depend_on_no_other():
    write("mine.py", MINE)
    methods = ["mine.py:noisy", "bootstrap", "unbiased", "delong"]
    every = run(methods)
    labels = every.estimator.values
    assert run(methods[::-1]).sel(estimator=labels, versus=labels).equals(every)
    for method, label in zip(methods[:3], labels, strict=False):
        alone = run([method])
        own = [name for name in alone if "estimator" in alone[name].dims]
        assert alone[own].equals(every[own].sel(estimator=[label]))


def test_a_slow_method_is_paired_with_a_quick_one():
    def usual(absent, present, contrast):
        return {"variance": 1}

    pair = run(["unbiased", usual]).sel(measure="point_bias", estimator="usual", versus="unbiased")
    assert (pair.paired_difference_se < 1e-9 * pair.point_bias_se).all()


def test_methods_share_their_covariances(monkeypatch):
    calls = []
    covariances = Auc.covariances
    monkeypatch.setattr(Auc, "covariances", lambda *given: calls.append(1) or covariances(*given))
    run(["unbiased"])
    alone = len(calls)
    run(["unbiased", "delong", "jackknife"])
    assert len(calls) == 2 * alone > 0


def test_a_method_is_never_lost_or_mixed_with_its_successor():
    write("mine.py", MINE)
    run(["mine.py:noisy", "unbiased"], "r.nc")
    with pytest.raises(mcsim.InputError, match="holds the method noisy, which this run does not"):
        run(["unbiased"], "r.nc")
    write("mine.py", MINE.replace("100", "200"))
    with pytest.raises(mcsim.InputError, match="the method noisy has changed"):
        run(["mine.py:noisy", "unbiased"], "r.nc")


@pytest.mark.parametrize(
    "before, added, matters",
    [
        ("", ANOTHER, False),
        ("", "LIMIT = 3  # of something else", False),
        ("", "SCALE = 5", True),
        ("", "noisy.differences_only = True", True),
        ("", "import patches", True),
        ("", "def prepare(): pass\nprepare()", True),
        ("", "@register\ndef other(): pass", True),
        ("def noisy(): return helper()\n", "def helper(): return 1", True),
        ("def noisy(): return fit('y ~ helper(x)')\n", "def helper(x): return 1", True),
        ("def noisy(name): return globals()[name]()\n", "def helper(): return 1", True),
    ],
)
def test_what_in_a_file_can_change_a_method(before, added, matters):
    texts = [reached_text((MINE + before + own).encode(), "noisy") for own in ("", added)]
    assert (texts[0] != texts[1]) == matters


def test_fold_errors_pair_two_tallies_however_they_were_cut():
    rng = np.random.default_rng(3)
    values = rng.normal(size=(2, 1, 2, 50))
    values[..., 0, [3, 20]] = np.nan  # failed studies keep their places
    errors = []
    for own, cuts in zip(values, [[0, 50], [0, 7, 8, 30, 50]], strict=True):
        tally = Tally.empty(1, 2, paired_folds=64)
        for start, stop in itertools.pairwise(cuts):
            tally.deal(own[..., start:stop], start)
            tally.add(own[..., start:stop].copy())
        errors.append(tally.with_failures_as_zeros().fold_errors[0, 1])
    gaps = np.where(np.isnan(values[0, 0, 0]), 0, values[0, 0, 1] - values[1, 0, 1])
    assert ((errors[0] - errors[1]) ** 2).sum() == pytest.approx(gaps.var(ddof=1) / 50)
