"""Measures of a binormal or a proper binormal ROC curve that is fitted by maximum likelihood."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from mcsim.common.fields import KeyProblem, Probability
from mcsim.kernels.fitting import degenerate
from mcsim.kernels.fitting.degenerate import AT_CHANCE, REGULAR, RULE, STEP, UNDETERMINED
from mcsim.kernels.fitting.each_table import fitted_curves, rules
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand, Fit
from mcsim.stats.estimands.of_tables import TableEstimand
from mcsim.stats.estimands.partial_auc import PartialAuc
from mcsim.stats.estimands.sensitivity_at import (
    SensitivityAt,
    Specificity,
    fpf_at,
    sensitivity_label,
)
from mcsim.stats.rating_tables import Categories, Tables
from mcsim.stats.theory.binormal import Binormal
from mcsim.stats.theory.roc_curves import BinormalCurves, ProperCurves, StraightCurves

_TELLING_HOOK = 0.03  # in AUC
_DEGENERACIES = {
    UNDETERMINED: (
        "undetermined",
        "the operating points do not determine a curve, so the empirical one is used",
    ),
    STEP: (
        "step",
        "a step passes through every operating point and fits better than any smooth curve, so "
        "that step is used",
    ),
    AT_CHANCE: (
        "chance",
        "no operating point lies above the chance line, which is then the best proper curve",
    ),
}


def _straight(curves: np.ndarray) -> StraightCurves:
    ends = np.zeros(len(curves)), np.ones(len(curves))
    fpf = curves[:, [degenerate.FPF_1, degenerate.FPF_2]]
    tpf = curves[:, [degenerate.TPF_1, degenerate.TPF_2]]
    return StraightCurves(*(np.column_stack([ends[0], own, ends[1]]) for own in (fpf, tpf)))


class FittedCurve(TableEstimand):
    """The area under the curve, or that up to `max_fpf`, or its height at a `specificity`."""

    is_proper: ClassVar[bool]
    family: ClassVar[type[BinormalCurves | ProperCurves]]
    model_name: ClassVar[str]
    can_degenerate: ClassVar[bool] = True
    needs_graded_scores: ClassVar[bool] = True
    is_slow: ClassVar[bool] = True

    kind: str
    max_fpf: Probability | None = None
    specificity: Specificity | None = None

    @model_validator(mode="after")
    def _check_one_measure(self) -> Self:
        if self.max_fpf and self.specificity:
            raise KeyProblem("give it or max_fpf, not both", "specificity")
        return self

    @property
    def label(self) -> str:
        if self.specificity:
            return f"{self.model_name} {sensitivity_label(self.specificity)}"
        return f"{self.model_name} {'partial AUC' if self.max_fpf else 'AUC'}"

    @property
    def full_label(self) -> str:
        if self.max_fpf:
            return f"{self.label} up to a false-positive fraction of {self.max_fpf:g}"
        return self.label

    @property
    def result_key(self) -> str | None:
        return "auc" if self.fpf_range == (0, 1) else None

    @property
    def fpf_range(self) -> tuple[float, float]:
        if self.specificity:
            return fpf_at(self.specificity), fpf_at(self.specificity)
        return 0.0, self.max_fpf or 1.0

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, self.max_fpf or 1.0

    @property
    def case_worth(self) -> int:
        return 1 if self.specificity else 2

    @property
    def telling_shares(self) -> tuple[float, float]:
        return self.max_fpf or 1.0, 1.0

    @property
    def empirical(self) -> Estimand:
        if self.specificity:
            return SensitivityAt(specificity=self.specificity)
        return PartialAuc(max_fpf=self.max_fpf) if self.max_fpf else Auc()

    def _measure(self, curves: Any) -> np.ndarray:
        if self.specificity:
            return curves.height(fpf_at(self.specificity))
        return curves.area(self.max_fpf or 1.0)

    def _fitted(self, tables: Tables) -> np.ndarray:
        return fitted_curves(self.is_proper, *tables)

    def _of_curves(self, curves: np.ndarray, measure: Callable[[Any], np.ndarray]) -> np.ndarray:
        """[..., curve]: a measure of each, whatever its rule."""
        values = measure(self.family(curves[:, degenerate.A], curves[:, degenerate.B]))
        is_straight = curves[:, RULE] != REGULAR
        if is_straight.any():
            values[..., is_straight] = measure(_straight(curves[is_straight]))
        return values

    def of_tables(self, tables: Tables) -> np.ndarray:
        return self._of_curves(self._fitted(tables), self._measure)

    def is_degenerate(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return rules(self.is_proper, Categories.of(absent, present).whole().counts) != REGULAR

    def _fitted_to(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return self._fitted(Categories.of(absent[:, None], present[:, None]).whole())

    def curve(self, absent: np.ndarray, present: np.ndarray, fpf: np.ndarray) -> np.ndarray:
        curves = self._fitted_to(absent, present)
        return self._of_curves(curves, lambda own: own.height(fpf[:, None]))[:, 0]

    def fit(self, absent: np.ndarray, present: np.ndarray) -> Fit:
        curves = self._fitted_to(absent, present)
        (curve,) = curves.tolist()
        parameters = self._parameters(curve[degenerate.A], curve[degenerate.B])
        parameters["log_likelihood"] = curve[degenerate.LOG_LIKELIHOOD]
        if curve[RULE] == REGULAR:
            area = self._of_curves(curves, lambda own: own.area(1.0))
            loss = (Auc().values(absent[:, None], present[:, None]) - area).item()
            return Fit(dict(parameters), is_hooked=not self.is_proper and loss > _TELLING_HOOK)
        return Fit(dict.fromkeys(parameters), *_DEGENERACIES[int(curve[RULE])])

    def _parameters(self, a: float, b: float) -> dict[str, float]:
        return {"a": a, "b": b}

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        if scores.thresholds is not None and len(scores.thresholds) < 2:
            return self._measure(scores.curves())  # one point determines no curve
        return self._measure(scores.latent_curves())


class BinormalFit(FittedCurve):
    is_proper: ClassVar[bool] = False
    family: ClassVar[type[BinormalCurves]] = BinormalCurves
    model_name: ClassVar[str] = "binormal"
    curve_name: ClassVar[str] = "fitted binormal ROC curve"
    sources: ClassVar[dict[str, str]] = {
        "Dorfman and Alf (1969)": (
            "Dorfman DD, Alf E. Maximum-likelihood estimation of parameters of signal-detection "
            "theory and determination of confidence intervals: rating-method data. Journal of "
            "Mathematical Psychology 1969;6:487–496."
        )
    }
    nanoseconds: ClassVar[float] = 100.0

    kind: Literal["binormal"] = "binormal"

    @property
    def chance(self) -> float:
        return self._measure(BinormalCurves(np.zeros(1), np.ones(1))).item()

    @property
    def procedure(self) -> str:
        return (
            "A binormal curve was fitted to each reading's ranks by maximum likelihood. Degenerate "
            "ratings, which have no single best curve, were given the step at which their "
            "likelihood is greatest, or the empirical curve if several curves fitted equally well."
        )


class ProperFit(FittedCurve):
    """It has no chance value: no fit is below chance, so guessing readers average above it."""

    is_proper: ClassVar[bool] = True
    family: ClassVar[type[ProperCurves]] = ProperCurves
    model_name: ClassVar[str] = "proper binormal"
    curve_name: ClassVar[str] = "fitted proper binormal ROC curve"
    sources: ClassVar[dict[str, str]] = {
        "Metz and Pan (1999)": (
            'Metz CE, Pan X. "Proper" binormal ROC curves: theory and maximum-likelihood '
            "estimation. Journal of Mathematical Psychology 1999;43:1–33."
        )
    }
    nanoseconds: ClassVar[float] = 1500.0

    kind: Literal["proper"] = "proper"

    @property
    def procedure(self) -> str:
        return (
            "A proper binormal curve was fitted to each reading's ranks by maximum likelihood. "
            "Degenerate ratings were given the chance line if no operating point lay above it, "
            "the empirical curve if they had a single operating point, and otherwise the perfect "
            "curve if every point lay on it."
        )

    def _parameters(self, a: float, b: float) -> dict[str, float]:
        """With those of Metz and Pan."""
        return {"a": a, "b": b, "d_a": a * math.sqrt(2 / (1 + b**2)), "c": (b - 1) / (b + 1)}

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        """Unequal variances make a hook. The fit's limit then has no formula."""
        absent_sd, present_sd = scores.sds
        if not math.isclose(absent_sd, present_sd):
            return np.full(scores.means.shape[1], math.nan)
        means = np.array([scores.means[0], scores.means.max(axis=0)])  # it is never below chance
        return super().of_binormal(Binormal(means, scores.sds, scores.thresholds))
