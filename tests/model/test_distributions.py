"""Tables against the distributions that they stand for, and models that strain the precision."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.stats._distr_params import distcont, distdiscrete
from support import NORMAL, config, errors_off, mean_errors_off, predict, run, write

import mcsim
from mcsim.kernels.random.table_draws import look_up
from mcsim.model.distributions import specs
from mcsim.model.distributions.draw_tables import DrawTable
from mcsim.model.distributions.stable import stable_cdf
from mcsim.model.pipeline import pipelines
from mcsim.model.stream import Stream

EXAMPLES = {name: shapes for name, shapes in distcont + distdiscrete if isinstance(name, str)}
EXAMPLES.pop("poisson_binom", None)  # its parameter is a list, which a config cannot hold
HARD = [
    ("beta", (0.5, 0.5)),
    ("gamma", (0.1,)),
    ("t", (0.5,)),
    ("lognorm", (10,)),
    ("dgamma", (0.3,)),
    ("pareto", (0.1,)),
    ("poisson", (1e4,)),
    ("randint", (0, 10**5)),
]


def spec(frozen):
    return specs.distribution(specs.frozen_as_data(frozen))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "shapes"), [*EXAMPLES.items(), *HARD])
@pytest.mark.slow
def test_every_distribution_is_drawn_as_its_cdf_says(name, shapes):
    frozen = getattr(stats, name)(*shapes)
    table, rng = spec(frozen).table, np.random.default_rng(1)
    tails = np.exp(rng.uniform(0, np.log(2**28), 16)).astype(np.uint32)
    words = np.concatenate([rng.integers(2**32, size=64, dtype=np.uint32), tails, ~tails])
    values, expected = look_up(table.exact, words), (words + 0.5) / 2**32
    allowed = np.clip(5e-4 * np.minimum(expected, 1 - expected), 1e-8, 5e-7)
    # SciPy's integral for a stable law errs by up to 1e-3. The next tests check ours.
    highest = (stable_cdf(*shapes) if name == "levy_stable" else frozen.cdf)(values)
    lowest = highest - frozen.pmf(values) if table.stepped else highest
    assert ((lowest - allowed <= expected) & (expected <= highest + allowed)).all()


@pytest.mark.parametrize("alpha", [0.6, 0.97, 1.1, 1.9])
@pytest.mark.parametrize("beta", [-1, 0, 0.4])
def test_the_stable_cdf_inverts_the_characteristic_function_and_has_a_power_tail(alpha, beta):
    cdf, x = stable_cdf(alpha, beta), np.array([-9, -2, 0, 0.5, 4])
    skew = beta * math.tan(math.pi * alpha / 2)
    integral, _ = integrate.quad_vec(
        lambda t: np.exp(-(t**alpha)) * np.sin(skew * t**alpha - x * t) / t, 0, 30 ** (1 / alpha)
    )
    assert cdf(x) == pytest.approx(0.5 - integral / math.pi, abs=1e-8)  # Gil-Pelaez's formula
    tail = (1 - beta) * math.gamma(alpha) * math.sin(math.pi * alpha / 2) / math.pi * 1e-8
    assert cdf(-(1e8 ** (1 / alpha))) == pytest.approx(tail, rel=1e-4, abs=0)


def test_the_stable_cdf_has_the_known_special_cases():
    x = np.geomspace(0.01, 1e18, 30)
    assert stable_cdf(0.5, 1)(x) == pytest.approx(stats.levy.cdf(x), abs=1e-12)
    x = np.linspace(-9, 9, 30)
    assert stable_cdf(2, 0)(x) == pytest.approx(stats.norm.cdf(x, scale=2**0.5), rel=1e-9, abs=0)


@pytest.mark.lengthy
def test_a_stable_law_is_refused_in_another_parameterization():
    frozen = stats.levy_stable(1.5, 0.5)
    assert run({**NORMAL, "noise": frozen})["variance"].item() > 0
    frozen.parameterization = "S0"
    with pytest.raises(mcsim.InputError, match=r"noise.*S1"):
        run({**NORMAL, "noise": frozen})


def test_a_mixture_with_a_stable_part_has_a_table():
    stable = {"name": "levy_stable", "alpha": 0.5, "beta": 1, "loc": 1, "scale": 2, "weight": 0.3}
    quantiles = specs.distribution({"parts": [stable, {"name": "norm"}]}).table.quantiles
    below = 0.3 * stats.levy.cdf(quantiles, 1, 2) + 0.7 * stats.norm.cdf(quantiles)
    assert below == pytest.approx(np.linspace(0, 1, 1025), abs=5e-7)


def test_the_examples_cover_scipy():
    assert set(specs._families()) - {"poisson_binom"} == set(EXAMPLES)


@pytest.mark.parametrize("frozen", [stats.t(3, 1, 2), stats.poisson(3, 2), stats.zipf(1.5),
                                    stats.beta(0.05, 0.05), stats.vonmises(2, 3),
                                    stats.levy_stable(1.4, -0.6, 1, 3),
                                    stats.levy_stable(1, 0.7, 0, 5)])  # fmt: skip
def test_draws_match_scipys_own_with_or_without_a_table(frozen):
    drawn = Stream(1).draw(frozen, (400, 500)).ravel()
    theirs = frozen.rvs(200_000, random_state=1)
    cuts = np.quantile(theirs, [0.001, 0.1, 0.5, 0.7], method="lower")[:, None]
    below, expected = drawn <= cuts, theirs <= cuts
    assert (
        mean_errors_off(1.0 * below - expected, 0) < 4 < mean_errors_off(1.02 * below - expected, 0)
    )


def test_a_table_that_fails_its_check_is_not_used():
    def rough(x):
        return stats.norm.cdf(x) + 1e-5 * np.sin(1e7 * x) * stats.norm.pdf(x)

    assert DrawTable.of_cdf(stats.norm.cdf, np.array([-1.0, 1]), (-np.inf, np.inf))
    assert DrawTable.of_cdf(rough, np.array([-1.0, 1]), (-np.inf, np.inf)) is None
    assert spec(stats.beta(0.05, 0.05)).table is None  # float64 cannot resolve it near 1


@given(st.lists(st.floats(1e-9, 1), min_size=1, max_size=3000), st.integers(0, 99))
def test_each_atom_gets_exactly_its_words(weights, seed):
    shares = np.array(weights) / sum(weights)
    edges = np.ceil(np.cumsum(shares)[:-1] * 2**32 - 0.5).clip(1, 2**32 - 1).astype(np.uint32)
    words = np.random.default_rng(seed).choice(
        np.concatenate([edges, edges - 1, np.uint32([0])]), 64
    )
    found = look_up(DrawTable.of_atoms(np.arange(len(shares)), shares).exact, words)
    assert (found == np.searchsorted(np.cumsum(shares)[:-1], (words + 0.5) / 2**32, "right")).all()


def scipy(name, **parameters):
    return {"kind": "scipy", "name": name, **parameters}


@pytest.mark.parametrize("name", ["logistic", "cauchy", "expon", "arcsine"])
@pytest.mark.parametrize(("loc", "scale"), [(1e18, 1), (0, 1e-30), (-1e9, 1e-9), (1, 1e30)])
def test_a_huge_loc_or_a_tiny_scale_changes_nothing(name, loc, scale):
    def variance(loc, scale):
        cases = scipy(name, loc=loc, scale=scale, separation=scale / 2)
        return run({"cases": cases, "noise": scipy(name, loc=loc, scale=scale)})["variance"].item()

    assert variance(loc, scale) == pytest.approx(variance(0, 1), rel=1e-4)


def tie_share(model):
    """Of pairs of cases in the run's own studies."""

    def ties(absent, present):
        return (absent[:, :, None] == present[:, None]).mean(axis=(1, 2))

    return run(model, 1, 40, 40, merit=ties, replicates=2000)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "model",
    [
        {"cases": scipy("cauchy")},
        {"cases": scipy("gamma", a=0.1)},
        {"cases": scipy("lognorm", s=10)},
        {"cases": scipy("beta", a=0.5, b=0.5)},
        {"cases": scipy("poisson", mu=3), "noise": {"variance": 1e-12}},
        {
            "cases": scipy("norm"),
            "readers": {"variance": 0, "noise_spread": 5},
            "noise": scipy("t", df=1),
        },
    ],
)
def test_rounding_makes_no_ties_that_matter(model):
    assert tie_share(model).auc_mean < 1e-5


