"""What each endpoint of a plan is to show, and the true effect at which it is to show that."""

import math
from typing import NamedTuple

from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Basis, Endpoint
from mcsim.planning.size_request import SizeRequest
from mcsim.stats.by_endpoint import HypothesesByEndpoint, value_for

_EFFECT = keyword("effect")
_GOAL = keyword("goal")
_MARGIN = keyword("margin")
_WIDTH = keyword("width")


class Aim(NamedTuple):
    effect: float
    """The true value of the first modality less that of the second, or less its goal or chance."""
    margin: float | None = None
    goal: float | None = None

    @property
    def has_power(self) -> bool:
        """Whether its null hypothesis is false."""
        return bool(self.effect or self.margin)

    @property
    def is_one_sided(self) -> bool:
        return self.margin is not None or self.goal is not None


class NoEffect(InputError):
    """A plan needs an effect, and neither the request nor the source gives one."""


def stated_hypotheses(basis: Basis, request: SizeRequest) -> HypothesesByEndpoint:
    """The request's, and otherwise those of the source that apply to the plan's modalities."""
    if request.margin is not None and not basis.is_difference:
        raise InputError(f"{basis.name}: a {_MARGIN} needs two modalities to compare")
    if request.goal is not None and basis.is_difference:
        raise InputError(
            f"{basis.name}: a {_GOAL} is for one modality, and this plan compares two; choose one "
            f"with {keyword('modalities')}"
        )
    hypotheses = request.applied_to(basis.hypotheses, basis.is_difference)
    if hypotheses.fixed_readers and hypotheses.fixed_cases:
        raise InputError(
            f"{basis.name}: with both {keyword('fixed_readers')} and {keyword('fixed_cases')} "
            "nothing would be a sample, and its analysis already has one of them"
        )
    return hypotheses


def aims_of(basis: Basis, request: SizeRequest, reference: str | None) -> dict[str, Aim]:
    """By the kind of each endpoint. The effect is 0 for a width that has no effect beside it."""
    hypotheses = stated_hypotheses(basis, request)
    is_by_endpoint = bool(hypotheses.named_endpoints) or isinstance(request.effect, dict)
    aims = {}
    for endpoint in basis.endpoints:
        kind = endpoint.estimand.kind
        own = hypotheses.of(kind)
        effect = value_for(request.effect, kind)
        margin = own.margin
        if basis.is_difference and margin is None and is_by_endpoint and basis.endpoints[1:]:
            margin = 0.0  # co-primary endpoints must all favour the same modality
        if not basis.is_difference:
            aim = _of_one_modality(basis, endpoint, effect, own.goal)
        elif margin is None:
            aim = _in_either_direction(basis, endpoint, effect, reference)
        else:
            aim = _beyond_margin(basis, endpoint, effect, margin)
        if not aim.has_power:
            _refuse_without_aim(basis, request, endpoint, aim)
        aims[kind] = aim
    without_goal = [kind for kind, aim in aims.items() if aim.goal is None]
    if 0 < len(without_goal) < len(aims):
        raise InputError(f"{_GOAL}: {without_goal[0]} is an endpoint too, and needs one")
    return aims


def _own_difference(basis: Basis) -> float:
    """That of a model with one endpoint. Any other source has none to plan for, which is 0."""
    (first, *others) = basis.endpoints
    return 0 if basis.is_pilot or others else first.source_value


def _refuse_impossible_difference(endpoint: Endpoint, effect: float | None) -> None:
    if abs(effect or 0) >= endpoint.span:
        low, high = endpoint.estimand.bounds
        raise InputError(
            f"no two modalities differ by an {_EFFECT} of {effect:g}, since "
            f"{endpoint.estimand.label} lies between {low:g} and {high:g}"
        )


