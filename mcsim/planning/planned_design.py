"""Who will read what in a planned study, and which designs its source cannot tell of."""

from typing import Any

from mcsim.common.fields import KeyProblem
from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Basis
from mcsim.planning.pilot import DESIGNS, DESIGNS_WITH_OWN_CASES, can_tell, readers_a_group
from mcsim.planning.size_request import SizeRequest
from mcsim.stats.design import Design
from mcsim.stats.hypothesis_test import Scope
from mcsim.stats.real_layout import RealLayout

_DESIGN = keyword("design")
_LIKE = keyword("like")
_GROUPS = keyword("groups")
_READERS = keyword("readers")
_FIXED_CASES = keyword("fixed_cases")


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
        other = _DESIGN if request.design else _GROUPS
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


def design_of(basis: Basis, request: SizeRequest, scope: Scope) -> Design:
    """If each reader has their own cases, it has one group, and `Planned` divides the cases."""
    design = Design.model_validate(_design_keys(basis, request))
    if design.crossover and request.groups == 1:
        raise InputError(f"a crossover needs two or more {_GROUPS}")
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
    if scope.fixed_cases:
        _check_fixed_cases(basis, design)
    if not basis.has_own_cases:
        return design
    _check_own_cases(basis, request, design, scope)
    return design.model_copy(update={"groups": 1})


def _check_fixed_cases(basis: Basis, design: Design) -> None:
    if basis.has_own_cases:
        raise InputError(
            f"{basis.name}: no two of its readers share a case, so it cannot tell how readers "
            f"differ on the same cases, which {_FIXED_CASES} needs"
        )
    has_same_cases = design.paired_absent and design.paired_present and min(design.workloads) == 1
    if design.groups > 1 or design.like or not has_same_cases:
        raise InputError(
            f"{_FIXED_CASES} can be sized only if all readers are given the same cases, and not "
            f"for this design ({design.description})"
        )


def _check_own_cases(basis: Basis, request: SizeRequest, design: Design, scope: Scope) -> None:
    """Such a pilot does not show how readers agree on a case, so no plan may depend on that."""
    each = readers_a_group(design)
    if basis.has_lone_reader and not (scope.fixed_readers and request.readers == [each]):
        raise InputError(
            f"{basis.name}: has one reader, so it cannot tell how readers differ; it can size a "
            f"study of that reader alone, with {keyword('fixed_readers', True)} and "
            f"{keyword('readers', each)}"
        )
    cause = f"{basis.name}: no two of its readers share a case, so it cannot tell how they agree"
    if request.like or request.design not in (None, *DESIGNS_WITH_OWN_CASES):
        raise InputError(f"{cause}; leave out {_LIKE if request.like else _DESIGN}")
    if request.groups and request.readers != [each * request.groups]:
        raise InputError(
            f"{cause}, and can size only a study in which each reader has their own cases; leave "
            f"out {_GROUPS}, or give one for each reader"
        )


def with_implied_sizes(basis: Basis, request: SizeRequest, scope: Scope) -> SizeRequest:
    """The request with the readers or the cases that its source leaves no choice of."""
    implied: dict[str, Any] = {}
    if basis.has_own_cases and (basis.has_lone_reader or request.groups) and not request.readers:
        implied["readers"] = [(request.groups or 1) * readers_a_group(basis.design)]
    if scope.fixed_cases and not request.cases:
        if basis.pilot_cases is None or request.prevalence:
            raise InputError(
                f"{_FIXED_CASES} needs the number of {keyword('cases')}, unless they are a pilot's "
                f"own, at its own {keyword('prevalence')}"
            )
        implied["cases"] = [basis.pilot_cases]
    return request.model_copy(update=implied)
