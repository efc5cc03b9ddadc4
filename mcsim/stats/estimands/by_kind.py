"""An estimand as a config or a call names it."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from mcsim.common.plugins.resolving import described, resolved
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.own_estimand import UserFunction


def _estimand(data: Any, info: ValidationInfo) -> Any:
    if isinstance(data, UserFunction):
        return data
    kind = data.get("kind") if isinstance(data, dict) else None
    if isinstance(kind, str) and kind in ESTIMANDS:
        data = data | {"kind": ESTIMANDS[kind].kind_with(data)}
    return resolved("merit", ESTIMANDS, UserFunction, data, info)


MeritField = Annotated[Any, PlainValidator(_estimand), PlainSerializer(described)]
