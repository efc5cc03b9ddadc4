"""From a basis and a request to the study that is planned, or the reason why there is none."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mcsim.common.fields import KeyProblem
from mcsim.errors import InputError, keyword, suggestion
from mcsim.planning.basis import Basis, Endpoint
from mcsim.planning.moving import move_for, moved_alike, without_negatives
from mcsim.planning.pilot import DESIGNS, can_tell
from mcsim.planning.planned import Planned
from mcsim.planning.prevalence_dependence import held_at
from mcsim.planning.size_request import SizeRequest
from mcsim.stats.design import Design
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.real_layout import RealLayout
from mcsim.stats.theory.terms import TEN

_DEFAULT_WIDTH = 0.1  # of the distance between the estimand's bounds
_DEFAULT_POWER = 0.8
_DEFAULT_CORRELATION = 0.5
_USUAL_READERS = 20

_EFFECT = keyword("effect")
_MARGIN = keyword("margin")
_WIDTH = keyword("width")
_POWER = keyword("power")
_DESIGN = keyword("design")
_LIKE = keyword("like")


def planned_study(basis: Basis, request: SizeRequest) -> Planned:
    """The study that makes the source's own test, except where the request says otherwise."""
    test = _test(basis, request)
    if request.power is not None and request.width is not None:
        raise InputError(f"give a {_POWER} or a {_WIDTH} to reach, not both")
    reference = _reference(basis, request)
    if reference == basis.modalities[0]:
        basis = basis.reversed()
    effect = _effect(basis, request, test.margin, reference)
    _refuse_without_variance(basis)
    has_power = bool(effect or test.margin)
    width = _width(basis, request, has_power)
    if width is None and request.power is not None and request.power <= test.alpha:
        raise InputError(f"a {_POWER} of {request.power:g} is no more than the level of the test")
    planned = Planned(
        basis=_with_patients(basis, request),
        design=_design(basis, request),
        prevalence=basis.prevalence,
        test=test,
        effect=effect,
        target=width or request.power or _DEFAULT_POWER,
        for_width=width is not None,
        is_either_way=test.margin is not None and basis.is_pilot and reference is None,
        jobs=request.jobs,
    )
    if not has_power:
        return planned
    if not planned.is_either_way:
        return _at_effect(planned)
    both_ways = _at_effect(planned), _at_effect(replace(planned, basis=planned.basis.reversed()))
    return max(both_ways, key=lambda one: _difficulty(one, request))


def _span(basis: Basis) -> float:
    """The least distance between the bounds of an endpoint."""
    return min(endpoint.span for endpoint in basis.endpoints)


def _test(basis: Basis, request: SizeRequest) -> HypothesisTest:
    test = request.applied_to(basis.test)
    if test.margin is None:
        return test
    if not basis.is_difference:
        if request.margin is not None:
            raise InputError(f"{basis.name}: a {_MARGIN} needs two modalities to compare")
        return test.model_copy(update={"margin": None})  # the source's was for its differences
    if test.margin >= _span(basis):
        raise InputError(f"{_MARGIN}: must be below {_span(basis):g}, not {test.margin:g}")
    return test


def _reference(basis: Basis, request: SizeRequest) -> str | None:
    """The request's reference, or else the analysis's if that is one of the two modalities."""
    if request.reference is not None and not basis.is_difference:
        raise InputError(f"{basis.name}: a {keyword('reference')} needs two modalities to compare")
    if request.reference not in (None, *basis.modalities):
        hint = suggestion(request.reference, basis.modalities)
        raise InputError(
            f"{basis.name}: {keyword('reference')}: '{request.reference}' is neither of the two "
            f"modalities; {hint}"
        )
    reference = request.reference or basis.reference
    return reference if basis.is_difference and reference in basis.modalities else None


def _effect(
    basis: Basis, request: SizeRequest, margin: float | None, reference: str | None
) -> float:
    """The true value of the first modality less that of the second, or less chance.

    It is 0 for a width that has no effect beside it.
    """
    effect = request.effect
    if basis.is_difference and abs(effect or 0) >= _span(basis):
        low, high = basis.endpoints[0].estimand.bounds
        raise InputError(
            f"no two modalities differ by an {_EFFECT} of {effect:g}, since "
            f"{basis.endpoints[0].estimand.label} lies between {low:g} and {high:g}"
        )
    if margin is not None:
        if effect is not None and effect <= -margin:
            raise InputError(f"an {_EFFECT} of {effect:g} is inferior by the whole {_MARGIN}")
        return effect or 0
    if effect is None and basis.is_difference and not basis.is_pilot and len(basis.endpoints) == 1:
        effect = basis.endpoints[0].source_value
    if not effect:
        _refuse_without_aim(basis, request, effect)
        return 0
    if not basis.is_difference:
        for endpoint in basis.endpoints:
            _refuse_against_chance(endpoint, effect)
        return effect
    if reference is not None:
        return effect
    # With no reference, the better modality stays the better one.
    is_first_worse = sum(endpoint.source_value for endpoint in basis.endpoints) < 0
    return -abs(effect) if is_first_worse else abs(effect)


