"""A first try of users' code, which finds its faults and its inputs before the work starts."""

from contextlib import ExitStack

import numpy as np

from mcsim.common.plugins.identity import digest
from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import InputError
from mcsim.model.model import Model
from mcsim.simulation.job import Job
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.supply import Supply
from mcsim.stats.design import Cell
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.own_estimand import UserFunction

_TINY = Cell(2, 3, 5)
_STUDIES = 32


def _scores(model: Model, cell: Cell, studies: int) -> list[list[np.ndarray]]:
    samplers = Supply(model, cell, (0,), studies).samplers()
    return [
        [sampler.scores(absent), sampler.scores(present)]
        for sampler in samplers
        for absent, present in sampler.block(studies)
    ]


def try_user_code(
    setups: list[tuple[Model, Estimand, list[OptionalMeasurement]]], cell: Cell
) -> dict[str, str]:
    """Returns the digest of each file that the code was seen to depend on."""
    inputs: dict[str, str] = {}
    tried: set[str] = set()

    def is_new(codes: list[UserCode]) -> bool:
        identity = digest([code.identity() for code in codes]) if codes else ""
        was_tried = not codes or identity in tried
        tried.add(identity)
        return not was_tried

    for model, estimand, measurements in setups:
        if is_new(model.user_code):
            _try_components(model)
        merits = [estimand.code] if isinstance(estimand, UserFunction) else []
        if is_new(merits):
            reading = _scores(model, Cell(1, cell.n0, cell.n1), 2)[0]
            with merits[0].watched():
                estimand.values(*reading)
        for measurement in measurements:
            if is_new(measurement.user_code):
                job = Job(model, cell, measurement, 0)
                measurement.try_user_code(job.supplies(0, min(job.chunk_studies, _STUDIES))[0])
        for code in (*model.user_code, *merits, *(c for m in measurements for c in m.user_code)):
            inputs |= code.inputs
    return inputs


def _try_components(model: Model) -> None:
    with ExitStack() as watchers:
        for code in model.user_code:
            watchers.enter_context(code.watched())
        first, second = (np.hstack([*map(np.vstack, _scores(model, _TINY, 8))]) for _ in range(2))
    if not np.array_equal(first, second):
        raise InputError(
            f"{' or '.join(code.label for code in model.user_code)} gave other numbers for the "
            "same seed; draw only from the `rng` argument, and keep no state between calls"
        )
