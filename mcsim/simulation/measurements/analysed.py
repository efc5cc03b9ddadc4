"""`analysis`: each simulated study is analysed as a real one would be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from mcsim.analysis.estimates import Estimates
from mcsim.analysis.expected import expected_test
from mcsim.analysis.methods import DEFAULT_METHOD, METHODS, MethodName
from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Probability, Spec, as_list, distinct
from mcsim.data.design import Cell
from mcsim.model.model import Model
from mcsim.simulation.closed_form import closed_form
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import TRUTH
from mcsim.simulation.measurements.base import OptionalMeasurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.prediction import Prediction
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.simulation.whole_studies import WholeStudies

_TRUTH_STUDIES = 1024  # the error in the true value then moves coverage by about 1 in 10,000
_QUANTITIES = "estimated_variance", "negative_share", "coverage", "rejection_rate"


class AnalysisOptions(Spec):
    alpha: Probability = 0.05
    methods: Annotated[tuple[MethodName, ...], BeforeValidator(as_list), distinct] | None = None


def _switch(value: Any) -> Any:
    """`true` stands for the default options."""
    return {} if value is True else None if value is False else value


def _by_method(name: str, meaning: str, tabulated: bool = True) -> Variable:
    return Variable(name, meaning, ("method",), has_se=True, tabulated=tabulated)


class _TrueValue(Performance):
    purpose = TRUTH


@lru_cache(maxsize=64)
def _simulated_truth(job: Job) -> np.ndarray:
    return job.run_chunk(0, _TRUTH_STUDIES).mean[:, 0]


@dataclass(frozen=True)
class Analysed(OptionalMeasurement, WholeStudies):
    key = "analysis"
    field = Annotated[AnalysisOptions | None, BeforeValidator(_switch)], None
    title = "How the analysis fared"
    variables = (
        _by_method("estimated_variance", "the mean estimate of the variance", tabulated=False),
        _by_method("estimator_bias", "that mean, less `ten_term`"),
        _by_method("negative_share", "the share of estimates below 0"),
        _by_method("coverage", "the share of intervals that hold the true value"),
        _by_method("rejection_rate", "the share of tests that reject 0.5, or no difference"),
        Variable("formula_power", "the rejection rate that sizing expects", tabulated=True),
    )

    @property
    def _methods(self) -> tuple[str, ...]:
        return self.options.methods or (DEFAULT_METHOD,)

    def labels(self) -> dict[str, list[Any]]:
        return {"method": list(self._methods)} if self.options.methods else {}

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), 1 + len(_QUANTITIES) * len(self._methods)

    def check(self, model: Model, smallest: Cell, largest: Cell) -> None:
        if not self.estimand.has_covariances:
            raise KeyProblem("is for the AUC, sensitivity and specificity", self.key)
        readers, *cases = self.design.least_sizes(len(model.own_layers))
        per_group = math.ceil(1.5 / min(self.design.workloads))  # rounds to two cases
        least = [max(readers, 2 * readers // self.design.groups), *(n * per_group for n in cases)]
        for axis, size, fewest in zip(Cell._fields, smallest, least, strict=False):
            if size < fewest:
                raise KeyProblem(f"must be at least {fewest} for analysis", "sweep", axis)
        if fault := limits.excess(
            (self.held_values(model, largest), "scores in an analysed study", limits.HELD_VALUES),
            (model.readings(largest), "readings to compare in pairs", limits.PAIRED_ROWS),
        ):
            raise KeyProblem(fault, "sweep")

    def _truth(self, supply: Supply) -> np.ndarray:
        if (exact := closed_form(supply.model, self.estimand)) is not None:
            return supply.model.contrast_matrix @ exact.means
        measurement = _TrueValue(self.design, self.estimand)
        return _simulated_truth(Job(supply.model, supply.cell, measurement, supply.key[0]))

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        contrasts = list(zip(supply.model.contrast_matrix, self._truth(supply), strict=True))
        batches = supply.batches(self.design, self.batch_studies(supply), ranks_only=self.is_auc)
        for batch, studies in batches:
            estimates = Estimates(batch, self.estimand)
            groups = [self._outcomes(estimates, *contrast) for contrast in contrasts]
            yield np.array(groups)[..., :studies]

    def _outcomes(self, estimates: Estimates, contrast: np.ndarray, truth: float) -> list[Any]:
        outcomes = []
        for name in self._methods:
            found = METHODS[name](estimates, contrast, ())
            covered = (found.p_value(truth) >= self.options.alpha) | (found.estimate == truth)
            rejected = found.p_value(contrast.sum() / 2) < self.options.alpha
            outcomes += [found.variance, found.variance < 0, covered, rejected]
        return [found.estimate, *outcomes]

    def simulated(self, tally: Tally, predicted: Arrays) -> Arrays:
        arrays: Arrays = {}
        for index, name in enumerate(_QUANTITIES, 1):
            methods = slice(index, None, len(_QUANTITIES))
            arrays |= {name: tally.mean[..., methods], f"{name}_se": tally.mean_se[..., methods]}
        expected, error = predicted["ten_term"][..., None], predicted["ten_term_se"][..., None]
        arrays["estimator_bias"] = arrays["estimated_variance"] - expected
        arrays["estimator_bias_se"] = np.hypot(arrays["estimated_variance_se"], error)
        return arrays

    def predicted(self, predictions: list[Prediction]) -> Arrays:
        if not self.is_auc:
            return {}
        (prediction,) = predictions
        weights, contrasts = prediction.weights, prediction.model.contrast_matrix
        between = np.zeros_like(weights)  # the covariance of two different readers
        between[..., :3] = (weights[..., :3] - weights[..., 4:7]) / (1 - weights[..., 3:4])
        variance, cases = (prediction.value(prediction.loadings(w)).T for w in (weights, between))
        parts = [1 if paired else contrasts.shape[1] for paired in self.design.paired]
        readers, n0, n1 = np.transpose(prediction.cells)[:3] / np.array(parts)[:, None]
        means, powers = prediction.value(prediction.mean_loadings), []
        for index, contrast in enumerate(contrasts):
            panels = 1 if self.design.paired_readers else np.count_nonzero(contrast)
            spread = (variance[index] - cases[index]).clip(0)
            sizes = (readers, n0, n1) if contrast.sum() else None
            test = expected_test(means[index], spread, cases[index], panels * (readers - 1), sizes)
            powers.append(test.power(contrast.sum() / 2, self.options.alpha))
        return {"formula_power": np.transpose(powers)}
