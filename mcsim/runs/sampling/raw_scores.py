"""The scores of simulated studies."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
import xarray as xr

from mcsim.common import limits
from mcsim.common.fields import Spec, whole
from mcsim.common.problems import validated
from mcsim.errors import InputError, keyword
from mcsim.model.model import Model
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_config
from mcsim.runs.config.points import Point
from mcsim.runs.config.schema import Config
from mcsim.runs.sampling.raw_marks import supplied_marks
from mcsim.simulation.job import Job
from mcsim.simulation.performance import Performance
from mcsim.simulation.rounds import MOST_VALUES
from mcsim.simulation.supply import Supply
from mcsim.simulation.variables import FOLDS
from mcsim.simulation.whole_studies import scores_in_study
from mcsim.stats.design import Design

_USUAL_BATCH_VALUES = 1 << 22
_DIMS = "replicate", "modality", "reader", "reading"

type Scores = tuple[np.ndarray, np.ndarray]
"""The absent and the present scores [study, modality, reader, reading, case]. NaN is unread."""


class _Request(Spec):
    replicates: Annotated[int, whole(1, limits.REPLICATES)] | None
    batch_size: Annotated[int, whole(1, limits.REPLICATES)] | None


def draw(
    config: ConfigSource, replicates: int | None = None, *, overrides: Overrides = None
) -> xr.Dataset:
    """The first studies of a run: the very scores that `run` measures with the same seed.

    With fewer readers or readings, they are the first readers and readings of the same studies,
    of which a design that is not fully crossed may leave other reads out. With missing reads, the
    studies have the run's masks too.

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
        What was not read is NaN. Where a patient has several cases, there are the coordinates
        ``absent_patient`` and ``present_patient``. A model with marks gives instead
        ``false_marks`` over case and site, and ``lesion_marks`` over present case and lesion. They
        are −∞ where there is no mark, and NaN also for a lesion that the case does not have.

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
    swept = [axis for axis, values in config.sweep.axes.items() if len(values) > 1]
    if swept:
        raise InputError(
            f"{config.name}: studies are drawn for one cell, and this sweeps {', '.join(swept)}; "
            f"choose one value of each with {keyword('overrides')}"
        )
    point = config.first_point()
    cell = point.cell
    total = request.replicates or config.studies
    scores = scores_in_study(config.model, cell)
    if config.model.marks:
        drawn = config.model.drawn_cell(cell)
        scores = config.model.readings(cell) * (2 * drawn.n0 + drawn.n1)
    size = min(request.batch_size or max(1, _USUAL_BATCH_VALUES // scores), total)
    if fault := limits.excess((size * scores, "scores at once", limits.DRAWN_VALUES)):
        raise InputError(f"{config.name}: {fault}; mcsim.draw_batches goes through fewer at a time")
    return _labelled_batches(config, point, total, size)


def supplied_scores(supply: Supply, design: Design) -> Iterator[Scores]:
    """A supply's studies on the model's own scale, up to a block at a time."""
    if supply.model.marks:
        yield from supplied_marks(supply, design)
        return
    fitting = max(1, _USUAL_BATCH_VALUES // scores_in_study(supply.model, supply.cell))
    at_once = min(supply.block_studies, supply.stop - supply.start, fitting)
    for batch, studies in supply.batches(design, at_once, ranks_only=False):
        absent, present = batch.as_arrays()
        yield absent[:studies], present[:studies]


def modality_labels(model: Model) -> list[str]:
    """A lone modality has no name, and is called A."""
    return list(model.modalities or ["A"])


def _first_studies(config: Config, point: Point, total: int) -> Iterator[Scores]:
    """The first studies of a run, in pieces of any size."""
    design = point.setup.design
    job = Job(config.model, point.cell, Performance(design, config.estimand), config.seed or 0)
    if job.n_masks == 1:
        for supply in job.supplies(0, total):
            yield from supplied_scores(supply, design)
        return
    start = 0
    while start < total:
        stop = min(job.rounds.around(start).stop, total)
        yield from _in_turn([_singly(own, design) for own in job.supplies(start, stop)])
        start = stop


def _singly(supply: Supply, design: Design) -> Iterator[Scores]:
    """A supply's studies one by one. Few are held, since every mask has such a supply open."""
    values = FOLDS * scores_in_study(supply.model, supply.cell)
    step = max(1, MOST_VALUES // values)
    for start in range(supply.start, supply.stop, step):
        part = replace(supply, start=start, stop=min(start + step, supply.stop))
        for absent, present in list(supplied_scores(part, design)):
            yield from zip(absent[:, None], present[:, None], strict=True)


def _in_turn(by_mask: list[Iterator[Scores]]) -> Iterator[Scores]:
    for studies in itertools.zip_longest(*by_mask):
        yield from filter(None, studies)


def _labelled_batches(config: Config, point: Point, total: int, size: int) -> Iterator[xr.Dataset]:
    pieces = _first_studies(config, point, total)
    spare_absent, spare_present = next(pieces)
    for start in range(0, total, size):
        studies = min(size, total - start)
        absent = np.empty((studies, *spare_absent.shape[1:]))
        present = np.empty((studies, *spare_present.shape[1:]))
        filled = 0
        while filled < studies:
            if not len(spare_absent):
                spare_absent, spare_present = next(pieces)
            count = min(len(spare_absent), studies - filled)
            absent[filled : filled + count], spare_absent = np.split(spare_absent, [count])
            present[filled : filled + count], spare_present = np.split(spare_present, [count])
            filled += count
        yield labelled(config, point, start, (absent, present))


def labelled(config: Config, point: Point, start: int, scores: Scores) -> xr.Dataset:
    studies, _, readers, readings, *_ = scores[0].shape
    drawn = xr.Dataset(
        coords={
            "replicate": range(start, start + studies),
            "modality": modality_labels(config.model),
            "reader": range(readers),
            "reading": range(readings),
        }
    )
    drawn.attrs = {"name": config.name, "seed": str(config.seed)}
    if config.model.marks:
        drawn["false_marks"] = (*_DIMS, "case", "site"), scores[0]
        drawn["lesion_marks"] = (*_DIMS, "present_case", "lesion"), scores[1]
        return drawn
    patients = config.model.patients(point.cell, point.setup.design)
    for truth, name in enumerate(("absent", "present")):
        drawn[name] = (*_DIMS, f"{name}_case"), scores[truth]
        if patients:
            drawn.coords[f"{name}_patient"] = f"{name}_case", patients[truth]
    return drawn
