"""All the work that a config asks for."""

from collections import defaultdict

from mcsim.runs.config.points import Point
from mcsim.runs.config.schema import Config
from mcsim.runs.config.setup import Setup
from mcsim.simulation.first_try import try_user_code
from mcsim.simulation.goals import Goal, Precision, Replicates
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.predicting.prediction import Prediction, Predictor
from mcsim.simulation.work import Work


class Schedule:
    """The works of a seeded config. Without `simulate`, only those that its predictions need."""

    def __init__(self, config: Config, simulate: bool = True) -> None:
        assert config.seed is not None
        self.config = config
        self.seed = config.seed
        possible = [[point for point in own if not point.fault] for own in config.points]
        tried = [own[0] for own in possible if own]
        self.inputs = try_user_code(
            [(setup.model, setup.estimand, setup.measurements, cell) for setup, cell, _ in tried]
        )
        """The digests of the files that users' code depends on, by path."""

        self.predictions = [
            self._predictions_of(setup, points)
            for setup, points in zip(config.setups, possible, strict=True)
        ]
        """For each setup, the predictions that together cover its possible cells."""
        every_probe = (part.probe for parts in self.predictions for part in parts if part.probe)
        self.probes = list({id(probe): probe for probe in every_probe}.values())

        kinds = range(max(len(config.measurements), 1) if simulate else 0)
        self.by_measurement = [self._works_of(kind) for kind in kinds]
        """[measurement, setup, cell]: a work, or None if impossible. The first ones give Â."""
        self.sweep = [
            work for by_setup in self.by_measurement for own in by_setup for work in own if work
        ]
        self.works = self.sweep + self.probes

    def _predictions_of(self, setup: Setup, points: list[Point]) -> list[Prediction]:
        by_design = defaultdict(list)
        for point in points:
            by_design[point.setup.design].append(point.cell)
        predictor = Predictor(setup.model, setup.estimand, self.seed, self.config.studies)
        return predictor.predictions(by_design)

    def _works_of(self, kind: int) -> list[list[Work | None]]:
        config = self.config
        goal: Goal = Replicates(config.studies)
        if config.precision:
            goal = Precision(config.precision, config.studies)
        measurements: dict[int, Measurement] = {}  # cells of a family must have the same object

        def work_at(point: Point) -> Work | None:
            setup, cell, fault = point
            if fault:
                return None
            if id(setup) not in measurements:
                # An optional measurement gives the estimates too, so they need no works.
                asked = setup.measurements
                measurements[id(setup)] = (
                    asked[kind] if asked else Performance(setup.design, setup.estimand)
                )
            return Work(Job(setup.model, cell, measurements[id(setup)], self.seed), goal)

        return [list(map(work_at, points)) for points in config.points]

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
