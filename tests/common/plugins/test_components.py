import sys
import types

import numpy as np
import pytest
from support import NORMAL, ROOT, YAML, cli, errors_off, run, write

import mcsim
from mcsim.model.normal_components import NormalNoise, NormalReaders
from mcsim.runs.results.selection import ten


class TwoLevelCases:
    def draw(self, rng, truth, shape):
        return truth + rng.integers(0, 2, shape)


class GainReaders:
    def draw(self, rng, studies):
        return rng.integers(1, 3, studies)

    def read(self, rng, cases, truth, reader):
        cases *= reader  # in place, which must not reach the next reader
        return cases


class CoinNoise:
    def perturb(self, rng, scores, truth, reader):
        scores += rng.random(scores.shape) < 0.5
        return scores


def test_the_exact_model_with_ties_as_components():
    model = {"cases": TwoLevelCases(), "readers": GainReaders(), "noise": CoinNoise()}
    result = run(model, n_readers=[1, 2], n0=2, n1=[1, 2], k=[1, 2], replicates=1e5)
    cell = result.sel(n_readers=2, n1=2, k=1)
    assert errors_off(cell["variance"], 223 / 8192, cell.variance_se) < 4
    assert errors_off(cell["variance"], 57 / 2048 * 1.05, cell.variance_se) > 4
    errors = np.concatenate([result.alpha_se[:4], result.beta_se, result.delta_se])
    exact = np.array([16, 16, 9, 1, 0, 0, 1, 14, 14, 16]) / 1024
    assert (
        errors_off(ten(result), exact, errors) < 4 < errors_off(ten(result), 1.05 * exact, errors)
    )
    assert mcsim.verdict(result)


class VectorCases:
    def draw(self, rng, truth, shape):
        return rng.normal(truth, 1, (*shape, 3))


class TemplateReaders:
    def draw(self, rng, studies):
        return rng.normal(1, 1, (studies, 3))

    def read(self, rng, cases, truth, reader):
        return (cases * reader).sum(axis=-1)


def test_cases_and_readers_may_be_vectors():
    result = run({"cases": VectorCases(), "readers": TemplateReaders()}, n_readers=[1, 3])
    assert abs(result.z).max() < 4 < result.alpha[3] / result.alpha_se[3]
    with pytest.raises(mcsim.InputError, match="one score"):
        run(NORMAL | {"cases": VectorCases()})


class LastDigits:
    def draw(self, rng, truth, shape):
        return np.full(shape, np.nextafter(1, 2) if truth else 1)


def test_scores_that_differ_in_the_last_digit_are_ranked():
    result = run({"cases": LastDigits()}, replicates=100)
    assert result.auc_mean.item() == result.mu.item() == 1


def test_the_shipped_example_is_found_beside_its_config():
    result = mcsim.run(ROOT / "configs/lapsing_readers.yaml", overrides={"replicates": 10_000})
    assert abs(result.z).max() < 4
    assert not mcsim.verdict(result.assign(ten_term=result.seven_term))


def test_a_component_may_live_in_a_module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "configs")
    readers = {"kind": "lapsing_readers:LapsingReaders", "skill_sd": 0, "lapse_rate": 1}
    result = run({"cases": {"separation": 9, "variance": [0, 1]}, "readers": readers})
    assert result.auc_mean == 0.5


NOISE = (
    "import numpy as np\nclass Noise:\n    def perturb(self, rng, scores, truth, reader):\n        "
)


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        (NOISE + "return scores * np.nan", 2, "mine.py:Noise.perturb returned NaN"),
        (NOISE + "return scores + np.inf", 2, "returned infinity"),
        (NOISE + "return scores[0]", 2, "mine.py:Noise.perturb returned shape"),
        (NOISE + "return scores + np.random.rand(*scores.shape)", 2, "draw only from the `rng`"),
        (NOISE + "pass", 2, "returned NoneType"),
        (NOISE + "return 1 / 0", 3, "ZeroDivisionError: division by zero (PATH, line 4)"),
        (NOISE + "raise SystemExit(0)", 3, "raised SystemExit"),
        ("raise SystemExit(0)", 2, "SystemExit"),
        ("class Noise:\n    def __init__(self): raise SystemExit", 2, "could not be made"),
        (NOISE + "return (", 2, "SyntaxError"),
        (NOISE.replace(", reader", "") + "pass", 2, "perturb(self, rng, scores, truth, reader)"),
        ("class Noise: pass", 2, "needs a method perturb"),
        ("class Noize: pass", 2, "did you mean 'Noize'?"),
        ("class Noise:\n    def __init__(self, sd): pass", 2, "model.noise.sd: Noise needs"),
        ("class Noise:\n    def __init__(self): raise KeyError('x')", 2, "could not be made"),
        ("import no_such_package", 2, "No module named"),
    ],
)
def test_a_faulty_component_is_named(source, status, message, tmp_path):
    write("mine.py", source)
    write("c.yaml", YAML.replace("{kind: normal, variance: 0.5}", '{kind: "mine.py:Noise"}'))
    outcome = cli("run", "c.yaml")
    assert outcome.exit_code == status
    assert message.replace("PATH", str(tmp_path.resolve() / "mine.py")) in outcome.stderr
    assert not (tmp_path / "c.nc").exists()