@pytest.mark.parametrize("noise", [None, scipy("bernoulli", p=0.5, loc=0.7)])
def test_atoms_stay_ties(noise):
    counts = {"name": "randint", "low": 0, "high": 4}
    cases = {"kind": "scipy", "absent": counts | {"loc": 0.1}, "present": counts | {"loc": 1.1}}
    result, expected = (
        tie_share({"cases": cases, "noise": noise}),
        3 / 16 if noise is None else 12 / 64,
    )
    assert errors_off(result.auc_mean, expected, result.auc_mean_se) < 4
    assert errors_off(result.auc_mean, 0.95 * expected, result.auc_mean_se) > 4


@pytest.mark.parametrize(
    ("change", "dtype"),
    [
        ({"noise": scipy("cauchy")}, "f4"),
        ({"noise": scipy("zipf", a=6.6)}, "f4"),
        ({"readers": {"variance": 1e-9}}, "f8"),
    ],
)
def test_float32_is_used_only_where_it_is_safe(change, dtype):
    (pipeline,) = pipelines(mcsim.load_config(config(NORMAL | change)).model)
    assert pipeline.summed.tables.cells.dtype == dtype


class Written:
    """Adds nothing, but keeps the model from being rewritten."""

    def perturb(self, rng, scores, truth, reader):
        return scores


