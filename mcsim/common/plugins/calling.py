"""Calling a user's code, and checking what comes back."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mcsim.errors import InputError, RunError

USER_FAULTS = (Exception, SystemExit)
"""SystemExit too, since `sys.exit(0)` in a plug-in must not look like a run that succeeded."""


def explain(error: BaseException) -> str:
    """An exception from user code in one line, with the first place outside mcsim."""
    package = str(Path(__file__).parents[2])
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((package, "<"))]
    place = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def blaming(who: str) -> Iterator[None]:
    """Report whatever user code raises as a failed run that names it."""
    try:
        yield
    except USER_FAULTS as error:
        raise RunError(f"{who} raised {explain(error)}") from error


def real_array(values: Any, shape: tuple[int, ...], who: str, vectors: bool = False) -> np.ndarray:
    """A private float64 copy of what user code returned, if it is numbers of this shape.

    With `vectors`, it may have further axes after those. `who` names the code in a message.
    """
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        what = f"{array.dtype} values" if array.ndim else type(values).__name__
        raise InputError(f"{who} returned {what}, not an array of real numbers")
    compared = array.shape[: len(shape)] if vectors else array.shape
    if compared != shape:
        raise InputError(f"{who} returned shape {array.shape}, where {shape} is needed")
    return np.array(array, np.float64, order="C")


def checked(values: Any, shape: tuple[int, ...], who: str, vectors: bool = False) -> np.ndarray:
    """The `real_array` of what user code returned, if it is also finite, as scores must be."""
    array = real_array(values, shape, who, vectors)
    if not np.isfinite(array).all():
        raise InputError(f"{who} returned {'NaN' if np.isnan(array).any() else 'infinity'}")
    return array
