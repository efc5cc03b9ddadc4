from pathlib import Path

import pytest
from support import YAML, cli, write


def test_run_ends_in_a_table_a_file_and_a_figure():
    outcome = cli("run", write("c.yaml", YAML))
    assert outcome.exit_code == 0
    assert "ten_term" in outcome.stdout
    assert outcome.stdout.endswith("Simulation and theory agree in 4 of 4 cells.\n")
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    assert cli("show", "c.nc").stdout == outcome.stdout
    assert "cannot identify" in cli("show", "c.nc", "--fit").stdout
    write("stored.yaml", cli("show", "c.nc", "--config").stdout)
    assert cli("run", "stored.yaml", "--no-figure").stdout == outcome.stdout


SAME = """
class Same:
    def draw(self, rng, truth, shape):  # every case alike, which the theory does not allow
        return rng.random((1, shape[1])).repeat(shape[0], 0)
"""


def test_disagreement_has_exit_status_1():
    write("same.py", SAME)
    text = YAML.replace("kind: normal, separation: 1.5, variance: 0.3", "kind: 'same.py:Same'")
    outcome = cli("run", write("c.yaml", text), "--set", "replicates=2e4")
    assert outcome.exit_code == cli("show", "c.nc").exit_code == 1
    assert "DISAGREE" in outcome.stdout


def test_predict_and_a_dry_run_write_nothing():
    path = write("c.yaml", YAML)
    assert "α4  0.00321075" in cli("predict", path).stdout
    assert "estimated memory" in cli("run", path, "--dry-run").stdout
    assert [file.name for file in Path().iterdir()] == [path]


def test_a_long_table_shows_the_worst_cells():
    outcome = cli("run", write("c.yaml", YAML), "--set", f"sweep.n0={list(range(1, 31))}")
    assert "the worst 100 of 120 cells" in outcome.stdout
    assert cli("show", "c.nc", "--all").stdout.count("4,000") == 120


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.yaml"], "missing.yaml: No such file"),
        (["run", "."], "Is a directory"),
        (["run", "c.yaml", "-o", "."], "not a plain file"),
        (["run", "c.yaml", "-o", "c.yaml/out.nc"], "cannot be written"),
        (["run", "c.yaml", "-o", "c.yaml"], "no result to extend"),
        (["run", "c.yaml", "--jobs", "0"], "jobs must be"),
        (["predict", "c.yaml", "-o", "c.yaml"], "exists"),
        (["export", "c.nc", "-o", "c.nc"], "a name of its own"),
    ],
)
def test_bad_arguments(arguments, message):
    write("c.yaml", YAML)
    outcome = cli(*arguments)
    assert outcome.exit_code == 2
    assert message in outcome.stderr
    assert Path("c.yaml").read_text() == YAML


def test_progress_shows_the_time_left(monkeypatch):
    monkeypatch.setattr("mcsim.runs.execution.progress._QUIET_SECONDS", 0)
    outcome = cli("run", write("c.yaml", YAML), "--no-figure")
    assert " left" in outcome.stderr
    assert " left" not in outcome.stdout
    assert b"\r" not in outcome.stderr_bytes  # it is no terminal
