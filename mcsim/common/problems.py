"""pydantic's errors in the user's words."""

from typing import Any

from pydantic import ValidationError

from mcsim.common.fields import Keys, Spec, shown
from mcsim.errors import InputError, keyword

_EXPECTED = {
    "model_type": "a mapping of keys to values",
    "dict_type": "a mapping of keys to values",
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


def problems(error: ValidationError) -> list[tuple[Keys, str]]:
    found = []
    for item in error.errors():
        keys, cause = item["loc"], item.get("ctx", {}).get("error")
        if isinstance(cause, Exception):
            keys, message = keys + getattr(cause, "keys", ()), str(cause)
        elif item["type"] == "missing":
            message = "this key is needed"
        elif item["type"] in _EXPECTED:
            message = f"must be {_EXPECTED[item['type']]}, not {shown(item['input'])}"
        else:
            message = item["msg"].replace("Input should", "must")
        found.append((keys, message))
    return found


def validated[S: Spec](spec: type[S], **arguments: Any) -> S:
    """A function's arguments, checked as a config's values are."""
    try:
        return spec.model_validate(arguments)
    except ValidationError as error:
        lines = []
        for (name, *inner), text in problems(error):
            keys = [key for key in inner if isinstance(key, str)]
            lines.append(": ".join([keyword(str(name)), *keys, text]))
        raise InputError("\n".join(lines)) from None


def picked[S: Spec](spec: type[S], arguments: dict[str, Any]) -> S:
    """Those of a function's arguments that a spec has fields for. None stands for its default."""
    return validated(
        spec, **{k: v for k, v in arguments.items() if k in spec.model_fields and v is not None}
    )
