"""All the work that a config asks for."""

from mcsim.analysis.estimands.function import UserFunction
from mcsim.config.schema import Config
from mcsim.simulation.goals import Goal, Precision, Replicates
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.prediction import Predictor
from mcsim.simulation.trial import try_user_code
from mcsim.simulation.work import Work


class Plan:
    def __init__(self, config: Config, simulate: bool = True) -> None:
        assert config.seed is not None
        self.config, self.seed, cells = config, config.seed, config.sweep.cells
        self.inputs = try_user_code(config.models, config.estimand, cells[0])
        performance = Performance(config.design, config.estimand)
        predictor = Predictor(performance, cells, self.seed, config.studies)
        self.predictions = [predictor.plan(model) for model in config.models]
        self.probes = [part.probe for parts in self.predictions for part in parts if part.probe]

        goal: Goal = Replicates(config.studies)
        if config.precision:
            goal = Precision(config.precision, config.studies)
        measurements: list[Measurement] = list(config.measurements) or [performance]
        self.by_measurement = [
            [
                Work(Job(model, cell, measurement, self.seed), goal)
                for model in config.models
                for cell in cells
            ]
            for measurement in (measurements if simulate else ())
        ]
        """For each measurement, a work for each model and cell. The first one gives Â."""
        self.sweep = [work for works in self.by_measurement for work in works]
        self.works = self.sweep + self.probes

    @property
    def has_user_code(self) -> bool:
        in_models = any(model.user_code for model in self.config.models)
        return in_models or isinstance(self.config.estimand, UserFunction)
