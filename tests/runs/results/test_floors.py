"""A floor is what a very large study would leave, or else NaN."""

import numpy as np
import pytest
from support import NORMAL, TWO_MODALITIES, predict

import mcsim

CLUSTERED = NORMAL | {
    "cases": NORMAL["cases"] | {"kind": "clustered", "per_patient": 2, "correlation": 0.5}
}
LARGE = {
    "n_readers": {"n_readers": 1800},
    "k": {"k": 100},
    "cases": {"n0": 100_000, "n1": 100_000},
    "n0": {"n0": 100_000},
}


@pytest.mark.parametrize(
    ("settings", "unknown"),
    [
        ({"design": {"missing": 0.9}}, {"n_readers", "k"}),
        ({"design": {"groups": 2}}, set()),
        ({"design": {"groups": 3}}, {"n_readers"}),
        ({"design": {"workloads": [1, 0.2]}}, set()),
        ({"design": {"workloads": [1, 0.2, 0.2]}}, {"n_readers"}),
        ({"design": {"paired_readers": False}, "model": TWO_MODALITIES}, set()),
        ({"axes": {"cells": [{"design": {"missing": 0.5}}]}}, {"n_readers", "k"}),
        ({"model": CLUSTERED}, {"n0"}),
    ],
)
def test_a_floor_is_right_or_unknown(settings, unknown):
    settings = {"n_readers": 4, "n0": 30, "n1": 30} | settings
    floors = mcsim.floors(predict(**settings))
    for more, sizes in LARGE.items():
        floor = floors.sel(more=more).values.ravel()
        assert np.isnan(floor).all() == (more in unknown)
        if more not in unknown:
            large = predict(**settings | sizes)
            variance = large.get("clustered_variance", large.ten_term).values.ravel()
            np.testing.assert_allclose(floor, variance, rtol=0.04)


def test_a_study_like_a_real_one_has_a_floor_only_for_cases():
    table = mcsim.sample({"seed": 1, "model": NORMAL, "sweep": {"n_readers": 3, "n0": 9, "n1": 9}})
    table.drop([1, 20, 30]).to_csv("real.csv", index=False)
    floors = mcsim.floors(predict(design={"like": "real.csv"})).squeeze()
    assert floors.dropna("more")["more"].values.tolist() == ["cases", "n0", "n1"]


def test_the_complete_cells_of_a_sweep_keep_their_floors():
    swept = predict(axes={"design.missing": [0, 0.5]}).sel({"design.missing": 0})
    assert mcsim.floors(swept).values.tolist() == mcsim.floors(predict()).values.tolist()
