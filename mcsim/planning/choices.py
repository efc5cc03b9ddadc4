"""From a basis and a request to the study that is planned, or the reason why there is none."""

import math
from dataclasses import replace

import numpy as np

from mcsim.errors import InputError, keyword, suggestion
from mcsim.planning.aims import NoEffect, aims_of, stated_hypotheses
from mcsim.planning.basis import Basis, Endpoint
from mcsim.planning.moving import move_for, moved_alike, without_negatives
from mcsim.planning.planned import Planned
from mcsim.planning.planned_design import design_of
from mcsim.planning.size_request import SizeRequest
from mcsim.stats.theory.terms import TEN

_DEFAULT_WIDTH = 0.1  # of the distance between the estimand's bounds
_DEFAULT_POWER = 0.8
_DEFAULT_CORRELATION = 0.5
_USUAL_READERS = 20

_EFFECT = keyword("effect")
_WIDTH = keyword("width")
_POWER = keyword("power")


def planned_study(basis: Basis, request: SizeRequest) -> Planned:
    """The study that makes the source's own test, except where the request says otherwise."""
    hypotheses = stated_hypotheses(basis, request)
    shared = hypotheses.of(basis.endpoints[0].estimand.kind)
    test = shared.model_copy(update={"margin": None, "goal": None}).tested_by(basis.method)
    if request.power is not None and request.width is not None:
        raise InputError(f"give a {_POWER} or a {_WIDTH} to reach, not both")
    reference = _reference(basis, request)
    if reference == basis.modalities[0]:
        basis = basis.reversed()
    aims = aims_of(basis, request, reference)
    _refuse_without_variance(basis)
    has_power = all(aim.has_power for aim in aims.values())
    has_margin = any(aim.margin is not None for aim in aims.values())
    width = _width(basis, request, has_power)
    if width is None and request.power is not None and request.power <= test.alpha:
        raise InputError(f"a {_POWER} of {request.power:g} is no more than the level of the test")
    planned = Planned(
        basis=_with_patients(basis, request),
        design=design_of(basis, request, test),
        prevalence=basis.prevalence,
        test=test,
        aims=aims,
        target=width or request.power or _DEFAULT_POWER,
        for_width=width is not None,
        is_either_way=has_margin and basis.is_pilot and reference is None,
        is_unordered=not (basis.has_truths or has_margin or reference),
        jobs=request.jobs,
    )
    if not has_power:
        return planned
    if not planned.is_either_way:
        return _at_effect(planned)
    both_ways = _at_effect(planned), _at_effect(replace(planned, basis=planned.basis.reversed()))
    return max(both_ways, key=lambda one: _difficulty(one, request))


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


def _width(basis: Basis, request: SizeRequest, has_power: bool) -> float | None:
    """The width of the interval to reach, or None if a power is to be reached."""
    span = min(endpoint.span for endpoint in basis.endpoints)
    if request.width is not None:
        if request.width >= span:
            raise InputError(f"{_WIDTH}: must be below {span:g}, not {request.width:g}")
        return request.width
    if has_power:
        return None
    if request.power is not None:
        raise NoEffect(f"{basis.name}: a {_POWER} needs an {_EFFECT}")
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
            advice = f"; size without it, from an expected {keyword('auc')}"
            raise InputError(
                f"{basis.name}: shows no variance{whose}, so there is nothing to size from"
                f"{advice if basis.has_truths else ''}"
            )


def _at_effect(planned: Planned) -> Planned:
    """The plan with its variances moved from the source's true values to its own."""
    basis = planned.basis
    are_alike = basis.is_pilot and basis.is_difference and not planned.design.algorithm

    def moved(endpoint: Endpoint) -> Endpoint:
        means = endpoint.means_at(planned.alternative(endpoint))
        if means.min() < basis.least_mean:
            raise InputError(
                f"{basis.name}: this {_EFFECT} would make a mean {means.min():.3g}, and no "
                f"'{endpoint.estimand.label}' is below {basis.least_mean:g}"
            )
        rounding = 1e-9 if basis.has_truths else 0  # an outcome's units may be of any size
        if np.allclose(means, endpoint.moments.means, rtol=0, atol=rounding):
            return endpoint
        if endpoint.call_shares is not None:  # it gains by fewer false calls, so fewer calls count
            kept = min(endpoint.moments.means.sum() / means.sum(), 1)
            absent, present = endpoint.counted
            fewer = kept * endpoint.call_shares
            endpoint = replace(endpoint, counted=(kept * absent, present), call_shares=fewer)
        if endpoint.at_means:
            there = endpoint.at_means(means)
            moments = without_negatives(replace(there.moments, means=means))
            return replace(endpoint, at_effect=moments, twin=there.twin)
        move = move_for(endpoint.estimand, endpoint.prevalence, endpoint.score_sd)
        if are_alike:
            moments = moved_alike(move, endpoint.moments, means)
        else:
            moments = move(endpoint.moments, means)
        return replace(endpoint, at_effect=without_negatives(moments))

    endpoints = [moved(endpoint) for endpoint in basis.endpoints]
    return replace(planned, basis=replace(basis, endpoints=endpoints))


def _difficulty(planned: Planned, request: SizeRequest) -> tuple[float, float]:
    """A key for the harder of two plans: more cases with the most readers, or else less power."""
    if planned.test.fixed_cases:
        assert request.cases
        return np.nan_to_num(planned.fewest_readers(max(request.cases)), nan=np.inf), 0
    readers = np.array([max(planned.least.n_readers, *(request.readers or [_USUAL_READERS]))])
    needed = np.nan_to_num(planned.fewest_cases(readers).item(), nan=np.inf)
    return needed, -planned.best(readers).item()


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
    lacking = basis.unmodelled
    if basis.endpoints[0].estimand.needs_marks:
        lacking = "marks"
    if lacking:
        raise InputError(
            f"{keyword('per_patient')} cannot be assumed for {lacking}; size from a pilot whose "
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
