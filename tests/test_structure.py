import ast
from graphlib import TopologicalSorter

from support import ROOT

import mcsim


def imports(part_of):
    """What each part of the package imports from the others."""
    graph = {}
    for path in (ROOT / "mcsim").rglob("*.py"):
        own = part_of(path.relative_to(ROOT / "mcsim").with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "mcsim":
                for name in node.names:
                    parts = [*node.module.split(".")[1:], name.name]
                    is_module = ROOT.joinpath("mcsim", *parts).with_suffix(".py").exists()
                    graph.setdefault(own, set()).add(part_of(parts if is_module else parts[:-1]))
    return {part: used - {part} for part, used in graph.items()}


def test_imports_run_one_way():
    modules, folders = imports(tuple), imports(lambda parts: (*parts, "")[0])
    assert len(list(TopologicalSorter(modules).static_order())) > 50  # it raises on a cycle
    assert not folders["kernels"]
    assert "simulation" not in folders["theory"]


def test_every_public_name_loads():
    assert all(callable(getattr(mcsim, name)) for name in mcsim.__all__)
