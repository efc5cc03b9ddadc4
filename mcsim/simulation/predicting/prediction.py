"""Predicted variances: in closed form for the normal model, and otherwise from probes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcsim.common.plugins.identity import digest
from mcsim.model.model import Model
from mcsim.simulation.goals import ProbePrecision
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.predicting.closed_form import closed_form
from mcsim.simulation.predicting.merit_probe import MeritProbe
from mcsim.simulation.predicting.probes import CoefficientProbe, SiblingProbe
from mcsim.simulation.work import Work
from mcsim.stats.design import Cell, Design
from mcsim.stats.theory import expansion
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import THREE, Terms, terms_for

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
    terms: Terms
    probe: Work | None = None
    exact: Moments | None = None
    """A closed form, which takes the place of a probe."""

    @cached_property
    def _quantities(self) -> tuple[np.ndarray, np.ndarray]:
        if self.probe:
            return self.probe.tally.mean[0], self.probe.tally.mean_covariance[0]
        assert self.exact is not None
        values = np.concatenate([self.exact.means, self.exact.coefficients.ravel()])
        return values, np.zeros((len(values), len(values)))

    @property
    def moments(self) -> Moments:
        means, coefficients = np.split(self._quantities[0], [len(self.model.names)])
        return Moments(means, coefficients.reshape(self.weights.shape[1:]), self.terms)

    @cached_property
    def _pair_factors(self) -> np.ndarray:
        """[contrast, pair]: how often each covariance enters each contrast's variance."""
        return expansion.pair_factors(self.model.contrast_matrix)

    def loadings(self, weights: np.ndarray, mean: float = 0) -> np.ndarray:
        """[..., contrast, quantity], for weights[..., pair, term] and a multiple of the mean."""
        return self.pair_loadings(weights[..., None, :, :] * self._pair_factors[:, :, None], mean)

    def pair_loadings(self, weights: np.ndarray, mean: float = 0) -> np.ndarray:
        """The same for weights[..., contrast, pair, term]. Terms left off the end weigh nothing."""
        terms = np.zeros((*weights.shape[:-1], self.weights.shape[-1]))
        terms[..., : weights.shape[-1]] = weights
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
        return np.einsum(
            "cpt,gp->cgt", self.weights * self.moments.coefficients, self._pair_factors
        )

    def value(self, loadings: np.ndarray) -> np.ndarray:
        terms = loadings * self._quantities[0]
        total = terms.sum(axis=-1)
        rounding = 1e-15 * np.abs(terms).sum(axis=-1)
        return np.where(np.abs(total) <= rounding, 0, total)

    def error(self, loadings: np.ndarray) -> np.ndarray:
        return np.sqrt(((loadings @ self._quantities[1]) * loadings).sum(axis=-1).clip(0))


def _cell_weights(model: Model, design: Design, cells: list[Cell]) -> np.ndarray:
    """[cell, pair of modalities, term]: the weights of the expansion."""
    if design.crossed:  # one formula then serves all cells at once
        n_readers, n0, n1, k = np.transpose(cells)
        weights = expansion.weights(n_readers, n0, n1, k, model.per_patient)
        return weights[:, None].repeat(len(model.pairs), axis=1)
    layouts = (design.layout(cell, model.names) for cell in cells)
    return np.array([expansion.layout_weights(layout, model.per_patient) for layout in layouts])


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
        if self.swept.estimand.is_mean_of_successes:
            return [self._by_coefficients(model)]
        return self._by_three_terms(model)

    def _by_coefficients(self, model: Model) -> Prediction:
        design, estimand = self.swept.design, self.swept.estimand
        weights = _cell_weights(model, design, self.cells)
        prediction = Prediction(model, self.cells, weights, terms_for(model.per_patient))
        if (exact := closed_form(model, estimand)) is not None:
            prediction.exact = exact.only(prediction.terms)
            return prediction
        probe, copies = (CoefficientProbe, 1) if model.per_patient == 1 else (SiblingProbe, 2)
        sizes = (copies * _probe_cases(n) for n in np.max(self.cells, axis=0)[1:3])
        self._add_probe(prediction, probe(Design(), estimand), *sizes)
        return prediction

    def _by_three_terms(self, model: Model) -> list[Prediction]:
        """Eq. 19 leaves the dependence on the numbers of cases open, so each pair has a probe.

        Unless the design is crossed, so has each number of readers.
        """
        design, estimand = self.swept.design, self.swept.estimand
        by_sizes: dict[tuple[int, int, int], list[Cell]] = {}
        for cell in self.cells:
            readers = 1 if design.crossed else cell.n_readers
            by_sizes.setdefault((readers, cell.n0, cell.n1), []).append(cell)
        predictions = []
        for (readers, n0, n1), cells in by_sizes.items():
            weights = [[(1, 1 / n, 1 / (n * k))] * len(model.pairs) for n, _, _, k in cells]
            predictions.append(Prediction(model, cells, np.array(weights), THREE))
            self._add_probe(predictions[-1], MeritProbe(design, estimand, readers), n0, n1)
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
        prediction.probe = Work(job, goal, digest(self.swept.design.identity()))
