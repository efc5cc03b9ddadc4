"""Every kind of result, as each released version wrote it: format 1 by 0.1.0, and 2 by 0.2.0."""

from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
from support import ROOT, YAML, cli, write

import mcsim
from mcsim.runs.results.additions import additions

FIXTURES = ROOT / "tests/fixtures"
RESULTS = sorted(path for path in FIXTURES.glob("format_*.nc") if "sizing" not in path.name)
FIGURES = {
    "measured_component": "decomposition",
    "coverage": "calibration",
    "auc_quantile": "distribution",
    "variance": "agreement",
    "ten_term": "terms",
}


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_it_is_shown_plotted_and_exported(path):
    result = mcsim.load(path)
    assert path.stem.startswith(f"format_{result.attrs['format_version']}")
    assert not additions(result)

    assert cli("show", path).stdout.startswith(result.attrs["name"])
    shown = cli("show", path, "--all")
    assert shown.stdout == mcsim.table(result, rows=None) + "\n"
    assert f"{result.ten_term.values.flat[0]:.5e}" in shown.stdout

    assert cli("plot", path, "-o", "figures", "--format", "svg").exit_code == 0
    expected = {figure for variable, figure in FIGURES.items() if variable in result}
    assert expected <= {file.stem for file in Path("figures").iterdir()}

    for ending in ("csv", "tex", "md"):
        assert cli("export", path, "-o", f"table.{ending}").exit_code == 0
    assert pd.read_csv("table.csv").ten_term.values == pytest.approx(result.ten_term.values.ravel())


@pytest.mark.parametrize("version", [1, 2])
def test_a_sizing_that_xarray_stored_is_plotted_and_exported(version):
    sizing = mcsim.load(FIXTURES / f"format_{version}_sizing.nc")
    assert sizing.identical(xr.load_dataset(FIXTURES / f"format_{version}_sizing.nc"))
    assert "power" in mcsim.plot(sizing, "figures", "svg")
    mcsim.export(sizing, "table.csv")
    assert pd.read_csv("table.csv").power.values == pytest.approx(sizing.power.values.ravel())
    with pytest.raises(mcsim.InputError, match="size it again"):
        mcsim.report(sizing, "plan.html")
    with pytest.raises(mcsim.InputError, match="size it again"):
        mcsim.table(sizing)


def test_a_prediction_for_an_analysis_is_plotted_without_what_it_has_not_measured():
    assert "calibration" not in mcsim.plot(mcsim.predict(FIXTURES / "format_2_methods.nc"))


def test_a_run_replaces_an_unedited_prediction_of_format_2():
    Path("p.nc").write_bytes((FIXTURES / "format_2_prediction.nc").read_bytes())
    assert cli("run", write("c.yaml", YAML), "-o", "p.nc", "--no-figure").exit_code == 0
