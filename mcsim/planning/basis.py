"""The coefficients that a sizing starts from, whether of a pilot study or of a model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.config.load import load_config
from mcsim.errors import InputError, suggestion
from mcsim.execution.experiment import predict
from mcsim.results import storage
from mcsim.studies.analysis import Analysis, analyze
from mcsim.studies.report import contrasts

_CONFIG_SUFFIXES = (".yaml", ".yml", ".json", ".irm")


@dataclass(frozen=True)
class Basis:
    name: str
    contrast: str
    alpha: np.ndarray  # α1..α7, with any averaging over readings already in α5..α7
    difference: float | None  # None for a single modality
    prevalence: float


def sizing_basis(
    source: Any, modalities: Sequence[str] | None, options: Mapping[str, Any]
) -> Basis:
    suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None
    is_pilot = isinstance(source, pd.DataFrame) or suffix not in (None, ".nc", *_CONFIG_SUFFIXES)
    own = {"columns", "sheet", "encoding"} if is_pilot else {"overrides"}
    for option in options.keys() - own:
        raise InputError(f"'{option}' does not apply to this source")
    if is_pilot or isinstance(source, Analysis):
        return _from_pilot(analyze(source, **options) if is_pilot else source, modalities)
    if suffix == ".nc" and not options:
        source = storage.load(source)
    if not isinstance(source, xr.Dataset) or options:
        source = predict(load_config(source, options.get("overrides")))
    return _from_model(source, modalities)


def _choose(name: str, names: list[str], chosen: Sequence[str] | None) -> str:
    """The name of the modality or the difference."""
    chosen = [str(m) for m in ([chosen] if isinstance(chosen, str) else chosen or names)]
    for modality in set(chosen) - set(names):
        raise InputError(f"{name}: has no modality '{modality}'; {suggestion(modality, names)}")
    if len(chosen) > 2 or len(set(chosen)) < len(chosen):
        raise InputError(f"{name}: choose one or two of {', '.join(names)} with --modality")
    return " - ".join(sorted(chosen, key=names.index))


def _from_pilot(analysis: Analysis, modalities: Sequence[str] | None) -> Basis:
    name, study = analysis["source"], analysis.study
    contrast = _choose(name, study.modalities, modalities)
    entry = contrasts(analysis)[contrast]
    if None in entry["alpha"]:
        raise InputError(
            f"{name}: cannot give all coefficients of '{contrast}'. A pilot needs two or more "
            "readers who read some of the same cases, in each modality and across them."
        )
    n0, n1 = study.absent.shape[1], study.present.shape[1]
    difference = entry["estimate"] if "modalities" in entry else None
    return Basis(name, contrast, np.array(entry["alpha"]), difference, n1 / (n0 + n1))


def _from_model(result: xr.Dataset, modalities: Sequence[str] | None) -> Basis:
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
    contrast, difference = "", None
    if "modality" in result.dims:
        names = result["modality"].values[~result["is_difference"].values].tolist()
        contrast = _choose(name, names, modalities)
        result = result.sel(modality=contrast)
        difference = result["mu"].values.flat[0] if result["is_difference"] else None
    if result["mu"].size > 1:
        raise InputError(f"{name}: sweeps {result['mu'].dims[0]}; choose one value with --set")
    alpha, k = result["alpha"].values.ravel().copy(), np.ravel(result["k"])[0]
    alpha[4:] -= (1 - 1 / k) * result["delta"].values.ravel()
    n0, n1 = (np.ravel(result[size])[0] for size in ("n0", "n1"))
    return Basis(name, contrast, alpha, difference, n1 / (n0 + n1))
