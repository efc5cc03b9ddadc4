import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import NORMAL, ROOT, TWO_MODALITIES, cli, config, mean_errors_off, predict, run

import mcsim
from mcsim.stats.estimands import Auc
from mcsim.stats.inference.power import Modality, Outlook, Variance
from mcsim.stats.inference.suited import Sample

PILOT = ROOT / "examples/pilot.csv"


def test_away_from_the_bounds_power_is_that_of_the_t_test():
    variance = Variance(*np.array([[1e-6], [0], [0], [0]]))
    sample = Sample(6, False, *[dict.fromkeys((0, 1), 10**7)] * 3)
    arms = [Modality(mean, variance, sample) for mean in (0.5025, 0.5)]
    power = Outlook(Auc(), arms, variance, 5).power(0, 0.05)
    samples = np.random.default_rng(1).normal(2.5 / 6**0.5, 1, (50_000, 6))
    rejected = stats.ttest_1samp(samples, 0, axis=1).pvalue < 0.05
    assert mean_errors_off(rejected, power) < 4
    assert mean_errors_off(rejected, Outlook(Auc(), arms, variance, 7).power(0, 0.05)) > 4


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
    assert "3 readers  no number of cases is enough" in str(sized)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (config(NORMAL | {"modalities": {"A": {}, "B": {}}}), {}, "give an effect"),
        (config(NORMAL | {"modalities": {"A": {}, "B": {}, "C": {}}}), {}, "choose one or two"),
        (config(axes={"noise.variance": [1, 2]}), {}, "sweeps noise.variance"),
        (PILOT, {"modalities": ["nwe"]}, "did you mean 'new'"),
        (config(k=[1, 4]), {}, r"several values for the readings \(1, 4\)"),
        (config(k=[4, 1]), {}, "several values for the readings"),
        (config(n0=[6, 18]), {}, r"several values for the prevalence \(0.25, 0.5\)"),
        (config(), {"margin": 0.05}, "needs two modalities"),
        (PILOT, {}, "mostly noise; give an"),
        (PILOT, {"effect": 0.05, "readings": 2}, "no repeated readings"),
        (PILOT, {"effect": -0.05, "margin": 0.05}, "inferior by the whole"),
        (PILOT, {"effect": 0.1, "readers": [1]}, "readers: must be at least 2"),
        (None, {"effect": 0.05}, "or without one, an auc"),
        (None, {"auc": 0.9, "effect": 0.2}, "outside 0 to 1"),
        (None, {"auc": 0.9, "assume": {"r3": 0.9}}, "r3 cannot exceed"),
        (None, {"auc": 0.9, "assume": {"reder_sd": 0.1}}, "did you mean 'reader_sd'"),
        (None, {"auc": 0.9, "readings": 2}, "only a pilot or a model"),
        (None, {"auc": 0.9, "sheet": "a"}, "does not apply without a source"),
        (PILOT, {"auc": 0.9}, "auc does not apply to this source"),
        (PILOT, {"width": 0.1, "power": 0.9}, "not both"),
        (PILOT, {"effect": 0.1, "endpoint": "both"}, "needs a threshold"),
        (PILOT, {"effect": 0.1, "endpoint": "auc", "threshold": 3}, "has no threshold"),
        (PILOT, {"effect": 0.1, "groups": 4, "readers": 3}, "at least 4 for this design"),
        (PILOT, {"effect": 0.1, "design": "crossover", "groups": 1}, "two or more groups"),
        (PILOT, {"effect": 0.1, "correlation": 0.2}, "needs per_patient"),
        (PILOT, {"effect": 0.1, "cost": {"case": 1}}, "both readers and cases a price"),
        (PILOT, {"effect": 0.001, "cost": {"read": 1}}, "no design of up to 50 readers"),
        (PILOT, {"modalities": "new", "design": "unpaired"}, "needs two modalities"),
        (PILOT, {"power": 80}, "power: must be strictly between 0 and 1"),
    ],
)
def test_what_cannot_be_sized_is_refused(source, options, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.size(source, **options)


@pytest.mark.lengthy
@pytest.mark.parametrize("source", [PILOT, ROOT / "configs/studies/roe_metz.yaml"])
@pytest.mark.parametrize("readers", ["4-6,10", "5"])
def test_the_command(source, readers):
    settings = {} if source == PILOT else {"overrides": {"modalities.B.cases.separation": 0}}
    changes = ["--set", "modalities.B.cases.separation=0"] if settings else []
    command = "size", source, "--readers", readers, "--effect", 0.05, *changes
    assert "Cases needed" in cli(*command, "-o", "figures").stdout
    assert Path("figures/power.png").exists()
    rows = json.loads(cli(*command, "--cases", "100", "--json").stdout)
    assert rows[-1]["width"] == pytest.approx(
        mcsim.size(
            source, effect=0.05, readers=rows[-1]["n_readers"], cases=100, **settings
        ).width.item()
    )


@pytest.mark.lengthy
@pytest.mark.parametrize("setting", [{"alpha": 0.01}, {"fixed_readers": True}, {"margin": 0.03}])
def test_the_test_that_was_analysed_is_sized(setting):
    inherited = mcsim.size(mcsim.analyze(PILOT, **setting), effect=0.05)
    assert inherited.identical(mcsim.size(PILOT, effect=0.05, **setting))
    assert abs(inherited.power - mcsim.size(PILOT, effect=0.05).power).max() > 0.1


def tiny_variance(absent, present, contrast):
    return {"variance": 1e-6}


@pytest.mark.parametrize("method", ["bootstrap", tiny_variance])
def test_an_analysis_whose_test_is_not_hillis_is_not_sized_as_if_it_were(method):
    with pytest.raises(mcsim.InputError, match="whose power no formula gives"):
        mcsim.size(mcsim.analyze(PILOT, method=method), effect=0.05)


def test_far_from_a_bound_non_inferiority_is_superiority_moved_by_the_margin():
    inferior = mcsim.size(auc=0.6, margin=0.05, effect=0.01, readers=12)
    superior = mcsim.size(auc=0.6, effect=0.06, readers=12)
    assert inferior.cases_needed.item() == pytest.approx(superior.cases_needed.item(), rel=0.06)


def test_fixed_readers_are_sized_with_the_variance_that_their_test_has():
    table = pd.read_csv(PILOT)
    analysis = mcsim.analyze(table, fixed_readers=True)
    sized = mcsim.size(analysis, width=0.1, readers=5, cases=80)
    assert sized["variance"].item() == pytest.approx(analysis["differences"][0]["variance"])


def test_one_auc_is_sized_for_the_interval_that_it_gets():
    analysis = mcsim.analyze(PILOT)
    low, high = analysis["modalities"]["standard"]["ci"]
    sized = mcsim.size(analysis, modalities="standard", readers=5, cases=80)
    assert sized.width.item() == pytest.approx(high - low, rel=0.05)


def test_readings_default_to_the_sources_and_can_be_chosen():
    for order in ([1, 4], [4, 1]):
        chosen = mcsim.size(config(TWO_MODALITIES, k=order), readings=4)
        assert chosen.identical(mcsim.size(config(TWO_MODALITIES, k=4)))
    assert "4 readings" in str(chosen)
    analysis = mcsim.analyze(mcsim.sample(config(TWO_MODALITIES, 12, 300, 300, k=4)))
    as_read, once = (
        mcsim.size(analysis, width=0.1, readers=12, cases=600, readings=k) for k in (None, 1)
    )
    assert (as_read.attrs["readings"], once.attrs["readings"]) == (4, 1)
    assert as_read["variance"].item() == pytest.approx(analysis["differences"][0]["variance"])
    assert once["variance"] > as_read["variance"]


def test_a_configs_own_level_is_sized():
    assert (
        mcsim.size(run(TWO_MODALITIES, analysis={"alpha": 0.1}, replicates=2)).attrs["level"] == 0.1
    )


@pytest.mark.slow
def test_the_range_holds_the_true_need_four_times_in_five():
    plan = {"effect": 0.1, "readers": 12, "cases": 100}
    model = config(TWO_MODALITIES, 6, 40, 40)
    need = mcsim.size(model, **plan).cases_needed.item()
    pilots = [mcsim.size(mcsim.sample(model | {"seed": seed}), **plan) for seed in range(80)]
    low, middle, high = (
        np.nan_to_num([sized[f"cases_needed{end}"].item() for sized in pilots], nan=1e9)
        for end in ("_low", "", "_high")
    )
    assert ((low <= middle) & (middle <= high)).all()
    assert mean_errors_off((low <= need) & (need <= high), 0.8) < 4
    assert mean_errors_off((low <= need) & (need <= middle), 0.8) > 4
    assert "range" in str(pilots[0])
    assert "cases_needed_low" not in mcsim.size(model, **plan)
