"""Results on disk: extending, protecting and reopening them."""

import errno
import json
import os
import signal
import sys
from pathlib import Path

import pytest
import xarray as xr
from filelock import FileLock
from support import NORMAL, TWO_MODALITIES, cli, config, run, write

import mcsim
from mcsim.model.distributions import specs
from mcsim.runs.execution import driver
from mcsim.runs.execution.output import open_output
from mcsim.runs.execution.schedule import Schedule
from mcsim.simulation.family import Family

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
    seen, original = [], Family.run_chunk

    def recording(family, start, stop):
        seen.append((family.nest.largest, stop - start))
        return original(family, start, stop)

    monkeypatch.setattr(Family, "run_chunk", recording)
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
        3,
    )


@pytest.mark.parametrize("model", [NORMAL, RATINGS])
@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({"replicates": 700_001}, {"replicates": 900_000}),
        ({"precision": 0.0016}, {"precision": 0.0014}),
    ],
)
@pytest.mark.slow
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


def test_a_family_gains_cells_and_replicates_at_once(chunks):
    run_to(config(n_readers=[2, 5], replicates=50_001))
    chunks.clear()
    extended = run_to(config(n_readers=[1, 2, 5], replicates=90_000))
    assert sum(studies for _, studies in chunks) == 90_000
    assert (chunks[0][0].n_readers, chunks[-1][0].n_readers) == (1, 5)
    assert extended.identical(run(n_readers=[1, 2, 5], replicates=90_000))


def test_a_parameter_can_gain_values(chunks):
    run_to(config())
    chunks.clear()
    extended = run_to(config(axes={"noise.variance": [1, 0.5]}))
    assert sum(studies for _, studies in chunks) == 20_000
    assert extended.identical(run(axes={"noise.variance": [1, 0.5]}))


@pytest.mark.lengthy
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
    with pytest.raises(mcsim.InputError, match="force=True"):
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


@pytest.mark.lengthy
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


@pytest.mark.lengthy
@pytest.mark.parametrize("effort", [{"replicates": 2e5}, {"precision": 0.004}])
@pytest.mark.parametrize("seed", [1, None])
def test_an_interrupted_run_resumes(effort, seed, monkeypatch, chunks):
    settings, original = config(RATINGS, n0=[60, 70], seed=seed, **effort), Family.run_chunk

    def interrupted(*arguments):
        if len(chunks) == 3:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(driver, "_TASK_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Family, "run_chunk", interrupted)
        run_to(settings)
    run_to(config(n0=3), force=True)  # another experiment leaves the checkpoint alone
    resumed = run_to(settings, force=True)
    both_runs = sum(cell.n0 > 3 for cell, _ in chunks)
    chunks.clear()
    assert resumed.identical(mcsim.run(resumed, jobs=1))
    assert both_runs == len(chunks)
    assert not list(Path().glob("*.checkpoint"))


def break_off(settings, monkeypatch, **options):
    """Do all of a run but its final write."""
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("mcsim.runs.results.storage.save", lambda *_, **__: 1 / 0)
        run_to(settings, **options)


def test_a_damaged_checkpoint_is_redone(monkeypatch):
    break_off(config(), monkeypatch)
    (checkpoint,) = Path().glob("*.checkpoint")
    checkpoint.write_bytes(checkpoint.read_bytes()[:200])
    assert run_to(config()).identical(run())


@pytest.mark.parametrize("other", [{"n0": 9}, {"replicates": 100}])
def test_a_run_of_other_cells_leaves_a_checkpoint_alone(other, monkeypatch, chunks):
    break_off(config(), monkeypatch)
    break_off(config(**other), monkeypatch)
    run_to(config(**other))
    chunks.clear()
    run_to(config(), force=True)
    assert not chunks


def test_forcing_recomputes_a_finished_run(chunks):
    run_to(config())
    run_to(config(), force=True)
    assert sum(studies for _, studies in chunks) == 40_000


READS_A_FILE = """
import os, pathlib
{top}
class Noise:
    def __init__(self):
        {made}
    def perturb(self, rng, scores, truth, reader):
        {used}
        return scores + truth * {shift}
"""
READ = "float(pathlib.Path('shift.txt').read_text())"
DEPENDENCIES = {
    "read on loading": {"top": f"SHIFT = {READ}", "shift": "SHIFT"},
    "read when made": {"made": f"self.shift = {READ}", "shift": "self.shift"},
    "read when used": {"shift": READ},
    "imported": {"top": "from shift_of_a_test import SHIFT", "shift": "SHIFT"},
    "imported when used": {"used": "from shift_of_a_test import SHIFT", "shift": "SHIFT"},
}


def shifting(**parts):
    write("mine.py", READS_A_FILE.format(**{"top": "", "made": "pass", "used": "pass"} | parts))
    cases = {"separation": 0, "variance": 0}
    return config({"cases": cases, "noise": {"kind": "mine.py:Noise"}}, replicates=10)


@pytest.mark.lengthy
@pytest.mark.parametrize("how", DEPENDENCIES)
def test_a_change_to_what_a_plugin_reads_or_imports_is_seen(how, monkeypatch, tmp_path):
    def set_shift(value):
        write("shift.txt", value), write("shift_of_a_test.py", f"SHIFT = {value}")

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "shift_of_a_test", raising=False)
    settings = shifting(**DEPENDENCIES[how])
    set_shift("+1")
    assert run_to(settings).auc_mean == run_to(settings).auc_mean == 1
    set_shift("-1")
    with pytest.raises(mcsim.InputError, match=r"shift.* has changed"):
        run_to(settings)
    assert run_to(settings, force=True).auc_mean == 0


