"""Simulated free-response studies, and the expansion of the wAFROC area."""

import itertools

import numpy as np
import pytest
from support import config, errors_off, predict, run, write

import mcsim
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.one_shot import coefficients
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.located import Wafroc
from mcsim.stats.theory import expansion
from mcsim.stats.theory.terms import TEN, THIRTEEN

MARKS = {"sites": 0.8, "lesions": [0.5, 0.3, 0.2], "threshold": 0.4, "case_variance": 0.3}
OWN = {"cases": {"variance": 0.1}, "readers": {"variance": 0.02, "case_interaction": 0.1}}
ONE = {
    "marks": MARKS,
    "cases": {"separation": 1.3, "variance": 0.3},
    "readers": {"variance": 0.06, "case_interaction": 0.2, "threshold_variance": 0.2},
    "noise": {"variance": 0.3},
}
TWO = ONE | {"modalities": {"A": OWN, "B": OWN}}
RATED = TWO | {"marks": MARKS | {"threshold": None}, "thresholds": [0.2, 1, 2]}
PLUGIN = """
class Sites:
    def draw(self, rng, truth, shape):
        return rng.logistic(2 * truth + 5, size=shape)
"""


def wafroc(false, lesions):
    """From false[..., case without lesions] and lesions[..., case, lesion], with NaN for none."""
    hits = lesions[..., None, :, :]
    false = false[..., None, None]
    successes = (hits > false) + (hits == false) / 2
    exists = ~np.isnan(hits) & ~np.isnan(false)
    weights = exists / exists.sum(axis=-1, keepdims=True).clip(1)
    return (successes * weights).sum(axis=(-3, -2, -1)) / weights.sum(axis=(-3, -2, -1))


def every_study(cell, noisy_truth):
    """Of a small model: false[row, case, study] and lesions[row, case, 2, study].

    There are two kinds of reader, and of each truth's case. One truth's reads have noise of 0 or 1.
    """
    readers, n0, n1, k = cell
    noisy_cases = (n0, n1)[noisy_truth]
    sizes = [n0, n1, readers, readers * k * noisy_cases]
    bits = np.array([*itertools.product([0, 1], repeat=sum(sizes))]).T
    absent, present, reader, noise = np.split(bits, np.cumsum(sizes)[:-1])
    reader = reader.repeat(k, axis=0)[:, None]
    noise = noise.reshape(readers * k, noisy_cases, -1)
    false = np.array([[3, 4], [2, 3.0]])[absent, reader] + (0 if noisy_truth else noise)
    first = np.array([[4, 3], [3, 2.0]])[present, reader] + (noise if noisy_truth else 0)
    second = np.array([[np.nan, np.nan], [2, 4]])[present, reader]
    lesions = np.stack([first, second], axis=2)
    least = 1 + reader  # one kind of reader is stricter
    return np.where(false < least, -np.inf, false), np.where(
        lesions < least[:, None], -np.inf, lesions
    )


def exact_variance(cell, noisy_truth):
    false, lesions = every_study(cell, noisy_truth)
    return wafroc(np.moveaxis(false, -1, 0), np.moveaxis(lesions, -1, 0)).mean(axis=1).var()


@pytest.mark.parametrize("noisy_truth", [0, 1])
def test_the_expansion_is_exact_and_its_estimate_unbiased(noisy_truth):
    cell = Cell(2, 2, 2, 2)
    false, lesions = every_study(cell, noisy_truth)
    shares = np.where(np.isnan(lesions), lesions[:, :, :1], lesions)
    batch = Batch.of_equal_shares(Design().layout(cell, [""]), false.copy(), shares.copy())
    found = coefficients(Wafroc().covariances(batch), np.ones(1))
    ten = found[THIRTEEN.places(TEN)].mean(axis=-1)
    assert (ten > 1e-6).sum() == 9  # all but the noise of the other truth
    for other in cell, Cell(1, 3, 1, 3), Cell(3, 1, 2, 1), Cell(2, 3, 3, 1), Cell(1, 1, 1, 1):
        exact = exact_variance(other, noisy_truth)
        assert expansion.weights(*other) @ ten == pytest.approx(exact, rel=1e-10)
        as_if_independent = expansion.weights(*other._replace(n1=2 * other.n1)) @ ten
        assert as_if_independent != pytest.approx(exact, rel=1e-2)


def plain_studies(rng, studies, readers, n0, n1, shared=0.3):
    """The wAFROC areas of the model ONE, with each reader's own threshold."""
    skill = rng.normal(0, 0.06**0.5, (2, studies, readers, 1, 1))
    least = 0.4 + rng.normal(0, 0.2**0.5, (studies, readers, 1, 1))

    def marks(truth, counts):
        size = studies, 1, counts.shape[-1], counts.max()
        scores = 1.3 * truth + skill[truth] + rng.normal(0, 0.3**0.5, size)
        scores += rng.normal(0, shared**0.5, (*size[:3], 1))
        scores += rng.normal(0, 0.5**0.5, scores.shape)
        exists = np.arange(counts.max()) < counts[..., None]
        return np.where(exists, np.where(scores >= least, scores, -np.inf), np.nan)

    false = np.fmax.reduce(marks(0, rng.poisson(0.8, (studies, 1, n0))), -1, initial=-np.inf)
    lesions = marks(1, rng.choice([1, 2, 3], (studies, 1, n1), p=MARKS["lesions"]))
    return wafroc(false, lesions).mean(axis=1)


