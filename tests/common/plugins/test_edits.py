"""A user's module that is edited while Python runs."""

import os
import sys

from support import run, write


def test_an_edit_that_bytecode_cannot_see_is_used(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write("merit.py", "import edited\ndef flat(a, p):\n    return 0 * a[..., 0] + edited.VALUE\n")
    for value in (1, 2):
        os.utime(write("edited.py", f"VALUE = {value}\n"), (0, 10**9))
        assert run(merit={"kind": "merit.py:flat"}, replicates=16).auc_mean == value
    assert list(tmp_path.glob("__pycache__/edited*"))
    del sys.modules["edited"]
