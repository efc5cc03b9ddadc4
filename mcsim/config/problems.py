"""pydantic's errors in the user's words."""

from pydantic import ValidationError

from mcsim.config.document import Keys
from mcsim.model.fields import shown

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
