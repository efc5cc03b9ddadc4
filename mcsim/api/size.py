"""`mcsim.size`"""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import xarray as xr

from mcsim.api.analyze import StudySource, TableSource
from mcsim.api.outputs import Outputs
from mcsim.common.files import PathLike
from mcsim.common.problems import picked
from mcsim.errors import InputError, keyword
from mcsim.planning.bases.from_assumptions import assumed_basis
from mcsim.planning.bases.from_pilot import pilot_basis
from mcsim.planning.basis import Basis
from mcsim.planning.size_request import EndpointName, SizeRequest
from mcsim.planning.sizing import Sizing
from mcsim.planning.tabulating import sized
from mcsim.runs.config.like_files import layout_of
from mcsim.runs.results.kinds import kind_of
from mcsim.runs.results.storage import mark_fresh_sizing
from mcsim.stats.real_layout import RealLayout
from mcsim.studies.analysing import analyse_tables
from mcsim.studies.analysis import Analysis
from mcsim.studies.analysis_request import Request
from mcsim.studies.tables.cells import is_number
from mcsim.studies.tables.loading import load_study
from mcsim.studies.tables.table_options import TableOptions
lazy from mcsim.api.result_files import load
lazy from mcsim.planning.bases.from_model import config_basis, result_basis
lazy from mcsim.runs.config.config_loading import ConfigSource
lazy from mcsim.runs.execution.workers import open_pool

_MODEL_SUFFIXES = ".yaml", ".yml", ".json", ".irm", ".nc"
_WITHOUT_SOURCE = "auc", "variability", "assume"


