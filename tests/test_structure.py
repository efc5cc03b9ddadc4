"""The package's layout, and the four ways to extend it."""

import ast
import re
import shutil
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from support import ROOT, write

PACKAGE = ROOT / "mcsim"
LAYERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M)
"""From the top down, as the manual lists them."""


def imports():
    """For each module, the others that it imports when it runs."""
    graph = {}
    for path in PACKAGE.rglob("*.py"):
        module = path.relative_to(PACKAGE).with_suffix("").parts
        own = graph.setdefault(
            (module[:-1] or module) if path.stem == "__init__" else module, set()
        )
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("mcsim."):
                for name in node.names:
                    parts = (*node.module.split(".")[1:], name.name)
                    is_module = PACKAGE.joinpath(*parts).with_suffix(".py").exists()
                    own.add(parts if is_module else parts[:-1])
                    package = parts[: -1 if is_module else -2]
                    if package and not path.is_relative_to(PACKAGE.joinpath(*package)):
                        own.add(package)  # importing from a folder runs its __init__.py
    return graph


def test_imports_point_down_the_list_of_layers():
    graph, order = imports(), ["__main__", *LAYERS, "errors", "__init__"]
    assert len(list(TopologicalSorter(graph).static_order())) > 100  # it raises on a cycle
    edges = [(module, other) for module, used in graph.items() for other in used]
    assert not [(a, b) for a, b in edges if order.index(a[0]) > order.index(b[0])]


def test_nothing_lies_loose_and_the_tests_mirror_the_package():
    assert {path.stem for path in PACKAGE.glob("*.py")} == {"__init__", "__main__", "errors"}
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    assert {path.name for path in ROOT.glob("tests/*") if any(path.rglob("test_*.py"))} == set(
        LAYERS
    )


def test_only_the_command_line_knows_a_flag():
    files = [path for path in PACKAGE.rglob("*.py") if path.parent.name != "cli"]
    assert not [path for path in files if re.search(r"--[a-z]", path.read_text("utf-8"))]


def sources():
    return {path.relative_to(PACKAGE): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}


def test_no_two_files_have_one_name():
    names = Counter(path.name for path in sources() if path.name != "__init__.py")
    assert not [name for name, count in names.items() if count > 1]


def test_only_estimands_know_which_is_which():
    asking = re.compile(
        r"isinstance\([^)]*\b(Auc|PartialAuc|DPrime|Rate)\b|(kind|name)\S* [=!]= .auc|is_auc"
    )
    assert asking.search("isinstance(estimand, Auc)")
    others = {path: text for path, text in sources().items() if path.parent.name != "estimands"}
    assert not [path for path, text in others.items() if asking.search(text)]


def is_several_assignments(node):
    """An exchange of values is one assignment, and so is the unpacking of one tuple."""
    if not isinstance(node, ast.Assign):
        return False
    target, *chained = node.targets
    if not (isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)):
        return bool(chained)
    return {*map(ast.unparse, target.elts)} != {*map(ast.unparse, node.value.elts)}


def test_a_line_makes_one_assignment():
    assert is_several_assignments(ast.parse("a, b = 1, 2").body[0])
    for path, text in sources().items():
        lines = [node.lineno for node in ast.walk(ast.parse(text)) if is_several_assignments(node)]
        assert not lines, path


ADDITIONS = {
    "stats/estimands": (
        'ESTIMANDS["top"] = new.Top',
        """
from mcsim.stats.estimands.estimand import BuiltInEstimand
import numpy as np
class Top(BuiltInEstimand):
    title = "share above the mean"
    sources = {"Top (2027)": "Top B. Above the mean."}
    curve_name = "diagonal"
    kind: str = "top"
    @property
    def bounds(self):
        return 0, 1
    @property
    def chance(self):
        return 0.5
    def values(self, absent, present):
        return (present > absent.mean(axis=0)).mean(axis=0)
    def curve(self, absent, present, fpf):
        return fpf
""",
    ),
    "stats/methods": (
        'METHODS["again"] = new.again',
        """
from mcsim.stats.inference.hillis import hillis
from mcsim.stats.methods.method import Method
def infer(estimates, contrast, fixed):
    return hillis(estimates, estimates.covariances, contrast, fixed)
sources = {"Again (2027)": "Again A. The same will do."}
again = Method(infer, "the rule of Again (2027)", sources, needs_successes=True, pair_terms=1)
""",
    ),
    "simulation/measurements": (
        "MEASUREMENTS += (new.Perfect,)",
        """
import numpy as np
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.variables import Variable
class Perfect(OptionalMeasurement):
    key, field, title = "perfect", (bool, False), "Perfect studies"
    variables = (Variable("perfect_share", "with an AUC of 1", tabulated=True),)
    def shape(self, model):
        return len(model.contrasts), 2
    def measure(self, supply):
        for (means,) in Performance(self.design, self.estimand).means(supply):
            yield np.stack([means, means == 1], axis=1)
    def simulated(self, tally, predicted):
        return {"perfect_share": tally.mean[..., 1]}
""",
    ),
    "studies/tables/formats": (
        "FORMATS = (new, *FORMATS)",
        """
import pandas as pd
from mcsim.studies.tables.raw_table import Table
def recognises(file):
    return file.path.suffix == ".json"
def read(file):
    cells = pd.read_json(file.path)
    return Table(str(file.path), cells, "row").by_role(list(cells), str(file.path), file.columns)
""",
    ),
}


@pytest.mark.slow
def test_each_of_the_four_additions_is_one_file_and_one_line():
    shutil.copytree(PACKAGE, "mcsim")  # with its compiled kernels
    for folder, (registration, code) in ADDITIONS.items():
        write(f"mcsim/{folder}/new.py", code)
        with Path(f"mcsim/{folder}/__init__.py").open("a") as file:
            file.write(f"from . import new; {registration}\n")
    shutil.copy(ROOT / "tests/uses_of_additions.py", ".")
    subprocess.run([sys.executable, "uses_of_additions.py"], check=True, timeout=120)
