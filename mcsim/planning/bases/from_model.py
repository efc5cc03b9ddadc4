"""A basis from a config or a result."""

import json
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import xarray as xr

from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Basis, Endpoint, estimand_of, sized_method, the_only
from mcsim.planning.pilot import without_negatives
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.twins.fitting import fitted
from mcsim.planning.twins.target import Target, as_rate
from mcsim.planning.twins.twin import Twin
from mcsim.runs.config.axes import setting_keys
from mcsim.runs.config.config_loading import Overrides, load_config
from mcsim.runs.config.schema import Config
from mcsim.runs.execution.driver import Driver
from mcsim.runs.execution.schedule import Plan
from mcsim.runs.execution.workers import open_pool
from mcsim.runs.results.kinds import RESULTS, require
from mcsim.runs.results.selection import ten
from mcsim.simulation.predicting.predicted import COEFFICIENTS
from mcsim.stats.design import Cell, Design
from mcsim.stats.theory import expansion
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import TEN
from mcsim.studies.thresholds import numeric_threshold

_USUAL_STUDY = Cell(8, 50, 50)  # at which a twin is fitted
_MOST_THRESHOLDS = 40


def _origin(name: str) -> str:
    return (
        f"The variances were those of the model {name}, by the expansion of Clarkson et al. (2006)."
    )


def _endpoint(name: str, target: Target, exact: Twin | None = None) -> Endpoint:
    @cache
    def twin() -> Twin:
        if name == "auc":
            return exact or fitted(target)
        return fitted(as_rate(target, estimand_of(name).truths[0]))

    return Endpoint(name, target.moments, twin)


