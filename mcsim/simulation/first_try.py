"""A first try of users' code, which finds its faults and its inputs before the work starts."""

from contextlib import ExitStack

import numpy as np

from mcsim.common.plugins.identity import digest
from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import InputError
from mcsim.model.model import Model
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.job import Job
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.supply import Supply
from mcsim.stats.design import Cell
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.own_estimand import UserFunction

_TINY = Cell(n_readers=2, n0=3, n1=5)
_STUDIES = 32


def try_user_code(
    setups: list[tuple[Model, Estimand, list[OptionalMeasurement], Cell]],
) -> dict[str, str]:
    """Try each piece of code once. Returns the digest of each file that it was seen to read."""
    inputs: dict[str, str] = {}
    tried: set[str] = set()

    def is_untried(codes: list[UserCode]) -> bool:
        if not codes:
            return False
        identity = digest([code.identity() for code in codes])
        if identity in tried:
            return False
        tried.add(identity)
        return True

    for model, estimand, measurements, cell in setups:
        codes = list(model.user_code)
        if is_untried(model.user_code):
            _try_components(model)
        if isinstance(estimand, UserFunction):
            codes.append(estimand.code)
            if is_untried([estimand.code]):
                _try_estimand(estimand, model, cell)
        for measurement in measurements:
            codes += measurement.user_code
            if is_untried(measurement.user_code):
                job = Job(model, cell, measurement, seed=0)
                measurement.try_user_code(next(job.supplies(0, _STUDIES)))
        for code in codes:
            inputs |= code.inputs
    return inputs


def _readings(model: Model, cell: Cell, studies: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The absent and present scores of every reading of a block, always with the same seed."""
    samplers = Supply(model, Nest.of(cell), key=(0,), block_studies=studies).samplers()
    return [
        (sampler.scores(absent), sampler.scores(present))
        for sampler in samplers
        for absent, present in sampler.block(studies)
    ]


def _try_components(model: Model) -> None:
    def all_scores() -> np.ndarray:
        return np.hstack(
            [own.ravel() for pair in _readings(model, _TINY, studies=8) for own in pair]
        )

    with ExitStack() as watchers:
        for code in model.user_code:
            watchers.enter_context(code.watched())
        first = all_scores()
        second = all_scores()
    if not np.array_equal(first, second):
        raise InputError(
            f"{' or '.join(code.label for code in model.user_code)} gave other numbers for the "
            "same seed; draw only from the `rng` argument, and keep no state between calls"
        )


def _try_estimand(estimand: UserFunction, model: Model, cell: Cell) -> None:
    absent, present = _readings(model, Cell(1, cell.n0, cell.n1), studies=2)[0]
    with estimand.code.watched():
        estimand.values(absent, present)
