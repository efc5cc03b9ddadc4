"""Hypotheses that may differ between the endpoints of one study."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import PlainValidator

from mcsim.common.fields import KeyProblem, real
from mcsim.common.wording import joined
from mcsim.errors import InputError, keyword, suggestion
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.of_calls import OF_CALLS
from mcsim.stats.hypothesis_test import Hypotheses, Scope

_OF_CALLS = "sensitivity", "specificity", *OF_CALLS

type ByEndpoint = float | dict[str, float] | None
"""One number for all endpoints, or one for each that is named by its `kind`."""


def _named(text: str) -> dict[str, str]:
    """From "sensitivity=0.08,specificity=0"."""
    values: dict[str, str] = {}
    for setting in text.split(","):
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not (name and equals):
            raise ValueError(
                f"'{setting.strip()}' is not NAME=NUMBER; write sensitivity=0.08,specificity=0"
            )
        if name in values:
            raise KeyProblem("is given twice", name)
        values[name] = value
    return values


def by_endpoint(check: Callable[[Any], float]) -> Any:
    """A validator of a `ByEndpoint` whose numbers pass `check`."""

    def validate(value: Any) -> ByEndpoint:
        if isinstance(value, str) and "=" in value:
            value = _named(value)
        if not isinstance(value, Mapping):
            return None if value is None else check(value)
        if not value:
            raise ValueError("names no endpoint")
        numbers = {}
        for name, number in value.items():
            endpoint = str(name).casefold()
            if endpoint in numbers:
                raise KeyProblem("is given twice", endpoint)
            try:
                numbers[endpoint] = check(number)
            except ValueError as error:
                raise KeyProblem(str(error), endpoint) from None
        return numbers

    return PlainValidator(validate)


def value_for(values: ByEndpoint, kind: str) -> float | None:
    return values.get(kind.casefold()) if isinstance(values, dict) else values


def refuse_unknown_endpoints(option: str, values: ByEndpoint, known: Sequence[Estimand]) -> None:
    kinds = [estimand.kind.casefold() for estimand in known]
    for name in values if isinstance(values, dict) else ():
        if name not in kinds:
            hint = suggestion(name, kinds)
            if name in _OF_CALLS:  # which is no misspelling of the one that there is
                hint = f"it has only {joined(kinds)}"
                if not set(kinds) & set(_OF_CALLS):
                    hint += f", and the rates need a {keyword('threshold')}"
            raise InputError(f"{keyword(option)}: there is no endpoint '{name}' here; {hint}")


def _margin(value: Any) -> float:
    margin = real(value)
    if margin < 0:
        raise ValueError(f"must be 0 or more, not {margin:g}")
    return margin


class HypothesesByEndpoint(Scope):
    margin: Annotated[ByEndpoint, by_endpoint(_margin)] = None
    goal: Annotated[ByEndpoint, by_endpoint(real)] = None

    @property
    def named_endpoints(self) -> list[str]:
        """Those with a hypothesis of their own. Two or more are co-primary."""
        stated = [own for own in (self.margin, self.goal) if isinstance(own, dict)]
        return list(dict.fromkeys(name for own in stated for name in own))

    def of(self, kind: str) -> Hypotheses:
        """Those of the endpoint whose estimand is of this kind."""
        return Hypotheses.model_construct(
            **{name: getattr(self, name) for name in Scope.model_fields},
            margin=value_for(self.margin, kind),
            goal=value_for(self.goal, kind),
        )