def _test(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    test = settings.get("analysis") or {}
    return test | {"method": sized_method(name, test.get("methods") or [])}


def _pairs_of(chosen: list[int], modalities: int) -> np.ndarray:
    return np.flatnonzero(np.isin(np.triu_indices(modalities), chosen).all(axis=0))


def config_basis(source: Any, request: SizeRequest, overrides: Overrides) -> Basis:
    config = load_config(source, overrides).seeded(0)
    name, model, threshold = config.name, config.model, request.threshold
    if swept := [axis for axis, values in config.sweep.parameters.items() if len(values) > 1]:
        raise InputError(f"{name}: sweeps {swept[0]}; choose one value with {keyword('overrides')}")
    if config.merit and config.merit.kind != "auc" and request.endpoint is None:
        if config.merit.kind not in ("sensitivity", "specificity"):
            raise InputError(f"{name}: only the AUC, sensitivity and specificity can be sized")
        request = request.model_copy(update={"endpoint": config.merit.kind})
    if threshold is None and request.endpoint != "auc":
        threshold = getattr(config.merit, "threshold", None)
    if request.modalities and not model.modalities:
        raise InputError(f"{name}: has no modalities to choose from")
    chosen = request.chosen(name, list(model.names))
    names = tuple(model.names[index] for index in chosen)
    design = _design(config, request, names)
    _, n0, n1, k = np.transpose(config.sweep.cells)
    readings = request.readings or the_only(name, k, "readings")
    exact = None
    if (form := model.normal_form) and len(model.thresholds or ()) <= _MOST_THRESHOLDS:
        form = form._replace(separation=form.separation[chosen], own=form.own[chosen])
        exact = Twin(names, form, model.thresholds or (), per_patient=model.per_patient)
    endpoints = []
    for endpoint in request.endpoints(name, threshold is not None, [0, 1]):
        of_all = _predicted(config, endpoint, threshold)
        pairs = _pairs_of(chosen, len(of_all.means))
        moments = Moments(of_all.means[chosen], of_all.coefficients[pairs], of_all.terms)
        target = Target(
            names, moments, Design(algorithm=design.algorithm), _USUAL_STUDY._replace(k=readings)
        )
        endpoints.append(_endpoint(endpoint, _by_patient(target, model.per_patient), exact))
        endpoints[-1] = replace(endpoints[-1], moments=moments)
    prevalence = request.prevalence or the_only(
        name, config.sweep.prevalence or n1 / (n0 + n1), "prevalence"
    )
    test = _test(name, config.describe())
    return Basis(
        name,
        names,
        endpoints,
        design,
        readings,
        prevalence,
        test,
        _origin(name),
        per_patient=model.per_patient,
    )


def _by_patient(target: Target, per_patient: int) -> Target:
    """With the terms of one patient, as a clustered pilot gives them."""
    if per_patient == 1:
        return target
    moments = target.moments
    weights = expansion.weights(1, per_patient, per_patient, 1, per_patient)
    by_patient = Moments(
        moments.means, (moments.coefficients * weights) @ moments.terms.onto_ten, TEN
    )
    sizes = per_patient, per_patient
    return replace(target, moments=by_patient, cases_a_patient=sizes, by_case=moments.only(TEN))


def _design(config: Config, request: SizeRequest, names: tuple[str, ...]) -> Design:
    design = config.design
    if request.algorithm is not None:
        design = load_config(config, {"design.algorithm": request.algorithm}).design
    if names == (design.algorithm,):
        raise InputError(
            f"{config.name}: an algorithm is planned for against readers, and not alone"
        )
    if len(names) == 1:
        return Design(groups=design.groups, workloads=design.workloads)
    return design if design.algorithm in names else design.model_copy(update={"algorithm": None})


def _predicted(config: Config, endpoint: str, threshold: Any) -> Moments:
    merit = None
    if endpoint != "auc":
        merit = {"kind": endpoint, "threshold": numeric_threshold(threshold)}
    plan = Plan(load_config(config, {"merit": merit, "analysis": False}), simulate=False)
    if plan.works:
        with open_pool(None, None) as pool:
            Driver(plan.works, pool, progress=True).run()
    return plan.predictions[0][0].moments


def result_basis(result: xr.Dataset, request: SizeRequest) -> Basis:
    """From its own coefficients if they will do, and otherwise from its config."""
    require(result, *RESULTS)
    name, settings = result.attrs["name"], json.loads(result.attrs["config"])
    names = list(settings["model"].get("modalities") or [""])
    if "modality" in result.coords and result["modality"].size == 1 and not request.modalities:
        label = result["modality"].item()
        pairs = ([a, b] for a in names for b in names if f"{a} - {b}" == label)
        request = request.model_copy(update={"modalities": next(pairs, [label])})
    chosen = tuple(names[index] for index in request.chosen(name, names))
    labels = [*chosen, " - ".join(chosen)] if chosen[1:] else [*chosen]
    defaults: dict[str, Any] = {
        "readings": request.readings or the_only(name, result["k"], "readings"),
        "prevalence": request.prevalence
        or the_only(
            name,
            result.coords.get("prevalence", result["n1"] / (result["n0"] + result["n1"])),
            "prevalence",
        ),
    }
    is_plain = (
        "alpha" in result and result.attrs["fully_crossed"] and result.attrs["independent_cases"]
    )
    has_all = names == [""] or {*labels} <= {*np.ravel(result.coords.get("modality", []))}
    needs_model = (
        request.threshold is not None or request.endpoint not in (None, "auc") or request.algorithm
    )
    if needs_model or not (is_plain and has_all):
        selected = {
            axis: values[0] if len(values) == 1 else result[key].item()
            for axis, values in settings["sweep"].items()
            if setting_keys(axis)
            and (key := axis.removeprefix("model.")) in result.coords
            and result[key].size == 1
        }
        return config_basis(result, request.model_copy(update=defaults), selected)
    require(result, *RESULTS, needs=COEFFICIENTS)
    if "modality" in result.dims:
        result = result.sel(modality=labels)
    if swept := [dim for dim in result["mu"].dims if dim != "modality" and result.sizes[dim] > 1]:
        raise InputError(f"{name}: sweeps {swept[0]}; choose one value with {keyword('overrides')}")
    terms = ten(result).values.reshape(-1, len(TEN))
    if chosen[1:]:
        terms = np.array([terms[0], (terms[0] + terms[1] - terms[2]) / 2, terms[1]])
    moments = without_negatives(Moments(result["mu"].values.ravel()[: len(chosen)], terms, TEN))
    endpoint = _endpoint(
        "auc", Target(chosen, moments, Design(), _USUAL_STUDY._replace(k=defaults["readings"]))
    )
    return Basis(
        name,
        chosen,
        [endpoint],
        Design(),
        **defaults,
        test=_test(name, settings),
        origin=_origin(name),
    )
