"""All the work that a config asks for."""

from mcsim.config.schema import Config
from mcsim.model.model import Model
from mcsim.simulation.goals import Goal, Precision, Replicates
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.one_shot import Analysed
from mcsim.simulation.performance import Decomposition, Performance
from mcsim.simulation.prediction import exact_means, plan_predictions
from mcsim.simulation.trial import try_user_code
from mcsim.simulation.work import Work


class Plan:
    def __init__(self, config: Config, simulate: bool = True) -> None:
        self.config = config
        self.inputs = try_user_code(config.models, config.merit, config.sweep.cells[0])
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