def size(
    source: StudySource | Analysis | ConfigSource | None = None,
    *,
    effect: float | Mapping[str, float] | str | None = None,
    power: float | None = None,
    width: float | None = None,
    alpha: float | None = None,
    margin: float | Mapping[str, float] | str | None = None,
    goal: float | Mapping[str, float] | str | None = None,
    endpoint: EndpointName | None = None,
    merit: str | Mapping[str, Any] | Callable[..., Any] | None = None,
    threshold: float | str | None = None,
    outcome: str | None = None,
    better: Literal["higher", "lower"] | None = None,
    fixed_readers: bool | None = None,
    fixed_cases: bool | None = None,
    algorithm: str | None = None,
    algorithm_threshold: float | str | None = None,
    reference: str | None = None,
    modalities: Sequence[str] | None = None,
    design: str | None = None,
    groups: int | None = None,
    like: StudySource | None = None,
    readings: int | None = None,
    per_patient: int | None = None,
    correlation: float | None = None,
    prevalence: float | None = None,
    readers: int | Sequence[int] | None = None,
    cases: int | Sequence[int] | None = None,
    auc: float | None = None,
    variability: Literal["low", "moderate", "high"] | None = None,
    assume: Mapping[str, float] | None = None,
    simulate: bool = False,
    cost: Mapping[str, float] | None = None,
    jobs: int | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | Sequence[str] | None = None,
    encoding: str | None = None,
    each: Literal["reader", "modality"] | None = None,
    scores: Sequence[str] | None = None,
    truth: TableSource | None = None,
    positive: str | Sequence[str] | None = None,
    levels: Sequence[str] | None = None,
    missing: float | str | Sequence[float | str] | None = None,
    reverse: str | Sequence[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    report: PathLike | None = None,
    csv: PathLike | None = None,
    save: PathLike | None = None,
    force: bool = False,
) -> Sizing:
    """Plan a study: its power, and the cases that it needs.

    With `readers` and `cases` and no `effect`, it gives the smallest effect that they can detect.

    Parameters
    ----------
    source : path, DataFrame, Analysis, dict, Config or xarray.Dataset, optional
        A pilot study or its analysis, a config, or a result. Without one, give `auc`.
    effect : float or dict, optional
        The true difference between two modalities, or one modality's true distance above its `goal`
        or above chance. By default it is a model's own, or 0 with a margin above 0. A pilot's own
        is mostly noise, and is never used. A dict such as ``{"sensitivity": 0.08, "specificity":
        0}`` gives each of several co-primary endpoints its own, and all of them must then pass.
    power : float, optional
        The power to reach; by default 0.8.
    width : float, optional
        Reach this full width of the interval instead. For one modality it is by default a tenth of
        the distance between the bounds, which is 0.1 for the AUC.
    alpha : float, optional
        The two-sided significance level. By default the source's, or else 0.05.
    margin : float or dict, optional
        Show non-inferiority within this margin, or with 0 superiority. A dict gives each endpoint
        its own. By default that of an analysis or a config.
    goal : float or dict, optional
        Show that one modality exceeds this value. A dict gives each endpoint its own. By default
        that of an analysis or a config.
    endpoint : "auc", "sensitivity", "specificity", "both", "ppv", "npv" or "accuracy", optional
        What is tested; the last three need a pilot. By default it is the endpoints that a dict
        names, or else the source's figure of merit, or else both rates if there is a threshold, or
        else the AUC.
    merit : str, dict or callable, optional
        A figure of merit to size for in place of an `endpoint`, as in `analyze`.
    threshold : float or str, optional
        The lowest score that is called positive. By default that of an analysis.
    outcome : str, optional
        Size for the mean of this column of a pilot's table, as in `analyze`. By default that of an
        analysis.
    better : "higher" or "lower", optional
        Which values of the `outcome` are better, for a `margin` or a `goal`. If lower, a gain is a
        negative `effect`. By default as in an analysis.
    fixed_readers : bool, optional
        Conclude about the study's readers alone. By default as in an analysis.
    fixed_cases : bool, optional
        Conclude about the study's cases alone, and find the readers that they need. The cases are
        a pilot's own, unless `cases` is given. By default as in an analysis.
    algorithm : str, optional
        A pilot's reader, or a model's modality, to compare with the readers.
    algorithm_threshold : float or str, optional
        A pilot's algorithm's own `threshold`. By default that of an analysis.
    reference : str, optional
        The modality that the other is compared with. By default that of an analysis, or a model's
        second. Without one, a pilot's margin is planned for the harder direction.
    modalities : sequence of str, optional
        One modality to size for, or two to compare. By default all of the source's.
    design : str, optional
        "crossed", "crossover", "unpaired-cases", "unpaired-readers" or "unpaired". By default a
        config keeps its own design, and a pilot is planned as crossed. If the pilot's modalities
        did not share their readers or their cases, the plan's do not either.
    groups : int, optional
        Divide the readers into so many groups, each of which reads its own share of the cases.
    like : path or DataFrame, optional
        A real study, whose pattern of who read what is carried to each size. If it is the source
        too, it is read in the same way. By default a config's.
    missing : float, str or sequence, optional
        A number between 0 and 1 is the chance that a read of the planned study is missing; by
        default a config's. Anything else is a word in a pilot's table, as in `analyze`.
    readings : int, optional
        How often each reader reads each case. By default as in the source.
    per_patient : int, optional
        Plan for so many cases a patient, where the source has one.
    correlation : float, optional
        The share of a case's effect that those cases have in common; by default 0.5.
    prevalence : float, optional
        The share of signal-present cases. By default the source's.
    readers, cases : int or sequence of int, optional
        The numbers of readers, and of cases in all, to tabulate.
    auc : float, optional
        With no source: the AUC that is expected of the standard modality.
    variability : "low", "moderate" or "high", optional
        With no source: how much readers and cases vary; by default moderate.
    assume : dict, optional
        With no source: any of reader_sd, effect_sd, r1, r2, r3, sensitivity and specificity.
    simulate : bool
        Check each size by simulating the study and its analysis. Where the power falls over a
        point short, or is over 3 points from the formula's, the simulation sets the size. One whose
        test errs too often is withdrawn.
    cost : dict, optional
        The prices of a ``reader``, a ``case`` and a ``read``, and any extra for a ``present`` case.
        The cheapest design that reaches the target is then found.
    jobs : int, optional
        The most local processes to use for any simulation. By default all the available cores.
    columns, sheet, encoding, each, scores, truth, positive, levels, reverse : optional
        For a pilot's table, as in `analyze`.
    overrides : dict, optional
        For a config, as in `load_config`.
    report, csv : str or path, optional
        Where to write the plan as one HTML page, and its numbers as a table.
    save : str or path, optional
        Where to save the sizing, as `save` does.
    force : bool
        Let these replace files that mcsim did not write.

    Returns
    -------
    Sizing

    Examples
    --------
    >>> int(mcsim.size("examples/pilot.csv", effect=0.05, readers=10).cases_needed[0])
    138
    """
    arguments = locals()
    if jobs is not None:
        with open_pool(jobs, None):  # which refuses a bad number, even if no worker is needed
            pass
    estimand = picked(Request, {"merit": merit}).merit
    share, arguments["missing"] = _share_and_words(missing, _is_table(source))
    layout = None if like is None else _layout(like, arguments)
    request = picked(SizeRequest, arguments | {"merit": estimand, "missing": share, "like": layout})
    outputs = Outputs.claimed(report, csv, force, "sizing", save)
    sizing = sized(_basis(source, request, arguments), request)
    mark_fresh_sizing(sizing)
    outputs.write(sizing)
    return sizing


def _share_and_words(missing: Any, has_table: bool) -> tuple[Any, Any]:
    """What `missing` gives: the planned share of missing reads, and a table's words for one."""

    def is_share(value: Any) -> bool:
        if not has_table:
            return is_number(value)
        return isinstance(value, Real) and 0 < float(value) < 1

    given = list(missing) if isinstance(missing, list | tuple) else [missing]
    shares = [value for value in given if is_share(value)]
    if not shares:
        return None, missing
    if len(shares) > 1:
        raise InputError(f"{keyword('missing')}: give one share of missing reads, not several")
    return shares[0], [value for value in given if not is_share(value)] or None


def _layout(like: Any, arguments: dict[str, Any]) -> RealLayout:
    """That of a real study. The options for a table are the source's, so only it gets them."""
    source = arguments["source"]
    are_paths = all(isinstance(own, str | os.PathLike) for own in (like, source))
    if like is source or (are_paths and Path(like).resolve() == Path(source).resolve()):
        options = picked(TableOptions, arguments)
        loaded = load_study(like, options, arguments["algorithm"], outcome=arguments["outcome"])
    else:
        loaded = load_study(like, TableOptions())
    return layout_of(loaded.study)


def _is_table(source: Any) -> bool:
    """Whether a source holds a pilot's reads, and not a config, a result or an analysis."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() not in _MODEL_SUFFIXES
    if isinstance(source, dict):
        are_tables = [isinstance(own, pd.DataFrame | os.PathLike | str) for own in source.values()]
        return bool(source) and all(are_tables)
    return isinstance(source, pd.DataFrame | list | tuple)


def _basis(source: Any, request: SizeRequest, arguments: dict[str, Any]) -> Basis:
    is_saved = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".nc"
    if is_saved and not arguments["overrides"]:
        source = load(source)
    is_table = _is_table(source)
    is_analysis = isinstance(source, Analysis)
    if is_analysis and arguments["outcome"] not in (None, source.request.outcome):
        raise InputError(
            f"{source.study.name}: was analysed without this {keyword('outcome')}; pass its table"
        )
    applies = {
        **dict.fromkeys(TableOptions.model_fields, is_table),
        "outcome": is_table or is_analysis,
        "better": is_table or is_analysis,
        "algorithm_threshold": is_table or is_analysis,
        "overrides": not (source is None or is_table or is_analysis),
        **dict.fromkeys(_WITHOUT_SOURCE, source is None),
    }
    for name, is_allowed in applies.items():
        if not is_allowed and arguments.get(name) is not None:
            where = "without a source" if source is None else "to this source"
            raise InputError(f"{keyword(name)} does not apply {where}")
    if source is None:
        return assumed_basis(request)
    if is_table:
        asked = Request.model_construct(  # its values have been validated
            algorithm=request.algorithm,
            merit=request.merit,
            outcome=picked(Request, {"outcome": arguments["outcome"]}).outcome,
            threshold=request.threshold,
            algorithm_threshold=request.algorithm_threshold,
        )
        return pilot_basis(analyse_tables(source, picked(TableOptions, arguments), asked), request)
    if is_analysis:
        return pilot_basis(source, request)
    is_result = kind_of(source) or isinstance(source, xr.Dataset | xr.DataArray)
    if is_result and not arguments["overrides"]:
        return result_basis(source, request)
    return config_basis(source, request, arguments["overrides"])
