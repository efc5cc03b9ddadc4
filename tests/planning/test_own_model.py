"""Plans for a config that is not plainly normal, against runs of that model with another effect."""

import json

import numpy as np
import pytest
from support import config, errors_off, predict, run

import mcsim
from mcsim.planning.bases import from_model
from mcsim.planning.checking import _Simulation
from mcsim.planning.choices import planned_study
from mcsim.planning.own_model import OwnModel
from mcsim.planning.size_request import SizeRequest

READERS = {"variance": 0.03, "case_interaction": 0.3}
OWN_READERS = {"variance": 0.005, "case_interaction": 0.2}
HEAVY_TAILS = {"kind": "scipy", "name": "t", "df": 2, "scale": 0.5, "separation": 1.5}


def model(shifts=(0.3, 0), scales=(None, None), cases=None, **readers):
    modalities = {
        name: {
            "cases": {"separation": shift, "variance": 0.1},
            "readers": OWN_READERS,
            "thresholds": scale,
        }
        for name, shift, scale in zip("AB", shifts, scales, strict=True)
    }
    cases = cases or {"separation": 1.5, "variance": 0.4}
    return {"cases": cases, "readers": READERS | readers, "modalities": modalities}


COARSE = {"scales": ([0, 0.6], [0, 0.6])}
OWN_SCALES = {"scales": ([0, 0.6], [-0.1, 0.3, 0.6]), "correlation": 0.5, "threshold_spread": 0.3}


@pytest.mark.parametrize("options", [COARSE, OWN_SCALES])
def test_the_power_is_that_of_the_model_with_its_separations_moved(monkeypatch, options):
    """The source is written with the separations that keep the mean of the two AUCs."""
    truth = run(model((0.6, -0.3), **options), 6, 15, 15, analysis=True, replicates=4000)
    first, second, effect = truth.auc_mean.values.ravel()
    power = truth.rejection_rate.values.ravel()[-1]
    source = config(model((0.05, 0.05), **options), 6, 15, 15, replicates=4000)
    plan = {"effect": effect, "reference": "B", "readers": 6, "cases": 30, "jobs": 1}
    sized = mcsim.size(source, **plan)
    assert json.loads(sized.true_values)["AUC"] == pytest.approx([first, second], abs=0.015)
    assert sized.power.item() == pytest.approx(power, abs=0.03)
    monkeypatch.setattr(from_model, "can_be_moved", lambda *_: False)
    assert mcsim.size(source, **plan).power.item() > power + 0.03


@pytest.mark.parametrize(
    ("options", "merit"),
    [
        ({"cases": {"auc": 0.8, "variance": 0.4}, **COARSE}, {"kind": "auc"}),
        ({"cases": HEAVY_TAILS}, {"kind": "specificity", "threshold": 1}),
    ],
)
def test_a_moved_model_has_the_values_that_were_asked_for(options, merit):
    source = mcsim.load_config(config(model(**options), merit=merit))
    own = OwnModel(source, ("B", "A"), source.estimand)
    wanted = np.array([0.83, 0.7])
    result = run(own.moved(wanted).model.as_data(), 1, 30, 30, merit=own.measured)
    found, se = (result[name].values.ravel()[:2] for name in ("auc_mean", "auc_mean_se"))
    assert result.modality.values[-1] == "B - A"
    assert errors_off(found, wanted, se) < 4
    assert errors_off(found, wanted + 0.005, se) > 4


def test_simulation_checks_the_model_itself():
    source = config(model(**OWN_SCALES), replicates=1000)
    request = SizeRequest(effect=0.1, jobs=1)
    planned = planned_study(from_model.config_basis(source, request, None), request)
    simulated = _Simulation(planned, 6, 60, 100).config(planned.basis.endpoints[0], 0.1).model
    assert simulated.rating_scales == mcsim.load_config(source).model.rating_scales
    assert simulated.readers.threshold_spread == OWN_SCALES["threshold_spread"]


def test_a_result_is_moved_as_its_config_is():
    plan = {"effect": 0.1, "readers": 6, "cases": 60}
    of_result = mcsim.size(predict(model(**COARSE), 6, 20, 20), **plan)
    of_config = mcsim.size(config(model(**COARSE), 6, 20, 20), **plan)
    assert of_result.power.item() == pytest.approx(of_config.power.item())


def test_an_effect_that_the_ratings_cannot_give_is_refused():
    with pytest.raises(mcsim.InputError, match=r"no separation gives 0\.9"):
        mcsim.size(config(model(**COARSE)), effect=0.25)
