"""From a `kind` in a config to a built-in object, or to the user's code."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationInfo

from mcsim.common.fields import KeyProblem, Spec, shown
from mcsim.common.plugins.user_code import UserCode, names_user_code
from mcsim.errors import suggestion


def resolved(
    role: str,
    kinds: Mapping[str, type[Spec]],
    wrap: Callable[[UserCode], Any],
    data: Any,
    info: ValidationInfo,
) -> Any:
    """One of the built-in `kinds`, or what `wrap` makes of the user's code."""
    # The exact type, since a subclass of a built-in is the user's own code.
    if data is None or type(data) in kinds.values():
        return data
    if isinstance(data, str | float | int | list):
        raise ValueError(f"must be a mapping such as {{kind: ...}}, not {shown(data)}")
    if not isinstance(data, Mapping):
        return wrap(UserCode.from_object(data))
    kind = data.get("kind", "normal" if "normal" in kinds else None)
    if names_user_code(kind):
        return wrap(UserCode.from_config(dict(data), info))
    if not isinstance(kind, str) or kind not in kinds:
        hint = suggestion(kind, kinds)
        stop = "" if hint.endswith("?") else "."
        hint += f"{stop} Your own is named as file.py:Name"
        raise KeyProblem(f"{shown(kind)} is no kind of {role}; {hint}", "kind")
    return kinds[kind].model_validate(data, context=info.context)


def described(component: Any) -> Any:
    return None if component is None else component.describe()
