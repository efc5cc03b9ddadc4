import numpy as np
import plain
import pytest
from scipy import stats
from support import errors_off, mean_errors_off

from mcsim.kernels.random.draws import draw
from mcsim.kernels.random.words import raw_words
from mcsim.model.stream import Stream


class GivenWords(np.random.bit_generator.ISeedSequence):
    def __init__(self, words):
        self.words = words

    def generate_state(self, n_words, dtype):
        return self.words.copy()


def test_each_lane_is_numpys_sfc64_seeded_as_numpy_seeds_it():
    seeds = np.random.SeedSequence(7, spawn_key=(1, 2)).generate_state(51, np.uint64)[3:]
    expected = [
        np.random.SFC64(GivenWords(words)).random_raw(500) for words in seeds.reshape(16, 3)
    ]
    assert (raw_words(Stream(7, 1, 2).lanes, 500) == np.transpose(expected)).all()


def assert_box_muller(state, rounds):
    expected = np.stack(plain.box_muller(raw_words(state.copy(), rounds)), axis=1).ravel()
    drawn = draw(state, None, 32 * rounds, 0.0, 1.0)
    # Near radius 0, float32 spaces the uniform by 6e-8, and so the radius by up to 3e-4.
    radius = np.hypot(*expected.reshape(-1, 2, 16).swapaxes(0, 1)).repeat(2, axis=0).ravel()
    assert (np.abs(drawn - expected) < 4e-7 * (radius + 1 / (radius + 1e-3))).all()
    return drawn


def test_the_transform_matches_float64():
    assert_box_muller(Stream(1).lanes, 50_000)


def test_the_most_extreme_words_give_finite_normals():
    extremes = np.uint32([0, 1, 2**31, 2**32 - 1])
    state = np.zeros((4, 16), np.uint64)
    state[0] = np.concatenate([extremes.repeat(4), np.tile(extremes, 4)]).view(np.uint64)
    assert np.abs(assert_box_muller(state.ravel(), 1)).max() == pytest.approx(6.66, abs=0.01)


def test_tails_and_bins_are_normal():
    edges = np.array([-np.inf, *np.arange(-4.5, 5, 0.5), np.inf])
    rng = Stream(2)
    n = 20_000_000
    counts = sum(np.histogram(rng.normals((n // 20,)), edges)[0] for _ in range(20))

    def distance(sd):
        p = np.diff(stats.norm.cdf(edges, scale=sd))
        return errors_off(counts, n * p, np.sqrt(n * p * (1 - p)))

    assert distance(1) < 4 < distance(1.003)


@pytest.mark.parametrize("power", [1, 2])
def test_lanes_pairs_and_streams_are_independent(power):
    n = 100_000
    columns = np.hstack([Stream(3, key).normals((n, 64)) for key in (0, 1)]) ** power

    def largest_correlation():
        return np.abs(np.corrcoef(columns.T)[np.triu_indices(128, 1)]).max() * np.sqrt(n)

    assert largest_correlation() < 5  # of 8,128 pairs
    columns[:, 70] += 0.04 * columns[:, 3]
    assert largest_correlation() > 5


@pytest.mark.parametrize("shape", [(1, 16), (3, 16), (5, 48), (4, 3)])
def test_jitter_adds_the_shift_of_each_study(shape):
    base = np.arange(np.prod(shape), dtype=float).reshape(shape)
    shift = 100.0 * np.arange(shape[1])
    expected = base + shift + 2 * Stream(4).normals(shape)
    assert Stream(4).jitter(base, 2.0, shift) == pytest.approx(expected, rel=1e-6)


def test_a_stream_is_a_numpy_generator():
    draws = Stream(5).exponential(size=100_000)
    assert mean_errors_off(draws, 1) < 4 < mean_errors_off(draws, 1.03)
