"""Thresholds for each modality and each reader, and correlated effects, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import NORMAL, config, errors_off, mean_errors_off, predict, run

import mcsim
from mcsim.model.normal_components import NormalReaders
from mcsim.planning.bases.from_model import _as_twin
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.measurements.analysed import normal_readers
from mcsim.simulation.performance import Performance
from mcsim.simulation.predicting.prediction import closed_form
from mcsim.simulation.supply import Supply
from mcsim.stats.design import Cell, Design

STUDIES = 12_000
SIZES = READERS, N0, N1, K = 2, 5, 4, 2
SCALES = {"A": [0, 1, 2], "B": [-0.5, 0.2, 0.9, 1.7, 3.2]}
SENSITIVITY = {"kind": "sensitivity", "threshold": 2}


def two_modalities(shared, own, scales=SCALES):
    """Both layers have readers, with these further keys."""
    layers = {
        name: {"readers": {"variance": [1, 0.6], **own}, "thresholds": scales.get(name)}
        for name in "AB"
    }
    readers = {"variance": [0.2, 0.5], "case_interaction": 0.2, **shared}
    return NORMAL | {"readers": readers, "modalities": layers}


def plain_scores(model):
    """By truth, [study, modality, reader, reading, case]. Each reader has real cut points."""
    rng = np.random.default_rng(0)
    each = STUDIES, READERS, 1, 1

    def readers(keys):
        sds = np.sqrt(keys["variance"])
        rho = keys.get("correlation", 0)
        effects = rng.multivariate_normal([0, 0], np.outer(sds, sds) * [[1, rho], [rho, 1]], each)
        spread = keys.get("threshold_spread", 0)
        shift = rng.normal(0, keys.get("threshold_variance", 0) ** 0.5, each)
        return effects, shift, rng.lognormal(-(spread**2) / 2, spread, each)

    shared = readers(model["readers"])
    own = [readers(layer["readers"]) for layer in model["modalities"].values()]
    for truth, n in enumerate((N0, N1)):
        seen = rng.normal(1.5 * truth, 0.3**0.5, (STUDIES, 1, 1, n))
        seen = seen + rng.normal(0, 0.2**0.5, (STUDIES, READERS, 1, n)) + shared[0][..., truth]
        found = []
        for (effects, shift, factor), layer in zip(own, model["modalities"].values(), strict=True):
            scores = seen + effects[..., truth] + rng.normal(0, 0.5**0.5, (STUDIES, READERS, K, n))
            if cuts := layer["thresholds"]:
                middle = np.mean(cuts)
                centre = middle + shared[1] + shift
                scores = sum(scores >= centre + shared[2] * factor * (c - middle) for c in cuts)
            found.append(scores)
        yield np.stack(found, axis=1)


def features(absent, present):
    """[feature, study]: moments within a reader, and across truths, readings and modalities."""
    both = [np.stack([own, np.abs(own - 1.5)], axis=1).mean(axis=-1) for own in (absent, present)]
    distances = (both[1] - both[0])[:, 0].mean(axis=-1) - 1.5
    found = []
    for means in (np.stack(both, axis=1), distances):
        columns = means.reshape(STUDIES, -1).T
        first, second = np.triu_indices(len(columns))
        found += [columns, columns[first] * columns[second]]
    return np.concatenate(found)


def distance(first, second):
    """Between the means of two samples [..., study], in standard errors."""
    se = np.sqrt((first.var(axis=-1) + second.var(axis=-1)) / STUDIES)
    return errors_off(first.mean(axis=-1), second.mean(axis=-1), se)


class Subclassed(NormalReaders):
    """Readers that are drawn stage by stage, as a user's are."""


SHARED = {"correlation": 0.7, "threshold_variance": 0.4, "threshold_spread": 0.5}
OWN = {"correlation": -0.9, "threshold_variance": 0.3, "threshold_spread": 0.4}


@pytest.fixture(scope="module")
def plain_features():
    return features(*plain_scores(two_modalities(SHARED, OWN)))


