"""A basis from a config or a result."""

import json
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr

from mcsim.errors import InputError, keyword
from mcsim.model.mark_model import MarkModel
from mcsim.planning.basis import Basis, Endpoint, the_only
from mcsim.planning.moving import without_negatives
from mcsim.planning.own_model import OwnModel, can_be_moved
from mcsim.planning.prevalence_dependence import depends_on_prevalence
from mcsim.planning.probed_terms import (
    USUAL_STUDIES,
    by_patient,
    drawn_scores,
    origin_of_terms,
    predictions_of,
    probed_moments,
)
from mcsim.planning.sizable import given_threshold, sized_estimands, sized_method, threshold_clause
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.twins.matching import matched
from mcsim.planning.twins.rating_scale import Scale, usual_sd
from mcsim.planning.twins.target import Target
from mcsim.planning.twins.twin import Twin, counts_calls
from mcsim.runs.config.axes import setting_keys
from mcsim.runs.config.config_loading import Overrides, load_config
from mcsim.runs.config.schema import Config
from mcsim.runs.results.kinds import RESULTS, require
from mcsim.runs.results.selection import ten
from mcsim.simulation.predicting.predicted import COEFFICIENTS
from mcsim.stats.by_endpoint import HypothesesByEndpoint
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.normal_moments import MOST_THRESHOLDS, Moments, NormalForm
from mcsim.stats.theory.terms import TEN
from mcsim.studies.thresholds import numeric_threshold

_USUAL_STUDY = Cell(8, 50, 50)  # at which a twin is fitted
_FEWEST_STUDIES = 1000  # that probes are as precise as, however few a config asks for


def config_basis(source: Any, request: SizeRequest, overrides: Overrides) -> Basis:
    config = load_config(source, overrides).seeded(0)
    name = config.name
    model = config.model
    _refuse_sweep(name, [axis for axis, values in config.sweep.parameters.items() if values[1:]])
    _refuse_uneven_patients(config)
    threshold = given_threshold(request, config.merit)
    cut = None if threshold is None else numeric_threshold(threshold)
    estimands = sized_estimands(name, request, config.merit, cut)
    if (model.marks or estimands[0].needs_marks) and estimands != [config.merit]:
        raise InputError(
            f"{name}: a model with marks is sized for the wAFROC area alone, and one without for "
            "no merit of marks; a pilot's table has neither limit"
        )
    hypotheses, method = _test(name, config.describe(), estimands)
    has_threshold = any(estimand.has_threshold for estimand in estimands)
    if request.modalities and not model.modalities:
        raise InputError(f"{name}: has no modalities to choose from")
    chosen = request.chosen(name, list(model.names))
    names = tuple(model.names[index] for index in chosen)
    design = _design(config, request, names)
    _, n0, n1, k = np.transpose(config.sweep.cells)
    readings = request.readings or the_only(name, k, "readings")
    prevalences = config.sweep.prevalence or n1 / (n0 + n1)
    prevalence = request.prevalence or the_only(name, prevalences, "prevalence")
    basis = Basis(
        name=name,
        modalities=names,
        prevalence=prevalence,
        endpoints=[
            _endpoint(config, own, chosen, design, readings, prevalence, request.jobs)
            for own in estimands
        ],
        design=design,
        readings=readings,
        hypotheses=hypotheses,
        method=method,
        threshold=threshold_clause(f"{cut:.12g} and up") if has_threshold else "",
        origin=" ".join([_origin(name, estimands[0]), *_lesions(model.marks)]),
    )
    if estimands[0].is_mean_of_successes:
        return replace(basis, per_patient=model.per_patient)
    return replace(basis, cases_a_patient=(model.per_patient, model.per_patient))


def _refuse_sweep(name: str, swept: list[Any]) -> None:
    if swept:
        raise InputError(f"{name}: sweeps {swept[0]}; choose one value with {keyword('overrides')}")


def _refuse_uneven_patients(config: Config) -> None:
    if config.model.has_uneven_siblings(config.design):
        raise InputError(
            f"{config.name}: a plan from a model needs patients of one size and one truth, and not "
            "those of a real study; for these, run the config with an analysis, which gives the "
            "power at each size of its sweep"
        )


def _origin(name: str, estimand: Estimand) -> str:
    return f"The variances were those of the model {name}, {origin_of_terms(estimand)}."


def _lesions(marks: MarkModel | None) -> list[str]:
    if marks is None:
        return []
    mean = np.arange(marks.most_lesions + 1) @ marks.lesion_chances
    return [f"The lesions of a present case weigh alike, and their mean number is {mean:.3g}."]


def _test(
    name: str, settings: dict[str, Any], estimands: list[Estimand]
) -> tuple[HypothesesByEndpoint, str]:
    """The hypotheses and the method that a config's plain data ask for under `analysis`."""
    options = settings.get("analysis") or {}
    stated = {key: options[key] for key in HypothesesByEndpoint.model_fields if key in options}
    method = sized_method(name, options.get("methods") or [], estimands)
    return HypothesesByEndpoint(**stated), method


