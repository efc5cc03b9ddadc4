import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import NORMAL, ROOT, TWO_MODALITIES, cli, config, mean_errors_off, predict

import mcsim
from mcsim.theory.power import power

PILOT = ROOT / "examples/pilot.csv"


def test_power_is_that_of_the_t_test():
    samples = np.random.default_rng(1).normal(1, 1, (50_000, 6))
    rejected = stats.ttest_1samp(samples, 0, axis=1).pvalue < 0.05
    assert mean_errors_off(rejected, power(1, 1 / 6, 5, 0.05)) < 4
    assert mean_errors_off(rejected, power(1, 1 / 6, 7, 0.05)) > 4


def test_power_has_the_right_limits():
    assert power(0, 1, np.array([1, 30, 1e7]), 0.05) == pytest.approx(0.05)
    assert power(0.5, np.array([1e-4, 1e-12, 0]), 30, 0.05) == pytest.approx(1)
    assert power(2.8015852, 1, 1e7, 0.05) == pytest.approx(0.8, abs=1e-5)


def test_a_models_variance_is_its_prediction():
    sized = mcsim.size(config(TWO_MODALITIES, 3, 30, 10, k=2), readers=7, cases=120)
    assert sized["variance"].item() == pytest.approx(
        predict(TWO_MODALITIES, 7, 90, 30, 2).ten_term[2].item()
    )


@pytest.mark.parametrize(("target", "sign"), [({"effect": 0.08}, 1), ({"width": 0.12}, -1)])
def test_the_cases_needed_are_the_fewest(target, sign):
    sized = mcsim.size(PILOT, readers=8, **target)
    needed = int(sized.cases_needed.item())
    around = mcsim.size(PILOT, readers=8, cases=[needed - 1, needed], **target)
    short, enough = sign * around[sized.attrs["measure"]].values[0]
    assert short < sign * sized.attrs["target"] <= enough


def test_it_says_when_no_number_of_cases_is_enough():
    sized = mcsim.size(config(TWO_MODALITIES), effect=0.05, readers=[3, 30])
    assert np.isnan(sized.cases_needed[0]) and sized.best[0] < 0.8 < sized.best[1]
    assert "3 readers: no number of cases is enough" in sized.attrs["report"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (config(NORMAL | {"modalities": {"A": {}, "B": {}}}), {}, "give an --effect"),
        (config(NORMAL | {"modalities": {"A": {}, "B": {}, "C": {}}}), {}, "choose one or two"),
        (config(design={"groups": 2}), {}, "fully crossed"),
        (config(axes={"noise.variance": [1, 2]}), {}, "sweeps noise.variance"),
        (PILOT, {"modalities": ["nwe"]}, "did you mean 'new'"),
        (PILOT, {"readers": [1]}, "readers: must be at least 2"),
        (PILOT, {"power": 80}, "power: must be strictly between 0 and 1"),
    ],
)
def test_what_cannot_be_sized_is_refused(source, options, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.size(source, **options)


@pytest.mark.parametrize("source", [PILOT, ROOT / "configs/roe_metz.yaml"])
@pytest.mark.parametrize("readers", ["4-6,10", "5"])
def test_the_command(source, readers):
    assert "Cases needed" in cli("size", source, "--readers", readers, "-o", "figures").stdout
    assert Path("figures/power.png").exists()
    rows = json.loads(cli("size", source, "--readers", readers, "--cases", "100", "--json").stdout)
    assert rows[-1]["width"] == pytest.approx(
        mcsim.size(source, readers=rows[-1]["n_readers"], cases=100).width.item()
    )
