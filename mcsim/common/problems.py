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
    """Each fault that pydantic found: the keys that lead to it, and a message."""
    found = []
    for item in error.errors():
        keys = item["loc"]
        cause = item.get("ctx", {}).get("error")
        if isinstance(cause, Exception):
            keys += getattr(cause, "keys", ())
            message = str(cause)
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
    """Validate those of a function's arguments that are fields of `spec`, and ignore the others.

    An argument that is None gets the field's default.
    """
    given = {
        name: value
        for name, value in arguments.items()
        if name in spec.model_fields and value is not None
    }
    return validated(spec, **given)
