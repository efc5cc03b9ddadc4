"""All that a study is made and measured by, apart from its sizes."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import create_model, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Spec
from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import suggestion
from mcsim.model.model import Model
from mcsim.model.pipeline import values_per_case
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.by_kind import MeritField
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.own_estimand import UserFunction

if TYPE_CHECKING:
    _Measured = Spec
else:  # each measurement adds its own key
    _Measured = create_model("_Measured", __base__=Spec, **{m.key: m.field for m in MEASUREMENTS})


class Setup(_Measured):
    model: Model
    design: Design = Design()
    merit: MeritField = None

    @property
    def estimand(self) -> Estimand:
        return self.merit or Auc()

    @property
    def measurements(self) -> list[OptionalMeasurement]:
        """Those that are switched on."""
        options = {kind: getattr(self, kind.key) for kind in MEASUREMENTS}
        return [kind(self.design, self.estimand, value) for kind, value in options.items() if value]

    @property
    def user_code(self) -> list[UserCode]:
        merits = [self.merit.code] if isinstance(self.merit, UserFunction) else []
        methods = [code for measurement in self.measurements for code in measurement.user_code]
        return [*self.model.user_code, *merits, *methods]

    def as_data(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in Setup.model_fields}
        return {name: v.as_data() if hasattr(v, "as_data") else v for name, v in fields.items()}

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        model, design = self.model, self.design
        if (design.crossover or not all(design.paired)) and not model.modalities:
            raise KeyProblem(
                "an unpaired design or a crossover needs two or more modalities", "design"
            )
        if design.algorithm is not None:
            self._check_algorithm()
        for truth in (0, 1):
            if design.paired[1 + truth]:
                model.check_stacks_pair(truth)
        return self

    def _check_algorithm(self) -> None:
        name, names = self.design.algorithm, self.model.modalities or {}
        fault = None
        if name not in names:
            fault = f"the model has no modality '{name}'; {suggestion(name, names)}"
        elif self.model.readers:
            fault = "cannot share the model's readers; give them to the other modalities"
        elif not self.design.paired_readers:
            fault = "is no reader to pair; leave paired_readers out"
        if fault:
            raise KeyProblem(fault, "design", "algorithm")

    def check_sizes(self, smallest: Cell, largest: Cell) -> None:
        for measurement in self.measurements:
            measurement.check(self.model, smallest, largest)
        readers, *cases = self.design.least_sizes(len(self.model.own_layers))
        per_group = self.design.least_group(self.estimand.least_cases)
        least = [readers, *(n * per_group for n in cases)]
        why = "the design" if self.estimand.least_cases == 1 else "the figure of merit"
        for axis, size, fewest in zip(Cell._fields, smallest, least, strict=False):
            if size < fewest:
                raise KeyProblem(f"must be at least {fewest} for {why}", "sweep", axis)
        rows, count = self.model.readings(largest), largest.n0 + largest.n1
        compared = 0 if self.design.crossed else largest.n_readers
        if fault := limits.excess(
            (rows * count, "scores in a study", limits.SCORES),
            (values_per_case(self.model) * count, "pixels in a study", limits.HELD_VALUES),
            (compared, "readers of a design that is not crossed", limits.PAIRED_ROWS),
        ):
            raise KeyProblem(fault, "sweep")
