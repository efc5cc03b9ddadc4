"""Results on disk: extending, protecting and reopening them."""

import json
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
from filelock import FileLock
from support import NORMAL, ROOT, TWO_MODALITIES, YAML, cli, config, run, write

import mcsim
from mcsim.execution import driver
from mcsim.simulation.job import Job

RATINGS = NORMAL | {"thresholds": [0, 1]}
NOISE = """
from pathlib import Path
Path("loaded").touch()
class Noise:
    def perturb(self, rng, scores, truth, reader):
        return scores + rng.random(scores.shape)
"""


@pytest.fixture
def chunks(monkeypatch):
    """The (cell, studies) of every chunk that is computed."""
    seen, original = [], Job.run_chunk

    def recording(job, chunk, studies):
        seen.append((job.cell, studies))
        return original(job, chunk, studies)

    monkeypatch.setattr(Job, "run_chunk", recording)
    return seen


def run_to(settings, path="out.nc", **options):
    return mcsim.run(settings, path, jobs=1, progress=False, **options)


def test_the_file_is_the_result():
    assert run().auc_mean.dims == ("n_readers", "n0", "n1", "k")
    assert not list(Path().iterdir())
    result = run_to(config(TWO_MODALITIES, name="Ünï 名"), "new/out.nc")
    assert mcsim.load("new/out.nc").identical(result)
    assert xr.load_dataset("new/out.nc").identical(result)
    assert (result.alpha.shape, result.beta.shape, result.attrs["format_version"]) == (
        (3, 7),
        (3, 3),
        1,
    )


@pytest.mark.parametrize("model", [NORMAL, RATINGS])
@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({"replicates": 700_001}, {"replicates": 900_000}),
        ({"precision": 0.0016}, {"precision": 0.0014}),
    ],
)
def test_extending_computes_only_what_is_missing(model, first, then, chunks):
    run_to(config(model, n0=200, **first))
    done = sum(studies for _, studies in chunks)
    chunks.clear()
    extended = run_to(config(model, n0=[4, 200], **then))
    added = sum(studies for _, studies in chunks)
    chunks.clear()
    assert run_to(config(model, n0=[4, 200], **then)).identical(extended)
    assert not chunks
    assert run(model, n0=[4, 200], **then).identical(extended)
    assert added < sum(studies for _, studies in chunks) - 0.6 * done


def test_a_parameter_can_gain_values(chunks):
    run_to(config())
    chunks.clear()
    extended = run_to(config(axes={"noise.variance": [1, 0.5]}))
    assert [studies for _, studies in chunks] == [20_000]
    assert extended.identical(run(axes={"noise.variance": [1, 0.5]}))


@pytest.mark.parametrize(
    "other",
    [
        config(seed=2),
        config(RATINGS),
        config(n0=9),
        config(replicates=100),
        config(precision=0.001),
    ],
)
def test_a_result_is_replaced_only_on_request(other):
    run_to(config())
    before = Path("out.nc").read_bytes()
    with pytest.raises(mcsim.InputError, match="--force"):
        run_to(other)
    assert Path("out.nc").read_bytes() == before
    assert run_to(other, force=True).identical(mcsim.run(other))


def test_other_files_and_stream_versions_are_not_overwritten(monkeypatch):
    with pytest.raises(mcsim.InputError, match="no result to extend"):
        run_to(config(), write("notes.txt", "mine"))
    run_to(config())
    monkeypatch.setattr("mcsim.simulation.job.STREAM_VERSION", 99)
    with pytest.raises(mcsim.InputError, match="different experiment"):
        run_to(config())


def test_an_edited_plugin_is_a_different_experiment():
    settings = config(
        NORMAL | {"noise": {"kind": f"{write('mine.py', NOISE)}:Noise"}}, replicates=100
    )
    first = run_to(settings)
    assert mcsim.run("out.nc").identical(first)
    write("mine.py", NOISE.replace("+ rng", "+ 2 * rng"))
    with pytest.raises(mcsim.InputError, match="different experiment"):
        run_to(settings)
    with pytest.raises(mcsim.InputError, match="has changed"):
        mcsim.run("out.nc")
    assert run_to(settings, force=True).auc_mean != first.auc_mean


