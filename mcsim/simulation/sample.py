"""One simulated study, as the table that a real one would be."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.config.load import load_config
from mcsim.errors import InputError
from mcsim.simulation.job import SWEEP
from mcsim.simulation.one_shot import whole_studies
from mcsim.simulation.sampler import Source


def sample(config: Any, *, overrides: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """The reads of one study at the first value of every sweep axis, ready for `analyze`."""
    config = load_config(config, overrides).seeded()
    model, cell = config.model, config.sweep.cells[0]
    readings = model.readings(cell)
    if readings > limits.PAIRED_ROWS or readings * (cell.n0 + cell.n1) > limits.HELD_VALUES:
        raise InputError(f"a study of {cell} is past the limits of what can be analysed")
    source = Source(model, cell, (config.seed or 0, SWEEP, *cell), studies=1)
    layout, absent, present = next(whole_studies(source, config.design, ranks_only=False))
    scores = np.concatenate([absent, present], axis=1)[..., 0]
    row, case = np.nonzero(~np.isnan(scores))
    table = {
        "reader": layout.labels[row, 1] + 1,
        "modality": np.array(list(model.modalities or ["A"]), object)[layout.labels[row, 0]],
        "case": case + 1,
        "truth": (case >= cell.n0).astype(int),
        "score": scores[row, case].astype(int if model.thresholds else float),
    }
    return pd.DataFrame(table | ({"reading": row % cell.k + 1} if cell.k > 1 else {}))