def _in_either_direction(
    basis: Basis, endpoint: Endpoint, effect: float | None, reference: str | None
) -> Aim:
    _refuse_impossible_difference(endpoint, effect)
    if effect is None:
        effect = _own_difference(basis)
    if reference is not None or not effect:
        return Aim(effect)
    # With no reference, the better modality stays the better one.
    is_first_worse = sum(own.source_value for own in basis.endpoints) < 0
    return Aim(-abs(effect) if is_first_worse else abs(effect))


def _beyond_margin(basis: Basis, endpoint: Endpoint, effect: float | None, margin: float) -> Aim:
    if margin >= endpoint.span:
        raise InputError(f"{_MARGIN}: must be below {endpoint.span:g}, not {margin:g}")
    _refuse_impossible_difference(endpoint, effect)
    if effect is None:
        return Aim(0 if margin else max(_own_difference(basis), 0), margin)
    gain = basis.direction * effect
    if margin and gain <= -margin:
        raise InputError(f"an {_EFFECT} of {effect:g} is inferior by the whole {_MARGIN}")
    if not margin and gain < 0:
        raise InputError(
            f"superiority in {endpoint.estimand.label} needs an {_EFFECT} {basis.better_side} 0, "
            f"not {effect:g}; it is the tested modality's value less the reference's"
        )
    return Aim(effect, margin)


def _of_one_modality(
    basis: Basis, endpoint: Endpoint, effect: float | None, goal: float | None
) -> Aim:
    estimand = endpoint.estimand
    low, high = estimand.bounds
    if goal is not None and not low < goal < high:
        raise InputError(f"{_GOAL}: must be strictly between {low:g} and {high:g}, not {goal:g}")
    if effect is None and goal is not None and not basis.is_pilot:
        return Aim(max(endpoint.source_value - goal, 0), goal=goal)
    if not effect:
        return Aim(0, goal=goal)
    null = estimand.chance if goal is None else goal
    if math.isnan(null):
        raise InputError(
            f"{estimand.label} has no known value for a reader who guesses, so one modality "
            f"cannot be tested; give a {_GOAL}, or a {_WIDTH} in place of the {_EFFECT}"
        )
    best = low if basis.is_lower_better else high
    if not 0 < basis.direction * effect < abs(best - null) or math.isclose(null + effect, best):
        side = "above" if basis.is_lower_better else "below"
        limit = f" and leave that value {side} {best:g}" if math.isfinite(best) else ""
        raise InputError(
            f"one modality is tested against {null:g}, so the {_EFFECT} is its true value less "
            f"that. It must be {basis.better_side} 0{limit}, and so cannot be {effect:g}"
        )
    return Aim(effect, goal=goal)


def _refuse_without_aim(basis: Basis, request: SizeRequest, endpoint: Endpoint, aim: Aim) -> None:
    """With no effect there must be a width, which one modality with no goal has by default."""
    if request.width is not None:
        return
    if request.effect is None and not basis.is_difference and aim.goal is None:
        return
    label = endpoint.estimand.label
    if isinstance(request.effect, dict) and basis.endpoints[1:]:
        or_margin = f", or a {_MARGIN} above 0" if basis.is_difference else ""
        raise NoEffect(
            f"{label} is an endpoint with nothing to show; give it an {_EFFECT} above 0{or_margin}"
        )
    if request.effect is not None:
        cause = "the difference to detect is 0"
    elif basis.is_pilot:
        cause = f"a pilot's own {'difference' if basis.is_difference else label} is mostly noise"
    elif aim.goal is not None:
        cause = f"its {label} of {endpoint.source_value:.3g} does not exceed the {_GOAL}"
    elif basis.endpoints[1:]:
        cause = "each rate has its own difference"
    elif endpoint.source_value:
        cause = f"{basis.modalities[0]} is not the better modality"
    else:
        cause = "the difference to detect is 0"
    raise NoEffect(
        f"{basis.name}: {cause}; give an {_EFFECT} that matters, or a {_WIDTH}, or both "
        f"{keyword('readers')} and {keyword('cases')} to learn what effect they can detect"
    )
