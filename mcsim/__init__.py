"""Monte Carlo simulation, analysis and sizing of multi-reader, multi-case ROC studies."""

import importlib
from typing import Any

from mcsim.errors import InputError as InputError
from mcsim.errors import RunError as RunError

__version__ = "0.2.0"

# Names load on first use, since the libraries behind them take seconds to import.
_HOMES = {
    "Config": "config.schema",
    "load_config": "config.load",
    "run": "execution.experiment",
    "predict": "execution.experiment",
    "load": "results.storage",
    "save": "results.storage",
    "verdict": "results.agreement",
    "table": "reporting.table",
    "export": "reporting.export",
    "broken_constraints": "results.constraints",
    "floors": "results.extrapolation",
    "prevalence_form": "results.extrapolation",
    "best_split": "results.extrapolation",
    "fit_coefficients": "results.fit",
    "linear_terms": "simulation.linear_model",
    "sample_images": "simulation.gallery",
    "estimate_cost": "execution.dry_run",
    "analyze": "studies.analysis",
    "size": "planning.sizing",
    "sample": "simulation.sample",
    "plot": "figures.sets",
    "wilcoxon": "analysis.wilcoxon",
}
__all__ = ["InputError", "RunError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name == "figures":
        return importlib.import_module("mcsim.figures")
    if name not in _HOMES:
        raise AttributeError(f"module 'mcsim' has no attribute '{name}'")
    return getattr(importlib.import_module(f"mcsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
