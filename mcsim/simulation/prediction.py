"""Predicted variances: in closed form for the normal model, and otherwise from probes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcsim.data.design import Cell, Design
from mcsim.model.model import Model
from mcsim.simulation.closed_form import closed_form
from mcsim.simulation.goals import ProbePrecision
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.probes import CoefficientProbe, MeritProbe
from mcsim.simulation.work import Work
from mcsim.theory import expansion

_PROBE_READERS, _PROBE_READINGS = 4, 2
_USUAL_BUDGET, _MOST_BUDGET = 0.15, 10  # times the cost of the sweep


@dataclass
class Prediction:
    """The variances of some cells of one model.

    Everything predicted is linear in the quantities: each modality's mean, then the terms of the
    covariance of each pair of modalities. Its loadings are its factors on them.
    """

    model: Model
    cells: list[Cell]
    weights: np.ndarray  # [cell, pair of modalities, term]
    probe: Work | None = None
    exact: tuple[np.ndarray, np.ndarray] | None = None
    """In place of a probe: the means, and the terms [pair, term]."""

    @cached_property
    def _quantities(self) -> tuple[np.ndarray, np.ndarray]:
        if self.probe:
            return self.probe.tally.mean[0], self.probe.tally.mean_covariance[0]
        assert self.exact is not None
        values = np.concatenate([self.exact[0], self.exact[1].ravel()])
        return values, np.zeros((len(values), len(values)))

    @cached_property
    def _pair_factors(self) -> np.ndarray:
        """[contrast, pair]: how often each covariance enters each contrast's variance."""
        contrasts, (a, b) = self.model.contrast_matrix, self.model.pairs.T
        return contrasts[:, a] * contrasts[:, b] * np.where(a == b, 1, 2)

    def loadings(self, weights: np.ndarray, mean: float = 0) -> np.ndarray:
        """[..., contrast, quantity], for weights[..., pair, term] and a multiple of the mean."""
        terms = weights[..., None, :, :] * self._pair_factors[:, :, None]
        terms = terms.reshape(*terms.shape[:-2], -1)
        means = self.model.contrast_matrix * mean
        means = np.broadcast_to(means, (*terms.shape[:-1], means.shape[-1]))
        return np.concatenate([means, terms], axis=-1)

    @cached_property
    def mean_loadings(self) -> np.ndarray:
        """[contrast, quantity]: the loadings that give each contrast's mean."""
        return self.loadings(np.zeros(self.weights.shape[1:]), mean=1)

    def contributions(self) -> np.ndarray:
        """[cell, contrast, term]: what each term adds to each variance."""
        terms = self._quantities[0][len(self.model.own_layers) :].reshape(self.weights.shape[1:])
        return np.einsum("cpt,gp->cgt", self.weights * terms, self._pair_factors)

    def value(self, loadings: np.ndarray) -> np.ndarray:
        terms = loadings * self._quantities[0]
        total = terms.sum(axis=-1)
        rounding = 1e-15 * np.abs(terms).sum(axis=-1)
        return np.where(np.abs(total) > rounding, total, 0)

    def error(self, loadings: np.ndarray) -> np.ndarray:
        return np.sqrt(((loadings @ self._quantities[1]) * loadings).sum(axis=-1).clip(0))


def _auc_weights(model: Model, design: Design, cells: list[Cell]) -> np.ndarray:
    pairs = model.pairs
    if design.crossed:
        return np.repeat(expansion.weights(*np.transpose(cells))[:, None], len(pairs), axis=1)
    modalities = len(model.own_layers)
    by_cell = [expansion.design_weights(design.spans(cell, modalities), cell.k) for cell in cells]
    return np.array(by_cell)[:, pairs[:, 0], pairs[:, 1]]


def _probe_cases(largest: int) -> int:
    """More cases steady a reader's AUC, but cost their square. The root balances the two."""
    return min(4096, max(8, 1 << round(math.log2(2 * math.sqrt(largest)))))


@dataclass(frozen=True)
class Predictor:
    """Plans predictions for a sweep that measures `swept` on so many `studies` of each cell."""

    swept: Performance
    cells: list[Cell]
    seed: int
    studies: int

    def plan(self, model: Model) -> list[Prediction]:
        """Predictions that together cover the cells."""
        return [self._for_auc(model)] if self.swept.is_auc else self._for_merit(model)

    def _for_auc(self, model: Model) -> Prediction:
        prediction = Prediction(
            model, self.cells, _auc_weights(model, self.swept.design, self.cells)
        )
        prediction.exact = closed_form(model, self.swept.estimand)
        if prediction.exact is None:
            _, n0, n1, _ = np.max(self.cells, axis=0)
            probe = CoefficientProbe(Design(), self.swept.estimand)
            self._add_probe(prediction, probe, _probe_cases(n0), _probe_cases(n1))
        return prediction

    def _for_merit(self, model: Model) -> list[Prediction]:
        """Eq. 19 leaves the dependence on the numbers of cases open, so each pair has a probe."""
        by_cases: dict[tuple[int, int], list[Cell]] = {}
        for cell in self.cells:
            by_cases.setdefault((cell.n0, cell.n1), []).append(cell)
        predictions = []
        for sizes, cells in by_cases.items():
            weights = [[(1, 1 / n, 1 / (n * k))] * len(model.pairs) for n, _, _, k in cells]
            predictions.append(Prediction(model, cells, np.array(weights)))
            if (exact := closed_form(model, self.swept.estimand)) is None:
                self._add_probe(predictions[-1], MeritProbe(Design(), self.swept.estimand), *sizes)
            else:
                parts = exact.ten * expansion.weights(1, *sizes)
                predictions[-1].exact = exact.means, np.add.reduceat(parts, [0, 3, 7], axis=1)
        return predictions

    def _add_probe(self, prediction: Prediction, probe: Measurement, n0: int, n1: int) -> None:
        model = prediction.model
        job = Job(model, Cell(_PROBE_READERS, int(n0), int(n1), _PROBE_READINGS), probe, self.seed)
        sweep_cost = sum(Job(model, cell, self.swept, 0).cost for cell in prediction.cells)
        loadings = prediction.loadings(prediction.weights)
        goal = ProbePrecision(
            loadings.reshape(-1, loadings.shape[-1]),
            target=math.sqrt(2 / self.studies),
            usual=int(_USUAL_BUDGET * self.studies * sweep_cost / job.cost),
            most=int(_MOST_BUDGET * self.studies * sweep_cost / job.cost),
        )
        prediction.probe = Work(job, goal)
