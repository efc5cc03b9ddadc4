"""Cells that differ only in N_R and K are parts of the same studies."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LUMPY, NORMAL, TWO_MODALITIES, config, errors_off, run, write

import mcsim
from mcsim.model.distributions import specs
from mcsim.model.roles import Component
from mcsim.runs.results.fit import _nearest_non_negative
from mcsim.simulation.drawing.by_stages import StageSampler
from mcsim.simulation.drawing.compiled import CompiledSampler
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Draws
from mcsim.simulation.rounds import rounds_of
from mcsim.simulation.supply import Supply
from mcsim.stats.design import Cell

T_NOISE = {"kind": "scipy", "name": "t", "df": 4}
SPREAD = {"variance": 0.1, "case_interaction": [0.2, 0], "noise_spread": 0.5}
CLUSTERED = {"kind": "clustered", "separation": 1, "variance": 1, "correlation": 0.5}
IMAGES = {"cases": LUMPY, "readers": {"kind": "npw", "perturbation": 1}, "noise": {"variance": 4}}
MODELS = {
    "two modalities": TWO_MODALITIES,
    "t noise": NORMAL | {"noise": T_NOISE, "readers": SPREAD},
    "rated patients": NORMAL | {"cases": CLUSTERED, "readers": SPREAD, "thresholds": [0, 1]},
    "no noise": {"cases": NORMAL["cases"], "readers": {"variance": 0.1}},
    "images": IMAGES,
}


def model_of(settings):
    return mcsim.load_config(config(settings)).model


@pytest.mark.parametrize("name", MODELS)
def test_a_smaller_cell_has_the_first_readers_and_readings_of_a_larger(name):
    def drawn(n_readers, k, n0=8):
        return mcsim.draw(config(MODELS[name], n_readers, n0, 6, k), 300)

    large = drawn(4, 3)
    for n_readers, k in [(1, 1), (2, 3), (4, 2)]:
        assert drawn(n_readers, k).equals(large.isel(reader=range(n_readers), reading=range(k)))
    assert not drawn(4, 3, n0=9).present.equals(large.present)


@pytest.mark.parametrize(
    ("name", "measured"),
    [
        *((name, {}) for name in MODELS),
        ("two modalities", {"decompose": True, "quantiles": True}),
        ("two modalities", {"analysis": True}),
        ("two modalities", {"design": {"groups": 2}}),
        ("t noise", {"merit": {"kind": "d_prime"}}),
        ("images", {"analysis": {"fixed_readers": True}, "decompose": True}),
    ],
)
def test_a_cell_is_the_same_to_the_last_bit_in_any_family(name, measured):
    def result(*cells):
        sweep = {"cells": [{"n_readers": r, "n0": 8, "n1": 6, "k": k} for r, k in cells]}
        settings = config(MODELS[name], replicates=150 if name == "images" else 3000, **measured)
        return mcsim.run(settings | {"sweep": sweep}, jobs=1)

    names = ["auc_mean", "variance", "fold_variance", "measured_component", "auc_quantile"]
    alone = result((3, 2)).isel(cell=0, drop=True)
    among_others = result((5, 1), (3, 2), (2, 4)).isel(cell=1, drop=True)
    for variable in [*names, "rejection_rate"]:
        if variable in alone:
            assert alone[variable].equals(among_others[variable])


def test_precision_stops_each_cell_of_a_family_on_its_own():
    model = NORMAL | {"cases": {"auc": 0.98, "variance": 1}}
    swept = run(model, [1, 8], 30, 30, precision=0.01)
    assert swept.replicates[0] > 1.3 * swept.replicates[1]
    for n_readers in (1, 8):
        alone = run(model, n_readers, 30, 30, precision=0.01, quantiles=True)
        assert swept.replicates.sel(n_readers=n_readers) == alone.replicates


@pytest.mark.parametrize("measured", [{}, {"analysis": True}])
def test_images_are_drawn_once_for_a_family(measured, monkeypatch):
    drawn = []
    original = StageSampler.block

    def counting(sampler, studies):
        drawn.append(sampler.cell)
        return original(sampler, studies)

    monkeypatch.setattr(StageSampler, "block", counting)
    run(IMAGES, [5, 6, 7], 9, 7, [3, 4], replicates=16, **measured)
    assert [cell for cell in drawn if cell.k > 2] == [Cell(7, 9, 7, 4)]


GUESSING = """
class Noise:
    nanoseconds = {}
    def perturb(self, rng, scores, truth, reader):
        return scores + rng.random(scores.shape)