def test_reading_a_result_runs_none_of_its_code():
    result = run()
    stored = json.loads(result.attrs["config"])
    stored["model"]["noise"] = {"kind": f"{write('mine.py', NOISE)}:Noise"}
    mcsim.save(result.assign_attrs(config=json.dumps(stored)), "out.nc")
    for command in (["show"], ["export"], ["plot", "--format", "png"]):
        assert cli(*command, "out.nc").exit_code == 0
    assert not Path("loaded").exists()
    cli("run", "out.nc", "-o", "again.nc")
    assert Path("loaded").exists()


@pytest.mark.parametrize("effort", [{"replicates": 2e5}, {"precision": 0.004}])
@pytest.mark.parametrize("seed", [1, None])
def test_an_interrupted_run_resumes(effort, seed, monkeypatch, chunks):
    settings, original = config(RATINGS, n0=[60, 70], seed=seed, **effort), Job.run_chunk

    def interrupted(*arguments):
        if len(chunks) == 3:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(driver, "_TASK_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Job, "run_chunk", interrupted)
        run_to(settings)
    run_to(config(n0=3), force=True)  # another experiment leaves the checkpoint alone
    resumed = run_to(settings, force=True)
    both_runs = len(chunks) - 1
    chunks.clear()
    assert resumed.identical(mcsim.run(resumed, jobs=1))
    assert both_runs == len(chunks)
    assert not list(Path().glob("*.checkpoint"))


def test_a_damaged_checkpoint_is_redone(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("mcsim.results.storage.save", lambda *_, **__: 1 / 0)
        run_to(config())
    (checkpoint,) = Path().glob("*.checkpoint")
    checkpoint.write_bytes(checkpoint.read_bytes()[:200])
    assert run_to(config()).identical(run())


def test_a_second_run_at_one_path_is_refused():
    with FileLock(".out.nc.lock"), pytest.raises(mcsim.RunError, match="another run"):
        run_to(config())


def test_an_open_result_can_be_extended():
    first = run_to(config())
    with xr.open_dataset("out.nc") as notebook:
        run_to(config(n0=[8, 9]))
        assert notebook["variance"].values == first["variance"].values
    assert mcsim.load("out.nc").sizes["n0"] == 2


def test_a_version_1_file_opens_whole():
    result = mcsim.load(ROOT / "tests/fixtures/format_1.nc")
    assert result.identical(xr.load_dataset(ROOT / "tests/fixtures/format_1.nc"))
    assert result.ten_term.sel(n_readers=5, n0=50, k=1).item() == pytest.approx(0.001194821468226)
    assert mcsim.table(result).endswith("agree in 4 of 4 cells.")
    assert "agreement" in mcsim.plot(result)
    assert mcsim.run(result).auc_mean.values == pytest.approx(result.auc_mean.values, abs=1e-6)


def test_other_files_are_refused_by_name():
    mcsim.save(run().assign_attrs(format_version=99), "future.nc")
    xr.Dataset({"x": 1}).to_netcdf("foreign.nc")
    causes = {"future.nc": "upgrade", "foreign.nc": "not an mcsim", "none.nc": "no such file"}
    for name, cause in (causes | {write("c.yaml", YAML): "not a NetCDF"}).items():
        outcome = cli("show", name)
        assert outcome.exit_code == 2
        assert name in outcome.stderr and cause in outcome.stderr


def test_the_csv_is_tidy_and_keeps_text_as_text():
    result = run(NORMAL | {"modalities": {"=1+1": {}, "B": {}}}, n0=[4, 8])
    mcsim.export(result, "out.csv")
    table = pd.read_csv("out.csv")
    assert list(table.columns[:5]) == ["modality", "n_readers", "n0", "n1", "k"]
    assert list(table.modality.unique()) == ["'=1+1", "B", "'=1+1 - B"]
    assert table["variance"].values == pytest.approx(result["variance"].values.ravel(), rel=1e-12)
