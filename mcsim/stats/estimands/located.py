"""Figures of merit for marks. Each is an ordinary one, of the sites that the marks come to."""

import math
from typing import Any, ClassVar, Literal

import numpy as np

from mcsim.common.fields import Probability
from mcsim.kernels.ranking.table_measures import heights_at
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.of_tables import TableEstimand
from mcsim.stats.estimands.partial_auc import PartialAuc
from mcsim.stats.estimands.rates import MeanOfAbsent, Sensitivity
from mcsim.stats.estimands.sensitivity_at import SensitivityAt
from mcsim.stats.marks import Marks, Sites
from mcsim.stats.rating_tables import Tables
from mcsim.stats.theory.normal_moments import NormalForm, RatingScales

_JAFROC = {
    "Chakraborty and Berbaum (2004)": (
        "Chakraborty DP, Berbaum KS. Observer studies involving detection and localization: "
        "modeling, analysis, and validation. Medical Physics 2004;31:2313–2330."
    ),
    "Chakraborty (2017)": (
        "Chakraborty DP. Observer Performance Methods for Diagnostic Imaging. CRC Press; 2017."
    ),
}
_LROC = {
    "Swensson (1996)": (
        "Swensson RG. Unified measurement of observer performance in detecting and localizing "
        "target objects on images. Medical Physics 1996;23:1709–1725."
    )
}
_JUST_BEFORE = 1e-11  # a false-positive fraction


class _Located(Estimand):
    """It has no chance value, since what a guess scores depends on how often it hits a lesion."""

    needs_marks: ClassVar[bool] = True

    @property
    def chance(self) -> float:
        return math.nan

    @property
    def result_key(self) -> Any:
        return None

    def normal_moments(self, form: NormalForm, scales: RatingScales, pairs: np.ndarray) -> Any:
        return None


class _FreeResponse(_Located, Auc):
    """The chance that a lesion outscores the highest false mark of a case."""

    sources: ClassVar[dict[str, str]] = _JAFROC
    is_weighted: ClassVar[bool]
    uses_all_cases: ClassVar[bool]
    has_expansion: ClassVar[bool] = False
    needs_resampling: ClassVar[bool] = True

    @property
    def procedure(self) -> str:
        cases = "every case" if self.uses_all_cases else "each case without lesions"
        weights = "All lesions had the same weight"
        if self.is_weighted:
            weights = "The weights of a case's lesions added up to 1"
        return (
            f"Each lesion's score was compared with the highest false mark on {cases}, and what "
            f"was not marked had the lowest score. {weights}."
        )

    @property
    def curve_axes(self) -> tuple[str, str]:
        across = "share of all cases with a false mark"
        if not self.uses_all_cases:
            across = "false-positive fraction"
        return across, f"{'weighted ' if self.is_weighted else ''}share of lesions found"

    @property
    def of_scores(self) -> Estimand | None:
        return None if self.uses_all_cases else Auc()

    def sites(self, marks: Marks) -> Sites:
        return marks.lesions_against_cases(all_cases=self.uses_all_cases, weighted=self.is_weighted)


class Wafroc(_FreeResponse):
    title: ClassVar[str] = "wAFROC area"
    curve_name: ClassVar[str] = "wAFROC curve"
    is_weighted: ClassVar[bool] = True
    uses_all_cases: ClassVar[bool] = False
    has_expansion: ClassVar[bool] = True
    needs_resampling: ClassVar[bool] = False
    is_simulated_from_marks: ClassVar[bool] = True

    kind: Literal["wafroc"] = "wafroc"  # type: ignore[assignment]


class Afroc(_FreeResponse):
    title: ClassVar[str] = "AFROC area"
    curve_name: ClassVar[str] = "AFROC curve"
    is_weighted: ClassVar[bool] = False
    uses_all_cases: ClassVar[bool] = False

    kind: Literal["afroc"] = "afroc"  # type: ignore[assignment]