"""


def test_no_number_depends_on_a_guess_at_costs(monkeypatch):
    def results(nanoseconds):
        plugin = {"kind": f"{write(f'n{nanoseconds}.py', GUESSING.format(nanoseconds))}:Noise"}
        monkeypatch.setattr(Component, "nanoseconds", nanoseconds)
        monkeypatch.setattr(specs, "_TABLE_NANOSECONDS", nanoseconds)
        found = [run(NORMAL | {"noise": noise}, precision=0.03) for noise in (plugin, T_NOISE)]
        return xr.concat([own[["variance", "ten_term", "replicates"]] for own in found], "noise")

    assert results(1).equals(results(100_000))


@given(st.integers(2, 10**6), st.integers(0, 10**12), st.sampled_from(["t noise", "images"]))
@settings(derandomize=True, deadline=None, max_examples=40)
def test_rounds_join_up_and_stay_a_small_part_of_a_long_run(cases, study, name):
    rounds = rounds_of(model_of(MODELS[name]), cases)
    for number in (study, study % 100_000):
        own = rounds.around(number)
        assert number in own and rounds.around(own.start) == own
        assert rounds.around(own.stop).start == own.stop
        assert len(own) <= max(own.start / 8, len(rounds.around(0)))


def readings(model, cell, studies, start=0, draws=None):
    """[modality, reader, reading, case, study]"""
    supply = Supply(model_of(model), Nest.of(cell), (1,), studies, start)
    found = [
        [own.scores(np.vstack(reading)) for reading in own.block(studies)]
        for own in supply.samplers(draws)
    ]
    return np.reshape(found, (len(found), cell.n_readers, cell.k, -1, studies))


@given(st.integers(0, 600), st.integers(1, 600), st.sampled_from([(3, 2), (200, 101)]))
@settings(derandomize=True, deadline=None, max_examples=20)
def test_compiled_studies_do_not_depend_on_their_block(start, studies, cases):
    cell = Cell(2, *cases, 2)
    whole = readings(MODELS["t noise"], cell, 1200)
    assert (
        readings(MODELS["t noise"], cell, studies, start) == whole[..., start:][..., :studies]
    ).all()


@pytest.mark.parametrize("strip", [1, 16, 64])
@pytest.mark.parametrize("noise", [[0.5, 0], 0])
def test_compiled_scores_have_the_models_covariances(strip, noise, monkeypatch):
    monkeypatch.setattr("mcsim.simulation.drawing.compiled.strip_studies", lambda cases: strip)
    model = {
        "cases": CLUSTERED | {"separation": 0},
        "readers": {"variance": [0.3, 0.1], "case_interaction": 0.2},
        "modalities": {
            "A": {
                "readers": {"variance": 0.2, "case_interaction": 0.7},
                "noise": {"variance": noise},
            },
            "B": {"noise": {"variance": 0.4}},
        },
    }
    studies = 20_000
    scores = readings(model, Cell(2, 35, 3, 3), studies)[:, :, :, [0, 1, 33, 35, 36]]
    modality, reader, reading, case = np.indices(scores.shape[:-1]).reshape(4, -1)
    is_present = case >= 3
    in_a = modality == 0

    def same(*labels):
        return np.all([own[:, None] == own for own in labels], axis=0)

    patient = np.array([0, 0, 1, 2, 2])[case]
    noise_of_a = np.broadcast_to(noise, 2)[is_present.astype(int)]
    interaction = (0.2 + 0.7 * in_a * same(modality)) * same(reader, case)
    expected = (
        0.5 * same(patient)
        + 0.5 * same(case)
        + (np.where(is_present, 0.1, 0.3) + 0.2 * in_a * same(modality)) * same(reader, is_present)
        + interaction
        + np.where(in_a, noise_of_a, 0.4) * same(modality, reader, reading, case)
    )
    flat = scores.reshape(-1, studies)
    found = flat @ flat.T / studies
    se = np.sqrt((np.outer(*2 * [np.diag(expected)]) + expected**2) / studies)
    assert errors_off(found, expected, se) < 5 < errors_off(found, expected - interaction / 5, se)
    assert (scores[0, :, 0, 3:] == scores[0, :, 2, 3:]).all()  # A's present cases have no noise


def test_neighbouring_strips_readers_and_samples_are_independent():
    model = {"cases": {"separation": 0, "variance": 0}, "noise": {"variance": 1}}
    samples = [Draws(), Draws(cases=1), Draws(readers=1)]
    scores = np.array([readings(model, Cell(3, 2000, 2000, 3), 32, draws=own) for own in samples])
    for power in (1, 2):
        streams = np.moveaxis(scores.reshape(27, 4000, 2, 16), 2, 0).reshape(54, -1) ** power
        assert abs(np.corrcoef(streams) - np.eye(54)).max() * 64_000**0.5 < 4.5
        streams[1] += 0.04 * streams[0]
        assert abs(np.corrcoef(streams) - np.eye(54)).max() * 64_000**0.5 > 4.5


@pytest.mark.parametrize(("n0", "n1"), [(1, 1), (9, 4), (50, 50), (130, 5), (700, 900)])
def test_counts_made_while_drawing_are_those_of_the_scores(n0, n1, monkeypatch):
    def variances():
        return run(NORMAL, [1, 70], n0, n1, [1, 2], replicates=45)["variance"]

    while_drawing = variances()
    monkeypatch.setattr(CompiledSampler, "_way_to_count", lambda *_: None)
    xr.testing.assert_allclose(while_drawing, variances(), rtol=1e-12)


@pytest.mark.lengthy
def test_the_errors_of_a_fit_allow_for_shared_studies(monkeypatch):
    """Without its constraints, the spread of the fits of many runs is what each of them says."""
    monkeypatch.setattr(
        "mcsim.runs.results.fit._nearest_non_negative",
        lambda directions, estimates, errors: estimates @ directions,
    )
    model = NORMAL | {"cases": {"auc": 0.95, "variance": 0.3}}
    runs = 60
    results = [
        run(model, [1, 2, 3, 4], [2, 6], [2, 6], [1, 2, 3], replicates=3000, seed=seed)
        for seed in range(runs)
    ]

    def spread_in_errors(fits):
        alpha4 = xr.concat(fits, "run").sel(coefficient=["α1", "α4", "δ1"])
        return np.log((alpha4.estimate - alpha4.predicted).std("run") / alpha4.se.mean("run"))

    shared = spread_in_errors([mcsim.fit_coefficients(own) for own in results])
    as_if_independent = spread_in_errors(
        [mcsim.fit_coefficients(own.assign_attrs(stream_version=2)) for own in results]
    )
    se = (2 * runs) ** -0.5
    assert errors_off(shared, 0, se) < 4 < errors_off(as_if_independent, 0, se)


def test_a_constrained_fit_is_nearest_in_the_fits_own_errors():
    errors = np.array([[1.0, 0], [-0.8, 0.6]])  # a correlation of −0.8
    found = _nearest_non_negative(np.eye(2), np.array([-1.0, 5]), errors)
    assert found == pytest.approx([0, 5 - 0.8])


def test_a_fit_needs_the_folds():
    fit = mcsim.fit_coefficients(run(n_readers=[1, 2], replicates=2))
    assert fit.se.isnull().all() and "64 replicates" in fit.attrs["note"]
    with pytest.raises(mcsim.InputError, match="fold_variance"):
        mcsim.fit_coefficients(run(n_readers=[1, 2]).drop_vars("fold_variance"))
