"""Whatever is done to a file, a command gives a result or names the fault, and loses nothing."""

import functools
import io
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import ROOT, YAML, cli, config

import mcsim

AWKWARD = ROOT / "tests/fixtures/awkward"
SNIPPETS = [b"", b"0", b"-1", b"1e999", b",", b"\n", b'"', b":", b"[", b"\0", b"\xff", b"nan", b" "]


@functools.cache
def original(name):
    if name == "c.yaml":
        return YAML.encode()
    if name == "t.csv":
        return (AWKWARD / "clean.csv").read_bytes()
    if name == "t.imrmc":
        return (AWKWARD / "cut_short.imrmc").read_bytes().replace(b"NR: 4", b"NR: 3")
    if name == "t.xlsx":
        pd.read_csv(AWKWARD / "clean.csv").to_excel(book := io.BytesIO(), index=False)
        return book.getvalue()
    with tempfile.TemporaryDirectory() as folder:
        mcsim.run(config(replicates=100), Path(folder, name))
        return Path(folder, name).read_bytes()


COMMANDS = [
    ("c.yaml", ["predict", "-o", "mine.txt"]),
    ("c.yaml", ["predict"]),
    ("t.csv", ["analyze", "--threshold", "3"]),
    ("t.csv", ["size", "--effect", "0.1", "--readers", "5"]),
    ("t.imrmc", ["analyze"]),
    ("t.xlsx", ["analyze"]),
    ("r.nc", ["show"]),
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 2, 9, 200]), st.sampled_from(SNIPPETS)),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize(("name", "command"), COMMANDS)
@settings(deadline=20_000, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edits=EDITS)
@pytest.mark.slow
def test_a_mutated_file_gives_a_result_or_an_input_error(name, command, edits):
    content = original(name)
    for place, removed, inserted in edits:
        start = int(place * len(content))
        content = content[:start] + inserted + content[start + removed :]
    files = {name: content, "mine.txt": b"mine"}
    for path, kept in files.items():
        Path(path).write_bytes(kept)
    outcome = cli(command[0], name, *command[1:])
    assert outcome.exit_code in (0, 2), outcome.stderr
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == files
