"""Predicted variances: in closed form for the normal model, and otherwise from pilot studies."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcsim.config.schema import Config
from mcsim.data.design import Cell, Design
from mcsim.model.model import Model
from mcsim.simulation.goals import PilotPrecision
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.one_shot import CoefficientPilot
from mcsim.simulation.performance import MeritPilot, Performance
from mcsim.simulation.work import Work
from mcsim.theory import expansion, normal

_PILOT_READERS, _PILOT_READINGS = 4, 2
_PILOT_BUDGET = 10  # times the cost of the sweep, at most


def exact_means(model: Model) -> tuple[float, ...] | None:
    """Each modality's AUC, if the model has a closed form."""
    if model.normal_form is None or model.thresholds:
        return None
    return tuple(normal.mean_auc(model.normal_form))


@dataclass
class Prediction:
    """The variances of some cells of one model.

    Everything predicted is linear in the quantities: each modality's mean, then the terms of the
    covariance of each pair of modalities.
    """

    model: Model
    cells: list[Cell]
    weights: np.ndarray  # [cell, pair of modalities, term]
    pilot: Work | None = None

    @cached_property
    def _quantities(self) -> tuple[np.ndarray, np.ndarray]:
        if self.pilot:
            return self.pilot.tally.mean[0], self.pilot.tally.mean_covariance[0]
        form = self.model.normal_form
        assert form is not None
        terms = [normal.ten_coefficients(form, a, b) for a, b in self.model.pairs]
        values = np.concatenate([normal.mean_auc(form), *terms])
        return values, np.zeros((len(values), len(values)))

    @cached_property
    def _pair_factors(self) -> np.ndarray:
        """[contrast, pair]: how often each covariance enters each contrast's variance."""
        contrasts, (a, b) = self.model.contrast_matrix, self.model.pairs.T
        return contrasts[:, a] * contrasts[:, b] * np.where(a == b, 1, 2)

    def form(self, weights: np.ndarray, mean: float = 0) -> np.ndarray:
        """[..., contrast, quantity], for weights[..., pair, term] and a multiple of the mean."""
        terms = weights[..., None, :, :] * self._pair_factors[:, :, None]
        terms = terms.reshape(*terms.shape[:-2], -1)
        means = self.model.contrast_matrix * mean
        means = np.broadcast_to(means, (*terms.shape[:-1], means.shape[-1]))
        return np.concatenate([means, terms], axis=-1)

    @cached_property
    def mean_form(self) -> np.ndarray:
        """[contrast, quantity]: the form that gives each contrast's mean."""
        return self.form(np.zeros(self.weights.shape[1:]), mean=1)

    def contributions(self) -> np.ndarray:
        """[cell, contrast, term]: what each term adds to each variance."""
        terms = self._quantities[0][len(self.model.own_layers) :].reshape(self.weights.shape[1:])
        return np.einsum("cpt,gp->cgt", self.weights * terms, self._pair_factors)

    def value(self, form: np.ndarray) -> np.ndarray:
        terms = form * self._quantities[0]
        total = terms.sum(axis=-1)
        rounding = 1e-15 * np.abs(terms).sum(axis=-1)
        return np.where(np.abs(total) > rounding, total, 0)

    def error(self, form: np.ndarray) -> np.ndarray:
        return np.sqrt(((form @ self._quantities[1]) * form).sum(axis=-1).clip(0))


def _auc_weights(model: Model, design: Design, cells: list[Cell]) -> np.ndarray:
    pairs = model.pairs
    if design.crossed:
        return np.repeat(expansion.weights(*np.transpose(cells))[:, None], len(pairs), axis=1)
    modalities = len(model.own_layers)
    by_cell = [expansion.design_weights(design.reads(cell, modalities), cell.k) for cell in cells]
    return np.array(by_cell)[:, pairs[:, 0], pairs[:, 1]]


def _pilot_cases(largest: int) -> int:
    """More cases steady a reader's AUC, but cost their square. The root balances the two."""
    return min(4096, max(8, 1 << round(math.log2(4 * math.sqrt(largest)))))


def _add_pilot(prediction: Prediction, config: Config, cell: Cell, what: Measurement) -> None:
    assert config.seed is not None
    model, cells = prediction.model, prediction.cells
    job, swept = Job(model, cell, what, config.seed), Performance(config.design, config.merit)
    sweep_cost = config.studies * sum(Job(model, cell, swept, 0).cost for cell in cells)
    forms = prediction.form(prediction.weights)
    goal = PilotPrecision(
        forms.reshape(-1, forms.shape[-1]),
        target=math.sqrt(2 / config.studies),
        most=int(_PILOT_BUDGET * sweep_cost / job.cost),
    )
    prediction.pilot = Work(job, goal)


def plan_predictions(config: Config, model: Model) -> list[Prediction]:
    """Predictions that together cover the sweep's cells."""
    cells, sweep = config.sweep.cells, config.sweep
    if not config.merit:
        prediction = Prediction(model, cells, _auc_weights(model, config.design, cells))
        if exact_means(model) is None:
            n0, n1 = _pilot_cases(max(sweep.n0)), _pilot_cases(max(sweep.n1))
            size = Cell(_PILOT_READERS, n0, n1, _PILOT_READINGS)
            _add_pilot(prediction, config, size, CoefficientPilot())
        return [prediction]
    # Eq. 19 leaves the dependence on the numbers of cases open, so each pair needs its own pilot.
    by_cases: dict[tuple[int, int], list[Cell]] = {}
    for cell in cells:
        by_cases.setdefault((cell.n0, cell.n1), []).append(cell)
    predictions = []
    for (n0, n1), group in by_cases.items():
        weights = [[(1, 1 / n, 1 / (n * k))] * len(model.pairs) for n, _, _, k in group]
        predictions.append(Prediction(model, group, np.array(weights)))
        size = Cell(_PILOT_READERS, n0, n1, _PILOT_READINGS)
        _add_pilot(predictions[-1], config, size, MeritPilot(config.design, config.merit))
    return predictions