def drawn_features(shared, own):
    drawn = mcsim.draw(config(two_modalities(shared, own), *SIZES), STUDIES)
    return features(drawn.absent.values, drawn.present.values)


@pytest.mark.parametrize("kind", ["normal", Subclassed])
def test_both_samplers_draw_readers_with_their_own_cut_points(plain_features, kind):
    assert distance(drawn_features(SHARED | {"kind": kind}, OWN), plain_features) < 4.5


@pytest.mark.parametrize("key", SHARED)
def test_that_comparison_sees_each_parameter_of_each_layer(plain_features, key):
    assert distance(drawn_features(SHARED | {key: 0}, OWN), plain_features) > 4.5
    assert distance(drawn_features(SHARED, OWN | {key: 0}), plain_features) > 4.5


def plain_estimates(model, merit):
    """[contrast, study]"""
    absent, present = plain_scores(model)
    if merit:
        successes = (present >= merit["threshold"])[..., None]
    else:
        successes = (np.sign(present[..., None] - absent[..., None, :]) + 1) / 2
    a, b = successes.mean(axis=(2, 3, 4, 5)).T
    return np.array([a, b, a - b])


@pytest.mark.parametrize(
    "shared, own, scales, merit, is_exact",
    [
        ({"correlation": 0.8}, {"correlation": -0.6}, {}, None, True),
        ({}, {}, SCALES, None, True),
        (SHARED | {"threshold_spread": 0}, {"threshold_variance": 0.3}, SCALES, SENSITIVITY, True),
        ({}, {}, {"B": SCALES["B"]}, SENSITIVITY, True),
        ({}, {}, {"B": [1]}, None, False),
        ({"threshold_variance": 2}, {}, SCALES, None, False),
        (SHARED, OWN, SCALES, SENSITIVITY, False),
    ],
)
def test_predictions_are_right(shared, own, scales, merit, is_exact):
    model = two_modalities(shared, own, scales)
    found = predict(model, *SIZES, merit=merit, replicates=STUDIES).squeeze()
    assert found.pilot_studies.any() != is_exact
    estimates = plain_estimates(model, merit)
    squares = (estimates - estimates.mean(axis=1, keepdims=True)) ** 2
    for name, samples, wrong in ("mu", estimates, 1.05), ("ten_term", squares, 1.2):
        se = np.hypot(found[f"{name}_se"], samples.std(axis=1) / STUDIES**0.5)
        assert errors_off(found[name], samples.mean(axis=1), se) < 4
        assert errors_off(wrong * found[name], samples.mean(axis=1), se) > 4


@settings(max_examples=20)
@given(st.floats(-1, 1), st.floats(0, 3), st.floats(0, 3), st.floats(0.55, 0.99))
def test_an_auc_is_met_whatever_the_correlation(correlation, absent, present, auc):
    readers = {"variance": [absent, present], "correlation": correlation}
    model = {"cases": {"auc": auc, "variance": 0.5}, "readers": readers}
    loaded = mcsim.load_config(config(model))
    variance = 1 + absent + present - 2 * correlation * (absent * present) ** 0.5
    (separation,) = loaded.model.normal_form.separation
    assert stats.norm.cdf(separation / variance**0.5) == pytest.approx(auc)
    assert closed_form(loaded.model, loaded.estimand).means == pytest.approx(auc)
    rated = model | {
        "thresholds": [0, 1],
        "readers": readers | SHARED | {"correlation": correlation},
    }
    assert mcsim.load_config(config(rated)).model.unrated_form.separation == separation


