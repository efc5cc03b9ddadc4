"""The expected utility of the best point of the empirical ROC curve."""

from typing import ClassVar, Literal

import numpy as np

from mcsim.common.fields import Positive
from mcsim.kernels.ranking.table_measures import greatest_utilities
from mcsim.stats.estimands.of_tables import TableEstimand
from mcsim.stats.rating_tables import Tables
from mcsim.stats.theory.binormal import Binormal


class ExpectedUtility(TableEstimand):
    """It has no chance value: a guessing reader's best point is always a little above chance."""

    title: ClassVar[str] = "expected utility"
    sources: ClassVar[dict[str, str]] = {
        "Abbey et al. (2013)": (
            "Abbey CK, Samuelson FW, Gallas BD. Statistical power considerations for a utility "
            "endpoint in observer performance studies. Academic Radiology 2013;20:798–806."
        )
    }
    is_empirical: ClassVar[bool] = True

    kind: Literal["expected_utility"] = "expected_utility"
    slope: Positive

    @property
    def full_label(self) -> str:
        return f"{self.label} at a slope of {self.slope:g}"

    @property
    def procedure(self) -> str:
        return (
            "A reading's expected utility was the greatest value of TPF − slope × FPF among its "
            "operating points, with (0, 0) and (1, 1) included."
        )

    @property
    def bounds(self) -> tuple[float, float]:
        return max(1 - self.slope, 0.0), 1.0

    def of_tables(self, tables: Tables) -> np.ndarray:
        return greatest_utilities(tables.counts, self.slope).clip(*self.bounds)

    def believed_bias(self, found: np.ndarray, se: np.ndarray) -> np.ndarray:
        """A maximum's bias falls as N^(−2/3), so the jackknife finds two thirds of it. In many
        studies no one case changes which point is best, and it then finds none."""
        return (1.5 * found).clip(se / 2, 2 * se)

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        return scores.curves().greatest_utility(self.slope)
