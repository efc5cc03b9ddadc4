"""The two ways in which mcsim fails. Both carry a message meant for the user."""

import difflib
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

_MARKED = re.compile("\ue000(\\[[ -~]*?\\])\ue001")  # between two private-use characters


def keyword(name: str, value: Any = None) -> str:
    """A keyword argument, to put in a message. Each interface then words it in its own way."""
    return f"\ue000{json.dumps([name, value])}\ue001"


def again_with(**keywords: Any) -> str:
    """For a message: the same call with more keywords. The command line writes it out in full."""
    return keyword("", keywords)


def in_python(name: str, value: Any) -> str:
    """A keyword as Python writes it. The empty name stands for the settings of `again_with`."""
    if not name:
        settings = ", ".join(in_python(key, setting) for key, setting in value.items())
        return f"the same call with {settings}"
    return name if value is None else f"{name}={value!r}"


Wording = Callable[[str, Any], str]
"""How an interface writes a keyword and its value."""


def worded(text: str, wording: Wording = in_python) -> str:
    """The text, with each keyword and its value as `wording` writes them."""
    return _MARKED.sub(lambda found: wording(*json.loads(found[1])), text)


class _Failure(Exception):
    def worded(self, wording: Wording) -> str:
        return worded(super().__str__(), wording)

    def __str__(self) -> str:
        return self.worded(in_python)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class InputError(_Failure, ValueError):
    """A config, data file, component or argument cannot be used.

    Examples
    --------
    >>> mcsim.wilcoxon([], [1])
    Traceback (most recent call last):
    mcsim.errors.InputError: the absent scores must be real numbers, one or more along the last axis
    """


class RunError(_Failure, RuntimeError):
    """The input was accepted, but the work could not be finished.

    Examples
    --------
    >>> mcsim.run("configs/roe_metz.yaml", overrides={"merit": lambda absent, present: 1 / 0})
    Traceback (most recent call last):
    mcsim.errors.RunError: the figure of merit object:<lambda> raised ZeroDivisionError...
    """


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message: the `known` word that was likely meant, or else the choices."""
    choices = {choice.lower(): choice for choice in known}
    close = difflib.get_close_matches(str(word).lower(), choices, n=1)
    if close:
        return f"did you mean '{choices[close[0]]}'?"
    if not choices:
        return "there are none to choose from"
    return "choose from " + ", ".join(list(choices.values())[:20])
