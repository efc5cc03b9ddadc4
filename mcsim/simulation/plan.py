"""All the work that a config asks for."""

import numpy as np

from mcsim.config.schema import Config
from mcsim.data.design import Cell
from mcsim.errors import InputError
from mcsim.model.model import Model
from mcsim.model.plugin import Plugin
from mcsim.simulation.goals import Goal, Precision, Replicates
from mcsim.simulation.job import Job, Measurement
from mcsim.simulation.one_shot import Analysed
from mcsim.simulation.performance import Decomposition, Performance
from mcsim.simulation.prediction import exact_means, plan_predictions
from mcsim.simulation.sampler import Source
from mcsim.simulation.work import Work


def _require_reproducible(model: Model) -> None:
    """Try a user's components twice on a tiny study, which also finds their faults early."""
    if names := [part.code.label for part in model.all_components if isinstance(part, Plugin)]:
        source = Source(model, Cell(2, 3, 5), (0,), studies=8)
        first, second = (
            [
                np.vstack(scores)
                for s in source.samplers(ranks_only=False)
                for _, *scores in s.block(8)
            ]
            for _ in range(2)
        )
        if not np.array_equal(first, second):
            raise InputError(
                f"{' or '.join(names)} gave other numbers for the same seed; draw only from the "
                "`rng` argument, and keep no state between calls"
            )


class Plan:
    def __init__(self, config: Config, simulate: bool = True) -> None:
        self.config = config
        _require_reproducible(config.model)
        self.predictions = [plan_predictions(config, model) for model in config.models]
        self.pilots = [part.pilot for parts in self.predictions for part in parts if part.pilot]
        self.sweep = [work for model in config.models if simulate for work in self._cells(model)]
        self.works = self.sweep + self.pilots

    def _cells(self, model: Model) -> list[Work]:
        config = self.config
        assert config.seed is not None
        goal: Goal = Replicates(config.studies)
        if config.precision:
            goal = Precision(config.precision, config.studies)
        measurement: Measurement
        if config.analysis:
            measurement = Analysed(config.design, config.analysis.alpha, exact_means(model))
        else:
            kind = Decomposition if config.decompose else Performance
            measurement = kind(config.design, config.merit)
        jobs = (Job(model, cell, measurement, config.seed) for cell in config.sweep.cells)
        return [Work(job, goal) for job in jobs]