def _refuse_without_aim(basis: Basis, request: SizeRequest, effect: float | None) -> None:
    """With no effect there must be a width, which one modality has by default."""
    if request.width is not None or (effect is None and not basis.is_difference):
        return
    if effect == 0:
        cause = "the difference to detect is 0"
    elif basis.is_pilot:
        cause = "a pilot's own difference is mostly noise"
    else:
        cause = "each rate has its own difference"
    raise InputError(f"{basis.name}: {cause}; give an {_EFFECT} that matters, or a {_WIDTH}")


def _refuse_against_chance(endpoint: Endpoint, effect: float) -> None:
    """Refuse an effect that one modality cannot have."""
    estimand = endpoint.estimand
    if math.isnan(estimand.chance):
        raise InputError(
            f"{estimand.label} has no known value for a reader who guesses, so one modality "
            f"cannot be tested; give a {_WIDTH} in place of the {_EFFECT}"
        )
    _, high = estimand.bounds
    if not 0 < effect < high - estimand.chance:
        raise InputError(
            f"one modality is tested against {estimand.chance:g}, so the {_EFFECT} is its distance "
            f"above that, and cannot be {effect:g}"
        )


def _width(basis: Basis, request: SizeRequest, has_power: bool) -> float | None:
    """The width of the interval to reach, or None if a power is to be reached."""
    span = _span(basis)
    if request.width is not None:
        if request.width >= span:
            raise InputError(f"{_WIDTH}: must be below {span:g}, not {request.width:g}")
        return request.width
    if has_power:
        return None
    if request.power is not None:
        raise InputError(f"{basis.name}: a {_POWER} needs an {_EFFECT}")
    if math.isinf(span):
        raise InputError(
            f"{basis.name}: {basis.endpoints[0].estimand.label} has no bounds that would suggest a "
            f"{_WIDTH}; give one"
        )
    return _DEFAULT_WIDTH * span


def _refuse_without_variance(basis: Basis) -> None:
    """A modality that made no error says nothing of how it would vary at the planned accuracy."""
    first, second = np.triu_indices(len(basis.modalities))
    for endpoint in basis.endpoints:
        own_terms = np.nan_to_num(endpoint.moments.coefficients[first == second])
        for name, terms in zip(basis.modalities, own_terms, strict=True):
            if terms.any():
                continue
            whose = f" in the {endpoint.estimand.label} of {name}" if basis.is_difference else ""
            raise InputError(
                f"{basis.name}: shows no variance{whose}, so there is nothing to size from; "
                f"size without it, from an expected {keyword('auc')}"
            )


def _at_effect(planned: Planned) -> Planned:
    """The plan with its variances moved from the source's true values to its own."""
    basis = planned.basis
    are_alike = basis.is_pilot and basis.is_difference and not planned.design.algorithm

    def moved(endpoint: Endpoint) -> Endpoint:
        means = endpoint.means_at(planned.alternative(endpoint))
        if np.allclose(means, endpoint.moments.means, rtol=0, atol=1e-9):
            return endpoint
        if endpoint.at_means:
            there = endpoint.at_means(means)
            moments = without_negatives(replace(there.moments, means=means))
            return replace(endpoint, at_effect=moments, twin=there.twin)
        move = move_for(held_at(endpoint.estimand, endpoint.prevalence), endpoint.score_sd)
        if are_alike:
            moments = moved_alike(move, endpoint.moments, means)
        else:
            moments = move(endpoint.moments, means)
        return replace(endpoint, at_effect=without_negatives(moments))

    endpoints = [moved(endpoint) for endpoint in basis.endpoints]
    return replace(planned, basis=replace(basis, endpoints=endpoints))


def _difficulty(planned: Planned, request: SizeRequest) -> tuple[float, float]:
    """A key for the harder of two plans: more cases with the most readers, or else less power."""
    readers = np.array([max(planned.least.n_readers, *(request.readers or [_USUAL_READERS]))])
    needed = np.nan_to_num(planned.fewest_cases(readers).item(), nan=np.inf)
    return needed, -planned.best(readers).item()


