"""Nothing that a user put in a stored result is lost."""

from pathlib import Path

import pytest
from support import TWO_MODALITIES, YAML, cli, config, predict, run, write

import mcsim
from mcsim.runs.results.additions import additions

CHANGES = {
    "variable 'mine'": lambda result: result.assign(mine=2 * result.ten_term),
    "variable 'site'": lambda result: result.assign_coords(site="Oslo"),
    "attribute 'note'": lambda result: result.assign_attrs(note="mine"),
    "attribute 'name'": lambda result: result.assign_attrs(name="mine"),
    "attribute 'units' of 'mu'": lambda result: result.assign(mu=result.mu.assign_attrs(units="1")),
    "changes": lambda result: result.assign(mu=result.mu + 1),
}


@pytest.mark.lengthy
@pytest.mark.parametrize("what", CHANGES)
@pytest.mark.parametrize("command", [["run", "--no-figure"], ["predict"]])
def test_a_prediction_that_the_user_worked_on_is_kept(what, command):
    write("c.yaml", YAML)
    mcsim.save(CHANGES[what](mcsim.predict("c.yaml")), "p.nc")
    before = Path("p.nc").read_bytes()
    refused = cli(*command, "c.yaml", "-o", "p.nc")
    assert refused.exit_code == 2
    assert f"p.nc: holds your {what}" in refused.stderr
    assert Path("p.nc").read_bytes() == before
    assert cli(*command, "c.yaml", "-o", "p.nc", "--force").exit_code == 0


@pytest.mark.lengthy
@pytest.mark.parametrize("what", CHANGES)
def test_a_result_is_saved_over_only_by_one_that_keeps_the_users_work(what):
    mcsim.save(run(), "r.nc")
    for _ in range(2):
        mcsim.save(CHANGES[what](mcsim.load("r.nc")), "r.nc")
    with pytest.raises(mcsim.InputError, match=f"holds your {what}"):
        mcsim.save(run(), "r.nc")


def test_extending_keeps_attributes_wherever_they_are():
    result = run(replicates=100)
    result.attrs |= {"note": "mine", "name": "renamed"}
    result["variance"].attrs["units"] = "AUC²"
    result["n0"].attrs["long_name"] = "healthy"
    mcsim.save(result, "r.nc")
    extended = mcsim.run(config(n0=[8, 9], replicates=200), "r.nc", jobs=1)
    for found in (extended, mcsim.load("r.nc")):
        assert (found.attrs["note"], found.attrs["name"]) == ("mine", "renamed")
        assert found["variance"].attrs == {"units": "AUC²"}
        assert found["n0"].attrs == {"long_name": "healthy"}
    assert not additions(run(replicates=100))


def test_labels_that_the_user_changed_are_not_changed_back():
    result = run(TWO_MODALITIES, replicates=100)
    mcsim.save(result.assign_coords(modality=["CT", "MRI", "CT - MRI"]), "r.nc")
    with pytest.raises(mcsim.InputError, match="was changed"):
        mcsim.run(config(TWO_MODALITIES, replicates=200), "r.nc")


@pytest.mark.parametrize("make", [run, predict])
@pytest.mark.parametrize("merit", [None, {"kind": "d_prime"}])
def test_nothing_of_mcsims_own_is_taken_for_the_users(make, merit):
    measured = {"analysis": {"methods": ["jackknife", "bootstrap"]}, "quantiles": True}
    axes = {"noise.variance": [1, 2]}
    result = make(TWO_MODALITIES, axes=axes, merit=merit, replicates=20, decompose=True, **measured)
    assert not additions(result)
