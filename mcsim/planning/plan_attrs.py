"""What a sizing records of its plan, so that its words can be written from a saved file."""

import json
import math
from typing import Any

import numpy as np

from mcsim.common.wording import joined
from mcsim.planning.basis import Endpoint
from mcsim.planning.planned import Planned
from mcsim.stats.design import Design

_DECIMALS = 3  # of an estimand that lies between 0 and 1
_OUTCOME = "outcome"


def _label(endpoint: Endpoint) -> str:
    """The estimand's name, with its parameters. A threshold is the source's and not its own."""
    estimand = endpoint.estimand
    if estimand.has_threshold:
        return estimand.label
    if estimand.kind == _OUTCOME:
        return f"mean '{estimand.label}'"
    return estimand.full_label


def _definition(endpoint: Endpoint) -> str:
    """The estimand as a protocol names it, with the works that define it."""
    estimand = endpoint.estimand
    if estimand.kind == _OUTCOME:
        return f"of '{estimand.label}'"
    name = f"empirical {_label(endpoint)}" if estimand.is_empirical else _label(endpoint)
    return f"{name}, as in {joined([*estimand.sources])}" if estimand.sources else name


def _decimals(endpoint: Endpoint) -> int:
    """How many decimals its values and widths are shown with."""
    extent = endpoint.span
    if math.isinf(extent):
        extent = np.abs([endpoint.moments.means, endpoint.planned.means]).max() or 1
    return max(_DECIMALS - math.floor(math.log10(extent)), 0)


def _design_words(design: Design, has_own_cases: bool) -> str:
    if not has_own_cases:
        return design.description
    others = design.description.removeprefix("fully ").removeprefix("crossed").removeprefix(", ")
    return ", ".join(filter(None, ["each reader has their own cases", others]))


def _if_shared(values: list[float]) -> float:
    """The value that all endpoints have, or NaN if they differ."""
    return values[0] if len(set(values)) == 1 else math.nan


def plan_attrs(planned: Planned) -> dict[str, Any]:
    basis = planned.basis
    test = planned.test
    has_own_cases = basis.has_own_cases and not basis.has_lone_reader
    zeroed = sorted({name for endpoint in basis.endpoints for name in endpoint.zeroed})
    true_values = {_label(own): own.planned.means.tolist() for own in basis.endpoints}
    return {
        "name": basis.name,
        "contrast": " - ".join(basis.modalities),
        "modalities": json.dumps(basis.modalities),
        "is_unnamed": int(basis.is_unnamed),
        "endpoint": joined([*true_values]),
        "definition": joined([_definition(own) for own in basis.endpoints]),
        "decimals": _decimals(basis.endpoints[0]),
        "true_values": json.dumps(true_values),
        "either_way": int(planned.is_either_way),
        "method": test.method_label,
        "single_test": planned.single_test_name(),
        "measure": planned.measure,
        "target": planned.target,
        "effect": _if_shared([aim.effect for aim in planned.aims.values()]),
        "margin": _if_shared([aim.margin or 0.0 for aim in planned.aims.values()]),
        "aims": json.dumps({kind: aim._asdict() for kind, aim in planned.aims.items()}),
        "threshold": basis.threshold,
        "fixed_cases": int(test.fixed_cases),
        "own_cases": int(has_own_cases),
        "fixed_readers": int(test.fixed_readers),
        "algorithm": planned.design.algorithm or "",
        "level": test.alpha,
        "design": _design_words(planned.design, has_own_cases),
        "is_crossed": int(planned.design.crossed and not has_own_cases),
        "groups": planned.design.groups,
        "prevalence": planned.prevalence,
        "depends_on_prevalence": int(basis.depends_on_prevalence),
        "readings": basis.readings,
        "per_patient": float(
            basis.pilot_patient_size if basis.pilot_patient_size > 1 else basis.patient_size
        ),
        "zeroed": ", ".join(zeroed),
        "assumed": json.dumps(basis.assumed),
        "has_truths": int(basis.has_truths),
        "lower_better": int(basis.is_lower_better),
        "weighting": basis.weighting,
        "is_unordered": int(planned.is_unordered),
        "procedure": json.dumps(basis.procedure),
        "origin": basis.origin,
        "account": json.dumps(basis.account),
        "checksums": json.dumps(basis.checksums),
    }
