"""A first try of users' code, which finds its faults and its inputs before the work starts."""

from contextlib import ExitStack

import numpy as np

from mcsim.analysis.estimands.base import Estimand
from mcsim.analysis.estimands.function import UserFunction
from mcsim.data.design import Cell
from mcsim.errors import InputError
from mcsim.model.model import Model
from mcsim.plugins.identity import digest
from mcsim.simulation.supply import Supply

_TINY = Cell(2, 3, 5)


def _scores(model: Model, cell: Cell, studies: int) -> list[list[np.ndarray]]:
    samplers = Supply(model, cell, (0,), studies).samplers()
    return [
        [sampler.scores(absent), sampler.scores(present)]
        for sampler in samplers
        for _, absent, present in sampler.block(studies)
    ]


def try_user_code(models: list[Model], estimand: Estimand, cell: Cell) -> dict[str, str]:
    """Returns the digest of each file that the code was seen to depend on."""
    inputs: dict[str, str] = {}
    distinct = {digest([code.identity() for code in m.user_code]): m for m in reversed(models)}
    for model in (model for model in distinct.values() if model.user_code):
        with ExitStack() as watchers:
            for code in model.user_code:
                watchers.enter_context(code.watched())
            first, second = (np.hstack([*map(np.vstack, _scores(model, _TINY, 8))]) for _ in "12")
        if not np.array_equal(first, second):
            raise InputError(
                f"{' or '.join(code.label for code in model.user_code)} gave other numbers for the "
                "same seed; draw only from the `rng` argument, and keep no state between calls"
            )
        for code in model.user_code:
            inputs |= code.inputs
    if isinstance(estimand, UserFunction):
        reading = _scores(models[0], Cell(1, cell.n0, cell.n1), 2)[0]
        with estimand.code.watched():
            estimand.values(*reading)
        inputs |= estimand.code.inputs
    return inputs
