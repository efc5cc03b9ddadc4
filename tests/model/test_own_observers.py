"""Users' own templates, channels, classifiers and arrays, in two and three dimensions."""

import numpy as np
import pytest
from scipy import stats
from support import config, errors_off, run, write

import mcsim
from mcsim.model.imaging import channels

SIGNAL = {"amplitude": 0.5, "width": 1.2}
FLAT = {"kind": "gaussian_images", "size": 5, "signal": SIGNAL, "noise_sd": 1, "correlated_sd": 1}
SOLID = FLAT | {"slices": 3}


def moments(cases):
    shape = (3, 5, 5) if "slices" in cases else (5, 5)
    pixels = np.indices(shape).reshape(len(shape), -1).T - (np.array(shape) - 1) / 2
    squared = ((pixels[:, None] - pixels) ** 2).sum(axis=-1)
    signal = 0.5 * np.exp(-(pixels**2).sum(axis=1) / (2 * 1.2**2))
    return signal.reshape(shape), np.eye(len(pixels)) + np.exp(-squared / 2)


def assert_auc(result, template, cases):
    (signal, covariance), flat = moments(cases), template.ravel()
    exact = stats.norm.cdf(flat @ signal.ravel() / np.sqrt(2 * flat @ covariance @ flat))
    found, se = result.auc_mean, result.auc_mean_se
    assert errors_off(found, exact, se) < 4 < errors_off(found, exact - 0.01, se)


@pytest.mark.lengthy
@pytest.mark.parametrize("cases", [FLAT, SOLID])
def test_templates_and_functions_match_the_closed_form(cases):
    signal, covariance = moments(cases)
    own, hotelling = np.sqrt(signal) - 0.3, np.linalg.solve(covariance, signal.ravel())
    np.save("own.npy", own)
    observers = [
        ({"kind": "hotelling"}, hotelling),
        ({"kind": "template", "template": own}, own),
        ({"kind": "template", "template": "own.npy"}, own),
        ({"kind": "classifier", "observer": lambda x: np.tensordot(x, own, own.ndim)}, own),
    ]
    for readers, template in observers:
        assert_auc(
            run({"cases": cases, "readers": readers}, 1, 20, 20, replicates=4000), template, cases
        )


@pytest.mark.parametrize("cases", [FLAT, SOLID])
def test_own_channels_equal_the_family_that_spans_them(cases):
    own = 1e-15 * channels.laguerre_gauss(moments(cases)[0].shape, 2, 4)
    found, expected = (
        run(
            {"cases": cases, "readers": {"kind": "channelised", "training": 9, **which}},
            replicates=200,
        )
        for which in ({"channels": own}, {"count": 2, "width": 4})
    )
    assert found.auc_mean.item() == pytest.approx(expected.auc_mean.item(), abs=1e-4)


@pytest.mark.parametrize("shape", [(40, 3, 4, 4), (300, 48, 48)])  # the second is kept in a file
def test_stacks_in_memory_equal_stacks_in_files(shape):
    stacks = dict(
        zip(("absent", "present"), np.random.default_rng(0).normal(size=(2, *shape)), strict=True)
    )
    for name, stack in stacks.items():
        np.save(name, stack)
    readers = {"kind": "channelised", "channels": "gabor", "count": 1, "width": 4, "training": 20}
    found, expected = (
        mcsim.run(
            config({"cases": {"kind": "image_stacks", **given}, "readers": readers}, replicates=60),
            "r.nc",
            jobs=2,
        )
        for given in (stacks, {name: f"{name}.npy" for name in stacks})
    )
    assert found.equals(expected)
    assert mcsim.sample_images(expected).absent.shape == (3, *shape[-2:])
    with pytest.raises(mcsim.InputError, match="an array in memory"):
        mcsim.run(found)


NEAREST = """
class Nearest:
    random_state = None

    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, X, y):
        assert self.random_state is not None
        self.images, self.truths = X, y

    def decision_function(self, X):
        return self.sign * self.truths[((X[:, None] - self.images) ** 2).sum(-1).argmin(1)]
"""


@pytest.mark.lengthy
@pytest.mark.parametrize("signal, low, high", [(0, 0.4, 0.6), (3, 0.95, 1)])
def test_a_trained_classifier_is_tested_on_other_images(signal, low, high):
    """On its own training images, it would find an AUC near 1 in pure noise."""
    write("mine.py", NEAREST)
    absent, present = np.random.default_rng(1).normal(size=(2, 200, 3, 3))
    cases = {"kind": "image_stacks", "absent": absent, "present": present + signal}
    readers = {"kind": "classifier", "observer": {"kind": "mine.py:Nearest"}, "training": 90}
    axes = {"readers.observer.sign": [1, -1]}
    result = run({"cases": cases, "readers": readers}, 1, axes=axes, replicates=100)
    right, wrong = result.auc_mean.values.ravel()
    assert low < right <= high and wrong == pytest.approx(1 - right)


@pytest.mark.lengthy
def test_a_fixed_observer_is_tested_on_the_whole_stack():
    absent, present = np.random.default_rng(2).normal(size=(2, 9, 2, 2))
    cases = {"kind": "image_stacks", "absent": absent, "present": present}
    readers = {"kind": "classifier", "observer": lambda images: images.max(axis=(1, 2))}
    result = run({"cases": cases, "readers": readers}, 1)
    exact = mcsim.wilcoxon(absent.max(axis=(1, 2)), present.max(axis=(1, 2)))
    found, se = result.auc_mean, result.auc_mean_se
    assert errors_off(found, exact, se) < 4 < errors_off(found, exact + 0.01, se)


@pytest.mark.parametrize(
    "readers, words",
    [
        ({"kind": "template", "template": np.ones((4, 4))}, r"for images of shape \(4, 4\)"),
        ({"kind": "template", "template": np.full((5, 5), np.nan)}, "row 0 holds NaN"),
        ({"kind": "channelised", "channels": "gabbor", "training": 9}, "did you mean 'gabor'"),
        (
            {"kind": "channelised", "channels": np.ones((1, 5, 5)), "count": 2, "training": 9},
            "does not apply",
        ),
        ({"kind": "classifier", "observer": np.sum, "training": 5}, "without a method fit"),
        ({"kind": "classifier", "observer": np.abs}, "returned shape"),
    ],
)
def test_faults_are_named(readers, words):
    with pytest.raises(mcsim.InputError, match=words):
        run({"cases": FLAT, "readers": readers})
