"""`mcsim.calibrate`"""

from collections.abc import Mapping, Sequence
from typing import Literal

from mcsim.api.analyze import StudySource, TableSource
from mcsim.common.files import PathLike, claim, writing
from mcsim.common.problems import picked
from mcsim.common.seals import blank_seal
from mcsim.errors import InputError, keyword
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.twins.calibration import Calibration, calibrated
from mcsim.studies.analysing import analyse_tables
from mcsim.studies.analysis import Analysis
from mcsim.studies.analysis_request import Request
from mcsim.studies.direction import refuse_reversed
from mcsim.studies.tables.table_options import TableOptions


def calibrate(
    pilot: StudySource | Analysis,
    output: PathLike | None = None,
    *,
    modalities: Sequence[str] | None = None,
    algorithm: str | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | Sequence[str] | None = None,
    encoding: str | None = None,
    each: Literal["reader", "modality"] | None = None,
    scores: Sequence[str] | None = None,
    truth: TableSource | None = None,
    positive: str | Sequence[str] | None = None,
    levels: Sequence[str] | None = None,
    missing: str | Sequence[str] | None = None,
    reverse: str | Sequence[str] | None = None,
    force: bool = False,
) -> Calibration:
    """Fit a normal model to a pilot, with ratings and unequal variances where it has them.

    A free-response pilot gives a model with marks.

    Parameters
    ----------
    pilot : path, DataFrame or Analysis
        Anything that `analyze` takes, or what it returns.
    output : str or path, optional
        Where to write the config as YAML.
    modalities : sequence of str, optional
        Those to fit. By default all.
    algorithm : str, optional
        The ID of one reader to set apart.
    columns, sheet, encoding, each, scores, truth, positive, levels, missing, reverse : optional
        For the pilot's table, as in `analyze`.
    force : bool
        Replace a file that mcsim did not write, or that has been edited.

    Returns
    -------
    Calibration
        A config with the pilot's sizes as its sweep.

    Examples
    --------
    >>> model = mcsim.calibrate("examples/pilot.csv")
    >>> mcsim.predict(model).mu.values.round(3).tolist()
    [0.931, 0.913, 0.018]
    """
    arguments = locals()
    if output is not None:
        claim(output, "model", force)
    if isinstance(pilot, Analysis):
        for name in ("algorithm", *TableOptions.model_fields):
            if arguments.get(name) is not None:
                raise InputError(f"{keyword(name)} does not apply to an analysis")
    else:
        pilot = analyse_tables(pilot, picked(TableOptions, arguments), picked(Request, arguments))
    refuse_reversed(pilot.study)
    names = pilot.study.modalities
    request = picked(SizeRequest, {"modalities": modalities})
    config = calibrated(pilot, request.chosen(pilot["source"], names, most=len(names)))
    if output is not None:
        with writing(output, "model", force) as draft:
            draft.write_text(f"{config.to_yaml()}# {blank_seal('model')}\n", "utf-8")
    return config