@pytest.mark.lengthy
@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.parametrize(
    "model",
    [
        NORMAL | {"readers": scipy("expon", scale=0.3, case_interaction=0.1, noise_spread=0.7)},
        NORMAL
        | {"readers": {"variance": 0.1, "noise_spread": 0.7}, "noise": scipy("expon", loc=1)},
        NORMAL | {"readers": {"variance": 0.1, "noise_spread": 0.7}, "noise": scipy("expon")},
        {
            "cases": scipy("gamma", a=2, loc=5, separation=1),
            "noise": {"variance": 1},
            "thresholds": [6, 8],
        },
    ],
)
def test_a_rewritten_model_is_the_model_as_written(model, k):
    merit = {"kind": "sensitivity", "threshold": 2}
    own = {"cases": {"variance": 0.1}}
    quick, plain = (
        run(
            model | {"modalities": {"A": own, "B": own | extra}},
            k=k,
            merit=merit,
            decompose=True,
            seed=seed,
        )
        for seed, extra in enumerate([{}, {"noise": Written()}])
    )
    for name in ("auc_mean", "measured_component"):
        error = np.hypot(quick[f"{name}_se"], plain[f"{name}_se"])
        assert np.nanmax(abs(quick[name] - plain[name]) / error) < 4
        assert np.nanmax(abs(quick[name] - 1.2 * plain[name]) / error) > 4


def test_the_contaminated_binormal_model_has_its_auc():
    parts = {"hidden": {"name": "norm"}, "seen": {"name": "norm", "loc": 2}}
    cases = {"kind": "mixture", "absent": {"name": "norm"}, "present": {"parts": parts}}
    result = run({"cases": cases}, axes={"cases.present.parts.hidden.weight": [0.2, 0.6]})
    hidden = result["cases.present.parts.hidden.weight"]
    expected = hidden / 2 + (1 - hidden) * stats.norm.cdf(2**0.5)
    assert errors_off(result.auc_mean, expected, result.auc_mean_se) < 4
    assert errors_off(result.auc_mean, expected + 0.01, result.auc_mean_se) > 4
    assert mcsim.verdict(result) and mcsim.run(result).identical(result)


