"""Â: the mean of each reading's AUC, or of another estimand."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.measurement import FORECAST, Measurement
from mcsim.simulation.sampler import Sampler
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import ESTIMATE, Tally
from mcsim.simulation.variables import Arrays, Variable, judged_name
from mcsim.simulation.whole_studies import scores_in_study
from mcsim.stats.case_lists import CaseLists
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
    """The VARIABLES, from the tally of any measurement whose first quantity is Â."""
    variance = tally.variance[..., ESTIMATE]
    variance_se = tally.variance_se[..., ESTIMATE]
    judged = judged_name(predicted)
    expected = predicted[judged]
    with np.errstate(divide="ignore", invalid="ignore"):
        z = (variance - expected) / np.hypot(variance_se, predicted[f"{judged}_se"])
    failed = np.broadcast_to(tally.failed[..., None], variance.shape)
    return {
        "auc_mean": tally.mean[..., ESTIMATE],
        "auc_mean_se": tally.mean_se[..., ESTIMATE],
        "variance": variance,
        "variance_se": variance_se,
        "z": np.where(variance == expected, 0, z),
        "replicates": (tally.counts[..., ESTIMATE] + failed).astype(np.int64),
        "failed_studies": failed.astype(np.int64),
    }


@dataclass(frozen=True)
class Performance(Measurement):
    """Â of each modality and each difference, a reading at a time."""

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), 1

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return drawing + self.estimand.nanoseconds * scores_in_study(model, cell)

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        for means in self.means(supply, supply.samplers()):
            yield means[:, None]

    def means(self, supply: Supply, samplers: list[Sampler]) -> Iterator[np.ndarray]:
        """Â [contrast, study] of each block, as one sampler for each modality draws it."""
        by_modality = list(zip(samplers, supply.layout(self.design).case_lists, strict=True))
        for window in supply.windows():
            means = np.array(
                [
                    self._mean(sampler, lists, supply.block_studies, window)
                    for sampler, lists in by_modality
                ]
            )
            yield supply.model.contrast_matrix @ means if len(means) > 1 else means

    def _mean(self, sampler: Sampler, lists: CaseLists, studies: int, window: slice) -> np.ndarray:
        """[study]: one modality's mean over readers, of each reader's mean over readings."""
        # Readings of one size share a denominator, so their counts add exactly.
        totals: dict[float, np.ndarray] = {}
        for absent, present, cases, completeness in sampler.readings(studies, lists):
            numerators, denominator = sampler.estimate(
                self.estimand, absent[cases.absent], present[cases.present], window
            )
            divisor = denominator * completeness
            totals[divisor] = totals[divisor] + numerators if divisor in totals else numerators
        first, *others = (total / divisor for divisor, total in totals.items())
        return sum(others, first) / (len(lists.of_reader) * sampler.cell.k)


class Forecast(Performance):
    """Â of further studies, which tell a measurement what to expect of the sweep's."""

    purpose = FORECAST
