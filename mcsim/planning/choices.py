"""From a basis and a request to the study that is planned, or the reason why there is none."""

from dataclasses import replace

import numpy as np

from mcsim.errors import InputError, keyword, suggestion
from mcsim.planning.basis import Basis, Endpoint
from mcsim.planning.pilot import DESIGNS, can_tell, moved_alike, without_negatives
from mcsim.planning.planned import Planned
from mcsim.planning.size_request import SizeRequest
from mcsim.stats.design import Design
from mcsim.stats.theory.normal_moments import at_other_means
from mcsim.stats.theory.terms import TEN

_DEFAULT_WIDTH, _DEFAULT_LEVEL, _DEFAULT_POWER, _DEFAULT_CORRELATION = 0.1, 0.05, 0.8, 0.5
_USUAL_READERS = 20
_EFFECT, _MARGIN, _WIDTH, _DESIGN = map(keyword, ("effect", "margin", "width", "design"))


def planned_study(basis: Basis, request: SizeRequest) -> Planned:
    """The test that the source analysed, except where the request says otherwise."""
    test = {**basis.test, **request.model_dump(exclude_none=True)}
    margin = test.get("margin")
    if margin is not None and not basis.is_difference:
        if request.margin is not None:
            raise InputError(f"{basis.name}: a {_MARGIN} needs two modalities to compare")
        margin = None  # the analysis tested it on differences alone
    if request.power is not None and request.width is not None:
        raise InputError(f"give a {keyword('power')} or a {_WIDTH} to reach, not both")
    reference = _reference(basis, request)
    if reference == basis.modalities[0]:
        basis = basis.reversed()
    effect = _effect(basis, request, margin, reference)
    level = test.get("alpha", _DEFAULT_LEVEL)
    _refuse_without_variance(basis)
    width = request.width or (None if effect or margin else _DEFAULT_WIDTH)
    if width and request.power is not None:
        raise InputError(f"{basis.name}: a {keyword('power')} needs an {_EFFECT}")
    if not width and (request.power or 1) <= level:
        raise InputError(
            f"a {keyword('power')} of {request.power:g} is no more than the level of the test"
        )
    planned = Planned(
        basis=_with_patients(basis, request),
        design=_design(basis, request),
        prevalence=basis.prevalence,
        level=level,
        effect=effect,
        margin=margin,
        fixed_readers=test.get("fixed_readers", False),
        target=width or request.power or _DEFAULT_POWER,
        for_width=bool(width),
        is_either_way=bool(margin) and basis.is_pilot and reference is None,
    )
    if not (effect or margin):
        return planned
    if not planned.is_either_way:
        return _at_effect(planned)
    both_ways = _at_effect(planned), _at_effect(replace(planned, basis=planned.basis.reversed()))
    return max(both_ways, key=lambda one: _difficulty(one, request))


def _reference(basis: Basis, request: SizeRequest) -> str | None:
    """The request's, or else the analysis's if it is one of the two modalities."""
    if request.reference is not None and not basis.is_difference:
        raise InputError(f"{basis.name}: a {keyword('reference')} needs two modalities to compare")
    if request.reference not in (None, *basis.modalities):
        hint = suggestion(request.reference, basis.modalities)
        raise InputError(
            f"{basis.name}: {keyword('reference')}: '{request.reference}' is neither of the two "
            f"modalities; {hint}"
        )
    reference = request.reference or basis.test.get("reference")
    return reference if basis.is_difference and reference in basis.modalities else None


def _effect(
    basis: Basis, request: SizeRequest, margin: float | None, reference: str | None
) -> float:
    """The true value of the first modality less that of the second, or less chance."""
    effect = request.effect
    if margin is not None:
        if (effect := effect or 0) <= -margin:
            raise InputError(f"an {_EFFECT} of {effect:g} is inferior by the whole {_MARGIN}")
        return effect
    if effect is None and basis.is_difference and not basis.is_pilot and not basis.endpoints[1:]:
        effect = basis.endpoints[0].mean
    if request.width is None and (basis.is_difference or effect is not None) and not effect:
        cause = (
            "a pilot's own difference is mostly noise"
            if basis.is_pilot
            else "each rate has its own difference"
        )
        if effect == 0:
            cause = "the difference to detect is 0"
        raise InputError(f"{basis.name}: {cause}; give an {_EFFECT} that matters, or a {_WIDTH}")
    if not basis.is_difference and not 0 <= (effect or 0) < 0.5:
        raise InputError(
            f"one modality is tested against 0.5, so the {_EFFECT} is its distance above that, "
            f"and cannot be {effect:g}"
        )
    if abs(effect or 0) >= 1:
        raise InputError(f"no two modalities differ by an {_EFFECT} of {effect:g}")
    if not effect or not basis.is_difference or reference is not None:
        return effect or 0
    # With no reference, the better modality stays the better one.
    return -abs(effect) if sum(endpoint.mean for endpoint in basis.endpoints) < 0 else abs(effect)


