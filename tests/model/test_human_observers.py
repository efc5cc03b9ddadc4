"""Difference-of-Gaussians channels, their internal noise and the eye filter, in Gaussian noise."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import config, errors_off, images, run

import mcsim
from mcsim.model.imaging.channels import DOGS
from mcsim.model.stream import Stream

SIDE = 15
CASES = {
    "kind": "gaussian_images",
    "size": SIDE,
    "signal": {"amplitude": 1.3, "width": 1.2},
    "noise_sd": 1,
    "correlated_sd": 1,
    "correlation_length": 2,
}
PIXELS = np.indices((SIDE, SIDE)).reshape(2, -1).T - SIDE // 2
SIGNAL = 1.3 * np.exp(-(PIXELS**2).sum(axis=1) / (2 * 1.2**2))
COVARIANCE = np.eye(SIDE**2) + np.exp(-((PIXELS[:, None] - PIXELS) ** 2).sum(axis=-1) / 8)
WAVES = np.exp(2j * np.pi * PIXELS @ PIXELS.T / SIDE) / SIDE  # [pixel, frequency]
RHO = np.linalg.norm(PIXELS, axis=1) / SIDE


def dog(sigmas, q):
    """[channel, pixel], as sums of waves."""
    ratios = RHO / np.array(sigmas)[:, None]
    return ((np.exp(-((ratios / q) ** 2) / 2) - np.exp(-(ratios**2) / 2)) @ WAVES).real


SPARSE = dog([0.03, 0.06, 0.12], 2)
DENSE = dog(0.005 * 1.4 ** np.arange(1, 11), 1.67)


def auc(snr_squared):
    return stats.norm.cdf(np.sqrt(snr_squared / 2))


def assert_auc(readers, right, wrong, model=()):
    result = run({"cases": CASES, "readers": readers, **dict(model)}, 1, 400, 400, replicates=128)
    found = result.auc_mean, result.auc_mean_se
    assert errors_off(found[0], right, found[1]) < 4 < errors_off(found[0], wrong, found[1])


def hotelling_auc(channels, internal_noise):
    covariance = channels @ COVARIANCE @ channels.T
    signal = channels @ SIGNAL
    return auc(
        signal @ np.linalg.solve(covariance * (1 + internal_noise * np.eye(len(signal))), signal)
    )


@pytest.mark.parametrize("name, expected", [("sparse_dog", SPARSE), ("dense_dog", DENSE)])
def test_dog_channels_have_the_published_responses(name, expected):
    found = DOGS[name].images((SIDE, SIDE)).reshape(len(expected), -1)
    assert found * SIDE == pytest.approx(expected, abs=1e-12)


@settings(max_examples=20)
@given(st.lists(st.integers(2, 9), min_size=2, max_size=3))
def test_dog_channels_lie_at_the_centre_and_ignore_a_flat_background(shape):
    for channel in DOGS["sparse_dog"].images(tuple(shape)):
        assert channel == pytest.approx(np.flip(channel), abs=1e-12)
        assert channel.sum() == pytest.approx(0, abs=1e-12)


CHO = {"kind": "channelised", "channels": "sparse_dog", "training": 2000}


def test_a_dog_observer_has_the_auc_of_its_channels():
    from_zero = hotelling_auc(dog([0.015, 0.03, 0.06], 2), 0)
    assert_auc(CHO, hotelling_auc(SPARSE, 0), from_zero)
    assert_auc(CHO | {"sigma0": 0.0075}, from_zero, hotelling_auc(SPARSE, 0))


def test_internal_noise_is_in_each_channel_and_the_template_allows_for_it():
    right = hotelling_auc(DENSE, 2.5)
    orthogonal = np.linalg.qr(DENSE.T).Q.T[:6]
    assert_auc(
        CHO | {"channels": "dense_dog", "internal_noise": 2.5},
        right,
        hotelling_auc(orthogonal, 2.5),
    )


def test_internal_noise_is_new_at_each_reading_beside_other_readers():
    layers = {"A": {"readers": CHO | {"internal_noise": 1, "training": 50}}, "B": {"readers": CHO}}
    model = {"cases": CASES, "readers": {"variance": 0.1}, "modalities": layers}
    drawn = mcsim.draw(config(model, 1, 3, 3, 2), 2).present
    changes = drawn.diff("reading") != 0
    assert changes.sel(modality="A").all() and not changes.sel(modality="B").any()


def test_the_eye_filter_acts_on_the_image_and_on_the_signal():
    frequency = 25 * RHO  # cycles per degree
    eye = frequency**1.3 * np.exp(-1.3 / (2 * 4**2) * frequency**2)
    once, twice = (((WAVES * eye**power) @ WAVES.conj().T @ SIGNAL).real for power in (1, 2))
    right, unfiltered = (auc((w @ SIGNAL) ** 2 / (w @ COVARIANCE @ w)) for w in (twice, SIGNAL))
    readers = {"kind": "npw", "eye_filter": {"pixels_per_degree": 25}}
    observer = mcsim.load_config(config({"cases": CASES, "readers": readers})).model.readers
    (template,) = observer.attach(images(CASES), alone=False).readers.draw(Stream(0), 1)
    assert template == pytest.approx(twice / np.linalg.norm(twice))
    assert template != pytest.approx(once / np.linalg.norm(once), abs=1e-3)
    assert_auc(readers, right, unfiltered)


@pytest.mark.parametrize(
    "readers, words",
    [
        (CHO | {"width": 3}, "width: does not apply to sparse_dog channels"),
        (CHO | {"sigma0": 1e-4}, "channels: pass no frequency"),
        (CHO | {"training": None}, "training: this key is needed"),
        (CHO | {"channels": "gabor", "count": 1, "width": 4, "sigma0": 1}, "sigma0: does not"),
        ({"kind": "hotelling", "eye_filter": {"pixels_per_degree": 25}}, "eye_filter: is for"),
        ({"kind": "npw", "eye_filter": {"pixels_per_degree": 1000}}, "passes no frequency"),
        ({"kind": "npw", "eye_filter": {}}, "pixels_per_degree: this key is needed"),
    ],
)
def test_faults_are_named(readers, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.load_config(config({"cases": CASES, "readers": readers}))
