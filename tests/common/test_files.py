"""One rule for every writer: mcsim replaces what it wrote, and nothing else unless forced."""

import errno
import os
from contextlib import ExitStack
from pathlib import Path

import matplotlib.image
import pytest
from support import ROOT, YAML, cli, predict, run, write

import mcsim
from mcsim import figures

PILOT = ROOT / "examples/pilot.csv"
WRITERS = {
    "c.nc": ["run", "c.yaml", "--no-figure"],
    "c.png": ["run", "c.yaml"],
    "p.nc": ["predict", "c.yaml", "-o", "p.nc"],
    "r.csv": ["export", "r.nc"],
    "out/terms.svg": ["plot", "r.nc", "-o", "out", "--format", "svg"],
    "out/variance.png": ["analyze", PILOT, "-o", "out"],
    "out/power.pdf": ["size", PILOT, "--effect", 0.05, "-o", "out"],
    "s.csv": ["sample", "c.yaml", "-o", "~/s.csv"],
}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("path", WRITERS)
@pytest.mark.slow
def test_a_users_file_is_kept_and_mcsims_own_is_replaced(path, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("out").mkdir()
    mcsim.save(run(), "r.nc")
    write("c.yaml", YAML), write(path, "my data")
    before, outcome = contents(), cli(*WRITERS[path])
    assert (
        outcome.exit_code == 2 and "--force" in outcome.stderr and Path(path).name in outcome.stderr
    )
    assert contents() == before
    assert cli(*WRITERS[path], "--force").exit_code == cli(*WRITERS[path]).exit_code == 0
    edited = Path(path).read_bytes() + b"my notes"
    Path(path).write_bytes(edited)
    assert cli(*WRITERS[path]).exit_code == 2
    assert Path(path).read_bytes() == edited


def test_an_export_follows_a_changed_result():
    mcsim.export(run(), "r.csv")
    mcsim.export(run(n0=[4, 5]), "r.csv")
    assert len(Path("r.csv").read_text().splitlines()) == 3


def test_one_kind_of_output_does_not_replace_another():
    mcsim.save(predict(), "r.nc")
    mcsim.save(run(), "r.nc")
    with pytest.raises(mcsim.InputError, match="holds mcsim's result"):
        mcsim.save(predict(), "r.nc")
    with pytest.raises(mcsim.InputError, match="holds mcsim's result"):
        mcsim.analyze(PILOT, csv="r.nc")


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def half_written(frame, path, **options):
        Path(path).write_text("half")
        raise OSError(28, "No space left on device")

    mcsim.export(run(), "r.csv")
    before = contents()
    monkeypatch.setattr("pandas.DataFrame.to_csv", half_written)
    with pytest.raises(mcsim.RunError, match="No space left"):
        mcsim.export(run(n0=9), "r.csv")
    assert contents() == before


def test_a_name_with_a_format_is_that_one_file():
    figure = figures.moments(predict())
    assert figures.save(figure, "a.pdf") == [Path("a.pdf")]
    assert figures.save(figure, "a.pdf", ["png"]) == [Path("a.png")]
    assert figures.save(figure, "v1.5", "svg") == [Path("v1.5.svg")]
    assert matplotlib.image.imread("a.png").ndim == 3  # its chunks' checksums still hold


@pytest.mark.parametrize("path", WRITERS)
@pytest.mark.slow
def test_an_empty_file_is_replaced(path, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("out").mkdir()
    mcsim.save(run(), "r.nc")
    write("c.yaml", YAML)
    write(path, "")
    assert cli(*WRITERS[path]).exit_code == 0
    assert Path(path).stat().st_size


@pytest.mark.parametrize(
    "name", ["r.nc", "run.nc", "r.csv", "r.html", "r.pdf", "r.png", "r.svg", "r.yaml"]
)
@pytest.mark.slow
def test_every_writer_gives_the_systems_reason_when_there_is_no_room(name):
    """A limit on the size of files stops a write just as a full disk does."""
    resource = pytest.importorskip("resource")
    result = run()
    analysis = mcsim.analyze(PILOT)
    writers = {
        "r.nc": lambda: mcsim.save(result, name),
        "run.nc": lambda: mcsim.run(result, name, jobs=1),
        "r.csv": lambda: mcsim.export(result, name),
        "r.html": lambda: mcsim.report(analysis, name),
        "r.yaml": lambda: mcsim.calibrate(PILOT, name),
    }
    write_it = writers.get(name, lambda: figures.save(figures.agreement(result), name))
    write_it()
    if name == "run.nc":
        Path(name).unlink()
    before = contents()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(mcsim.RunError) as raised, ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_FSIZE, usual)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, usual[1]))
        write_it()
    assert str(raised.value) == f"{name}: could not be written: {os.strerror(errno.EFBIG)}"
    assert contents() == before
