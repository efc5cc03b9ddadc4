"""The two ways in which mcsim fails. Both carry a message meant for the user."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A config, data file, component or argument cannot be used."""


class RunError(RuntimeError):
    """The input was accepted, but the work could not be finished."""


def suggestion(word: object, known: Iterable[str]) -> str:
    """The likely spelling of a word, or else the choices."""
    choices = {choice.lower(): choice for choice in known}
    close = difflib.get_close_matches(str(word).lower(), choices, n=1)
    if close:
        return f"did you mean '{choices[close[0]]}'?"
    if not choices:
        return "there are none to choose from"
    return "choose from " + ", ".join(list(choices.values())[:20])