class Scaled:
    def __init__(self, sd):
        self.sd = sd

    def perturb(self, rng, scores, truth, reader):
        return scores + rng.spawn(1)[0].normal(0, self.sd, scores.shape)


def test_changing_an_object_after_a_run_does_not_reach_an_equal_one():
    first = Scaled(1)
    before = run(NORMAL | {"noise": first}, replicates=100)
    first.sd = 50
    assert run(NORMAL | {"noise": Scaled(1)}, replicates=100).identical(before)


class NoNoise(NormalNoise):
    def perturb(self, rng, scores, truth, reader):
        return scores


class SameReaders(NormalReaders):
    pass


def test_a_subclass_of_a_built_in_component_is_the_users_own():
    cases = {"separation": 1, "variance": 0}
    assert run({"cases": cases, "noise": NoNoise(variance=9)}).auc_mean == 1
    readers = {"variance": 0.1, "noise_spread": 1}
    built_in, subclassed = (run(NORMAL | {"readers": r}) for r in (readers, SameReaders(**readers)))
    error = np.hypot(built_in.auc_mean_se, subclassed.auc_mean_se)
    assert errors_off(subclassed.auc_mean, built_in.auc_mean, error) < 4
    assert (
        errors_off(subclassed.auc_mean, run(NORMAL | {"readers": {"variance": 0.1}}).mu, error) > 4
    )


NOTEBOOK = """
class Noise:
    def perturb(self, rng, scores, truth, reader):
        return scores + truth * {shift} * GAIN
"""


def test_a_class_that_is_redefined_in_a_notebook_runs_its_new_code(monkeypatch):
    notebook = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    model = {"cases": {"separation": 0, "variance": 0}, "noise": {"kind": "__main__:Noise"}}

    def result(shift, gain):
        exec(f"GAIN = {gain}\n{NOTEBOOK.format(shift=shift)}", vars(notebook))
        return run(model, replicates=2)

    first = result(1, 1)
    assert [one.auc_mean.item() for one in (first, result(-1, 1), result(1, 0))] == [1, 0, 0.5]
    assert result(1, 1).attrs["fingerprint"] == first.attrs["fingerprint"]


class Careless:
    def perturb(self, rng, scores, truth, reader):
        return scores + np.random.default_rng().random(scores.shape)


def test_every_plugin_of_a_sweep_must_be_reproducible():
    with pytest.raises(mcsim.InputError, match="Careless gave other numbers"):
        run(axes={"model.noise": [{"variance": 1}, {"kind": Careless}]})


class TimesReader:
    def perturb(self, rng, scores, truth, reader):
        return scores * (reader > 0)


def test_shared_noise_is_handed_a_modalitys_own_reader():
    layers = {name: {"readers": GainReaders()} for name in "AB"}
    model = {
        "cases": {"separation": 1, "variance": 0},
        "noise": TimesReader(),
        "modalities": layers,
    }
    assert run(model, replicates=2).auc_mean.values.ravel().tolist() == [1, 1, 0]


def test_a_kind_may_be_a_class_whose_parameters_are_swept():
    swept = run(NORMAL | {"noise": {"kind": Scaled}}, axes={"noise.sd": [1, 3]}, replicates=100)
    alone = run(NORMAL | {"noise": Scaled(3)}, replicates=100)
    assert swept["variance"].sel({"noise.sd": 3}) == alone["variance"]
