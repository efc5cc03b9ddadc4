"""Cells with designs of their own, and cells that cannot exist."""

import numpy as np
import pytest
from support import NORMAL, TWO_MODALITIES, config, run

import mcsim

T_NOISE = TWO_MODALITIES | {"noise": {"kind": "scipy", "name": "t", "df": 4}}
CELLS = [
    {"n_readers": 6, "label": "all"},
    {"n_readers": 6, "design": {"groups": 3}},
    {"n_readers": 2, "design": {"groups": 3}},
    {"n_readers": 4, "design": {"paired_readers": False}},
]


def listed(model, cells, **top):
    sweep = {"cells": cells, "n0": 12, "n1": [9, 12]}
    return config(model, replicates=2000, **top) | {"sweep": sweep}


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("model", "top"),
    [
        (TWO_MODALITIES, {"analysis": True, "quantiles": True, "decompose": True}),
        (T_NOISE, {}),
        (TWO_MODALITIES, {"merit": {"kind": "d_prime"}}),
    ],
)
def test_a_cell_with_its_own_design_is_that_designs_run(model, top):
    result = mcsim.run(listed(model, CELLS, **top), "r.nc", jobs=1)
    assert result.cell.values.tolist() == [
        "all",
        "split plot of 3 groups (1)",
        "split plot of 3 groups (2)",
        "other readers in each modality",
    ]
    for index in (0, 1, 3):
        own = {"design": CELLS[index].get("design", {})}
        alone = run(model, CELLS[index]["n_readers"], 12, 12, replicates=2000, **own | top)
        found = result.isel(cell=index).sel(n1=12)
        assert (found["variance"].values.ravel() == alone["variance"].values.ravel()).all()
        se = np.hypot(found.ten_term_se.values.ravel(), alone.ten_term_se.values.ravel())
        gap = found.ten_term.values.ravel() - alone.ten_term.values.ravel()
        assert (abs(gap) <= 4 * se).all()

    marked = result.isel(cell=2)
    assert (marked.impossible == "n_readers must be at least 3 for the design").all()
    assert marked["variance"].isnull().all() and not marked.replicates.any()
    assert mcsim.verdict(result)
    assert result.attrs["verdict"].endswith("6 other cells cannot exist.")
    assert "6 cells cannot exist: n_readers must be" in mcsim.table(result)
    assert mcsim.load("r.nc").equals(result) and mcsim.run("r.nc", jobs=1).equals(result)


@pytest.mark.slow
def test_every_output_takes_a_setup_that_has_no_possible_cell():
    result = run(NORMAL, [2, 3], 8, 8, axes={"design.groups": [4, 1, 3]}, replicates=2000)
    assert (result.impossible != "").sum() == 3
    assert str(mcsim.verdict(result)).startswith("Simulation and theory agree in 3 of 3 cells.")
    mcsim.export(result, "r.csv")
    mcsim.report(result, "r.html")
    assert "agreement" in mcsim.plot(result)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (listed(TWO_MODALITIES, CELLS[2:3]), "at least 3 for the design"),
        (listed(NORMAL, CELLS), r"cells\[3\].design: an unpaired design"),
        (config(axes={"cells": [{"design": {}}], "design.groups": [1, 2]}), "no effect"),
    ],
)
def test_refusals(settings, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.load_config(settings)


def test_studies_are_drawn_in_the_cells_own_design():
    settings = listed(TWO_MODALITIES, CELLS[1:2])
    assert mcsim.draw(settings, 2, overrides={"sweep.n1": 9}).absent.isnull().mean() == 2 / 3
    with pytest.raises(mcsim.InputError, match="first cell, n_readers must be at least 3"):
        mcsim.sample(listed(TWO_MODALITIES, CELLS[2:]))
