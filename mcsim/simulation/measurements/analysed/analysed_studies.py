"""The measurement that hands the same studies to every method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, TooSmall
from mcsim.common.plugins.user_code import UserCode
from mcsim.model.model import Model
from mcsim.simulation.measurements.analysed import measures
from mcsim.simulation.measurements.analysed.analysis_options import AnalysisOptions
from mcsim.simulation.measurements.analysed.expectations import expected
from mcsim.simulation.measurements.analysed.one_method import AT, OneMethod
from mcsim.simulation.measurements.analysed.true_values import varying
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.predicting.prediction import Prediction
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.simulation.whole_studies import scores_in_study
from mcsim.stats.design import Cell
from mcsim.stats.hypothesis_test import HypothesisTest, Null
from mcsim.stats.methods import Method, unsuited, unsuited_study
from mcsim.stats.methods.complications import Complications

_TRUE_VALUE = Variable(
    "true_value",
    "the value on infinitely many cases, or on each study's fixed ones, averaged over readers; by "
    "`estimator` if one states its own",
    has_se=True,
    tabulated=True,
)
_STATES_TRUE_VALUE = Variable(
    "states_true_value",
    "whether the method states its own; only if one does",
    ("estimator",),
    optional=True,
)


def _switch(value: Any) -> Any:
    """`true` stands for the default options, and `false` for no analysis."""
    if value is True:
        return {}
    if value is False:
        return None
    return value


@dataclass(frozen=True)
class Analysed(OptionalMeasurement):
    """Tests each contrast of each study by every method, and notes how the method fared."""

    key = "analysis"
    field = Annotated[AnalysisOptions | None, BeforeValidator(_switch)], None
    title = "How the analysis fared"
    variables = (
        Variable(
            "true_variance",
            "the variance of the method's estimate, less what fixed readers or fixed cases add",
            ("estimator",),
            has_se=True,
            tabulated=True,
        ),
        _TRUE_VALUE,
        _STATES_TRUE_VALUE,
        *measures.VARIABLES,
        Variable("formula_power", "the rejection rate that sizing expects", tabulated=True),
        Variable(
            "or_covariance",
            "the mean Var, Cov1, Cov2 and Cov3; NaN if no method is built in",
            ("covariance",),
            has_se=True,
        ),
        Variable("predicted_or_covariance", "their predictions", ("covariance",), has_se=True),
    )

    options: AnalysisOptions

    @cached_property
    def _tests(self) -> list[HypothesisTest]:
        return self.options.tests(self.estimand)

    @property
    def _built_in(self) -> list[Method]:
        return [test.built_in for test in self._tests if test.built_in]

    @cached_property
    def parts(self) -> list[OneMethod]:
        options = self.options.without_methods()
        return [OneMethod(self.design, self.estimand, options, test) for test in self._tests]

    @property
    def main_part(self) -> int:
        """Parts of one kind round Â alike, so choosing by kind makes their order not matter."""
        kinds = [(part.users_method is not None, part.is_slow) for part in self.parts]
        return kinds.index(min(kinds))

    @property
    def user_code(self) -> list[UserCode]:
        methods = filter(None, (part.users_method for part in self.parts))
        return [code for method in methods for code in method.user_code]

    def _nulls(self, model: Model) -> list[Null]:
        """One for each contrast."""
        return [self.options.null(self.estimand, own) for own in model.is_difference]

    def labels(self) -> dict[str, list[Any]]:
        if not self.options.methods:
            return {}
        names = [test.method_label for test in self._tests]
        return {"estimator": names, "versus": names, "measure": list(measures.MEASURES)}

    def declared(self, arrays: Arrays) -> Sequence[Variable]:
        if not arrays[_STATES_TRUE_VALUE.name].any():
            return [own for own in self.variables if own is not _STATES_TRUE_VALUE]
        by_method = replace(_TRUE_VALUE, dims=("estimator",))
        return [by_method if own is _TRUE_VALUE else own for own in self.variables]

    def check_sweep(self, model: Model, smallest: Cell) -> None:
        """A method that cannot take repeated readings is refused only if every cell has them."""
        complications = Complications(
            patients=model.has_patients(self.design),
            lesions=model.scores_a_present_case > 1,
            readings=smallest.k > 1,
            fixed_readers=self.options.fixed_readers,
            algorithm=bool(self.design.algorithms),
        )
        for index, method in enumerate(self.options.methods or ()):
            fault = unsuited(method, self.estimand)
            if model.marks and self.parts[index].users_method:
                fault = "a function cannot be given marks; analyse the studies of `draw` with it"
            if fault := fault or unsuited_study(method, self.estimand, complications):
                raise KeyProblem(fault, self.key, "methods", index)

    def check(self, model: Model, smallest: Cell, largest: Cell) -> None:
        for index in range(len(self.options.methods or ())):
            self._check_traits(model, index)
        self._check_hypotheses(model)
        self._check_smallest(model, smallest)
        self._check_largest(model, largest)

    def _check_hypotheses(self, model: Model) -> None:
        options = self.options
        if options.margin is not None and not model.modalities:
            raise KeyProblem("needs two modalities to compare", self.key, "margin")
        for key in ("margin", "goal"):
            if getattr(options, key) is not None and (fault := self.estimand.direction_fault()):
                raise KeyProblem(fault, self.key, key)
        if options.goal is not None:
            low, high = self.estimand.bounds
            if not low < options.goal < high:
                cause = f"must be strictly between {low:g} and {high:g}, not {options.goal:g}"
                raise KeyProblem(cause, self.key, "goal")
        if options.fixed_cases and self.design.algorithms:
            cause = "cannot be simulated with an algorithm, whose reader is fixed too"
            raise KeyProblem(cause, self.key, "fixed_cases")

    def _check_traits(self, model: Model, index: int) -> None:
        """Those that a user's method declares."""
        part = self.parts[index]
        place = self.key, "methods", index
        if not part.contrasts(model):
            raise KeyProblem("needs two modalities to compare", *place, "differences_only")
        if not (part.users_method and (stated := part.users_method.true_value)):
            return
        fault = stated.fault(model.contrasts, part.contrasts(model))
        if varying(model, part.fixed(model)):
            fault = "cannot be stated for fixed readers, since each study then has its own"
        if fault:
            raise KeyProblem(fault, *place, "true_value")

    def _check_smallest(self, model: Model, cell: Cell) -> None:
        modalities = len(model.names)
        readers, absent_groups, present_groups = self.design.least_sizes(modalities)
        absent, present = (
            self.design.least_group(size + self.estimand.least_cases)  # which makes two patients
            for size in model.largest_patients(self.design)
        )
        least = {
            "n_readers": self.design.least_analysed_readers(modalities, self.options.fixed_readers),
            "n0": absent_groups * absent,
            "n1": present_groups * present,
        }
        of_design = {"n_readers": readers, "n0": absent_groups, "n1": present_groups}
        for axis, fewest in least.items():
            if getattr(cell, axis) < fewest:
                why = "the design" if fewest == of_design[axis] else "analysis"
                raise TooSmall(f"must be at least {fewest} for {why}", "sweep", axis)

    def _check_largest(self, model: Model, cell: Cell) -> None:
        scores = scores_in_study(model, cell)
        patients = math.ceil((cell.n0 + cell.n1) / model.cases_a_patient(self.design))
        repeats = [
            method.repeats(self.estimand, patients, self.options.resamples)
            for method in self._built_in
        ]
        resampled = scores * max(repeats, default=0)
        if fault := limits.excess(
            (scores, "scores in an analysed study", limits.HELD_VALUES),
            (model.readings(cell), "readings to compare in pairs", limits.PAIRED_ROWS),
            (resampled, "scores to go through in resampling a study", limits.RESAMPLED_SCORES),
        ):
            raise KeyProblem(fault, "sweep")

    def try_user_code(self, supply: Supply) -> None:
        for part in self.parts:
            part.try_user_code(supply)

    def simulated_in_parts(self, tallies: list[Tally], predicted: Arrays) -> Arrays:
        main = tallies[self.main_part]
        has_pairs = ~np.isnan(predicted["predicted_or_covariance"])
        exists = np.where(has_pairs & bool(self._built_in), 1, np.nan)
        true_values = np.stack([_true_value(tally) for tally in tallies], axis=-1)
        if not predicted[_STATES_TRUE_VALUE.name].any():
            true_values = true_values[..., self.main_part]
        return measures.summarised(tallies, predicted) | {
            "true_value": true_values[0],
            "true_value_se": true_values[1],
            "or_covariance": main.mean[..., AT["covariances"]] * exists,
            "or_covariance_se": main.mean_se[..., AT["covariances"]] * exists,
        }

    def _gives_mean(self, method: Method | None) -> bool:
        """Whether its estimate is surely the readers' mean. Otherwise only a simulation shows."""
        return method is not None and (self.design.crossed or not method.pools_reads)

    def predicted(self, prediction: Prediction) -> Arrays:
        arrays = expected(prediction, self.design, self.estimand, self.options)
        has_test = [np.isfinite(null.value) for null in self._nulls(prediction.model)]
        gives_mean = [self._gives_mean(test.built_in) for test in self._tests]
        model = prediction.model
        by_method = len(prediction.cells), len(model.contrasts), len(self.parts)
        called_for = [own.contrasts(model) for own in self.parts]
        is_called = [[name in own for own in called_for] for name in model.contrasts]
        states = [bool(own.users_method and own.users_method.true_value) for own in self.parts]
        takes = np.array([[[own.takes(cell) for own in self.parts]] for cell in prediction.cells])
        applies = np.where(takes & gives_mean, 1, np.nan)
        return arrays | {
            "is_called": takes & is_called,
            _STATES_TRUE_VALUE.name: np.broadcast_to(states, by_method),
            "has_test": np.tile(has_test, (len(prediction.cells), 1)),
            "true_variance": arrays["usual_variance"][..., None] * applies,
            "true_variance_se": arrays["usual_variance_se"][..., None] * applies,
        }


def _true_value(tally: Tally) -> np.ndarray:
    """The mean of the studies' true values, and its standard error."""
    shared_error = np.nan_to_num(tally.mean[..., AT["shared_error"]])
    error = np.hypot(tally.mean_se[..., AT["true_value"]], shared_error)
    return np.array([tally.mean[..., AT["true_value"]], error])