def _design(config: Config, request: SizeRequest, names: tuple[str, ...]) -> Design:
    """The config's design, as far as it applies to these modalities."""
    design = config.design
    if request.algorithm is not None:
        design = load_config(config, {"design.algorithm": request.algorithm}).design
    if names == (design.algorithm,):
        raise InputError(
            f"{config.name}: an algorithm is planned for against readers, and not alone"
        )
    if design.like:
        design = design.model_copy(update={"like": design.like.named(config.model.names)})
    if len(names) == 1:
        return Design(**design.model_dump(include={"groups", "workloads", "missing", "like"}))
    return design if design.algorithm in names else design.model_copy(update={"algorithm": None})


def _endpoint(
    config: Config,
    estimand: Estimand,
    chosen: list[int],
    design: Design,
    readings: int,
    prevalence: float,
    jobs: int | None,
) -> Endpoint:
    per_patient = config.model.per_patient
    names = tuple(config.model.names[index] for index in chosen)
    held = prevalence if _depends_on_prevalence(config, estimand, chosen) else None
    exact = _as_twin(config, estimand, chosen, held)
    moments = _moments(config, estimand, chosen, held, jobs)
    if exact and not estimand.is_mean_of_successes:  # whose probed means have an error
        moments = replace(moments, means=exact.means())
    target = Target(
        names,
        estimand,
        moments,
        Design(algorithm=design.algorithm),
        _USUAL_STUDY._replace(k=readings),
        Scale(score_sd=_score_sd(config, estimand, chosen)),
        cases_a_patient=(per_patient, per_patient),
        prevalence=held,
    )
    if estimand.is_mean_of_successes and per_patient > 1:
        target = replace(
            target, moments=by_patient(moments, per_patient), by_case=moments.only(TEN)
        )

    @cache
    def twin() -> Twin:
        return exact or matched(config.name, target, jobs)

    endpoint = Endpoint(estimand, moments, twin, score_sd=target.scale.score_sd, prevalence=held)
    is_normal_rate = counts_calls(estimand) and config.model.normal_form is not None
    is_plainly_normal = is_normal_rate or (exact and not exact.thresholds)
    if is_plainly_normal or not can_be_moved(config.model, estimand):
        return endpoint
    own = OwnModel(config, names, estimand, held)

    def at_means(means: np.ndarray) -> Endpoint:
        moved = own.moved(means)
        places = [moved.model.names.index(name) for name in names]
        return _endpoint(moved, own.measured, places, design, readings, prevalence, jobs)

    return replace(endpoint, at_means=at_means, own_model=own if own.stands_alone else None)


def _depends_on_prevalence(config: Config, estimand: Estimand, chosen: list[int]) -> bool:
    if estimand.is_mean_of_successes:
        return False
    absent, present = drawn_scores(config.model.as_data(), _USUAL_STUDY, 2, config.seed)
    return depends_on_prevalence(
        estimand, np.concatenate(absent[chosen]), np.concatenate(present[chosen])
    )


def _as_twin(
    config: Config, estimand: Estimand, chosen: list[int], prevalence: float | None
) -> Twin | None:
    """The config's own model, if a twin can hold it and its separations can move the estimand."""
    model = config.model
    form = model.normal_form
    thresholds, *other_scales = {model.rating_scales[index] or () for index in chosen}
    if form is None or len(thresholds) > MOST_THRESHOLDS or counts_calls(estimand):
        return None
    if other_scales or not form.has_independent_truths:
        return None
    names = tuple(model.names[index] for index in chosen)
    form = NormalForm(form.separation[chosen], form.shared, form.own[chosen])
    return Twin(names, form, thresholds, estimand, model.per_patient, prevalence=prevalence)


def _moments(
    config: Config,
    estimand: Estimand,
    chosen: list[int],
    prevalence: float | None,
    jobs: int | None,
) -> Moments:
    """The means and terms of some of the model's modalities."""
    model = config.model
    if estimand.is_mean_of_successes:
        unanalysed = load_config(config, {"merit": estimand, "analysis": False})
        (prediction,) = predictions_of(unanalysed, jobs)
        of_all = prediction.moments
    else:
        studies = min(max(config.studies, _FEWEST_STUDIES), USUAL_STUDIES)
        probed = probed_moments(
            config.name,
            model.as_data(),
            estimand,
            model.per_patient,
            studies,
            config.seed,
            prevalence=prevalence,
            jobs=jobs,
        )
        of_all = without_negatives(probed)
    is_chosen_pair = np.isin(np.triu_indices(len(model.names)), chosen).all(axis=0)
    return Moments(of_all.means[chosen], of_all.coefficients[is_chosen_pair], of_all.terms)


def _score_sd(config: Config, estimand: Estimand, chosen: list[int]) -> float:
    """The `Scale.score_sd` of some of the model's modalities, from a few studies."""
    if estimand.ranks_only or counts_calls(estimand):
        return 1.0
    absent, _ = drawn_scores(config.model.as_data(), _USUAL_STUDY, 10, config.seed)
    return usual_sd(np.concatenate(absent[chosen]))


