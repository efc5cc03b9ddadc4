"""The measurement that hands the same studies to every method."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem
from mcsim.common.plugins.user_code import UserCode
from mcsim.model.model import Model
from mcsim.simulation.measurement import METHOD
from mcsim.simulation.measurements.analysed import outcomes, truth, within_study
from mcsim.simulation.measurements.analysed.analysis_options import AnalysisOptions
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.predicting.predicted import with_error
from mcsim.simulation.predicting.prediction import Prediction
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.simulation.whole_studies import WholeStudies
from mcsim.stats.design import Cell
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.expected import Sizes, outlook, variance_weights
from mcsim.stats.inference.power import Variance
from mcsim.stats.methods import METHODS, Method, default_method, unsuited
from mcsim.stats.methods.by_name import method_function, method_label
from mcsim.stats.methods.own_method import UserMethod

# Among the quantities, after Â:
_COVARIANCES = slice(1, 5)
_TRUE_VALUE, _TRUE_VALUE_ERROR = 5, 6
_OUTCOMES = slice(7, None)

_MOST_USERS_VALUES = 1 << 19  # in one call, since a function may well compare all pairs of cases


def _switch(value: Any) -> Any:
    """`true` stands for the default options."""
    return {} if value is True else None if value is False else value


@dataclass(frozen=True)
class Analysed(OptionalMeasurement, WholeStudies):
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
            "or_covariance", "the mean Var, Cov1, Cov2 and Cov3", ("covariance",), has_se=True
        ),
        Variable("predicted_or_covariance", "their predictions", ("covariance",), has_se=True),
    )

    @cached_property
    def identity(self) -> Any:
        return [
            type(self).__name__,
            self.design.identity(),
            self.estimand.identity(),
            self.options.identity(),
        ]

    @property
    def _methods(self) -> tuple[str | UserMethod, ...]:
        return self.options.methods or (default_method(self.estimand),)

    @property
    def _built_in(self) -> list[Method]:
        return [METHODS[method] for method in self._methods if isinstance(method, str)]

    @property
    def user_code(self) -> list[UserCode]:
        return [method.code for method in self._methods if isinstance(method, UserMethod)]

    @property
    def ranks_only(self) -> bool:
        return self.estimand.ranks_only and not self.user_code

    def _fixed(self, model: Model) -> list[int]:
        everyone, algorithm = self.options.fixed_readers, self.design.algorithm
        return [m for m, name in enumerate(model.names) if everyone or name == algorithm]

    def _null(self, contrast: np.ndarray) -> tuple[float, bool]:
        """The value that is tested, and whether the test is one-sided."""
        if contrast.sum():
            return self.estimand.chance, False
        return -(self.options.margin or 0), self.options.margin is not None

    def labels(self) -> dict[str, list[Any]]:
        names = [*map(method_label, self._methods)]
        labels = {"estimator": names, "versus": names, "measure": list(outcomes.MEASURES)}
        return labels if self.options.methods else {}

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), _OUTCOMES.start + len(outcomes.Outcome._fields) * len(
            self._methods
        )

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        scores = self.held_values(model, cell)
        kinds = {method.resamples for method in self._built_in}
        resamples = self.options.resamples if "at random" in kinds else 0
        if self.estimand.is_mean_of_successes:
            further = (0.5 * scores + 5 * (cell.n0 + cell.n1)) * resamples
        else:
            resamples += cell.n0 + cell.n1 if "patients" in kinds else 0
            further = (1 + self.estimand.nanoseconds) * scores * resamples
        further += (
            30 * scores * (len(self.user_code) * len(model.contrasts) + (model.per_patient > 1))
        )
        samples = truth.case_samples(model, self.estimand, self._fixed(model))
        further += (drawing + 2 * self.estimand.nanoseconds * scores) * samples
        return super().cost(drawing, model, cell) + further

    def check(self, model: Model, smallest: Cell, largest: Cell) -> None:
        for index, method in enumerate(self._methods):
            if fault := unsuited(method, self.estimand):
                raise KeyProblem(fault, self.key, "methods", index)
        if self.options.margin and not model.modalities:
            raise KeyProblem("needs two modalities to compare", self.key, "margin")
        modalities = len(model.own_layers)
        readers = self.design.least_analysed_readers(modalities, self.options.fixed_readers)
        cases = self.design.least_sizes(modalities)[1:]
        least_read = model.per_patient + self.estimand.least_cases  # which makes two patients
        per_group = self.design.least_group(least_read)
        least = [readers, *(n * per_group for n in cases)]
        for axis, size, fewest in zip(Cell._fields, smallest, least, strict=False):
            if size < fewest:
                raise KeyProblem(f"must be at least {fewest} for analysis", "sweep", axis)
        scores = self.held_values(model, largest)
        resampled = scores * self._most_resamples(model, largest)
        if fault := limits.excess(
            (scores, "scores in an analysed study", limits.HELD_VALUES),
            (model.readings(largest), "readings to compare in pairs", limits.PAIRED_ROWS),
            (resampled, "scores to go through in resampling a study", limits.RESAMPLED_SCORES),
        ):
            raise KeyProblem(fault, "sweep")

    def _most_resamples(self, model: Model, cell: Cell) -> int:
        """How often a method computes the estimand again."""
        patients = math.ceil((cell.n0 + cell.n1) / model.per_patient)
        draws = self.options.resamples
        return max(
            (own.repeats(self.estimand, patients, draws) for own in self._built_in), default=0
        )

    def batch_studies(self, supply: Supply) -> int:
        studies = super().batch_studies(supply)
        if not self.user_code:
            return studies
        fitting = _MOST_USERS_VALUES // self.held_values(supply.model, supply.cell)
        return min(studies, max(1, fitting // 16 * 16 or fitting))

    def _estimates(self, supply: Supply) -> Iterator[tuple[Estimates, slice]]:
        """Each batch, and which of the supply's studies it holds."""
        first, (seed, *key) = 0, supply.key
        for batch, studies in self.batches(supply):
            stream = seed, METHOD, *key, supply.start + first
            estimates = Estimates(
                batch, self.estimand, self.options.alpha, self.options.resamples, stream
            )
            yield estimates, slice(first, first + studies)
            first += studies

    def try_user_code(self, supply: Supply) -> None:
        estimates, _ = next(self._estimates(supply))
        for method in (method for method in self._methods if isinstance(method, UserMethod)):
            with method.code.watched():
                for contrast in supply.model.contrast_matrix:
                    method.try_on(estimates, contrast, self._fixed(supply.model))

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        model, fixed = supply.model, self._fixed(supply.model)
        truths = truth.true_values(self, supply, fixed)
        methods = [*map(method_function, self._methods)]
        for estimates, studies in self._estimates(supply):
            values = np.zeros((*self.shape(model), estimates.batch.studies))
            if self.estimand.is_mean_of_successes:
                values[:, _COVARIANCES] = within_study.measured(model, estimates.covariances)
            for group, contrast, of_supply in zip(
                values, model.contrast_matrix, truths, strict=True
            ):
                group[0] = estimates.of(contrast)
                true = of_supply.padded(studies, estimates.batch.studies)
                group[_TRUE_VALUE] = true.weights @ true.versions
                group[_TRUE_VALUE_ERROR] = true.shared_error
                by_method = group[_OUTCOMES].reshape(len(methods), -1, estimates.batch.studies)
                for method, noted in zip(methods, by_method, strict=True):
                    found = method(estimates, contrast, fixed)
                    noted[:] = outcomes.outcome(
                        found, group[0], self.options.alpha, true, *self._null(contrast)
                    )
            values[:, 0, np.isnan(values[:, _TRUE_VALUE]).any(axis=0)] = np.nan  # none to judge by
            yield values[..., : studies.stop - studies.start]

    def simulated(self, tally: Tally, predicted: Arrays) -> Arrays:
        exists = np.where(np.isnan(predicted["predicted_or_covariance"]), np.nan, 1)
        shared_error = np.nan_to_num(tally.mean[..., _TRUE_VALUE_ERROR])
        every_study = tally.with_failures_as_zeros()  # each method fails where the estimand does
        return outcomes.summarised(every_study, _OUTCOMES, predicted, shared_error) | {
            "true_value": tally.mean[..., _TRUE_VALUE],
            "true_value_se": np.hypot(tally.mean_se[..., _TRUE_VALUE], shared_error),
            "or_covariance": tally.mean[..., _COVARIANCES] * exists,
            "or_covariance_se": tally.mean_se[..., _COVARIANCES] * exists,
        }

    def predicted(self, prediction: Prediction) -> Arrays:
        model, fixed = prediction.model, self._fixed(prediction.model)
        shape = len(prediction.cells), len(model.contrasts)
        arrays: Arrays = {
            "has_test": np.full(
                shape, [np.isfinite(self._null(c)[0]) for c in model.contrast_matrix]
            ),
        }
        if not self.estimand.is_mean_of_successes:
            unknown = np.full((*shape, 4), np.nan)
            arrays |= {"predicted_or_covariance": unknown, "predicted_or_covariance_se": unknown}
            # Eq. 116 does not part the readers' own term from their interaction with the cases.
            loadings = prediction.loadings(prediction.weights)
            loadings[:, model.contrast_matrix[:, truth.varying(model, fixed)].any(axis=1)] = np.nan
            arrays |= self._variances(prediction, loadings)
            return arrays | {"formula_power": unknown[..., 0]}
        weights = variance_weights(
            prediction.weights, prediction.terms, np.isin(model.pairs, fixed).max(axis=1)
        )
        tested = weights.whole - weights.untested
        arrays |= self._variances(prediction, prediction.loadings(tested))
        arrays |= with_error(
            prediction, "predicted_or_covariance", within_study.loadings(prediction)
        )
        parts = [prediction.value(prediction.loadings(own)).T for own in weights]
        return arrays | {"formula_power": np.transpose([*self._powers(prediction, *parts)])}

    def _variances(self, prediction: Prediction, loadings: np.ndarray) -> Arrays:
        """That of mcsim's estimate, which is the true one for a built-in method.

        Only a simulation shows whether a user's method has an estimate of its own.
        """
        usual = with_error(prediction, "usual_variance", loadings)
        applies = [np.nan if isinstance(method, UserMethod) else 1 for method in self._methods]
        return usual | {
            "true_variance": usual["usual_variance"][..., None] * applies,
            "true_variance_se": usual["usual_variance_se"][..., None] * applies,
        }

    def _powers(self, prediction: Prediction, *parts: np.ndarray) -> Iterator[np.ndarray]:
        """For each contrast, from the parts [contrast, cell] of its variance."""
        model, means = prediction.model, prediction.value(prediction.mean_loadings)
        readers, n0, n1, k = np.transpose(prediction.cells)
        sizes = Sizes(
            readers, n0 / model.per_patient, n1 / model.per_patient, k * model.per_patient
        )
        study = self.estimand, self.design, model.names, self.options.fixed_readers, sizes

        def variance_of(contrast: np.ndarray) -> Variance:
            index = model.contrast_matrix.tolist().index(contrast.tolist())
            return Variance(*(part[index] for part in parts)).possible()

        for contrast in model.contrast_matrix:
            ahead = outlook(*study, contrast, means, variance_of)
            null, one_sided = self._null(contrast)
            if one_sided:
                yield ahead.margin_power(-null, self.options.alpha)
            else:
                yield ahead.power(null, self.options.alpha)
