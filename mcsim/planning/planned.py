"""A fully crossed study that is only planned: its expected test, and the cases that it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcsim.analysis.estimands.auc import Auc
from mcsim.analysis.expected import Panel, expected_test
from mcsim.analysis.inference import Inference
from mcsim.common import limits
from mcsim.data.design import present_cases
from mcsim.planning.basis import Basis
from mcsim.theory.expansion import weights

SEARCHED = np.unique(np.geomspace(4, limits.CASES, 160).astype(int))
_NEXT_TO_NOTHING = 1e-30
_STEPS = 16  # into which the search cuts its bracket at each pass


@dataclass(frozen=True)
class Planned:
    """Methods take arrays of readers and of total cases, which broadcast."""

    basis: Basis
    level: float
    effect: float
    margin: float | None
    fixed_readers: bool
    quantile: float | None = None
    """Plan for this quantile of the variances that a pilot allows, and not for its estimate."""

    def split(self, total: Any) -> tuple[Any, Any]:
        present = np.clip(present_cases(total, self.basis.prevalence), 2, total - 2)
        return total - present, present

    def _variance_parts(self, n_readers: Any, total: Any) -> tuple[np.ndarray, np.ndarray]:
        """The readers' spread, and the whole. Coefficients are variances, so none is below 0."""
        whole = weights(n_readers, *self.split(total))[..., :7]
        if self.fixed_readers:
            whole[..., 3] = 0
        both = np.array([whole * (np.arange(7) >= 3) * (not self.fixed_readers), whole])
        parts = both @ self.basis.coefficients.clip(0)
        if self.quantile is not None and self.basis.plausible is not None:
            allowed = np.sort((both @ self.basis.plausible.T).clip(_NEXT_TO_NOTHING))
            middle, end = (allowed[..., int(q * allowed.shape[-1])] for q in (0.5, self.quantile))
            # A sum of skewed draws lies too high, so its low end is measured from its middle.
            parts = np.maximum(parts, end) if self.quantile > 0.5 else parts * end / middle
        return parts.min(axis=0), parts[1]

    def test(self, mean: float, n_readers: Any, total: Any) -> Inference:
        spread, whole = self._variance_parts(n_readers, total)
        panel = Panel(n_readers, self.split(total), n_readers - 1, self.basis.is_difference)
        return expected_test(mean + 0 * whole, spread, whole - spread, panel, Auc())

    def power(self, n_readers: Any, total: Any) -> np.ndarray:
        if self.margin is not None:
            test = self.test(self.effect, n_readers, total)
            return test.power(-self.margin, self.level, above_only=True)
        chance = 0 if self.basis.is_difference else 0.5
        return self.test(chance + self.effect, n_readers, total).power(chance, self.level)

    def width(self, n_readers: Any, total: Any) -> np.ndarray:
        low, high = self.test(self.basis.mean, n_readers, total).interval(self.level)
        return np.nan_to_num(high - low)


def fewest_cases(is_enough: Callable[[Any, Any], np.ndarray], readers: np.ndarray) -> np.ndarray:
    """For each number of readers; NaN if no total is enough.

    Power can fall again as cases take degrees of freedom away, so scan before refining.
    """
    totals, each = np.tile(SEARCHED, (len(readers), 1)), np.arange(len(readers))
    enough = is_enough(readers[:, None], totals)
    reached = enough.any(axis=1)
    while True:
        first = enough.argmax(axis=1)
        short, needed = totals[each, (first - 1).clip(0)], totals[each, first]
        if (needed - short <= 1).all():
            return np.where(reached, needed, np.nan)
        totals = np.linspace(short, needed, _STEPS + 1, axis=1).round()
        enough = is_enough(readers[:, None], totals)
