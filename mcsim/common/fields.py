"""The base class and value types of everything that a config describes."""

import math
import numbers
import os
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from mcsim.errors import suggestion

Keys = tuple[str | int, ...]
"""The path to a value in a config."""

_LARGEST = 1e150  # squares and sums stay finite


class KeyProblem(ValueError):
    """A fault that lies at some keys below the value being validated."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


class TooSmall(KeyProblem):
    """A size with which there can be no such study. Its last key is that size."""


def refuse_unknown(given: Iterable[Any], known: Iterable[str]) -> None:
    known = list(known)
    for key in given:
        if key not in known:
            hint = suggestion(key, known)
            if str(key).isdigit():
                hint = "a comma ends a value, so write numbers as 0.5 and 1000"
            elif ":" in str(key):
                hint = "put a space after the colon"
            raise KeyProblem(f"unknown key; {hint}", key)


class Spec(BaseModel):
    """An immutable mapping of known keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config.get("extra") == "forbid":
            refuse_unknown(data, cls.model_fields)
        return data

    def describe(self) -> dict[str, Any]:
        """Plain data that validates to the same thing."""
        return self.model_dump(mode="json", exclude_none=True, fallback=repr)

    def as_data(self) -> Any:
        """Like `describe`, but live Python objects stay as they are."""
        return self.describe()

    def identity(self) -> Any:
        """Plain data that changes whenever the simulated numbers would."""
        return self.describe()


def real(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real | str):
        raise ValueError(f"must be a number, not {shown(value)}")
    try:
        number = float(value)
    except ValueError:
        hint = "; write numbers as 0.5 and 1000" if re.search(r"\d[, ]\d", str(value)) else ""
        raise ValueError(f"must be a number, not {shown(value)}{hint}") from None
    except OverflowError:
        number = math.inf
    if not abs(number) <= _LARGEST:
        raise ValueError(f"must be a finite number below {_LARGEST:g} in size, not {number}")
    return number


def shown(value: Any) -> str:
    """A value as the user typed it, more or less."""
    if value is None:
        return "an empty value"
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value)[:60]


def whole(least: int, most: int) -> Any:
    """A validator of whole numbers from `least` to `most`."""

    def check(value: Any) -> int:
        number = real(value)
        if not number.is_integer():
            raise ValueError(f"must be a whole number, not {value}")
        count = int(value) if str(value).isdigit() else int(number)
        if count < least:
            raise ValueError(f"must be at least {least}, not {count}")
        if count > most:
            raise ValueError(f"{count:,} is past the limit of {most:,}")
        return count

    return BeforeValidator(check)


def within(low: float, high: float = math.inf, *, ends: bool = True) -> Any:
    """A validator of numbers from `low` to `high`. Those two are allowed only if `ends` is true."""

    def check(value: Any) -> float:
        number = real(value)
        if low < number < high or (ends and number in (low, high)):
            return number
        if high < math.inf:
            wanted = f"{'' if ends else 'strictly '}between {low:g} and {high:g}"
        else:
            wanted = f"{low:g} or more" if ends else f"above {low:g}"
        raise ValueError(f"must be {wanted}, not {number:g}")

    return BeforeValidator(check)


def _variance(value: Any) -> float:
    variance = real(value)
    if variance < 0:
        raise ValueError(f"a variance cannot be negative, as {variance:g} is")
    return variance


def _per_truth(value: Any) -> tuple[float, float]:
    """The variances for absent and for present cases, from a pair or from one for both."""
    if not isinstance(value, list | tuple):
        variance = _variance(value)
        return variance, variance
    if len(value) != 2:
        raise ValueError(f"must be one number or a pair [absent, present], not {shown(value)}")
    variances = []
    for truth, item in enumerate(value):
        try:
            variances.append(_variance(item))
        except ValueError as error:
            raise KeyProblem(str(error), truth) from None
    absent, present = variances
    return absent, present


def as_list(value: Any) -> Any:
    if isinstance(value, list | tuple) and not value:
        raise ValueError("needs at least one value")
    return value if isinstance(value, list | tuple) else [value]


@AfterValidator
def distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(set(values)) < len(values):
        raise ValueError("lists a value twice")
    return values


def existing_file(name: Any, info: ValidationInfo) -> str:
    """The absolute path of a file that a config names, with forward slashes.

    A relative name starts at the config's folder.
    """
    context = info.context or {}
    folder = context.get("folder", Path())
    portable = PureWindowsPath(str(name))  # which takes either kind of slash
    paths = [folder / Path(written).expanduser() for written in (str(name), portable.as_posix())]
    if (moved_to := context.get("moved_to")) is not None:
        # A stored path may be another machine's. The fingerprint checks whatever is found here.
        endings = [portable.parts[start:] for start in range(1, len(portable.parts))]
        paths += [base.joinpath(*ending) for ending in endings for base in (moved_to, folder)]
    for path in paths:
        if os.path.isfile(path):  # noqa: PTH113, as Path.is_file raises on too long a name
            return path.resolve().as_posix()
    raise ValueError(f"there is no file {paths[0].absolute()}")


Real = Annotated[float, BeforeValidator(real)]
Text = Annotated[
    str, BeforeValidator(lambda name: str(name) if type(name) in (int, float) else name)
]
NonNegative = Annotated[float, within(0)]
Positive = Annotated[float, within(0, ends=False)]
Probability = Annotated[float, within(0, 1, ends=False)]
Variances = Annotated[tuple[float, float], PlainValidator(_per_truth), PlainSerializer(list)]
File = Annotated[str, AfterValidator(existing_file)]
