import pytest
from support import cli, write

import mcsim

VARIANCES = {"R": 0.03, "C": 0.3, "RC": 0.2}
IRM = (
    "".join(
        f"{layer}{name}{truth}: {value}\n"
        for layer in ("A", "B", "")
        for truth in "01"
        for name, value in VARIANCES.items()
    )
    + "uA: 1.5\nuB: 1.5\nn0: 50\nn1: 50\nnr: 5\n"
)
DESIGN = """\
Study Design
# of Split-Plot Groups: 2
Paired Normal: No
Number of Experiments: 5000
Seed for RNG: 7
"""


def test_a_roe_metz_configuration_has_its_exact_variances():
    result = mcsim.predict(write("hh.irm", IRM))
    assert list(result.modality) == ["A", "B", "A - B"]
    expected = [0.0015037910519908881, 0.0015037910519908881, 0.0015961420062298726]
    assert result.ten_term.values.ravel() == pytest.approx(expected, abs=1e-14)


def test_optional_lines_set_the_design():
    path = write("split.irm", "\ufeff" + (IRM + DESIGN).replace("\n", " \r\n"))
    loaded = mcsim.load_config(path)
    assert (loaded.design.groups, loaded.design.paired, loaded.seed) == (2, (True, False, True), 7)
    assert "agree in 3 of 3" in cli("run", path).stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("AC1: 0.3", "AC1: -1", "line 5 (AC1): model.modalities.A.cases.variance[1]: a variance"),
        ("uB: 1.5\n", "", "these keys are needed: uB"),
        ("nr: 5", "nrr: 5", "line 23: nrr: unknown key; did you mean 'nr'?"),
        ("nr: 5", "nr: 5\nNR: 6", "line 24: nr: repeats the key"),
        ("nr: 5", "nr = 5", "line 23: a colon must follow"),
        ("n0: 50", "n0: 5.5", "line 21 (n0): sweep.n0[0]: must be a whole number"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, message):
    outcome = cli("predict", write("bad.irm", IRM.replace(old, new)))
    assert outcome.exit_code == 2
    assert message in outcome.stderr


def test_iroemetz_s_own_spelling_and_remarks_are_understood():
    text = "Summary: my design\nBuild: 2\n" + IRM + "Paired Diesase: No\n"
    assert mcsim.load_config(write("own.irm", text)).design.paired == (True, True, False)


def test_a_slip_in_an_optional_key_is_not_skipped():
    with pytest.raises(mcsim.InputError, match="did you mean 'Paired Normal'"):
        mcsim.load_config(write("slip.irm", IRM + "Paired Normals: No\n"))


def test_remainders_are_dropped():
    text = IRM + "# of Split-Plot Groups: 2\nPaired Normal: No\n"
    sweep = mcsim.load_config(write("split.irm", text)).sweep
    assert (sweep.n_readers, sweep.n0, sweep.n1) == ((4,), (48,), (50,))
