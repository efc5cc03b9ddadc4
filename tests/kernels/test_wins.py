import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcsim.kernels.ranking.buckets import count_bucketed
from mcsim.kernels.ranking.concordance import concordance
from mcsim.kernels.ranking.placements import placements
from mcsim.kernels.ranking.ratings import rate
from mcsim.kernels.ranking.wins import doubled_wins

SIZES = [(1, 1), (1, 40), (40, 1), (10, 10), (16, 16), (17, 16), (50, 50), (13, 311), (129, 128)]


def scores(seed, n0, n1, studies, dtype="f8", levels=None):
    values = np.random.default_rng(seed).normal(size=(n0 + n1, studies))
    values = (values if levels is None else np.round(values * levels)).astype(dtype)
    return values[:n0], values[n0:]


@pytest.mark.parametrize("sizes", [*SIZES, (700, 900), (3, 120), (160, 7), (17, 400), (1000, 30)])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("levels", [None, 2])
@pytest.mark.parametrize("studies", [3, 32])
def test_wins_equal_the_definition(sizes, dtype, levels, studies):
    absent, present = scores(1, *sizes, studies, dtype, levels)
    assert (doubled_wins(absent, present) == plain.doubled_wins(absent, present)).all()


@given(st.integers(1, 5000), st.integers(1, 5000), st.sampled_from([1, 50, 10**5]))
def test_the_network_sorts_any_length(n0, n1, levels):
    absent, present = scores(n0, n0, n1, 16, "f4", levels)
    ordered = np.sort(absent[:, 5])
    expected = sum(
        np.searchsorted(ordered, present[:, 5], side).sum() for side in ("left", "right")
    )
    assert doubled_wins(absent, present)[5] == expected


SHAPES = {
    "as drawn": lambda x: x,
    "heavy tails": lambda x: np.sinh(4 * x),
    "ties": lambda x: np.round(x, 2),
    "one atom": lambda x: np.maximum(x, 0),
    "infinities": lambda x: np.where(abs(x) > 2.8, x * np.inf, x),
    "far from 0": lambda x: 1e4 + x,
    "tiny": lambda x: 1e-38 * x,
}


@pytest.mark.parametrize("shape", SHAPES)
@given(st.integers(16, 9000), st.integers(8200, 9000), st.sampled_from(["f4", "f8"]), st.booleans())
def test_buckets_count_any_scores_exactly(shape, few, many, dtype, swapped):
    absent, present = map(
        SHAPES[shape], scores(few, *sorted((few, many), reverse=swapped), 2, dtype)
    )
    ordered = np.sort(absent[:, 1])
    expected = sum(np.searchsorted(ordered, present[:, 1], side) for side in ("left", "right"))
    assert doubled_wins(absent, present)[1] == expected.sum()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dtype", "studies"), [("f4", 16), ("f8", 48)])
def test_large_studies_with_finer_scores_than_keys(shape, dtype, studies):
    absent, present = map(SHAPES[shape], scores(5, 4099, 4111, studies, dtype))
    expected = [
        sum(np.searchsorted(np.sort(a), p, side).sum() for side in ("left", "right"))
        for a, p in zip(absent.T, present.T, strict=True)
    ]
    assert doubled_wins(absent, present).tolist() == expected


def test_buckets_give_up_on_atoms_alone():
    rows = np.random.default_rng(0).normal(size=(2, 20_000))
    refused = [name for name, shape in SHAPES.items() if count_bucketed(shape(rows), rows)[0] < 0]
    assert refused == ["one atom"]


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=70), st.integers(0, 99))
def test_any_float64_ranks_exactly(pool, seed):
    with np.errstate(over="ignore"):
        pool = np.concatenate([pool, np.nextafter(pool, np.inf), np.negative(pool)])
    values = np.random.default_rng(seed).choice(pool, (len(pool), 16))
    absent = values[: len(pool) // 2]
    present = values[len(pool) // 2 :]
    assert (doubled_wins(absent, present) == plain.doubled_wins(absent, present)).all()


@pytest.mark.parametrize("sizes", [(13, 300), (300, 4), (50, 61)])
@pytest.mark.parametrize("pair", [(0.25, 0.25), (0.0, -0.0), (np.inf, np.inf), (-np.inf, -np.inf)])
def test_one_tie_among_many_studies_is_found(sizes, pair):
    absent, present = scores(4, *sizes, 64, "f4")
    absent[2, 21], present[1, 21] = pair
    wins = doubled_wins(absent, present)
    assert (wins == plain.doubled_wins(absent, present)).all() and wins[21] % 2


@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 1e6), (1e-30, 0), (1e30, 0), (1e-14, 1), (1e99, 0)]
)
def test_float32_keys_never_change_an_answer(scale, offset):
    absent, present = (part * scale + offset for part in scores(2, 60, 70, 32))
    assert (doubled_wins(absent, present) == plain.doubled_wins(absent, present)).all()


@pytest.mark.parametrize("studies", [1, 16])
def test_counts_pass_two_to_the_31(studies):
    absent = np.zeros((70_000, studies), "f4")
    assert (doubled_wins(absent, absent + 1) == 2 * 70_000**2).all()
    assert (doubled_wins(absent, absent) == 70_000**2).all()


@pytest.mark.parametrize("count", [1, 4, 30])
@pytest.mark.parametrize("studies", [2, 16])
def test_ratings_equal_cutting_first(count, studies):
    absent, present = scores(3, 21, 34, studies, levels=4)
    thresholds = np.arange(count) - count // 2.0
    cut = [np.digitize(part, thresholds) for part in (absent, present)]
    assert (rate(absent, thresholds) == cut[0]).all()
    assert (doubled_wins(absent, present, thresholds) == plain.doubled_wins(*cut)).all()


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("levels", [None, 1])
@pytest.mark.parametrize("studies", [2, 16])
def test_placements_equal_the_definition(sizes, levels, studies):
    rows = [scores(seed, *sizes, studies, levels=levels) for seed in range(3)]
    absent, present = (np.stack(part) for part in zip(*rows, strict=True))
    absent[1, 1::3] = np.nan
    present[2, 2::4] = np.nan
    doubled = 2 * np.stack([plain.step(a, p) for a, p in zip(absent, present, strict=True)])
    sums = placements(absent, present)
    assert (sums.absent == doubled.sum(axis=2)).all()
    assert (sums.present == doubled.sum(axis=1)).all()
    upper = np.triu_indices(3)
    products = np.einsum("aijs,bijs->abs", doubled, doubled)
    assert (concordance(absent, present)[upper] == products[upper]).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("place", [(0, 0), (33, 5), (69, 42)])
@pytest.mark.parametrize(
    "pair",
    [(0.25, 0.25), (0.0, -0.0), (-0.0, 0.0), (np.inf, np.inf), (1e-60, 2e-60), (2e-60, 1e-60)],
)
def test_placements_find_one_tie_among_many_studies(dtype, place, pair):
    absent, present = scores(4, 70, 43, 32, dtype)
    absent[place[0], 21], present[place[1], 21] = pair
    doubled = 2 * plain.step(absent, present)
    sums = placements(absent[None], present[None])
    assert (sums.absent[0] == doubled.sum(axis=1)).all()
    assert (concordance(absent[None], present[None])[0, 0] == (doubled**2).sum(axis=(0, 1))).all()