@pytest.mark.parametrize(
    ("other", "mean"), [({"name": "expon"}, 1), ({"name": "poisson", "mu": 3}, 3)]
)
def test_a_mixture_may_hold_atoms(other, mean):
    zero = {"name": "bernoulli", "p": 0, "weight": 1}
    drawn = Stream(1).draw({"parts": [zero, other | {"weight": 3}], "loc": 1}, 100_000)
    assert mean_errors_off(drawn, 1 + 0.75 * mean) < 4 < mean_errors_off(drawn, 1 + 0.72 * mean)


@pytest.mark.parametrize("text", ["1\n2\n2\n5", '\ufeffScore\r\n\r\n"1"\r\n2,\r\n2.0;\r\n 5 \r\n'])
def test_an_empirical_distribution_resamples_its_file(text):
    np.save("absent.npy", [0, 2, 3])
    cases = {
        "kind": "empirical",
        "absent": {"file": "absent.npy"},
        "present": {"file": write("p.csv", text)},
    }
    result, expected = run({"cases": cases}), mcsim.wilcoxon([0, 2, 3], [1, 2, 2, 5])
    assert errors_off(result.auc_mean, expected, result.auc_mean_se) < 4
    assert errors_off(result.auc_mean, expected + 0.01, result.auc_mean_se) > 4
    write("p.csv", "1\n2\n3\n5")
    with pytest.raises(mcsim.InputError, match="has changed"):
        mcsim.run(result)


def test_a_worded_first_score_is_no_heading():
    noise = {"kind": "empirical", "file": write("scores.csv", "score\nabout 0.35\n1\n2\n")}
    with pytest.raises(mcsim.InputError, match=r"line 2: .* is not one finite number"):
        run({"noise": noise})


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        (
            {"kind": "empirical", "file": "bad.csv"},
            "bad.csv, line 3: '2,5' is not one finite number",
        ),
        ({"kind": "mixture", "parts": [{"name": "norm"}] * 2}, "all but one need a weight"),
        ({"kind": "mixture", "parts": [{"name": "t", "weight": 1}]}, "parts.1.df: 't' needs"),
    ],
)
def test_a_faulty_distribution_is_named(noise, message):
    write("bad.csv", "score\n1\n2,5\n")
    with pytest.raises(mcsim.InputError, match=message):
        predict(NORMAL | {"noise": noise})


COMPILED = {
    "normal": (lambda rng, n: rng.normal(1, 2, n), stats.norm(1, 2)),
    "broadcast": (lambda rng, n: rng.normal(np.ones(n), [2]), stats.norm(1, 2)),
    "standard_normal": (lambda rng, n: rng.standard_normal(n), stats.norm()),
    "random": (lambda rng, n: rng.random(n), stats.uniform()),
    "exponential": (lambda rng, n: rng.exponential(3, n), stats.expon(0, 3)),
}


@pytest.mark.parametrize("name", COMPILED)
def test_a_plugins_common_draws_are_compiled_and_right(name):
    (draw, frozen), rng = COMPILED[name], Stream(1)
    before, levels = str(rng.bit_generator.state), np.array([1e-4, 0.01, 0.3, 0.5, 0.9, 0.9999])
    below = draw(rng, 1_000_001) < frozen.ppf(levels)[:, None]
    assert mean_errors_off(below, levels) < 4 < mean_errors_off(below, 0.99 * levels)
    assert str(rng.bit_generator.state) == before  # NumPy's own generator was not used


def test_other_calls_behave_as_numpys():
    rng = Stream(1)
    assert isinstance(rng.normal(), float) and rng.random(3, np.float32).dtype == np.float32
    assert rng.exponential(size=(2, 0)).shape == (2, 0)
    for call in (
        lambda: rng.normal(0, -1, 3),
        lambda: rng.normal(np.ones(2), 1, 3),
        lambda: rng.random(-1),
    ):
        with pytest.raises(ValueError):
            call()