def _refuse_without_variance(basis: Basis) -> None:
    """One that made no error says nothing of how it would vary at the planned accuracy."""
    for endpoint in basis.endpoints:
        first, second = np.triu_indices(len(basis.modalities))
        own_terms = np.nan_to_num(endpoint.moments.coefficients[first == second])
        for name, terms in zip(basis.modalities, own_terms, strict=True):
            if not terms.any():
                whose = f" in the {endpoint.label} of {name}" if basis.is_difference else ""
                raise InputError(
                    f"{basis.name}: shows no variance{whose}, so there is nothing to size from; "
                    f"size without it, from an expected {keyword('auc')}"
                )


def _at_effect(planned: Planned) -> Planned:
    """Variances change with the true values, which are the plan's and not the source's."""
    are_alike = planned.basis.is_difference and not planned.design.algorithm
    move = moved_alike if planned.basis.is_pilot and are_alike else at_other_means

    def moved(endpoint: Endpoint) -> Endpoint:
        means = endpoint.means_at(planned.alternative)
        if np.allclose(means, endpoint.moments.means, rtol=0, atol=1e-9):
            return endpoint
        return replace(endpoint, at_effect=without_negatives(move(endpoint.moments, means)))

    endpoints = [*map(moved, planned.basis.endpoints)]
    return replace(planned, basis=replace(planned.basis, endpoints=endpoints))


def _difficulty(planned: Planned, request: SizeRequest) -> tuple[float, float]:
    """The cases needed with the most readers; then how far the best power falls short."""
    readers = np.array([max(planned.least_sizes[0], *(request.readers or [_USUAL_READERS]))])
    needed = np.nan_to_num(planned.fewest_cases(readers).item(), nan=np.inf)
    return needed, -planned.best(readers).item()


def _design(basis: Basis, request: SizeRequest) -> Design:
    keys = basis.design.model_dump()
    if request.design:
        keys = DESIGNS[request.design] | {"algorithm": basis.design.algorithm}
    design = Design.model_validate(keys | ({"groups": request.groups} if request.groups else {}))
    if design.crossover and request.groups == 1:
        raise InputError(f"a crossover needs two or more {keyword('groups')}")
    if request.design not in (None, "crossed") and not basis.is_difference:
        raise InputError(f"{basis.name}: this {_DESIGN} needs two modalities to compare")
    if design.algorithm and (design.crossover or not design.paired_readers):
        raise InputError(
            f"an algorithm reads every case and has no readers, so it suits no such {_DESIGN}"
        )
    if not all(
        can_tell(endpoint.moments, design, basis.modalities) for endpoint in basis.endpoints
    ):
        raise InputError(
            f"{basis.name}: cannot give all coefficients for this {_DESIGN}, since its own "
            f"({basis.design.description}) does not show how the modalities covary"
        )
    return design


def _with_patients(basis: Basis, request: SizeRequest) -> Basis:
    """The terms for siblings are those of the twin."""
    size, correlation = request.per_patient, request.correlation
    if size is None and correlation is None:
        return basis
    if basis.per_patient > 1 or max(basis.cases_a_patient) > 1:
        raise InputError(
            f"{basis.name}: has several cases a patient, and the plan keeps its own; leave out "
            f"{keyword('per_patient')} and {keyword('correlation')}"
        )
    if (size or 1) == 1:
        if correlation is not None:
            raise InputError(
                f"a {keyword('correlation')} needs {keyword('per_patient')} of 2 or more"
            )
        return basis
    correlation = _DEFAULT_CORRELATION if correlation is None else correlation

    def clustered(endpoint: Endpoint) -> Endpoint:
        twin = endpoint.twin().clustered(size or 1, correlation)
        moments = twin.moments()
        if endpoint.name == "specificity":
            moments = moments.with_truths_exchanged()
        moments.coefficients[:, moments.terms.places(TEN)] = endpoint.moments.coefficients
        moments = replace(moments, means=endpoint.moments.means)
        return replace(endpoint, moments=moments, twin=lambda: twin)

    endpoints, assumed = (
        [*map(clustered, basis.endpoints)],
        basis.assumed | {"correlation": correlation},
    )
    return replace(basis, endpoints=endpoints, per_patient=size or 1, assumed=assumed)
