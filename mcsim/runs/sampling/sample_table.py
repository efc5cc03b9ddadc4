"""One simulated study, as the table that a real one would be."""

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.errors import InputError
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_config
from mcsim.runs.sampling.raw_scores import labelled, modality_labels, supplied_scores
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.measurement import SWEEP
from mcsim.simulation.supply import Supply
from mcsim.simulation.whole_studies import scores_in_study
lazy from mcsim.studies.tables.drawn_marks import marks_frame


def sample(config: ConfigSource, *, overrides: Overrides = None) -> pd.DataFrame:
    """Simulate one study, at the first value of every axis of the sweep.

    It is not one of a run's studies. `draw` returns those.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        Anything that `load_config` takes.
    overrides : dict, optional
        Values by dotted key that replace the config's.

    Returns
    -------
    pandas.DataFrame
        One row a read, ready for `analyze`. Where a patient has several cases, there is a
        ``patient``. A model with marks gives one row a mark, after rows that list the lesions.

    Examples
    --------
    >>> list(mcsim.sample("configs/two_modalities.yaml"))
    ['reader', 'modality', 'case', 'truth', 'score']
    """
    config = load_config(config, overrides).seeded()
    model = config.model
    point = config.first_point()
    setup, cell, _ = point
    has_too_many_rows = model.readings(cell) > limits.PAIRED_ROWS
    if has_too_many_rows or scores_in_study(model, cell) > limits.HELD_VALUES:
        raise InputError(f"a study of {cell} is past the limits of what can be analysed")
    # Drawn alone and as written, the study depends on none of the choices made for a run's speed.
    key = config.seed or 0, SWEEP, *cell
    supply = Supply(
        model,
        Nest.of(cell),
        key,
        block_studies=1,
        is_as_written=True,
        design=setup.design,
    )
    (both_truths,) = supplied_scores(supply, setup.design)
    if model.marks:
        return marks_frame(labelled(config, point, 0, both_truths))
    (scores,) = np.concatenate(both_truths, axis=-1)
    is_read = ~np.isnan(scores)
    modality, reader, reading, case = np.nonzero(is_read)
    table = {
        "reader": reader + 1,
        "modality": np.array(modality_labels(model), object)[modality],
        "case": case + 1,
        "truth": (case >= cell.n0).astype(int),
        "score": scores[is_read].astype(int if all(model.rating_scales) else float),
    }
    if cell.k > 1:
        table["reading"] = reading + 1
    if patients := model.patients(cell, setup.design):
        table["patient"] = np.concatenate(patients)[case] + 1
    return pd.DataFrame(table)
