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


class Schedule:
    """The works of a seeded config. Without `simulate`, only those that its predictions need."""

    def __init__(self, config: Config, simulate: bool = True) -> None:
        assert config.seed is not None
        self.config = config
        self.seed = config.seed
        cells = config.sweep.cells
        setups = [(setup.model, setup.estimand, setup.measurements) for setup in config.setups]
        self.inputs = try_user_code(setups, cells[0])
        """The digests of the files that users' code depends on, by path."""

        performances = [Performance(setup.design, setup.estimand) for setup in config.setups]
        self.predictions = [
            Predictor(performance, cells, self.seed, config.studies).predictions(model)
            for performance, model in zip(performances, config.models, strict=True)
        ]
        """For each setup, the predictions that together cover its cells."""
        self.probes = [part.probe for parts in self.predictions for part in parts if part.probe]

        # An optional measurement gives the estimates too, so they need no works of their own.
        measurements: list[Sequence[Measurement]] = [performances]
        if config.measurements:
            measurements = list(zip(*(setup.measurements for setup in config.setups), strict=True))
        if not simulate:
            measurements = []
        self.by_measurement = [self._works_of(by_setup) for by_setup in measurements]
        """For each measurement, a work for each setup and cell. The first one gives Â."""
        self.sweep = [work for works in self.by_measurement for work in works]
        self.works = self.sweep + self.probes

    def _works_of(self, by_setup: Sequence[Measurement]) -> list[Work]:
        config = self.config
        goal: Goal = Replicates(config.studies)
        if config.precision:
            goal = Precision(config.precision, config.studies)
        return [
            Work(Job(model, cell, measurement, self.seed), goal)
            for model, measurement in zip(config.models, by_setup, strict=True)
            for cell in config.sweep.cells
        ]

    @property
    def sweep_keys(self) -> list[str]:
        """The keys of the sweep's works, sorted."""
        return sorted(work.key for work in self.sweep)

    @property
    def studies_done(self) -> int:
        return sum(work.tally.count for work in self.works)

    @property
    def has_user_code(self) -> bool:
        return any(setup.user_code for setup in self.config.setups)
