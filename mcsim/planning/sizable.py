"""What a sizing is for: the estimands that are tested, and the method that tests them."""

from collections.abc import Mapping, Sequence
from typing import Any

from mcsim.common.wording import joined
from mcsim.errors import InputError, keyword
from mcsim.planning.size_request import SizeRequest
from mcsim.stats.batch import ABSENT, PRESENT
from mcsim.stats.by_endpoint import HypothesesByEndpoint, refuse_unknown_endpoints
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.of_calls import OF_CALLS
from mcsim.stats.estimands.rates import Sensitivity, Specificity
from mcsim.stats.methods import METHODS, unsuited
from mcsim.stats.methods.by_name import method_label
from mcsim.stats.methods.own_method import UserMethod

_ENDPOINT = keyword("endpoint")
_MERIT = keyword("merit")
_THRESHOLD = keyword("threshold")


def given_threshold(request: SizeRequest, own_merit: Any = None) -> Any:
    """The request's threshold, or else that of its merit or of the source's own merit."""
    merit = request.merit or own_merit
    if request.threshold is None and merit is not None and merit.has_threshold:
        return merit.threshold
    return request.threshold


def threshold_clause(positive_scores: str) -> str:
    """From words such as "3 and up"."""
    return f"scores of {positive_scores} count as positive"


def _named_endpoints(request: SizeRequest, hypotheses: HypothesesByEndpoint) -> list[str]:
    """The kinds of those that have an effect, a margin or a goal of their own."""
    with_effects = request.effect if isinstance(request.effect, dict) else {}
    return list(dict.fromkeys([*with_effects, *hypotheses.named_endpoints]))


def named_rates(request: SizeRequest) -> list[str]:
    """The kinds of the rates that the request gives an effect, a margin or a goal of their own."""
    kinds = [rate.kind for rate in _rates(0, (ABSENT, PRESENT))]
    return [name for name in _named_endpoints(request, request) if name in kinds]


def sized_estimands(
    source: str,
    request: SizeRequest,
    own_merit: Estimand | None,
    cut: float | None,
    truths: Sequence[int] = (ABSENT, PRESENT),
    hypotheses: HypothesesByEndpoint | None = None,
    is_pilot: bool = False,
) -> list[Estimand]:
    """The estimands that must all pass the test.

    The source may have a merit of its own. It calls scores positive from `cut` up, if it has a
    threshold, and it has cases of these `truths`. The `hypotheses` are by default the request's.
    """
    asked = [request.endpoint, *_named_endpoints(request, request)]
    of_calls = [name for name in asked if name in OF_CALLS]
    if of_calls and not is_pilot:
        raise InputError(
            f"{source}: {of_calls[0]} can be sized only from a pilot's table, at that table's "
            "prevalence"
        )
    if cut is None and (names := [*named_rates(request), *of_calls]):
        raise InputError(f"{source}: the endpoint {names[0]} needs a {_THRESHOLD}")
    if of_calls and len(truths) == 1:
        raise InputError(f"{source}: has cases of one truth only, and so no {of_calls[0]}")
    merit = _merit(request, own_merit)
    if merit is None:
        wanted = _endpoints(request, cut, truths)
    elif merit.has_threshold and cut is not None:
        wanted = [merit.at_threshold(cut)]
    else:
        wanted = [merit]
    hypotheses = hypotheses or request
    if request.endpoint is None and request.merit is None and _named_endpoints(request, hypotheses):
        rates = [] if cut is None else _rates(cut, truths)
        possible = [merit or own_merit or Auc(), *wanted, *rates]
        if is_pilot and len(rates) == 2:
            possible += OF_CALLS.values()
        wanted = _named(source, request, hypotheses, wanted, possible)
    _refuse_unknown(request, wanted)
    for estimand in wanted:
        if fault := estimand.direction_fault():
            raise InputError(f"{source}: cannot be sized, since {fault}")
        if estimand.of_scores is None:
            raise InputError(
                f"{source}: the {estimand.label} cannot be sized, since it compares the cases with "
                f"lesions with themselves; {keyword('merit', 'wafroc')} can, from a pilot that "
                "has cases without lesions too"
            )
    if any(truth not in truths for estimand in wanted for truth in estimand.truths):
        (rate,) = _rates(0, truths)
        raise InputError(f"{source}: has cases of one truth only, and so only a {rate.label}")
    return wanted


