"""From a basis and a request to the study that is planned, or the reason why there is none."""

from dataclasses import replace

import numpy as np

from mcsim.data.design import Design
from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Basis, Endpoint
from mcsim.planning.pilot import DESIGNS, can_tell
from mcsim.planning.planned import Planned
from mcsim.planning.request import SizeRequest
from mcsim.planning.weights import EXCHANGED
from mcsim.theory.normal import Moments

_DEFAULT_WIDTH, _DEFAULT_LEVEL, _DEFAULT_POWER, _DEFAULT_CORRELATION = 0.1, 0.05, 0.8, 0.5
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
    effect, level = _effect(basis, request, margin), test.get("alpha", _DEFAULT_LEVEL)
    if not all(np.nan_to_num(endpoint.moments.terms).any() for endpoint in basis.endpoints):
        raise InputError(f"{basis.name}: shows no variance, so there is nothing to size from")
    width = request.width or (None if effect or margin else _DEFAULT_WIDTH)
    if width and request.power is not None:
        raise InputError(f"{basis.name}: a {keyword('power')} needs an {_EFFECT}")
    if not width and (request.power or 1) <= level:
        raise InputError(
            f"a {keyword('power')} of {request.power:g} is no more than the level of the test"
        )
    goal = width or request.power or _DEFAULT_POWER, bool(width)
    settings = level, effect, margin, test.get("fixed_readers", False)
    return Planned(
        _with_patients(basis, request), _design(basis, request), basis.prevalence, *settings, *goal
    )


def _effect(basis: Basis, request: SizeRequest, margin: float | None) -> float:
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
    if not basis.is_difference and abs(effect or 0) >= 0.5:
        raise InputError(
            f"one AUC is tested against 0.5, so an {_EFFECT} of {effect:g} is too large"
        )
    return abs(effect or 0)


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
        terms = twin.moments().terms[
            :, EXCHANGED if endpoint.name == "specificity" else slice(None)
        ]
        terms[:, :10] = endpoint.moments.terms
        return replace(endpoint, moments=Moments(endpoint.moments.means, terms), twin=lambda: twin)

    endpoints, assumed = (
        [*map(clustered, basis.endpoints)],
        basis.assumed | {"correlation": correlation},
    )
    return replace(basis, endpoints=endpoints, per_patient=size or 1, assumed=assumed)
