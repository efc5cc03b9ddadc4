"""All that a study is made and measured by, apart from its sizes."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import create_model, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Spec, TooSmall
from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import suggestion
from mcsim.model.model import Model
from mcsim.model.pipeline import values_per_case
from mcsim.model.plugin import Plugin
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.by_kind import MeritField
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.located import Wafroc
from mcsim.stats.estimands.own_estimand import UserFunction
from mcsim.stats.real_layout import RealLayout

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
        """The optional measurements that are switched on."""
        options = {kind: getattr(self, kind.key) for kind in MEASUREMENTS}
        return [kind(self.design, self.estimand, value) for kind, value in options.items() if value]

    @property
    def user_code(self) -> list[UserCode]:
        merits = [self.merit.code] if isinstance(self.merit, UserFunction) else []
        methods = [code for measurement in self.measurements for code in measurement.user_code]
        return [*self.model.user_code, *merits, *methods]

    def as_data(self) -> dict[str, Any]:
        data = {}
        for name in Setup.model_fields:
            value = getattr(self, name)
            data[name] = value.as_data() if hasattr(value, "as_data") else value
        return data

    def _plain_setup(self, **changes: Any) -> Setup:
        """Its setup's fields alone, with these changed. Nothing is validated."""
        fields = {name: getattr(self, name) for name in Setup.model_fields}
        return Setup.model_construct(**fields | changes)

    def in_design(self, design: Design) -> Setup:
        """The same with another design. Raises a KeyProblem if the model does not suit it."""
        other = self._plain_setup(design=design)
        other._refuse_unsuited_design()
        return other

    @model_validator(mode="before")
    @classmethod
    def _fill_in_merit(cls, data: Any) -> Any:
        """A result then records it."""
        if not isinstance(data, dict) or data.get("merit") is not None:
            return data
        model = data.get("model")
        marks = model.get("marks") if isinstance(model, dict) else getattr(model, "marks", None)
        return data if marks is None else data | {"merit": {"kind": Wafroc().kind}}

    @model_validator(mode="after")
    def _check_merit(self) -> Self:
        if self.model.marks and not self.estimand.is_simulated_from_marks:
            raise KeyProblem(
                "a model with marks is run by wafroc; for any other merit, analyse the studies "
                "of `sample` or `draw`",
                "merit",
            )
        if self.estimand.needs_marks and not self.model.marks:
            cause = "needs marks; a model with the key `marks` gives them, and is run by wafroc"
            raise KeyProblem(cause, "merit")
        return self

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        self._refuse_unsuited_design()
        return self

    def _refuse_unsuited_design(self) -> None:
        design = self.design
        if (design.crossover or not all(design.paired)) and not self.model.modalities:
            raise KeyProblem(
                "an unpaired design or a crossover needs two or more modalities", "design"
            )
        if design.like:
            self._refuse_unsuited_study(design.like)
        if fault := self._algorithm_fault():
            raise KeyProblem(fault, "design", "algorithm")
        for truth, is_paired in enumerate([design.paired_absent, design.paired_present]):
            if is_paired:
                self.model.check_stacks_pair(truth)

    def _refuse_unsuited_study(self, real: RealLayout) -> None:
        names = self.model.names
        try:
            named = real.named(names)
        except KeyProblem as error:
            raise KeyProblem(str(error), "design", "like") from None
        for name in names:
            if name in named.algorithms and name != self.design.algorithm:
                cause = f"has one reader in {real.file}, so it must be the design's algorithm"
                raise KeyProblem(f"'{name}' {cause}", "design", "like")
            if name == self.design.algorithm and name not in named.algorithms:
                raise KeyProblem(f"'{name}' is no algorithm in {real.file}", "design", "algorithm")
        if real.patients and self.model.marks:
            cause = f"a model with marks has one case a patient, unlike {real.file}"
            raise KeyProblem(cause, "design", "like")
        for part in self.model.all_components:
            if real.patients and isinstance(part, Plugin) and part.grouping:
                cause = (
                    f"{part.kind} groups its cases in its own way, so it cannot take the patients"
                )
                raise KeyProblem(f"{cause} of {real.file}", "design", "like")
        fewest = int(real.layout.workload.min())
        if fewest < self.estimand.least_cases:
            cause = f"a reading in {real.file} has too few cases of one truth ({fewest})"
            raise KeyProblem(f"{cause} for the figure of merit", "design", "like")

    def _algorithm_fault(self) -> str | None:
        name = self.design.algorithm
        if name is None:
            return None
        modalities = self.model.modalities or {}
        if name not in modalities:
            return f"the model has no modality '{name}'; {suggestion(name, modalities)}"
        if self.model.readers:
            return "cannot share the model's readers; give them to the other modalities"
        if not self.design.paired_readers:
            return "is no reader to pair; leave paired_readers out"
        return None

    def check_sizes(self, smallest: Cell, largest: Cell) -> None:
        """Refuse a sweep whose cells are too small for this setup, or past a limit."""
        for measurement in self.measurements:
            measurement.check(self.model, smallest, largest)
        self._refuse_too_small(smallest)
        self._refuse_too_large(largest)

    def _refuse_too_small(self, cell: Cell) -> None:
        readers, absent, present = self.design.least_sizes(len(self.model.own_layers))
        per_group = self.design.least_group(self.estimand.least_cases)
        least = {"n_readers": readers, "n0": absent * per_group, "n1": present * per_group}
        for axis, fewest in least.items():
            if getattr(cell, axis) < fewest:
                is_for_merit = axis != "n_readers" and self.estimand.least_cases > 1
                why = "the figure of merit" if is_for_merit else "the design"
                raise TooSmall(f"must be at least {fewest} for {why}", "sweep", axis)

    def _refuse_too_large(self, cell: Cell) -> None:
        drawn = self.model.drawn_cell(cell)
        cases = drawn.n0 + drawn.n1
        uncrossed_readers = 0 if self.design.crossed else cell.n_readers
        scores = self.model.readings(cell) * cases
        listed_reads = 0 if self.design.is_regular else scores
        listed_rows = 0 if self.design.is_regular else self.model.readings(cell)
        if fault := limits.excess(
            (scores, "scores in a study", limits.SCORES),
            (cases if self.model.marks else 0, "sites and lesions in a study", 2 * limits.CASES),
            (values_per_case(self.model) * cases, "pixels in a study", limits.HELD_VALUES),
            (uncrossed_readers, "readers of a design that is not crossed", limits.PAIRED_ROWS),
            (listed_reads, "reads of a design with missing or like", limits.HELD_VALUES),
            (listed_rows, "readings of a design with missing or like", limits.PAIRED_ROWS),
            (
                listed_rows * listed_reads,
                "readings² × cases of such a design",
                limits.PAIRED_SCORES,
            ),
        ):
            raise KeyProblem(fault, "sweep")
