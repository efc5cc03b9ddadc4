"""All the work that a config asks for."""

from collections import defaultdict
from collections.abc import Sequence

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

Grid = list[list[Work | None]]
"""[setup, cell]"""


def _existing(works: Grid) -> list[Work]:
    return [work for own in works for work in own if work]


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
        every_probe = (own for parts in self.predictions for part in parts for own in part.probes)
        self.probes = list({id(probe): probe for probe in every_probe}.values())

        kinds = range(max(len(config.made_measurements), 1) if simulate else 0)
        self.by_measurement = [self._parts_of(kind) for kind in kinds]
        """[measurement, part, setup, cell]: a work, or None if impossible. The first gives Â."""
        self.sweep = [
            work for parts in self.by_measurement for part in parts for work in _existing(part)
        ]
        self.works = self.sweep + self.probes

    def _predictions_of(self, setup: Setup, points: list[Point]) -> list[Prediction]:
        by_design = defaultdict(list)
        for point in points:
            by_design[point.setup.design].append(point.cell)
        predictor = Predictor(setup.model, setup.estimand, self.seed, self.config.studies)
        return predictor.predictions(by_design)

    def _parts_of(self, kind: int) -> list[Grid]:
        config = self.config
        goal: Goal = Replicates(config.studies)
        if config.precision:
            goal = Precision(config.precision, config.studies)
        parts: dict[int, Sequence[Measurement]] = {}  # cells of a family must have the same objects

        def parts_in(setup: Setup) -> Sequence[Measurement]:
            if id(setup) not in parts:
                # An optional measurement gives the estimates too, so they need no works.
                asked = config.made_in(setup)
                plain = [Performance(setup.design, setup.estimand)]
                parts[id(setup)] = asked[kind].parts if asked else plain
            return parts[id(setup)]

        def work_at(point: Point, part: int) -> Work | None:
            setup, cell, fault = point
            if fault:
                return None
            return Work(Job(setup.model, cell, parts_in(setup)[part], self.seed), goal)

        return [
            [[work_at(point, part) for point in points] for points in config.points]
            for part in range(len(parts_in(config)))
        ]

    @property
    def keys_by_method(self) -> dict[str, set[str]]:
        """The keys of the works of each method that the config lists, by its label."""
        asked = zip(self.config.measurements, self.by_measurement, strict=False)
        return {
            label: {work.key for work in _existing(part)}
            for measurement, parts in asked
            for label, part in zip(measurement.labels().get("estimator", []), parts, strict=False)
        }

    @property
    def measured_once(self) -> list[Work]:
        """One work for each measurement of each cell, since its parts have the same studies."""
        return [work for parts in self.by_measurement for work in _existing(parts[0])]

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
