"""One simulated study, as the table that a real one would be."""

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.errors import InputError
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_config
from mcsim.simulation.measurement import SWEEP
from mcsim.simulation.supply import Supply


def sample(config: ConfigSource, *, overrides: Overrides = None) -> pd.DataFrame:
    """Simulate one study, at the first value of every axis of the sweep.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        Anything that `load_config` takes.
    overrides : dict, optional
        Values by dotted key that replace the config's.

    Returns
    -------
    pandas.DataFrame
        One row a read, ready for `analyze`. Clustered cases have a ``patient``.

    Examples
    --------
    >>> list(mcsim.sample("configs/two_modalities.yaml"))
    ['reader', 'modality', 'case', 'truth', 'score']
    """
    config = load_config(config, overrides).seeded()
    model, cell = config.model, config.sweep.cells[0]
    readings = model.readings(cell)
    if readings > limits.PAIRED_ROWS or readings * (cell.n0 + cell.n1) > limits.HELD_VALUES:
        raise InputError(f"a study of {cell} is past the limits of what can be analysed")
    supply = Supply(
        model, cell, (config.seed or 0, SWEEP, *cell), block_studies=1, is_as_written=True
    )
    batch, _ = next(supply.batches(config.design, 1, ranks_only=True))
    layout = batch.layout
    scores = np.concatenate([batch.absent, batch.present], axis=1)[..., 0]
    row, case = np.nonzero(~np.isnan(scores))
    table = {
        "reader": layout.reader[row] + 1,
        "modality": np.array(list(model.modalities or ["A"]), object)[layout.modality[row]],
        "case": case + 1,
        "truth": (case >= cell.n0).astype(int),
        "score": scores[row, case].astype(int if model.thresholds else float),
    }
    if cell.k > 1:
        table["reading"] = row % cell.k + 1
    if batch.patients is not None:
        table["patient"] = np.concatenate(batch.patients)[case] + 1
    return pd.DataFrame(table)