def _refuse_unknown(request: SizeRequest, known: Sequence[Estimand]) -> None:
    for option in ("effect", "margin", "goal"):
        refuse_unknown_endpoints(option, getattr(request, option), known)


def _named(
    source: str,
    request: SizeRequest,
    hypotheses: HypothesesByEndpoint,
    usual: list[Estimand],
    possible: list[Estimand],
) -> list[Estimand]:
    """The co-primary endpoints: those that are named, and the usual ones if a number is for all."""
    by_kind = {estimand.kind.casefold(): estimand for estimand in possible}
    _refuse_unknown(request, [*by_kind.values()])
    names = _named_endpoints(request, hypotheses)
    if unknown := [name for name in names if name not in by_kind]:
        raise InputError(
            f"{source}: its analysis has a hypothesis for {unknown[0]}, which cannot be sized "
            f"here; choose what to size with {_ENDPOINT} or {_MERIT}"
        )
    # An effect that is shared by some goals is no reason to test the others against chance.
    for_all = hypotheses.margin, hypotheses.goal, None if hypotheses.goal else request.effect
    if any(isinstance(value, float | int) for value in for_all):
        names += [estimand.kind.casefold() for estimand in usual]
    named = [estimand for kind, estimand in by_kind.items() if kind in names]
    alone = [own for own in named if own.needs_marks or not own.is_mean_of_successes]
    if alone and named[1:]:
        raise InputError(
            f"{source}: the {alone[0].label} cannot be sized together with another endpoint; "
            f"size each alone, with {_MERIT} or {_ENDPOINT}"
        )
    return named


def _merit(request: SizeRequest, own_merit: Estimand | None) -> Estimand | None:
    """The figure of merit to size, or None if `endpoint` and its default are to decide."""
    if request.merit is not None:
        if request.endpoint is not None:
            raise InputError(f"give a {_MERIT} or an {_ENDPOINT} to size for, not both")
        if request.threshold is not None:
            raise InputError(f"give a {_MERIT}, or a {_THRESHOLD} for the rates, not both")
        return request.merit
    if request.endpoint is not None or own_merit is None or own_merit == Auc():
        return None
    if request.threshold is not None and not own_merit.has_threshold:
        return None
    return own_merit


def _endpoints(request: SizeRequest, cut: float | None, truths: Sequence[int]) -> list[Estimand]:
    """What `endpoint` names: by default the rates if there is a threshold, and else the AUC."""
    if request.endpoint is None:
        return [Auc()] if cut is None else _rates(cut, truths)
    if request.endpoint == "auc":
        if request.threshold is not None:
            raise InputError(
                f"the AUC has no {_THRESHOLD}; leave it out, or choose another {_ENDPOINT}"
            )
        return [Auc()]
    if cut is None:
        raise InputError(f"{keyword('endpoint', request.endpoint)} needs a {_THRESHOLD}")
    if request.endpoint in OF_CALLS:
        return [OF_CALLS[request.endpoint]]
    named = {"sensitivity": [PRESENT], "specificity": [ABSENT], "both": [ABSENT, PRESENT]}
    return _rates(cut, named[request.endpoint])


def _rates(cut: float, truths: Sequence[int]) -> list[Estimand]:
    return [rate(threshold=cut) for rate in (Sensitivity, Specificity) if rate.truth in truths]


def sized_method(source: str, methods: Sequence[Any], estimands: Sequence[Estimand]) -> str:
    """The first of a source's methods that can be sized, or the default method.

    A method can be sized if the expansion predicts its variance.
    """
    sizable = [name for name, method in METHODS.items() if method.follows_expansion]
    candidates = [method for method in methods or sizable if method in sizable]
    if not candidates:
        raise InputError(
            f"{source}: is analysed by {_method_name(methods[0])}, whose power no formula gives; "
            f"only {joined(sizable)} can be sized"
        )
    faults = []
    for method in candidates:
        own = [fault for estimand in estimands if (fault := unsuited(method, estimand))]
        if not own:
            return method
        faults += own
    raise InputError(f"{source}: its method {faults[0]}")


def _method_name(method: Any) -> str:
    """A method's name, whether it comes from an analysis or from a config's plain data."""
    if isinstance(method, UserMethod):
        return f"the function {method_label(method)}"
    return method["kind"] if isinstance(method, Mapping) else method
