from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
from support import NORMAL, ROOT, TWO_MODALITIES, run

import mcsim


def test_the_csv_is_tidy_and_keeps_text_as_text():
    result = run(NORMAL | {"modalities": {"=1+1": {}, "B": {}}}, n0=[4, 8])
    mcsim.export(result, "out.csv")
    table = pd.read_csv("out.csv")
    assert list(table.columns[:5]) == ["modality", "n_readers", "n0", "n1", "k"]
    assert list(table.modality.unique()) == ["'=1+1", "B", "'=1+1 - B"]
    assert table["variance"].values == pytest.approx(result["variance"].values.ravel(), rel=1e-12)


def test_a_measurements_table_follows_the_cells_that_are_shown():
    result = run(TWO_MODALITIES, n0=[4, 8], analysis=True, decompose=True, replicates=200)
    worst = result.isel(abs(result.z).argmax(...))
    text = mcsim.table(result, rows=1)
    for value in (worst.coverage, worst.measured_component.sel(component="noise")):
        assert f"{value.item():.4g} ±" in text


def test_latex_and_markdown_show_names_as_they_are_written():
    names = "[a]_1 & 5%", "007", "x|*y*<", r"α₁--\β²"
    result = run(NORMAL | {"modalities": {name: {} for name in names}}, replicates=100)
    mcsim.export(result, "out.tex", where={"modality": names})
    latex = Path("out.tex").read_text("utf-8").partition("\\midrule\n")[2].splitlines()
    assert [line.partition(" & ")[0] for line in latex[:5]] == [
        r"{}[a]\_1 \& 5\%",
        "007",
        r"x\textbar{}*y*\textless{}",
        r"$\alpha$$_{1}$-{}-\textbackslash{}$\beta$$^{2}$",
        r"\bottomrule",
    ]

    mcsim.export(result, "out.MD")
    rows = [line.split(" | ") for line in Path("out.MD").read_text("utf-8").splitlines()]
    shown = [row[0].removeprefix("| ").strip() for row in rows[2:5]]
    assert shown == [r"\[a\]\_1 \& 5%", "007", r"x\|\*y\*\<"]


@pytest.mark.parametrize("name", ["out.xlsx", "out", "out.nc"])
def test_an_unknown_ending_is_refused(name):
    with pytest.raises(mcsim.InputError, match=r"must end in \.csv, \.tex or \.md"):
        mcsim.export(run(), name, force=True)
    assert not Path(name).exists()


@pytest.mark.parametrize("ending", ["csv", "tex", "md"])
def test_an_analysis_and_a_reloaded_sizing_are_exported(ending):
    analysis = mcsim.analyze(ROOT / "examples/pilot.csv")
    mcsim.export(analysis, f"analysis.{ending}")
    assert "nan" not in Path(f"analysis.{ending}").read_text("utf-8")
    sizing = mcsim.size(analysis, effect=0.05, readers=[8, 10])
    sizing.to_netcdf("sizing.nc")
    mcsim.export(sizing, f"fresh.{ending}")
    mcsim.export(xr.load_dataset("sizing.nc"), f"reloaded.{ending}")
    assert Path(f"fresh.{ending}").read_bytes() == Path(f"reloaded.{ending}").read_bytes()
