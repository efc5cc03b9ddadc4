"""The measurement that hands the same studies to every method."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, TooSmall
from mcsim.common.plugins.user_code import UserCode
from mcsim.model.model import Model
from mcsim.simulation.measurement import METHOD, Quantities
from mcsim.simulation.measurements.analysed import outcomes, within_study
from mcsim.simulation.measurements.analysed.analysis_options import AnalysisOptions
from mcsim.simulation.measurements.analysed.expectations import expected
from mcsim.simulation.measurements.analysed.true_values import case_samples, true_values
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.predicting.prediction import Prediction
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.simulation.whole_studies import cost_with_covariances, scores_in_study, studies_in_batch
from mcsim.stats.design import Cell
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest, Null
from mcsim.stats.methods import Method, unsuited, unsuited_study
from mcsim.stats.methods.complications import Complications
from mcsim.stats.methods.own_method import UserMethod

_USERS_NANOSECONDS = 5  # a score, for each call of a user's method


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
            "the variance of the method's estimate, less what fixed readers add",
            ("estimator",),
            has_se=True,
            tabulated=True,
        ),
        Variable(
            "true_value",
            "the value on infinitely many cases, averaged over readers",
            has_se=True,
            tabulated=True,
        ),
        *outcomes.VARIABLES,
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
    def identity(self) -> Any:
        parts = self.design, self.estimand, self.options
        return [type(self).__name__, *(part.identity() for part in parts)]

    @cached_property
    def _tests(self) -> list[HypothesisTest]:
        return self.options.tests(self.estimand)

    @property
    def _built_in(self) -> list[Method]:
        return [test.built_in for test in self._tests if test.built_in]

    @property
    def _measures_covariances(self) -> bool:
        return self.estimand.is_mean_of_successes and bool(self._built_in)

    @property
    def _users_methods(self) -> list[UserMethod]:
        return [test.method for test in self._tests if isinstance(test.method, UserMethod)]

    @property
    def user_code(self) -> list[UserCode]:
        return [method.code for method in self._users_methods]

    @cached_property
    def _quantities(self) -> Quantities:
        return Quantities(
            estimate=None,
            covariances=len(within_study.COVARIANCES),
            true_value=None,
            shared_error=None,  # of the true value
            outcomes=len(self._tests) * len(outcomes.Outcome._fields),
        )

    def _fixed(self, model: Model) -> list[int]:
        return self.options.fixed_modalities(model.names, self.design.algorithms)

    def _nulls(self, model: Model) -> list[Null]:
        """One for each contrast."""
        return [self.options.null(self.estimand, own) for own in model.is_difference]

    def labels(self) -> dict[str, list[Any]]:
        if not self.options.methods:
            return {}
        names = [test.method_label for test in self._tests]
        return {"estimator": names, "versus": names, "measure": list(outcomes.MEASURES)}

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), self._quantities.count

    @property
    def is_slow(self) -> bool:
        draws_resamples = any(method.resamples == "at random" for method in self._built_in)
        return super().is_slow or draws_resamples or bool(self.user_code)

    def held_values(self, model: Model, cell: Cell) -> int:
        return scores_in_study(model, cell)

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        scores = scores_in_study(model, cell)
        calls = len(self.user_code) * len(model.contrasts)
        samples = case_samples(model, self.estimand, self._fixed(model))
        of_true_values = (drawing + 2 * self.estimand.nanoseconds * scores) * samples
        further = _USERS_NANOSECONDS * scores * calls + of_true_values
        if not self._built_in:
            return drawing + self.estimand.nanoseconds * scores + further
        further += self._resampling_cost(scores, cell)
        if model.per_patient > 1:
            further += 30 * scores
        return cost_with_covariances(self, drawing, model, cell) + further

    def _resampling_cost(self, scores: int, cell: Cell) -> float:
        cases = cell.n0 + cell.n1
        kinds = {method.resamples for method in self._built_in}
        resamples = self.options.resamples if "at random" in kinds else 0
        if self.estimand.is_mean_of_successes:  # which has shortcuts
            return (0.5 * scores + 5 * cases) * resamples
        a_resample = (1 + self.estimand.nanoseconds) * scores
        if "patients" not in kinds:
            return a_resample * resamples
        leaving_out = a_resample * cases if self.estimand.is_computed_again else 20 * scores
        return a_resample * resamples + leaving_out

    def check(self, model: Model, smallest: Cell, largest: Cell) -> None:
        complications = Complications(
            patients=model.per_patient > 1,
            readings=largest.k > 1,
            fixed_readers=self.options.fixed_readers,
            algorithm=bool(self.design.algorithms),
        )
        for index, method in enumerate(self.options.methods or ()):
            fault = unsuited(method, self.estimand)
            if fault := fault or unsuited_study(method, self.estimand, complications):
                raise KeyProblem(fault, self.key, "methods", index)
        if self.options.margin:
            if not model.modalities:
                raise KeyProblem("needs two modalities to compare", self.key, "margin")
            if fault := self.estimand.direction_fault():
                raise KeyProblem(fault, self.key, "margin")
        self._check_smallest(model, smallest)
        self._check_largest(model, largest)

    def _check_smallest(self, model: Model, cell: Cell) -> None:
        modalities = len(model.names)
        _, absent_groups, present_groups = self.design.least_sizes(modalities)
        least_read = model.per_patient + self.estimand.least_cases  # which makes two patients
        per_group = self.design.least_group(least_read)
        least = {
            "n_readers": self.design.least_analysed_readers(modalities, self.options.fixed_readers),
            "n0": absent_groups * per_group,
            "n1": present_groups * per_group,
        }
        for axis, fewest in least.items():
            if getattr(cell, axis) < fewest:
                raise TooSmall(f"must be at least {fewest} for analysis", "sweep", axis)

    def _check_largest(self, model: Model, cell: Cell) -> None:
        scores = scores_in_study(model, cell)
        patients = math.ceil((cell.n0 + cell.n1) / model.per_patient)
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

    def _estimates(self, supply: Supply) -> Iterator[tuple[Estimates, slice]]:
        """Each batch, and which of the supply's studies it holds."""
        at_once = studies_in_batch(self, supply.model, supply.cell)
        ranks_only = self.estimand.ranks_only
        seed, *key = supply.key
        first = 0
        for batch, studies in supply.batches(self.design, at_once, ranks_only=ranks_only):
            stream = seed, METHOD, *key, supply.start + first
            estimates = Estimates(
                replace(batch, may_thin_pairs=True),
                self.estimand,
                self.options.alpha,
                self.options.resamples,
                stream,
                needs_covariances=bool(self._built_in),
            )
            yield estimates, slice(first, first + studies)
            first += studies

    def try_user_code(self, supply: Supply) -> None:
        estimates, _ = next(self._estimates(supply))
        for method in self._users_methods:
            with method.code.watched():
                for contrast in supply.model.contrast_matrix:
                    method.try_on(estimates, contrast, self._fixed(supply.model))

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        model = supply.model
        at = self._quantities
        fixed = self._fixed(model)
        nulls = self._nulls(model)
        of_supply = true_values(self, supply, fixed)
        for estimates, studies in self._estimates(supply):
            length = estimates.batch.studies
            values = np.zeros((*self.shape(model), length))
            if self._measures_covariances:
                values[:, at["covariances"]] = within_study.measured(model, estimates.covariances)
            for index, contrast in enumerate(model.contrast_matrix):
                group = values[index]
                true = of_supply[index].padded(studies, length)
                group[at["estimate"]] = estimates.of(contrast)
                group[at["true_value"]] = true.weights @ true.versions
                group[at["shared_error"]] = true.shared_error
                by_test = group[at["outcomes"]].reshape(len(self._tests), -1, length)
                for test, noted in zip(self._tests, by_test, strict=True):
                    found = test.infer(estimates, contrast, fixed)
                    usual = group[at["estimate"]]
                    noted[:] = outcomes.outcome(found, usual, true, nulls[index], test.alpha)
            # A study with no true value to be judged by counts as failed.
            lacks_true_value = np.isnan(values[:, at["true_value"]]).any(axis=0)
            values[:, at["estimate"], lacks_true_value] = np.nan
            yield values[..., : studies.stop - studies.start]

    def simulated(self, tally: Tally, predicted: Arrays) -> Arrays:
        at = self._quantities
        has_pairs = ~np.isnan(predicted["predicted_or_covariance"])
        exists = np.where(has_pairs & self._measures_covariances, 1, np.nan)
        shared_error = np.nan_to_num(tally.mean[..., at["shared_error"]])
        every_study = tally.with_failures_as_zeros()  # each method fails where the estimand does
        return outcomes.summarised(every_study, at["outcomes"], predicted, shared_error) | {
            "true_value": tally.mean[..., at["true_value"]],
            "true_value_se": np.hypot(tally.mean_se[..., at["true_value"]], shared_error),
            "or_covariance": tally.mean[..., at["covariances"]] * exists,
            "or_covariance_se": tally.mean_se[..., at["covariances"]] * exists,
        }

    def _gives_mean(self, method: Method | None) -> bool:
        """Whether its estimate is surely the readers' mean. Otherwise only a simulation shows."""
        return method is not None and (self.design.crossed or not method.pools_reads)

    def predicted(self, prediction: Prediction) -> Arrays:
        arrays = expected(prediction, self.design, self.estimand, self.options)
        has_test = [np.isfinite(null.value) for null in self._nulls(prediction.model)]
        applies = [1 if self._gives_mean(test.built_in) else np.nan for test in self._tests]
        return arrays | {
            "has_test": np.tile(has_test, (len(prediction.cells), 1)),
            "true_variance": arrays["usual_variance"][..., None] * applies,
            "true_variance_se": arrays["usual_variance_se"][..., None] * applies,
        }