def test_forcing_distrusts_a_plugins_checkpoint_unless_that_was_forced_too(monkeypatch, chunks):
    settings = shifting(shift="float(os.environ['SHIFT'])")
    monkeypatch.setenv("SHIFT", "1")
    break_off(settings, monkeypatch)
    monkeypatch.setenv("SHIFT", "-1")
    break_off(settings, monkeypatch, force=True)
    chunks.clear()
    assert run_to(settings, force=True).auc_mean == 0
    assert not chunks


def test_a_result_that_is_loaded_and_saved_can_be_extended(chunks):
    run_to(config())
    mcsim.save(mcsim.load("out.nc").assign_attrs(note="mine"), "out.nc")
    chunks.clear()
    assert run_to(config(n0=[8, 9])).attrs["note"] == "mine"
    assert {cell.n0 for cell, _ in chunks} == {9}
    mcsim.save(mcsim.load("out.nc").assign(mine=1), "out.nc")
    with pytest.raises(mcsim.InputError, match="holds your variable 'mine'"):
        run_to(config(n0=[8, 9, 10]))


@pytest.mark.parametrize("name", ["PET/CT", "1.5T", "low.noise", " é\u0301\t", "名" * 150, ""])
def test_a_modality_of_any_name_can_be_swept_saved_and_set(name):
    axis = f"modalities.{name}.noise.variance"
    model = NORMAL | {"modalities": {name: {}, "B": {}}}
    result = run_to(config(model, axes={axis: [0, 9]}, replicates=50))
    assert result.mu.sel(modality=name).diff(axis) < 0
    assert mcsim.load("out.nc").identical(result)
    assert mcsim.run("out.nc", overrides={axis: 9}).mu.equals(result.mu.sel({axis: 9}, drop=True))


@pytest.mark.parametrize("name", ["a\0b", "a\udc80"])
def test_what_would_stop_the_save_is_found_before_the_work(name, chunks):
    with pytest.raises(mcsim.InputError, match="NetCDF cannot hold"):
        run_to(config(NORMAL | {"modalities": {name: {}, "B": {}}}))
    assert not chunks and not list(Path().iterdir())


def test_a_long_file_name_has_room_for_its_helpers(monkeypatch):
    break_off(config(), monkeypatch, path="x" * 252 + ".nc")
    assert len(list(Path().glob("*.checkpoint"))) == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_waits_for_the_final_write(stop, monkeypatch):
    original, written = xr.Dataset.to_netcdf, []

    def interrupted(dataset, *arguments, **options):
        if "variance" in dataset:
            signal.raise_signal(stop)
        written.append(original(dataset, *arguments, **options) or "variance" in dataset)

    handler = signal.signal(stop, signal.default_int_handler)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(xr.Dataset, "to_netcdf", interrupted)
        run_to(config())
    signal.signal(stop, handler)
    assert any(written) and [path.suffix for path in Path().iterdir()] == [".checkpoint"]
    assert run_to(config()).identical(run())


def test_a_file_system_without_flock_still_admits_one_run(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    with open_output("out.nc", force=False), pytest.raises(mcsim.RunError, match="another run"):
        run_to(config())
    write(".out.nc.lock", "another-node 1")
    with pytest.raises(mcsim.RunError, match="another run"):
        run_to(config())
    os.utime(".out.nc.lock", (0, 0))  # its run has long been silent
    assert run_to(config()).identical(run())
    assert [path.name for path in Path().iterdir()] == ["out.nc"]


def test_a_plugin_stored_with_another_machines_path_is_found_beside_the_result():
    Path("moved").mkdir()
    result = run(
        NORMAL | {"noise": {"kind": f"{write('moved/mine.py', NOISE)}:Noise"}}, replicates=50
    )
    stored = json.loads(result.attrs["config"])
    stored["model"]["noise"]["kind"] = r"C:\Users\ana\mine.py:Noise"
    mcsim.save(result.assign_attrs(config=json.dumps(stored)), "moved/out.nc")
    assert mcsim.run("moved/out.nc").identical(result)
    assert mcsim.load_config(result, {"noise.kind": r"moved\mine.py:Noise"}).model.noise


def test_a_slow_distribution_starts_with_short_chunks(monkeypatch):
    monkeypatch.setattr(specs, "_scipy_table", lambda name, shapes: None)
    slow = {"kind": "scipy", "name": "gausshyper", "a": 13, "b": 3, "c": 2, "z": 5}
    works = Schedule(mcsim.load_config(config(NORMAL | {"noise": slow}, 5, 50, 50))).works
    assert [work.job.end_of_chunk(0) for work in works] == [16, 112]


def test_a_second_run_at_one_path_is_refused():
    with FileLock(".out.nc.lock"), pytest.raises(mcsim.RunError, match="another run"):
        run_to(config())


def test_an_open_result_can_be_extended():
    first = run_to(config())
    with xr.open_dataset("out.nc") as notebook:
        run_to(config(n0=[8, 9]))
        assert notebook["variance"].values == first["variance"].values
    assert mcsim.load("out.nc").sizes["n0"] == 2
