"""What a sizing starts from, whether that is a pilot study or a model."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.analysis.coefficients import common_readers
from mcsim.config.load import load_config
from mcsim.data.batch import Layout
from mcsim.data.options import TableOptions
from mcsim.errors import InputError, keyword, suggestion
from mcsim.execution.experiment import predict
from mcsim.planning.pilot_error import plausible_coefficients
from mcsim.results import storage
from mcsim.results.kinds import RESULTS, kind_of, require
from mcsim.simulation.predicted import COEFFICIENTS
from mcsim.studies.analysis import analyse_tables
from mcsim.studies.endpoints import contrasts
from mcsim.studies.request import Request
from mcsim.studies.result import Analysis

_CONFIG_SUFFIXES = (".yaml", ".yml", ".json", ".irm")


class Choices(NamedTuple):
    """What the user has chosen. None stands for the source's."""

    modalities: Sequence[str] | None
    readings: int | None
    prevalence: float | None


@dataclass(frozen=True)
class Basis:
    name: str
    contrast: str
    is_difference: bool
    mean: float  # the AUC, or the difference
    coefficients: np.ndarray  # α1..α7, with the averaging over readings already in α5..α7
    readings: int
    prevalence: float
    test: Mapping[str, Any]
    """The settings of the source's own analysis: any of alpha, margin and fixed_readers."""
    plausible: np.ndarray | None = None
    """[draw, 7]: other coefficients that a pilot allows. None for a model."""


def sizing_basis(source: Any, choices: Choices, options: Mapping[str, Any]) -> Basis:
    suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None
    is_table = isinstance(source, pd.DataFrame) or suffix not in (None, ".nc", *_CONFIG_SUFFIXES)
    is_analysis = isinstance(source, Analysis)
    own = {"columns", "sheet", "encoding"} if is_table else set() if is_analysis else {"overrides"}
    if foreign := sorted(options.keys() - own):
        raise InputError(f"{keyword(foreign[0])} does not apply to this source")
    if is_table or is_analysis:
        return _from_pilot(
            analyse_tables(source, TableOptions(**options), Request()) if is_table else source,
            choices,
        )
    if suffix == ".nc" and not options:
        source = storage.load(source)
    if kind_of(source) or isinstance(source, xr.Dataset | xr.DataArray):
        require(source, *RESULTS)
    if not isinstance(source, xr.Dataset) or options:
        source = predict(load_config(source, options.get("overrides")))
    return _from_model(source, choices)


def _chosen_modalities(name: str, names: list[str], chosen: Sequence[str] | None) -> list[str]:
    """One modality, or the two of a difference, in the source's order."""
    chosen = [str(m) for m in ([chosen] if isinstance(chosen, str) else chosen or names)]
    if unknown := [modality for modality in chosen if modality not in names]:
        raise InputError(f"{name}: has no modality '{unknown[0]}'; {suggestion(unknown[0], names)}")
    if len(chosen) > 2 or len(set(chosen)) < len(chosen):
        raise InputError(
            f"{name}: choose one or two of {', '.join(names)} with {keyword('modalities')}"
        )
    return sorted(chosen, key=names.index)


def _the_only(name: str, values: Any, what: str) -> Any:
    distinct = np.unique(values)
    if len(distinct) > 1:
        listed = ", ".join(f"{value:.3g}" for value in distinct[:6])
        raise InputError(
            f"{name}: has several values for the {what} ({listed}); choose one with {keyword(what)}"
        )
    return distinct.item()


def _usual_readings(layout: Layout, rows: np.ndarray) -> np.ndarray:
    """How often a reader most commonly read a case; several numbers if they are as common."""
    read = np.hstack(layout.read)[rows]
    starts = np.flatnonzero(np.diff(layout.unit[rows], prepend=-1))
    counts = np.bincount(np.add.reduceat(read, starts, dtype=np.int32).ravel())[1:]
    return np.flatnonzero(counts == counts.max()) + 1


