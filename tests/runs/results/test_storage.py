import inspect
import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from support import ROOT, YAML, cli, config, errors_off, run, write

import mcsim


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_each_format_opens_whole(version):
    path = ROOT / f"tests/fixtures/format_{version}.nc"
    result = mcsim.load(path)
    assert result.identical(xr.load_dataset(path)) and result.attrs["format_version"] == version
    assert result.ten_term.sel(n_readers=5, n0=50, k=1).item() == pytest.approx(0.001194821468226)
    assert mcsim.table(result).endswith("agree in 4 of 4 cells.")
    assert "agreement" in mcsim.plot(result)
    again = mcsim.run(result)  # on other random streams
    se = np.hypot(again.variance_se, result.variance_se)
    assert errors_off(again["variance"], result["variance"], se) < 4
    assert errors_off(again["variance"], 1.15 * result["variance"], se) > 4


METHODS_IN_FORMAT_2 = ROOT / "tests/fixtures/format_2_methods.nc"


def test_the_dimension_method_of_format_2_becomes_estimator():
    stored = xr.load_dataset(METHODS_IN_FORMAT_2)
    result = mcsim.load(METHODS_IN_FORMAT_2)
    assert result.identical(stored.rename(method="estimator"))
    assert result.sel(estimator="bootstrap").coverage.equals(result.coverage.isel(estimator=1))
    mcsim.save(result, "again.nc")
    assert mcsim.load("again.nc").identical(result)
    stored.isel(method=1).to_netcdf("one.nc")
    assert mcsim.load("one.nc").estimator == "bootstrap"
    mcsim.export(result, "old.csv")
    assert "coverage[bootstrap]" in Path("old.csv").read_text("utf-8")
    assert "calibration" in mcsim.plot(result)


def test_a_table_says_what_format_2_judged_against():
    old = mcsim.load(METHODS_IN_FORMAT_2)
    assert "bootstrap" in mcsim.table(old) and "has format 2" in mcsim.table(old)
    assert "has format" not in mcsim.table(mcsim.run(old, jobs=1))


def test_a_run_of_earlier_streams_is_not_extended():
    Path("old.nc").write_bytes(METHODS_IN_FORMAT_2.read_bytes())
    mcsim.save(mcsim.load("old.nc"), "saved_again.nc")
    longer = {"replicates": 400}
    for name in ("old.nc", "saved_again.nc"):
        with pytest.raises(mcsim.InputError, match="another version's streams"):
            mcsim.run(name, name, overrides=longer)
    assert Path("old.nc").read_bytes() == METHODS_IN_FORMAT_2.read_bytes()
    forced = mcsim.run("old.nc", "old.nc", overrides=longer, force=True, jobs=1)
    assert forced.identical(mcsim.run(METHODS_IN_FORMAT_2, overrides=longer, jobs=1))


def test_a_rerun_of_format_2_still_notices_a_changed_model():
    old = mcsim.load(METHODS_IN_FORMAT_2)
    changed = json.loads(old.attrs["config"]) | {"merit": {"kind": "d_prime"}}
    with pytest.raises(mcsim.InputError, match="has changed"):
        mcsim.run(old.assign_attrs(config=json.dumps(changed)))


def test_no_dimension_is_named_like_an_option_of_xarrays_selection():
    everything = {"analysis": {"methods": ["delong", "unbiased"]}, "quantiles": True}
    result = run(replicates=100, decompose=True, **everything)
    selections = xr.Dataset.sel, xr.Dataset.isel
    options = {name for select in selections for name in inspect.signature(select).parameters}
    assert "method" in options and not options & set(result.dims)
    assert "estimator" not in result.sel(estimator="delong").dims


def test_other_files_are_refused_by_name():
    mcsim.save(run().assign_attrs(format_version=99), "future.nc")
    xr.Dataset({"x": 1}).to_netcdf("foreign.nc")
    causes = {"future.nc": "upgrade", "foreign.nc": "not an mcsim", "none.nc": "no such file"}
    for name, cause in (causes | {write("c.yaml", YAML): "not a NetCDF"}).items():
        outcome = cli("show", name)
        assert outcome.exit_code == 2
        assert name in outcome.stderr and cause in outcome.stderr


def test_a_format_1_file_can_be_saved_in_place():
    Path("old.nc").write_bytes((ROOT / "tests/fixtures/format_1.nc").read_bytes())
    result = mcsim.load("old.nc")
    mcsim.save(result, "old.nc")
    assert mcsim.load("old.nc").identical(result)


def test_a_result_that_xarray_wrote_opens():
    run().to_netcdf("own.nc")
    assert mcsim.load("own.nc").identical(run())


def test_any_changed_byte_is_noticed():
    mcsim.run(config(), "out.nc")
    content = Path("out.nc").read_bytes()
    seal = content.index(b"mcsim-result")
    for position in [*np.random.default_rng(1).integers(len(content), size=300), seal, seal + 30]:
        damaged = bytearray(content)
        damaged[position] ^= 4
        Path("damaged.nc").write_bytes(damaged)
        with pytest.raises(mcsim.InputError, match=r"damaged\.nc: .*damaged"):
            mcsim.load("damaged.nc")


@pytest.mark.lengthy
def test_a_format_1_file_that_would_hang_hdf5_is_refused():
    content = bytearray((ROOT / "tests/fixtures/format_1.nc").read_bytes())
    first_object = content.index(b"GCOL") + 16
    content[first_object : first_object + 16] = bytes(16)  # a heap entry of no length
    Path("damaged.nc").write_bytes(content)
    with pytest.raises(mcsim.InputError, match="damaged"):
        mcsim.load("damaged.nc")
