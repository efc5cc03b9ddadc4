"""Â: the mean of each reading's AUC, or of another estimand."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.drawing.sampler import Block, Draws, Sampler
from mcsim.simulation.measurement import FORECAST, Measurement
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import ESTIMATE, Tally
from mcsim.simulation.variables import Arrays, Variable, judged_name
from mcsim.simulation.whole_studies import scores_in_study
from mcsim.stats.case_lists import CaseLists
from mcsim.stats.design import Cell

VARIABLES = (
    Variable("auc_mean", "the mean of the simulated Â", has_se=True),
    Variable("variance", "its variance", has_se=True),
    Variable(
        "fold_variance",
        "the mean of (Â − `auc_mean`)² in every 64th study, from which `fit_coefficients` learns "
        "how cells covary",
        ("fold",),
        optional=True,
    ),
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
        "fold_variance": tally.fold_variance,
        "z": np.where(variance == expected, 0, z),
        "replicates": (tally.counts[..., ESTIMATE] + failed).astype(np.int64),
        "failed_studies": failed.astype(np.int64),
    }


def _with_differences(model: Model, means: Sequence[np.ndarray]) -> np.ndarray:
    """[contrast, study], from each modality's means."""
    if len(means) == 1:
        return means[0][None]
    differences = (first - second for first, second in itertools.combinations(means, 2))
    return np.array([*means, *differences])


@dataclass(frozen=True)
class Performance(Measurement):
    """Â of each modality and each difference, a reading at a time."""

    is_by_reading = True

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), 1

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return drawing + self.estimand.nanoseconds * scores_in_study(model, cell)

    def measure_nest(self, supply: Supply) -> Iterator[tuple[int, np.ndarray]]:
        for by_cell in self.means(supply):
            yield from enumerate(means[:, None] for means in by_cell)

    def of_one_cell(self, supply: Supply, draws: Draws | None = None) -> np.ndarray:
        """Â [contrast, study] of all of a supply's studies."""
        return np.hstack([means for (means,) in self.means(supply, draws)])

    def means(self, supply: Supply, draws: Draws | None = None) -> Iterator[list[np.ndarray]]:
        """For one block after another, Â [contrast, study] of each cell of the nest."""
        by_block = self._of_crossed if self.design.crossed else self._of_any_design
        for by_modality in by_block(supply, draws):
            yield [_with_differences(supply.model, own) for own in zip(*by_modality, strict=True)]

    def _of_crossed(self, supply: Supply, draws: Draws | None) -> Iterator[list[Any]]:
        """[modality, cell, study] of each block."""
        samplers = supply.samplers(draws)
        for block in supply.blocks():
            yield [supply.nest.means(own.estimates(self.estimand, block)) for own in samplers]

    def _of_any_design(self, supply: Supply, draws: Draws | None) -> Iterator[list[Any]]:
        """The same where each cell has a layout of its own."""
        by_cell = [
            list(zip(own.samplers(draws), own.layout(self.design).case_lists, strict=True))
            for own in map(supply.of, supply.nest.cells)
        ]
        for block in supply.blocks():
            yield [
                [self._mean(sampler, lists, block) for sampler, lists in of_modality]
                for of_modality in zip(*by_cell, strict=True)
            ]

    def _mean(self, sampler: Sampler, lists: CaseLists, block: Block) -> np.ndarray:
        """[study]: one modality's mean over readers, of each reader's mean over readings."""
        # Readings of one size share a denominator, so their counts add exactly.
        totals: dict[float, np.ndarray] = {}
        for absent, present, cases, completeness in sampler.readings(block.studies, lists):
            numerators, denominator = sampler.estimate(
                self.estimand, absent[cases.absent], present[cases.present], block.window
            )
            divisor = denominator * completeness
            totals[divisor] = totals[divisor] + numerators if divisor in totals else numerators
        first, *others = (total / divisor for divisor, total in totals.items())
        return sum(others, first) / (len(lists.of_reader) * sampler.cell.k)


class Forecast(Performance):
    """Â of further studies, which tell a measurement what to expect of the sweep's."""

    purpose = FORECAST