def _from_pilot(analysis: Analysis, choices: Choices) -> Basis:
    name, study, settings = analysis["source"], analysis.study, analysis["settings"]
    chosen = _chosen_modalities(name, study.modalities, choices.modalities)
    indices, label = [study.modalities.index(m) for m in chosen], " - ".join(chosen)
    if settings["threshold"] is not None:
        raise InputError(
            f"{name}: was analysed at a threshold, and sensitivity and specificity cannot be "
            "sized; to size the AUC, analyse it without one"
        )
    if study.algorithms & set(indices):
        raise InputError(f"{name}: '{label}' involves an algorithm, which cannot be sized")
    entry, layout = contrasts(analysis)[label], study.batch.layout
    if None in entry["alpha"]:
        raise InputError(
            f"{name}: cannot give all coefficients of '{label}'. A pilot needs two or more "
            "readers who read some of the same cases, in each modality and across them."
        )
    rows = np.flatnonzero(np.isin(layout.modality, indices))
    readings = choices.readings or _the_only(name, _usual_readings(layout, rows), "readings")
    alpha, delta = np.array(entry["alpha"]), np.array(entry["delta"] or [None] * 3, float)
    if readings > 1 and np.isnan(delta).any():
        raise InputError(
            f"{name}: has no repeated readings in each modality, so it cannot tell what "
            f"{readings} readings would gain"
        )
    contrast = np.zeros(len(study.modalities))
    contrast[indices] = (1, -1)[: len(indices)]
    as_read = _averaged(alpha, np.nan_to_num(delta), 1 / layout.share[rows].mean())
    planned = _averaged(alpha, np.nan_to_num(delta), readings)
    n0, n1 = (read[rows].any(axis=0).sum() for read in layout.read)
    return Basis(
        name,
        label,
        is_difference=len(chosen) == 2,
        mean=entry["estimate"],
        coefficients=planned,
        readings=readings,
        prevalence=choices.prevalence or n1 / (n0 + n1),
        test=dict(settings),
        plausible=plausible_coefficients(
            study.batch, contrast, common_readers(layout, contrast), as_read, planned
        ),
    )


def _averaged(alpha: np.ndarray, delta: np.ndarray, readings: float) -> np.ndarray:
    """α1..α7 of one reading, as they become for the mean of several."""
    return alpha - np.append(np.zeros(4), delta) * (1 - 1 / readings)


def _from_model(result: xr.Dataset, choices: Choices) -> Basis:
    name = result.attrs["name"]
    if (
        "alpha" not in result
        or not result.attrs["fully_crossed"]
        or not result.attrs["independent_cases"]
    ):
        raise InputError(
            f"{name}: sizing is for the AUC of fully crossed studies of independent cases; for "
            "another design, run the config with `analysis: true`"
        )
    require(result, *RESULTS, needs=COEFFICIENTS)
    if result.sizes.get("modality") == 1:
        result = result.squeeze("modality")
    if "modality" in result.dims:
        names = result["modality"].values[~result["is_difference"].values].tolist()
        label = " - ".join(_chosen_modalities(name, names, choices.modalities))
        if label not in result["modality"]:
            raise InputError(f"{name}: this selection lacks '{label}'")
        result = result.sel(modality=label)
    elif choices.modalities:
        raise InputError(f"{name}: has no modalities to choose from")
    if result["mu"].size > 1:
        axis = max(result["mu"].dims, key=result.sizes.__getitem__)
        raise InputError(f"{name}: sweeps {axis}; choose one value with {keyword('overrides')}")
    readings = choices.readings or _the_only(name, result["k"], "readings")
    shares = result.coords.get("prevalence", result["n1"] / (result["n0"] + result["n1"]))
    return Basis(
        name,
        contrast=result["modality"].item() if "modality" in result.coords else "",
        is_difference=bool(result.coords.get("is_difference", False)),
        mean=result["mu"].item(),
        coefficients=_averaged(
            result["alpha"].values.ravel(), result["delta"].values.ravel(), readings
        ),
        readings=readings,
        prevalence=choices.prevalence or _the_only(name, shares, "prevalence"),
        test=json.loads(result.attrs["config"]).get("analysis") or {},
    )
