"""One rule for every writer: mcsim replaces what it wrote, and nothing else unless forced."""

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
    for write_there in (lambda: mcsim.save(predict(), "r.nc"), lambda: mcsim.export(run(), "r.nc")):
        with pytest.raises(mcsim.InputError, match="holds mcsim's result"):
            write_there()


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
