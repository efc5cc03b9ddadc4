"""The sensitivity at a specificity, on the empirical ROC curve."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator

from mcsim.common.fields import real
from mcsim.kernels.ranking.table_measures import heights_at
from mcsim.stats.estimands.of_tables import TableEstimand
from mcsim.stats.estimands.reading import CasesRead, Reading
from mcsim.stats.rating_tables import Categories, Tables
from mcsim.stats.theory.binormal import Binormal

_CHORD = 2.0  # standard errors of the FPF, on each side
_BROAD_TIE = 3  # absent cases


def _specificity(value: object) -> float:
    number = real(value)
    if not 1e-6 <= number <= 1 - 1e-6:
        hint = f"; for {number:g}%, write {number / 100:g}" if 1 < number < 100 else ""
        raise ValueError(f"must be from 0.000001 to 0.999999, not {number:.15g}{hint}")
    return number


Specificity = Annotated[float, BeforeValidator(_specificity)]


def fpf_at(specificity: float) -> float:
    return round(1 - specificity, 15)  # so that 0.8 gives 0.2, and not just under it


def sensitivity_label(specificity: float) -> str:
    return f"sensitivity at {100 * specificity:g}% specificity"


class SensitivityAt(TableEstimand):
    is_empirical: ClassVar[bool] = True
    needs_graded_scores: ClassVar[bool] = True
    jackknife_procedure: ClassVar[str] = (
        "Where no tie spanned that specificity, mcsim's own jackknife kept the threshold fixed, "
        "and corrected for the change of specificity along a chord of the curve."
    )

    kind: Literal["sensitivity_at"] = "sensitivity_at"
    specificity: Specificity

    @property
    def label(self) -> str:
        return sensitivity_label(self.specificity)

    @property
    def full_label(self) -> str:
        return self.label

    @property
    def procedure(self) -> str:
        return (
            "A sensitivity at a specificity was read from the straight line between the two "
            "nearest operating points, or from the higher point where that line was vertical."
        )

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def chance(self) -> float:
        return fpf_at(self.specificity)

    @property
    def telling_shares(self) -> tuple[float, float]:
        return min(5 * fpf_at(self.specificity), 1.0), 1.0

    @property
    def fpf_range(self) -> tuple[float, float]:
        return fpf_at(self.specificity), fpf_at(self.specificity)

    def of_tables(self, tables: Tables) -> np.ndarray:
        return heights_at(tables.counts, fpf_at(self.specificity))

    def left_out(self, reading: Reading) -> np.ndarray:
        """Without ties the curve is a staircase. A case then moves the value by a whole stair or
        not at all, and a jackknife of such moves is inconsistent, as it is for any quantile."""
        absent = reading.absent.scores
        alarms = min(math.floor(fpf_at(self.specificity) * len(absent) + 1e-9), len(absent) - 1)
        thresholds = np.partition(absent, -1 - alarms, axis=0)[-1 - alarms]
        is_tied = (absent == thresholds).sum(axis=0) >= _BROAD_TIE
        if is_tied.all():
            return super().left_out(reading)
        values = self._along_chord(reading, thresholds, alarms)
        if is_tied.any():
            values[is_tied] = super().left_out(reading)[is_tied]
        return values

    def _along_chord(self, reading: Reading, thresholds: np.ndarray, alarms: int) -> np.ndarray:
        """As `left_out`, to first order. Each threshold has so many absent scores above it."""
        absent, present, _ = reading
        n0 = len(absent.scores)
        fpf = fpf_at(self.specificity)
        tables = Categories.of(absent.scores, present.scores).whole()
        reach = math.ceil(_CHORD * math.sqrt(n0 * fpf * (1 - fpf)))
        left = max(alarms - reach, 0) / n0
        right = min(alarms + reach, n0) / n0
        rise = heights_at(tables.counts, right) - heights_at(tables.counts, left)
        slope = rise / (right - left)
        changes = _changes(present, thresholds) - slope * _changes(absent, thresholds)
        # The jackknife reads a bias from the mean change. This is that of the threshold's rank.
        bias = slope * ((alarms + 1) / (n0 + 1) - fpf)
        changes[:-1] += bias / max(absent.patients - 2, 1)
        return (self.of_tables(tables) + changes).T

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        return scores.curves().height(fpf_at(self.specificity))


@np.errstate(invalid="ignore")
def _changes(cases: CasesRead, thresholds: np.ndarray) -> np.ndarray:
    """[patient, study]: how the share that reaches each threshold changes without the patient."""
    reaches = cases.scores >= thresholds
    left = cases.sums_without(np.ones((len(reaches), 1)))
    return cases.sums_without(reaches) / left - reaches.mean(axis=0)
