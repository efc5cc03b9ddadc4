"""The scores behind an empirical distribution."""

import math
import re
from pathlib import Path

import numpy as np

from mcsim.common import limits
from mcsim.errors import InputError

_DECIMAL_AT_END = re.compile(r"\d\.\d+$")  # as in "about 0.35", which is no heading


def read_scores(path: str) -> np.ndarray:
    """Read a .npy array of scores, or text with one score a line, perhaps below a heading."""
    file = Path(path)
    try:
        if file.stat().st_size > limits.SCORE_FILE_BYTES:
            raise InputError(f"{path}: is past the limit of {limits.SCORE_FILE_BYTES >> 20} MiB")
        scores = _from_array(file) if file.suffix.lower() == ".npy" else _from_text(file)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not scores.size:
        raise InputError(f"{path}: holds no scores")
    return scores


def _from_array(file: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(file, "r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{file}: cannot be read as a .npy array of numbers: {error}") from error
    if array.dtype.kind not in "biuf" or array.squeeze().ndim > 1 or not np.isfinite(array).all():
        raise InputError(f"{file}: must hold one list of finite numbers")
    return np.array(array, np.float64).ravel()


def _from_text(file: Path) -> np.ndarray:
    try:
        lines = file.read_text("utf-8-sig").splitlines()
    except UnicodeError as error:
        raise InputError(f"{file}: is not UTF-8 text; save it as CSV UTF-8") from error
    scores: list[float] = []
    for number, line in enumerate(lines, 1):
        text = line.strip(' \t\xa0",;').replace("−", "-")
        if not text:
            continue
        try:
            score = float(text)
        except ValueError:
            if not scores and _is_heading(text):
                continue
            score = math.nan
        if not math.isfinite(score):
            cause = f"'{text[:40]}' is not one finite number; write one score a line, as 1234.5"
            raise InputError(f"{file}, line {number}: {cause}")
        scores.append(score)
    return np.array(scores)


def _is_heading(text: str) -> bool:
    return text[0].isalpha() and "\t" not in text and not _DECIMAL_AT_END.search(text)
