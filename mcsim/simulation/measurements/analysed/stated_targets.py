"""What a user's stated true value comes to, in one cell of a run."""

from collections.abc import Sequence
from functools import lru_cache

from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import InputError
from mcsim.model.model import Model
from mcsim.simulation.family import MOST_JOBS
from mcsim.stats.design import Cell
from mcsim.stats.methods.stated_value import StatedValue


def _values(stated: StatedValue, model: Model, cell: Cell, names: Sequence[str]) -> list[float]:
    """One for each of the named contrasts."""
    return [
        stated.value(model.contrasts, name, cell._asdict() | {"model": model.describe()})
        for name in names
    ]


stated_values = lru_cache(maxsize=MOST_JOBS)(_values)
"""A function may be slow, as one that simulates is."""


def try_stated_values(stated: StatedValue, model: Model, cell: Cell, names: Sequence[str]) -> None:
    code = stated.given
    if not isinstance(code, UserCode):
        return
    with code.watched():
        first = _values(stated, model, cell, names)
    if first != stated_values(stated, model, cell, tuple(names)):
        raise InputError(
            f"the true value {code.label} gave other numbers for the same cell; give anything that "
            "it draws a fixed seed"
        )