def _real_layout(basis: Basis, real: RealLayout) -> RealLayout:
    """The layout under the names of the plan's modalities, one of which may be an algorithm."""
    try:
        named = real.named(basis.modalities)
    except KeyProblem as error:
        raise InputError(f"{_LIKE}: {error}") from None
    if {*named.algorithms} & {*basis.modalities} != {*basis.design.algorithms}:
        raise InputError(
            f"{_LIKE}: {real.file} and the plan must have the same {keyword('algorithm')}, or none"
        )
    return named


def _design_keys(basis: Basis, request: SizeRequest) -> dict[str, Any]:
    """The source's design, with what the request puts in its place."""
    keys = basis.design.model_dump()
    kept = {"algorithm": basis.design.algorithm, "missing": basis.design.missing}
    if request.like and (request.design or request.groups):
        other = _DESIGN if request.design else keyword("groups")
        raise InputError(f"{_LIKE} says who reads what, so leave out {other}")
    if request.like:
        keys = kept | {"like": _real_layout(basis, request.like)}
    if request.design:
        keys = DESIGNS[request.design] | kept
    if request.groups:
        keys |= {"groups": request.groups, "like": None}
    if request.missing is not None:
        keys["missing"] = request.missing
    return keys


def _design(basis: Basis, request: SizeRequest) -> Design:
    design = Design.model_validate(_design_keys(basis, request))
    if design.crossover and request.groups == 1:
        raise InputError(f"a crossover needs two or more {keyword('groups')}")
    if request.design not in (None, "crossed") and not basis.is_difference:
        raise InputError(f"{basis.name}: this {_DESIGN} needs two modalities to compare")
    if design.algorithm and (design.crossover or not design.paired_readers):
        raise InputError(
            f"an algorithm reads every case and has no readers, so it suits no such {_DESIGN}"
        )
    if not all(can_tell(own.moments, design, basis.modalities) for own in basis.endpoints):
        raise InputError(
            f"{basis.name}: cannot give all coefficients for this {_DESIGN}, since its own "
            f"({basis.design.description}) does not show how the modalities covary"
        )
    return design


def _with_patients(basis: Basis, request: SizeRequest) -> Basis:
    """The basis for several cases a patient, if the request asks for that."""
    per_patient = request.per_patient or 1
    correlation = request.correlation
    if request.per_patient is None and correlation is None:
        return basis
    if basis.patient_size > 1:
        raise InputError(
            f"{basis.name}: has several cases a patient, and the plan keeps its own; leave out "
            f"{keyword('per_patient')} and {keyword('correlation')}"
        )
    if per_patient == 1:
        if correlation is not None:
            raise InputError(
                f"a {keyword('correlation')} needs {keyword('per_patient')} of 2 or more"
            )
        return basis
    if basis.endpoints[0].estimand.needs_marks:
        raise InputError(
            f"{keyword('per_patient')} cannot be assumed for marks; size from a pilot whose "
            "table names its patients"
        )
    if correlation is None:
        correlation = _DEFAULT_CORRELATION
    return replace(
        basis,
        endpoints=[_clustered(own, per_patient, correlation) for own in basis.endpoints],
        per_patient=per_patient,
        assumed=basis.assumed | {"correlation": correlation},
    )


def _clustered(endpoint: Endpoint, per_patient: int, correlation: float) -> Endpoint:
    """The endpoint with its own ten terms, and with its twin's terms for siblings."""
    twin = endpoint.twin().clustered(per_patient, correlation)
    own = endpoint.moments.coefficients
    if twin.has_closed_form:
        moments = twin.moments()
        coefficients = moments.coefficients
    else:  # each term for siblings is then the same share of its like as it is for the AUC
        moments = twin.of_auc().moments()
        of_auc = moments.only(TEN).coefficients
        ratios = np.divide(np.nan_to_num(own), of_auc, np.zeros_like(own), where=of_auc > 1e-12)
        coefficients = moments.coefficients * (ratios @ moments.terms.onto_ten.T)
    coefficients[:, moments.terms.places(TEN)] = own
    moments = replace(moments, means=endpoint.moments.means, coefficients=coefficients)
    at_means = endpoint.at_means
    return replace(
        endpoint,
        moments=moments,
        twin=lambda: twin,
        at_means=at_means and (lambda means: _clustered(at_means(means), per_patient, correlation)),
        own_model=None,
    )