class Wafroc1(_FreeResponse):
    title: ClassVar[str] = "wAFROC1 area"
    curve_name: ClassVar[str] = "wAFROC1 curve"
    is_weighted: ClassVar[bool] = True
    uses_all_cases: ClassVar[bool] = True

    kind: Literal["wafroc1"] = "wafroc1"  # type: ignore[assignment]


class Afroc1(_FreeResponse):
    title: ClassVar[str] = "AFROC1 area"
    curve_name: ClassVar[str] = "AFROC1 curve"
    is_weighted: ClassVar[bool] = False
    uses_all_cases: ClassVar[bool] = True

    kind: Literal["afroc1"] = "afroc1"  # type: ignore[assignment]


class HighestRating(Auc):
    """The AUC, by the name that says what a case's score is."""

    title: ClassVar[str] = "highest-rating AUC"

    kind: Literal["highest_rating"] = "highest_rating"  # type: ignore[assignment]


class _OfLroc(_Located):
    sources: ClassVar[dict[str, str]] = _LROC
    curve_name: ClassVar[str] = "LROC curve"
    needs_forced_marks: ClassVar[bool] = True

    @property
    def procedure(self) -> str:
        return (
            "A present case counted only if it was localised, with a score above the reading's "
            "lowest for an absent case."
        )

    @property
    def curve_axes(self) -> tuple[str, str]:
        return "false-positive fraction", "share of present cases localised"

    def curve(self, absent: np.ndarray, present: np.ndarray, fpf: np.ndarray) -> np.ndarray:
        """It ends at the share that was localised, and does not rise to the corner."""
        return super().curve(absent, present, fpf.clip(max=1 - _JUST_BEFORE))

    def sites(self, marks: Marks) -> Sites:
        return marks.localised()


class Lroc(_OfLroc, Auc):
    title: ClassVar[str] = "LROC area"

    kind: Literal["lroc"] = "lroc"  # type: ignore[assignment]

    @classmethod
    def kind_with(cls, parameters: Any) -> str:
        if "max_fpf" in parameters:
            return "partial_lroc"
        return "lroc_at" if "fpf" in parameters else "lroc"

    @property
    def of_scores(self) -> Estimand:
        return Auc()


class PartialLroc(_OfLroc, PartialAuc):
    title: ClassVar[str] = "partial LROC area"

    kind: Literal["partial_lroc"] = "partial_lroc"  # type: ignore[assignment]

    @property
    def of_scores(self) -> Estimand:
        return PartialAuc(max_fpf=self.max_fpf)


class LrocAt(_OfLroc, TableEstimand):
    """Where the curve is upright, its bottom is taken, as in RJafroc."""

    title: ClassVar[str] = "LROC height"
    is_empirical: ClassVar[bool] = True

    kind: Literal["lroc_at"] = "lroc_at"
    fpf: Probability

    @property
    def full_label(self) -> str:
        return f"{self.label} at a false-positive fraction of {self.fpf:g}"

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def fpf_range(self) -> tuple[float, float]:
        return self.fpf, self.fpf

    @property
    def of_scores(self) -> Estimand:
        return SensitivityAt(specificity=1 - self.fpf)

    def of_tables(self, tables: Tables) -> np.ndarray:
        return heights_at(tables.counts, self.fpf - _JUST_BEFORE)

    def believed_bias(self, found: np.ndarray, se: np.ndarray) -> np.ndarray:
        """What the jackknife finds is where the fraction falls between two absent cases."""
        return np.zeros_like(found)


class LesionSensitivity(Sensitivity):
    """Of `Marks.found_lesions`."""

    kind: Literal["lesion_sensitivity"] = "lesion_sensitivity"  # type: ignore[assignment]
    threshold: float = 1


class FalseMarks(MeanOfAbsent):
    """Of `Marks.false_counts`."""

    is_mean_count: ClassVar[bool] = True

    kind: Literal["false_marks_per_case"] = "false_marks_per_case"  # type: ignore[assignment]

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    def is_higher_better(self) -> bool:
        return False
