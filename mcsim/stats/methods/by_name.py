"""A method as a config or a call names it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from mcsim.common.fields import shown
from mcsim.common.plugins.user_code import UserCode, names_user_code
from mcsim.errors import suggestion
from mcsim.stats.methods import METHODS, Method
from mcsim.stats.methods.own_method import UserMethod


def _method(data: Any, info: ValidationInfo) -> str | UserMethod:
    """A built-in's name, or the user's function: alone, or as the `kind` beside parameters."""
    described = dict(data) if isinstance(data, Mapping) else {"kind": data}
    if names_user_code(described.get("kind")):
        return UserMethod(UserCode.from_config(described, info), info)
    if not isinstance(data, str) or data not in METHODS:
        hint = suggestion(data, METHODS)
        stop = "" if hint.endswith("?") else "."
        hint += f"{stop} Your own is named as file.py:function"
        raise ValueError(f"{shown(data)} is no method; {hint}")
    return data


def _described(method: str | UserMethod) -> Any:
    return method if isinstance(method, str) else method.described(UserCode.describe)


def method_label(method: str | UserMethod) -> str:
    return method if isinstance(method, str) else method.label


MethodField = Annotated[Any, PlainValidator(_method), PlainSerializer(_described)]


def method_function(method: str | UserMethod) -> Method | UserMethod:
    return METHODS[method] if isinstance(method, str) else method