@pytest.mark.lengthy
def test_the_true_values_of_readers_allow_for_their_shifts_and_scales():
    shared = {"correlation": 0.7, "threshold_variance": 1}
    model = two_modalities(shared, {"threshold_variance": 0.3})
    loaded = mcsim.load_config(config(model, *SIZES))
    estimates = plain_estimates(model, None)[:2]
    means = normal_readers.mean_over_readers(loaded.model, loaded.estimand)
    assert mean_errors_off(estimates, means) < 4 < mean_errors_off(estimates, means[::-1])

    # What is left of a study's estimate, after its own readers' value, does not vary with that.
    supply = Supply(loaded.model, Nest.of(loaded.sweep.cells[0]), (1,), 4096, stop=4096)
    performance = Performance(loaded.design, loaded.estimand)
    own = normal_readers.of_each_study(performance, supply, [0, 1])
    found = performance.of_one_cell(supply)[:2]
    centred = own - means[:, None]
    assert mean_errors_off((found - own) * centred, 0) < 4
    assert mean_errors_off((found - means[:, None]) * centred, 0) > 4


def test_a_spread_belongs_to_the_reader_and_not_to_the_cases():
    readers = {"variance": 0, "threshold_spread": 1}
    model = NORMAL | {"readers": readers, "thresholds": [-1, 0, 1]}
    merit = {"kind": "sensitivity", "threshold": 3}
    result = run(model, 2, 4, 30, merit=merit, replicates=2000, decompose=True)
    assert errors_off(result.variance, result.ten_term, result.variance_se) < 4
    parts = result.measured_component.squeeze()
    assert parts.sel(component="reader") > 2 * parts.sel(component="case")


def test_linear_terms_allow_for_the_correlation():
    model = NORMAL | {"readers": {"variance": 1, "correlation": 0.8}}
    terms = mcsim.linear_terms(config(model, replicates=2000))
    assert mean_errors_off(terms, 0) < 4
    wrong = predict(NORMAL | {"readers": {"variance": 1}}).mu.item()
    assert mean_errors_off(terms[0] + terms.mu, wrong) > 4


def test_a_twin_is_the_model_only_where_it_can_hold_it():
    def twin(model, chosen):
        loaded = mcsim.load_config(config(model))
        return _as_twin(loaded, loaded.estimand, chosen, None)

    assert twin(two_modalities({}, {}), [1]).thresholds == tuple(SCALES["B"])
    assert twin(two_modalities({}, {}), [0, 1]) is None
    assert twin(two_modalities({"correlation": 0.5}, {}, {}), [0, 1]) is None


def test_a_rated_modality_stands_beside_one_that_is_not():
    model = two_modalities({}, {}, {"B": [0, 1]})
    a, b = (part.score for _, part in mcsim.sample(config(model)).groupby("modality"))
    assert a.is_unique and set(b) <= {0, 1, 2}
    supply = Supply(mcsim.load_config(config(model)).model, Nest.of(Cell(1, 4, 4)), (1,), 16)
    (quick, _), (exact, _) = (
        next(supply.batches(Design(), 16, ranks_only=ranks_only)) for ranks_only in (True, False)
    )
    assert quick.units is None and (quick.present == exact.present).all()


def test_they_are_axes():
    axes = {"modalities.B.thresholds": [[1], [0, 1, 2]], "readers.threshold_variance": [0, 1]}
    found = predict(two_modalities({}, {}), axes=axes, merit=SENSITIVITY).mu.squeeze()
    assert not found.sel(modality="B")[0].any()
    assert found.sel(modality="B")[1].values == pytest.approx(
        stats.norm.cdf(0.5 / np.sqrt([2.1, 3.1]))
    )


@pytest.mark.parametrize(
    "shared, own, scales, words",
    [
        ({"threshold_spread": 1}, {}, {"A": [0]}, "model.readers.threshold_spread: needs thresh"),
        ({}, {"threshold_variance": 1}, {"A": [0]}, "B.readers.threshold_variance: needs thresh"),
        ({"correlation": 1.1}, {}, {}, "readers.correlation: must be between -1 and 1"),
        ({}, {}, {"B": [1, 0]}, "modalities.B.thresholds: must rise"),
    ],
)
def test_faults_are_named(shared, own, scales, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.load_config(config(two_modalities(shared, own, scales)))
