"""`mcsim.score`"""

from typing import Annotated, Any

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.common.blas import one_blas_thread
from mcsim.common.fields import Spec, whole
from mcsim.common.problems import validated
from mcsim.errors import InputError, keyword
from mcsim.model.imaging.stacks import TRUTHS, ImageStacks
from mcsim.model.pipeline import as_written
from mcsim.model.stages import Pipeline
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_with_sizes
from mcsim.runs.config.schema import Config
from mcsim.runs.sampling.raw_scores import modality_labels
from mcsim.simulation.drawing.every_image import EveryImage
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Draws
from mcsim.simulation.measurement import SWEEP
from mcsim.stats.design import Cell, Design

# For a config that gives none. The stacks decide the numbers of cases, so any will do.
_SIZES = {"n_readers": 1, "n0": 2 * limits.MODALITIES, "n1": 2 * limits.MODALITIES}


class _Request(Spec):
    readers: Annotated[int, whole(1, limits.PAIRED_ROWS)] | None


def score(
    config: ConfigSource, readers: int | None = None, *, overrides: Overrides = None
) -> pd.DataFrame:
    """Train a model's observers, and have them score every test image of its stacks.

    Nothing is resampled, and no observer has been trained on an image that it scores.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        Anything that `load_config` takes, with cases of kind ``image_stacks``. It needs no
        ``sweep``. Of the sizes, only ``n_readers`` and ``k`` apply.
    readers : int, optional
        How many trainings or perturbations of each observer. By default the sweep's
        ``n_readers``, or else 1.
    overrides : dict, optional
        Values by dotted key that replace the config's.

    Returns
    -------
    pandas.DataFrame
        One row a read, ready for `analyze`. A ``case`` such as "present 7" is that stack's image
        of that index, and its ``patient`` is its ID in any ``groups``. ``attrs`` has the seed.

    Examples
    --------
    >>> import numpy as np
    >>> noise = np.random.default_rng(0).normal(size=(2, 40, 8, 8))
    >>> cases = {"kind": "image_stacks", "absent": noise[0], "present": noise[1] + 0.2}
    >>> mcsim.score({"model": {"cases": cases, "readers": {"kind": "npw"}}}).shape
    (40, 5)
    """
    request = validated(_Request, readers=readers)
    config = load_with_sizes(config, overrides, _SIZES).seeded()
    design = _checked_design(config)
    stacks = _checked_stacks(config)
    labels = modality_labels(config.model)
    pairs = zip(labels, stacks, strict=True)
    images = [_test_images(own, label, design) for label, own in pairs]
    _check_patients(config, images)
    cell = _checked_cell(config, request.readers, max(map(len, images)))

    parts = []
    for pipeline, label, cases in zip(as_written(config.model), labels, images, strict=True):
        for (reader, reading), scores in _readings(pipeline, cell, config.seed or 0).items():
            read = {"reader": reader + 1, "modality": label, "reading": reading + 1}
            parts.append(cases.assign(score=scores, **read))
    columns = ["reader", "modality", "case", "truth", "score"]
    if cell.k > 1:
        columns.append("reading")
    if any(own.groups is not None for own in stacks):
        columns.append("patient")
    table = pd.concat(parts, ignore_index=True)[columns]
    table.attrs["seed"] = config.seed
    return table


def _checked_design(config: Config) -> Design:
    """The design of a config that describes one study, in which every reader reads every image."""
    axes = config.sweep.parameters
    if swept := [axis for axis, values in axes.items() if len(values) > 1]:
        raise InputError(
            f"{config.name}: sweeps {', '.join(swept)}; choose one value of each with "
            f"{keyword('overrides')}, or make each a modality"
        )
    designs = {point.setup.design for point in config.points[0]}
    design = designs.pop()
    with_paired_cases = design.model_copy(update={"paired_absent": True, "paired_present": True})
    if designs or not with_paired_cases.crossed:
        raise InputError(
            f"{config.name}: every reader scores every test image, so there can be one design, "
            "which sets only paired_absent and paired_present"
        )
    return design


def _checked_stacks(config: Config) -> list[ImageStacks]:
    """Each modality's test images."""
    model = config.model
    if model.marks:
        raise InputError(f"{config.name}: has marks, but each test image gets one score")
    stacks = []
    for name, layer in zip(model.names, model.own_layers, strict=True):
        place = f"{config.name}: modality '{name}'" if name else config.name
        cases = model.cases or layer.cases
        if not isinstance(cases, ImageStacks) or (model.cases and layer.cases):
            raise InputError(
                f"{place}: only cases of kind image_stacks can be scored, with none added to "
                "them; `sample` simulates a study of any model"
            )
        if model.has_learner:
            cases = cases.held_out()
            if leak := cases.leak():
                raise InputError(f"{place}: {leak}")
        stacks.append(cases)
    return stacks


def _test_images(stacks: ImageStacks, modality: str, design: Design) -> pd.DataFrame:
    """The case, truth and patient of each. Without groups, a case is its own patient."""
    parts = []
    for truth, is_paired in enumerate([design.paired_absent, design.paired_present]):
        ending = "" if is_paired else f" of {modality}"
        cases = [f"{TRUTHS[truth]} {number}{ending}" for number in stacks.numbers(truth)]
        patients = stacks.group_ids(truth) or cases
        parts.append(pd.DataFrame({"case": cases, "truth": truth, "patient": patients}))
    return pd.concat(parts, ignore_index=True)


def _check_patients(config: Config, images: list[pd.DataFrame]) -> None:
    known = pd.concat(images).drop_duplicates()
    if len(disputed := known.case[known.case.duplicated()]):
        raise InputError(
            f"{config.name}: image {disputed.iloc[0]} is one case in every modality, so their "
            "stacks need the same groups"
        )


def _checked_cell(config: Config, readers: int | None, cases: int) -> Cell:
    """The study's readers and readings. Its numbers of cases have no use."""
    cells = {
        cell._replace(n_readers=readers or cell.n_readers, n0=1, n1=1)
        for cell in config.sweep.cells
    }
    cell = cells.pop()
    if cells:
        raise InputError(
            f"{config.name}: sweeps n_readers or k; give {keyword('readers')}, or choose one value "
            f"with {keyword('overrides')}"
        )
    rows = config.model.readings(cell)
    if fault := limits.excess(
        (rows, "readings", limits.PAIRED_ROWS), (rows * cases, "scores", limits.HELD_VALUES)
    ):
        raise InputError(f"{config.name}: {fault}")
    return cell


def _readings(pipeline: Pipeline, cell: Cell, seed: int) -> dict[tuple[int, int], Any]:
    """By reader and reading, the scores of the absent images and then of the present ones."""
    nest = Nest.of(cell)
    sampler = EveryImage(pipeline, nest, (seed, SWEEP), Draws())
    kind = float if pipeline.thresholds is None else int
    with one_blas_thread():
        return {
            row: sampler.scores(np.concatenate(reading, dtype=float)).ravel().astype(kind)
            for row, reading in zip(nest.rows(), sampler.block(studies=1), strict=True)
        }
