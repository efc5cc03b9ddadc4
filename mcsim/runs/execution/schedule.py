"""All the work that a config asks for."""

from collections.abc import Sequence

from mcsim.runs.config.schema import Config
from mcsim.simulation.first_try import try_user_code
from mcsim.simulation.goals import Goal, Precision, Replicates
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.predicting.prediction import Predictor
from mcsim.simulation.work import Work


class Plan:
    def __init__(self, config: Config, simulate: bool = True) -> None:
        assert config.seed is not None
        self.config, self.seed, cells = config, config.seed, config.sweep.cells
        setups = [(setup.model, setup.estimand, setup.measurements) for setup in config.setups]
        self.inputs = try_user_code(setups, cells[0])
        performances = [Performance(setup.design, setup.estimand) for setup in config.setups]
        self.predictions = [
            Predictor(performance, cells, self.seed, config.studies).plan(model)
            for performance, model in zip(performances, config.models, strict=True)
        ]
        self.probes = [part.probe for parts in self.predictions for part in parts if part.probe]

        goal: Goal = Replicates(config.studies)
        if config.precision:
            goal = Precision(config.precision, config.studies)
        measurements: list[Sequence[Measurement]] = [performances]
        if config.measurements:
            measurements = list(zip(*(own for *_, own in setups), strict=True))
        self.by_measurement = [
            [
                Work(Job(model, cell, measurement, self.seed), goal)
                for model, measurement in zip(config.models, by_setup, strict=True)
                for cell in cells
            ]
            for by_setup in (measurements if simulate else ())
        ]
        """For each measurement, a work for each setup and cell. The first one gives Â."""
        self.sweep = [work for works in self.by_measurement for work in works]
        self.works = self.sweep + self.probes

    @property
    def has_user_code(self) -> bool:
        return any(setup.user_code for setup in self.config.setups)