def test_a_plain_simulator_finds_the_same_mean_and_variance():
    result = run(ONE, replicates=40_000).squeeze()

    def distances(shared):
        areas = plain_studies(np.random.default_rng(1), 20_000, 3, 8, 6, shared)
        squares = (areas - areas.mean()) ** 2
        return [
            errors_off(own.mean(), result[name], np.hypot(result[f"{name}_se"], own.std() / 141))
            for name, own in {"auc_mean": areas, "variance": squares}.items()
        ]

    assert max(distances(shared=0.3)) < 4
    assert max(distances(shared=0)) > 6


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (TWO, {"k": [1, 2], "n_readers": [2, 4]}),
        (RATED, {"design": {"groups": 2}, "n_readers": 4}),
        (TWO, {"design": {"missing": 0.2}, "replicates": 6400}),
    ],
)
def test_the_ten_terms_predict_the_variance(model, options):
    result = run(model, **options)
    assert mcsim.verdict(result)
    assert errors_off(1.25 * result.ten_term, result["variance"], result.variance_se) > 6
    assert "wAFROC" in mcsim.table(result)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (TWO, {"n0": 5, "n1": 9, "k": 2}),
        (RATED, {"design": {"crossover": True}, "n_readers": 4}),
        (TWO, {"design": {"missing": 0.2}}),
        (TWO, {"n0": 700, "n1": 300, "n_readers": 1}),
        (TWO | {"cases": {"kind": "mine.py:Sites"}, "marks": {"threshold": 5}}, {}),
        (TWO | {"noise": {"kind": "scipy", "name": "t", "df": 4, "loc": 3, "scale": 2}}, {}),
    ],
)
def test_drawn_marks_are_those_that_a_run_measures(model, options):
    write("mine.py", PLUGIN)
    settings = config(model, replicates=20, **options)
    drawn = mcsim.draw(settings)
    n0 = settings["sweep"]["n0"]
    false = drawn.false_marks.values.max(axis=-1)[..., :n0]
    with np.errstate(invalid="ignore"):
        areas = wafroc(false, drawn.lesion_marks.values).mean(axis=-1)
    result = mcsim.run(settings, jobs=1, progress=False).squeeze()
    assert np.nanmean(areas, axis=-1).mean(axis=0) == pytest.approx(result.auc_mean.values[:2])
    assert np.isfinite(drawn.false_marks.values[..., n0:, :]).any()


@pytest.mark.lengthy
@pytest.mark.parametrize("method", ["unbiased", "jackknife", "delong"])
@pytest.mark.parametrize("model", [TWO, RATED])
def test_a_run_analyses_a_study_as_analyze_does(model, method):
    settings = config(model, 3, 14, 12, replicates=4, analysis={"methods": [method]})
    widths = mcsim.run(settings, jobs=1, progress=False).interval_width.squeeze().values
    drawn = mcsim.draw(settings)
    found = []
    for study in range(4):
        analysis = mcsim.analyze(drawn.isel(replicate=study), method=method)
        rows = *analysis.modalities.values(), *analysis.differences
        found.append([np.ptp(row["ci"]) for row in rows])
    assert np.mean(found, axis=0) == pytest.approx(widths, rel=1e-4)


def test_a_cell_has_the_same_studies_in_any_sweep():
    alone = run(TWO, 2, replicates=500).squeeze()
    swept = run(TWO, [2, 5], k=[1, 2], axes={"model.marks.sites": [0.8, 2]}, replicates=500)
    same = swept.sel(n_readers=2, k=1).squeeze()
    assert same.auc_mean.isel({"marks.sites": 0}).values.tolist() == alone.auc_mean.values.tolist()
    assert (same.auc_mean.diff("marks.sites").sel(modality="A") < 0).all()


def test_one_site_and_one_lesion_that_are_always_marked_give_the_auc():
    plain = {"cases": ONE["cases"], "readers": {"variance": 0.1}, "noise": ONE["noise"]}
    found = run(plain | {"marks": {"sites": [0, 1]}}).squeeze()
    assert errors_off(found["variance"], predict(plain).ten_term, found.variance_se) < 4
    assert errors_off(found.auc_mean, predict(plain).mu, found.auc_mean_se) < 4


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (ONE, {"merit": {"kind": "d_prime"}}, "is run by wafroc"),
        (ONE, {"merit": {"kind": "afroc"}}, "is run by wafroc"),
        ({"cases": ONE["cases"]}, {"merit": {"kind": "wafroc"}}, "needs marks"),
        (ONE | {"marks": {"lesions": [0.5, 0.4]}}, {}, "lesions.*add up to 1"),
        (ONE | {"marks": {"lesions": 1.5}}, {}, "lesions.*whole number"),
        (ONE | {"marks": {"lesions": [0.3, *[0.1] * 7]}}, {}, "common multiple"),
        (ONE | {"marks": {"sites": -1}}, {}, "sites.*a mean from 0"),
        (ONE | {"marks": {}}, {}, "threshold_variance.*needs thresholds"),
        (ONE | {"thresholds": [0, 1]}, {}, "threshold.*leave it out"),
        (ONE, {"analysis": {"methods": ["imrmc"]}}, "imrmc"),
    ],
)
def test_what_cannot_be_simulated_is_refused(model, options, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.load_config(config(model, **options))
