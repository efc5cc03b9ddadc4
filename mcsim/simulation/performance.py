"""Â: the mean of each reading's AUC, or of another estimand."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.measurement import FORECAST, Measurement
from mcsim.simulation.sampler import Sampler
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable, judged_name
from mcsim.stats.design import Cell

VARIABLES = (
    Variable("auc_mean", "the mean of the simulated Â", has_se=True),
    Variable("variance", "its variance", has_se=True),
    Variable("z", "`variance` less its prediction, over both standard errors together"),
    Variable("replicates", "the number of simulated studies"),
    Variable(
        "failed_studies",
        "with another `merit`: those of them in which some reading has no value",
        optional=True,
    ),
)


def simulated(tally: Tally, predicted: Arrays) -> Arrays:
    """From the tally of any measurement whose first quantity is Â."""
    variance, se, name = tally.variance[..., 0], tally.variance_se[..., 0], judged_name(predicted)
    expected = predicted[name]
    failed = np.broadcast_to(tally.failed[..., None], variance.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        z = (variance - expected) / np.hypot(se, predicted[f"{name}_se"])
    return {
        "auc_mean": tally.mean[..., 0],
        "auc_mean_se": tally.mean_se[..., 0],
        "variance": variance,
        "variance_se": se,
        "z": np.where(variance == expected, 0, z),
        "replicates": (tally.counts[..., 0] + failed).astype(np.int64),
        "failed_studies": failed.astype(np.int64),
    }


@dataclass(frozen=True)
class Performance(Measurement):
    """Â of each modality and each difference, a reading at a time."""

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), 1

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        scores = model.readings(cell) * (cell.n0 + cell.n1)
        return drawing + self.estimand.nanoseconds * scores

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        for means in self.means(supply, supply.samplers()):
            yield means[:, None]

    def means(self, supply: Supply, samplers: list[Sampler]) -> Iterator[np.ndarray]:
        """[contrast, study] for each block."""
        spans = self.design.spans(supply.cell, supply.model.names).tolist()
        for window in supply.windows():
            modalities = zip(samplers, spans, strict=True)
            means = np.array([self._mean(*m, supply.block_studies, window) for m in modalities])
            yield supply.model.contrast_matrix @ means if len(means) > 1 else means

    def _mean(self, sampler: Sampler, spans: list[Any], studies: int, window: slice) -> np.ndarray:
        # Readers with one workload share a denominator, so their counts add exactly.
        totals: dict[int, np.ndarray] = {}
        readings = 0
        for reader, absent, present in sampler.block(studies):
            (start0, stop0), (start1, stop1) = spans[reader]
            if stop0:
                read = absent[start0:stop0], present[start1:stop1]
                value, scale = self.reading_value(sampler, *read, window)
                totals[scale] = totals[scale] + value if scale in totals else value
                readings += 1
        first, *others = (total / scale for scale, total in totals.items())
        return sum(others, first) / readings

    def reading_value(
        self, sampler: Sampler, absent: np.ndarray, present: np.ndarray, window: slice
    ) -> tuple[np.ndarray, int]:
        """One reading's estimand, as a numerator and a denominator."""
        if (counted := self.estimand.counted(absent, present, sampler.thresholds)) is not None:
            counts, denominator = counted
            return counts[window], denominator
        if (estimand := self.estimand.rescaled(sampler.as_rated)) is not None:
            return estimand.values(sampler.rated(absent), sampler.rated(present))[window], 1
        return self.estimand.values(*(sampler.scores(s[:, window]) for s in (absent, present))), 1


class Forecast(Performance):
    """Â of further studies, which tell a measurement what to expect of the sweep's."""

    purpose = FORECAST
