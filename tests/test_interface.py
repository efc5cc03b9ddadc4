"""The public names: their docstrings, their examples and their types."""

import doctest
import functools
import inspect
import re
import shutil

import pytest
from mypy import api
from support import ROOT, write

import mcsim
from mcsim import figures

PUBLIC = {name: getattr(mcsim, name) for name in mcsim.__all__ if name != "figures"}
PUBLIC |= {f"figures.{name}": getattr(figures, name) for name in figures.__all__}


@pytest.mark.parametrize(
    "name", [name for name, item in PUBLIC.items() if inspect.isfunction(item)]
)
def test_every_parameter_and_return_value_is_documented(name):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    section = text.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    lines = re.findall(r"^\**(\w[\w, ]*?)(?: :.*)?$", section, re.MULTILINE)
    assert {word for line in lines for word in line.split(", ")} == set(signature.parameters)
    assert ("\nReturns\n-------\n" in text) == (signature.return_annotation is not None)


@functools.cache
def given():
    """What examples may use without making it."""
    result = mcsim.run(ROOT / "configs/roe_metz.yaml", overrides={"replicates": 10_000})
    return {"result": result, "analysis": mcsim.analyze(ROOT / "examples/pilot.csv")}


@pytest.mark.parametrize("name", PUBLIC)
@pytest.mark.slow
def test_the_example_runs(name):
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, folder)
    names = {"mcsim": mcsim, "figures": figures, **given()}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert outcome.attempted and not outcome.failed


PROGRAM = """\
import mcsim
mcsim.rnu("c.yaml")
mcsim.run("c.yaml", jobs="two")
auc: float = mcsim.analyze("t.csv")["modalities"]["A"]["auc"]
mcsim.analyze("t.csv").differences[0]["estimat"]
needed: str = mcsim.size("t.csv", effect=0.05).cases_needed
mcsim.figures.variance(mcsim.run("c.yaml"), along="n0")
"""


@pytest.mark.slow
def test_a_type_checker_knows_the_interface(monkeypatch, tmp_path):
    program = tmp_path / write("program.py", PROGRAM)
    monkeypatch.chdir(ROOT)
    report, *_ = api.run([str(program), "--follow-imports=silent"])
    assert set(re.findall(r"program.py:(\d+): error", report)) == {"2", "3", "5", "6"}