def result_basis(result: xr.Dataset, request: SizeRequest) -> Basis:
    """A basis from a result's own coefficients if they will do, and otherwise from its config."""
    require(result, *RESULTS)
    name = result.attrs["name"]
    settings = json.loads(result.attrs["config"])
    names = list(settings["model"].get("modalities") or [""])
    if "modality" in result.coords and result["modality"].size == 1 and not request.modalities:
        selected = _modalities_of(result["modality"].item(), names)
        request = request.model_copy(update={"modalities": selected})
    chosen = tuple(names[index] for index in request.chosen(name, names))
    contrasts = [*chosen, " - ".join(chosen)] if len(chosen) == 2 else [*chosen]
    readings = request.readings or the_only(name, result["k"], "readings")
    prevalences = result.coords.get("prevalence", result["n1"] / (result["n0"] + result["n1"]))
    prevalence = request.prevalence or the_only(name, prevalences, "prevalence")

    has_contrasts = names == [""] or {*contrasts} <= {*np.ravel(result.coords.get("modality", []))}
    is_of_auc = not settings["model"].get("marks")
    has_terms = has_contrasts and is_of_auc and _has_coefficients_for(result, request)
    stated = settings.get("analysis") or {}
    margin = request.margin or stated.get("margin")
    may_move = request.effect or margin or request.simulate
    needs_other_values = may_move or request.asks_detectable_effect
    is_moved_itself = has_terms and needs_other_values and _is_moved_itself(result, settings)
    if not has_terms or (may_move and is_moved_itself):
        request = request.model_copy(update={"readings": readings, "prevalence": prevalence})
        return config_basis(result, request, _selected_parameters(result, settings["sweep"]))
    estimand = Auc()  # the only one whose coefficients a result holds
    target = Target(
        chosen,
        estimand,
        _stored_moments(result, contrasts, len(chosen)),
        Design(),
        _USUAL_STUDY._replace(k=readings),
    )
    twin = cache(lambda: matched(name, target, request.jobs))
    hypotheses, method = _test(name, settings, [estimand])
    return Basis(
        name=name,
        modalities=chosen,
        endpoints=[Endpoint(estimand, target.moments, twin)],
        design=Design(),
        readings=readings,
        prevalence=prevalence,
        hypotheses=hypotheses,
        method=method,
        remade=partial(result_basis, result) if is_moved_itself else None,
        origin=_origin(name, estimand),
    )


def _modalities_of(contrast: str, names: list[str]) -> list[str]:
    """The one or two modalities that a result's label for a contrast stands for."""
    pairs = ([a, b] for a in names for b in names if f"{a} - {b}" == contrast)
    return next(pairs, [contrast])


def _has_coefficients_for(result: xr.Dataset, request: SizeRequest) -> bool:
    """Whether a result holds all the terms that a request needs, so that its model is not."""
    attrs = result.attrs
    if not ("alpha" in result and attrs["fully_crossed"] and attrs["independent_cases"]):
        return False
    if request.threshold is not None or request.algorithm:
        return False
    return sized_estimands(attrs["name"], request, None, None) == [Auc()]


def _is_moved_itself(result: xr.Dataset, settings: dict[str, Any]) -> bool:
    """Whether other true values need its model, since no formula gives its terms there."""
    layers = settings["model"], *(settings["model"].get("modalities") or {}).values()
    if not (result["pilot_studies"].any() or any(layer.get("thresholds") for layer in layers)):
        return False
    try:
        return can_be_moved(load_config(result).model, Auc())
    except InputError:  # its live objects or its files are gone
        return False


def _selected_parameters(result: xr.Dataset, sweep: dict[str, Any]) -> dict[str, Any]:
    """Overrides for each swept parameter of which the result has kept one value."""
    selected = {}
    for axis, values in sweep.items():
        coordinate = axis.removeprefix("model.")
        if setting_keys(axis) and coordinate in result.coords and result[coordinate].size == 1:
            selected[axis] = values[0] if len(values) == 1 else result[coordinate].item()
    return selected


def _stored_moments(result: xr.Dataset, contrasts: list[str], modalities: int) -> Moments:
    """The means and terms of one or two modalities, from the result's variances of contrasts."""
    require(result, *RESULTS, needs=COEFFICIENTS)
    if "modality" in result.dims:
        result = result.sel(modality=contrasts)
    swept = [dim for dim in result["mu"].dims if dim != "modality" and result.sizes[dim] > 1]
    _refuse_sweep(result.attrs["name"], swept)
    terms = ten(result).values.reshape(-1, len(TEN))
    if modalities == 2:
        first, second, difference = terms
        terms = np.array([first, (first + second - difference) / 2, second])
    return without_negatives(Moments(result["mu"].values.ravel()[:modalities], terms, TEN))
