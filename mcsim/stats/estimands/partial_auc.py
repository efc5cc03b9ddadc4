"""The area under the empirical ROC curve, up to a false-positive fraction."""

from collections.abc import Callable
from typing import ClassVar, Literal, Self

import numpy as np

from mcsim.common.fields import Probability
from mcsim.kernels.ranking.left_out_areas import left_out_areas
from mcsim.kernels.ranking.orders import rising_orders
from mcsim.kernels.ranking.resampled import weighted_partial_areas
from mcsim.kernels.ranking.roc import partial_areas
from mcsim.kernels.ranking.transpose import as_rows
from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.estimands.reading import Reading
from mcsim.stats.theory.binormal import Binormal


class PartialAuc(BuiltInEstimand):
    title: ClassVar[str] = "partial AUC"
    sources: ClassVar[dict[str, str]] = {
        "Dodd and Pepe (2003)": (
            "Dodd LE, Pepe MS. Partial AUC estimation and regression. Biometrics 2003;59:614–623."
        )
    }
    is_empirical: ClassVar[bool] = True
    ranks_only: ClassVar[bool] = True
    has_resampling_formulas: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    nanoseconds: ClassVar[float] = 0.1

    kind: Literal["partial_auc"] = "partial_auc"
    max_fpf: Probability

    @property
    def full_label(self) -> str:
        return f"{self.label} up to a false-positive fraction of {self.max_fpf:g}"

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, self.max_fpf

    @property
    def case_worth(self) -> int:
        return 2

    @property
    def telling_shares(self) -> tuple[float, float]:
        return self.max_fpf, 1.0

    @property
    def chance(self) -> float:
        return self.max_fpf**2 / 2

    @property
    def fpf_range(self) -> tuple[float, float]:
        return 0.0, self.max_fpf

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return partial_areas(absent, present, self.max_fpf)

    def resampled(self, scores: np.ndarray, n0: int, counts: np.ndarray) -> np.ndarray:
        read = 1.0 * ~np.isnan(scores)
        absent = read[:, :n0] @ counts[:n0]
        present = read[:, n0:] @ counts[n0:]
        orders = (-scores).argsort()
        limits = self.max_fpf * absent
        areas = weighted_partial_areas(scores, orders, n0, counts, limits)
        with np.errstate(invalid="ignore"):
            return areas / (absent * present)

    def left_out(self, reading: Reading) -> np.ndarray:
        absent = reading.absent
        present = reading.present
        scores = as_rows(np.concatenate([absent.scores, present.scores]))
        steps = np.zeros((scores.shape[1], 2))
        steps[: len(absent.weights), 0] = absent.weights
        steps[len(absent.weights) :, 1] = present.weights
        patient_of = np.concatenate([absent.patient_of, present.patient_of])
        absent_left = absent.sums_without(absent.weights[:, None]).ravel()
        present_left = present.sums_without(present.weights[:, None]).ravel()
        limits = self.max_fpf * absent_left
        areas = left_out_areas(scores, rising_orders(scores), steps, patient_of, limits)
        pairs = absent_left * present_left
        areas /= np.where(pairs > 0, pairs, np.nan)
        return areas

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        return scores.area(self.max_fpf)

    def rescaled(self, convert: Callable[[float], float]) -> Self:
        return self
