import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "Agg"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, and slow the other test process


@pytest.fixture(scope="session")
def reference():
    """The folder of public data and other tools' values, which is not part of the project."""
    folder = os.environ.get("MCSIM_REFERENCE")
    if not folder:
        pytest.skip("MCSIM_REFERENCE is not set")
    return Path(folder)


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
