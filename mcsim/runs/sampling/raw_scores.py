"""The scores of a run's studies."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import xarray as xr

from mcsim.common import limits
from mcsim.common.fields import Spec, whole
from mcsim.common.problems import validated
from mcsim.errors import InputError, keyword
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_config
from mcsim.runs.config.schema import Config
from mcsim.simulation.job import Job
from mcsim.simulation.whole_studies import WholeStudies

_USUAL_BATCH_VALUES = 1 << 22
_DIMS = "replicate", "modality", "reader", "reading"


class _Request(Spec):
    replicates: Annotated[int, whole(1, limits.REPLICATES)] | None
    batch_size: Annotated[int, whole(1, limits.REPLICATES)] | None


def draw(
    config: ConfigSource, replicates: int | None = None, *, overrides: Overrides = None
) -> xr.Dataset:
    """The first studies of a run: the very scores that `run` measures with the same seed.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        Anything that `load_config` takes, with one cell.
    replicates : int, optional
        How many studies. By default all of the config's.
    overrides : dict, optional
        Values by dotted key that replace the config's, such as those that pick one cell.

    Returns
    -------
    xarray.Dataset
        ``absent`` and ``present``, over replicate, modality, reader, reading and their own cases.
        What was not read is NaN. Clustered cases have the coordinates ``absent_patient`` and
        ``present_patient``.

    Examples
    --------
    >>> one_cell = {"sweep.n0": 30, "sweep.n1": 20}
    >>> mcsim.draw("configs/two_modalities.yaml", 10, overrides=one_cell).absent.shape
    (10, 2, 5, 1, 30)
    """
    return next(draw_batches(config, replicates, batch_size=limits.REPLICATES, overrides=overrides))


def draw_batches(
    config: ConfigSource,
    replicates: int | None = None,
    *,
    batch_size: int | None = None,
    overrides: Overrides = None,
) -> Iterator[xr.Dataset]:
    """The studies of `draw`, a batch at a time, so that they need not all fit in memory.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        Anything that `load_config` takes, with one cell.
    replicates : int, optional
        How many studies in all. By default all of the config's.
    batch_size : int, optional
        How many in each batch but the last. By default about 32 MB of them.
    overrides : dict, optional
        Values by dotted key that replace the config's.

    Returns
    -------
    iterator of xarray.Dataset
        As `draw` returns them. The coordinate ``replicate`` runs on from one to the next.

    Examples
    --------
    >>> batches = mcsim.draw_batches("configs/paper/linear_terms.yaml", 25, batch_size=10)
    >>> [batch.sizes["replicate"] for batch in batches]
    [10, 10, 5]
    """
    request = validated(_Request, replicates=replicates, batch_size=batch_size)
    config = load_config(config, overrides).seeded()
    if swept := [axis for axis, values in config.sweep.axes.items() if len(values) > 1]:
        raise InputError(
            f"{config.name}: studies are drawn for one cell, and this sweeps {', '.join(swept)}; "
            f"choose one value of each with {keyword('overrides')}"
        )
    measurement = WholeStudies(config.design, config.estimand)
    job = Job(config.model, config.sweep.cells[0], measurement, config.seed or 0)
    total, values = (
        request.replicates or config.studies,
        measurement.held_values(job.model, job.cell),
    )
    size = min(request.batch_size or max(1, _USUAL_BATCH_VALUES // values), total)
    if fault := limits.excess((size * values, "scores at once", limits.DRAWN_VALUES)):
        raise InputError(f"{config.name}: {fault}; mcsim.draw_batches goes through fewer at a time")
    return _batches(config, job, total, size)


def _pieces(job: Job, total: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Each truth's scores for the job's first studies, in pieces of any size."""
    for start in range(0, total, job.chunk_studies):
        for supply in job.supplies(start, min(start + job.chunk_studies, total)):
            at_once = min(job.block_studies, job.chunk_studies)
            for batch, studies in supply.batches(job.measurement.design, at_once, ranks_only=False):
                yield tuple(scores[:studies] for scores in batch.as_arrays())


def _batches(config: Config, job: Job, total: int, size: int) -> Iterator[xr.Dataset]:
    pieces = _pieces(job, total)
    piece = next(pieces)
    for start in range(0, total, size):
        both = [np.empty((min(size, total - start), *scores.shape[1:])) for scores in piece]
        filled = 0
        while filled < len(both[0]):
            piece = piece if len(piece[0]) else next(pieces)
            count = min(len(piece[0]), len(both[0]) - filled)
            for scores, drawn in zip(both, piece, strict=True):
                scores[filled : filled + count] = drawn[:count]
            piece, filled = tuple(drawn[count:] for drawn in piece), filled + count
        yield _labelled(config, job, start, both)


def _labelled(config: Config, job: Job, start: int, both: list[np.ndarray]) -> xr.Dataset:
    studies, _, readers, readings, _ = both[0].shape
    labels = (
        range(start, start + studies),
        list(job.model.modalities or ["A"]),
        range(readers),
        range(readings),
    )
    drawn = xr.Dataset(coords=dict(zip(_DIMS, labels, strict=True)))
    for truth, name in enumerate(("absent", "present")):
        drawn[name] = (*_DIMS, f"{name}_case"), both[truth]
        if patients := job.model.patients(job.cell):
            drawn.coords[f"{name}_patient"] = f"{name}_case", patients[truth]
    return drawn.assign_attrs(name=config.name, seed=str(config.seed))
