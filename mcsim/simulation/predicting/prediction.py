"""Predicted variances: in closed form for the normal model, and otherwise from probes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from mcsim.common.plugins.identity import digest
from mcsim.model.model import Model
from mcsim.model.pipeline import pipelines
from mcsim.simulation.goals import ProbePrecision
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.predicting.probes import CoefficientProbe, MeritProbe, SiblingProbe
from mcsim.simulation.whole_studies import scores_in_study
from mcsim.simulation.work import Work
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.layout import Layout
from mcsim.stats.theory import expansion, linked_truths
from mcsim.stats.theory.linked_truths import WITH_LINKS
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.over_masks import mean_weights
from mcsim.stats.theory.terms import TEN, THREE, WITH_SIBLINGS, Terms

_PROBE_READERS = 4
_PROBE_READINGS = 2
_FEWEST_PROBE_CASES = 8
_MOST_PROBE_CASES = 4096

# How many scores the probes may draw, as multiples of those in all of the sweep's cells.
_USUAL_BUDGET = 0.15
_MOST_BUDGET = 10


@lru_cache(maxsize=256)
def closed_form(model: Model, estimand: Estimand) -> Moments | None:
    """The exact moments, if the model is normal and the estimand has a formula for them."""
    if model.normal_form is None:
        return None
    return estimand.normal_moments(model.normal_form, model.rating_scales, model.pairs)


@dataclass
class Prediction:
    """The variances of some cells of one model, in one design.

    Everything predicted is linear in the quantities: each modality's mean, then the terms of the
    covariance of each pair of modalities. Its loadings are its factors on them.
    """

    model: Model
    design: Design
    cells: list[Cell]
    weights: np.ndarray  # [cell, pair of modalities, term]
    terms: Terms
    probe: Work | None = None
    exact: Moments | None = None
    """A closed form, which takes the place of a probe."""
    at_own_size: Prediction | None = None
    """That of the same cells from probes of their size, where the terms leave something out."""

    @property
    def complete(self) -> Prediction:
        """The prediction that allows for patients with both truths."""
        return self.at_own_size or self

    @property
    def probes(self) -> list[Work]:
        return [own.probe for own in (self, self.at_own_size) if own and own.probe]

    @property
    def bias(self) -> np.ndarray:
        """[cell, contrast]: what pairs of one patient's cases add to the mean that it predicts."""
        model = self.model
        if self.terms != WITH_LINKS:
            return np.zeros((len(self.cells), len(model.contrasts)))
        assert model.normal_form is not None
        excess = linked_truths.within_patient_excess(model.normal_form, model.patient_covariances)
        shares = [_within_patient_shares(model, self.design, cell) for cell in self.cells]
        return (shares * excess) @ model.contrast_matrix.T

    @cached_property
    def _quantities(self) -> np.ndarray:
        if self.probe:
            (of_only_group,) = self.probe.tally.mean
            return of_only_group
        assert self.exact is not None
        return np.concatenate([self.exact.means, self.exact.coefficients.ravel()])

    @cached_property
    def _error_covariance(self) -> np.ndarray:
        """[quantity, quantity]"""
        if self.probe:
            (of_only_group,) = self.probe.tally.mean_covariance
            return of_only_group
        return np.zeros((len(self._quantities), len(self._quantities)))

    @property
    def moments(self) -> Moments:
        means, coefficients = np.split(self._quantities, [len(self.model.names)])
        return Moments(means, coefficients.reshape(-1, len(self.terms)), self.terms)

    @property
    def weights_at_one_reading(self) -> np.ndarray:
        """The `weights`, had each cell a K of 1."""
        if self.terms != THREE and not self.design.is_regular:  # readings have lists of their own
            once = [cell._replace(k=1) for cell in self.cells]
            if once != self.cells:
                return _cell_weights(self.model, self.design, once, self.terms)
        readings = np.array([cell.k for cell in self.cells])[:, None, None]
        return self.weights * np.where(self.terms.noise, readings, 1)

    @cached_property
    def _pair_factors(self) -> np.ndarray:
        """[contrast, pair]: how often each covariance enters each contrast's variance."""
        return expansion.pair_factors(self.model.contrast_matrix)

    def loadings(self, weights: np.ndarray, mean: float = 0) -> np.ndarray:
        """[..., contrast, quantity], for weights[..., pair, term] and a multiple of the mean."""
        return self.pair_loadings(weights[..., None, :, :] * self._pair_factors[:, :, None], mean)

    def pair_loadings(self, weights: np.ndarray, mean: float = 0) -> np.ndarray:
        """The same for weights[..., contrast, pair, term]. Terms left off the end weigh nothing."""
        *front, pairs, given_terms = weights.shape
        on_terms = np.zeros((*front, pairs, len(self.terms)))
        on_terms[..., :given_terms] = weights
        on_means = np.broadcast_to(
            self.model.contrast_matrix * mean, (*front, len(self.model.names))
        )
        return np.concatenate([on_means, on_terms.reshape(*front, -1)], axis=-1)

    @property
    def variance_loadings(self) -> np.ndarray:
        """[cell, contrast, quantity]: the loadings that give each variance."""
        return self.loadings(self.weights)

    @cached_property
    def mean_loadings(self) -> np.ndarray:
        """[contrast, quantity]: the loadings that give each contrast's mean."""
        return self.loadings(np.zeros((len(self.model.pairs), len(self.terms))), mean=1)

    def contributions(self) -> np.ndarray:
        """[cell, contrast, term]: what each term adds to each variance."""
        by_pair = self.weights * self.moments.coefficients
        return np.einsum("cpt,gp->cgt", by_pair, self._pair_factors)

    def value(self, loadings: np.ndarray) -> np.ndarray:
        """What loadings[..., quantity] predict. A sum that is mere rounding error becomes 0."""
        summands = loadings * self._quantities
        total = summands.sum(axis=-1)
        rounding = 1e-15 * np.abs(summands).sum(axis=-1)
        return np.where(np.abs(total) <= rounding, 0, total)

    def error(self, loadings: np.ndarray) -> np.ndarray:
        """The standard error of their `value`."""
        return np.sqrt(((loadings @ self._error_covariance) * loadings).sum(axis=-1).clip(0))


def _cell_weights(model: Model, design: Design, cells: list[Cell], terms: Terms) -> np.ndarray:
    """[cell, pair of modalities, term]: the weights of the expansion."""
    if design.crossed and not model.has_uneven_siblings(design):
        n_readers, n0, n1, k = np.transpose(cells)  # one formula serves all cells at once
        weights = expansion.weights(n_readers, n0, n1, k, model.per_patient)
        weights = weights[:, None].repeat(len(model.pairs), axis=1)
    else:
        weights = np.array([_mean_over_masks(model, design, cell, terms) for cell in cells])
    # A design without siblings may share its terms with one that has them.
    return np.pad(weights, [(0, 0), (0, 0), (0, len(terms) - weights.shape[-1])])


def _mean_over_masks(model: Model, design: Design, cell: Cell, terms: Terms) -> np.ndarray:
    patients = model.patients(cell, design) if model.has_uneven_siblings(design) else None

    def weights_of(layout: Layout) -> np.ndarray:
        weights = expansion.layout_weights(layout, patients or model.per_patient)
        if patients and terms == WITH_LINKS:
            return np.hstack([weights, linked_truths.link_weights(layout, patients)])
        return weights

    planned = design.planned_layout(cell, model.names)
    missing = [0 if name == design.algorithm else design.missing for name in model.names]
    return mean_weights(weights_of, terms, planned, (cell.n0, cell.n1), missing)


def _within_patient_shares(model: Model, design: Design, cell: Cell) -> np.ndarray:
    patients = model.patients(cell, design)
    assert patients is not None
    # A reading is as likely to keep one pair as another, so masks do not move the mean.
    return linked_truths.within_patient_shares(design.planned_layout(cell, model.names), patients)


def _probe_cases(largest: int) -> int:
    """The cases of one truth in a probe, for a sweep with up to so many: a power of 2 near 2√N.

    More cases steady a reader's estimate, but cost their square. The root balances the two.
    """
    cases = 2 ** round(math.log2(2 * math.sqrt(largest)))
    return min(max(cases, _FEWEST_PROBE_CASES), _MOST_PROBE_CASES)


@dataclass(frozen=True)
class Predictor:
    """Sets up predictions for a sweep that has so many `studies` of each cell."""

    model: Model
    estimand: Estimand
    seed: int
    studies: int

    def predictions(self, by_design: dict[Design, list[Cell]]) -> list[Prediction]:
        """Predictions that together cover the cells."""
        if not by_design:
            return []
        if self.estimand.is_mean_of_successes:
            return self._by_coefficients(by_design)
        return [own for group in by_design.items() for own in self._by_three_terms(*group)]

    def _by_coefficients(self, by_design: dict[Design, list[Cell]]) -> list[Prediction]:
        """The coefficients do not depend on the sizes or the design, so one probe serves all."""
        model = self.model
        estimand = self.estimand
        exact = closed_form(model, estimand)
        has_siblings = any(map(model.has_correlated_cases, by_design))
        terms = WITH_SIBLINGS if has_siblings else TEN
        predictions = [
            own for group in by_design.items() for own in self._of_design(*group, terms, exact)
        ]
        if exact is not None:
            return predictions
        cells = [cell for own in by_design.values() for cell in own]
        n0 = _probe_cases(max(cell.n0 for cell in cells))
        n1 = _probe_cases(max(cell.n1 for cell in cells))
        if has_siblings:
            self._add_probe(predictions, SiblingProbe(Design(), estimand), 2 * n0, 2 * n1)
        else:
            self._add_probe(predictions, CoefficientProbe(Design(), estimand), n0, n1)
        return predictions

    def _of_design(
        self, design: Design, cells: list[Cell], terms: Terms, exact: Moments | None
    ) -> list[Prediction]:
        """Predictions with these terms, and with whatever patients with both truths need."""
        model = self.model

        def of_cells(cells: list[Cell], terms: Terms, exact: Moments | None) -> Prediction:
            weights = _cell_weights(model, design, cells, terms)
            return Prediction(model, design, cells, weights, terms, exact=exact)

        exact = exact and exact.only(terms)
        if len(self.estimand.truths) < 2 or not model.has_linked_truths(design):
            return [of_cells(cells, terms, exact)]
        form = model.normal_form
        if form is not None and self.estimand.is_wilcoxon and not any(model.rating_scales):
            linked = linked_truths.linked_moments(form, model.patient_covariances, model.pairs)
            return [of_cells(cells, WITH_LINKS, linked)]
        return [
            replace(of_cells(own.cells, terms, exact), at_own_size=own)
            for own in self._by_three_terms(design, cells)
        ]

    def _by_three_terms(self, design: Design, cells: list[Cell]) -> list[Prediction]:
        """Eq. 19 leaves the dependence on the numbers of cases open, so each pair has a probe.

        Unless the design is crossed, so has each number of readers; and unless it is regular, each
        number of readings.
        """
        by_sizes: dict[tuple[int, int | None, int, int], list[Cell]] = {}
        for cell in cells:
            readers = 1 if design.crossed else cell.n_readers
            readings = None if design.crossed or design.is_regular else cell.k
            by_sizes.setdefault((readers, readings, cell.n0, cell.n1), []).append(cell)
        predictions = []
        for (readers, readings, n0, n1), alike in by_sizes.items():
            n_readers, _, _, k = np.transpose(alike)
            by_cell = np.column_stack([np.ones(len(alike)), 1 / n_readers, 1 / (n_readers * k)])
            weights = by_cell[:, None].repeat(len(self.model.pairs), axis=1)
            prediction = Prediction(self.model, design, alike, weights, THREE)
            probe = MeritProbe(design, self.estimand, readers, readings)
            self._add_probe([prediction], probe, n0, n1)
            predictions.append(prediction)
        return predictions

    def _add_probe(
        self, predictions: list[Prediction], probe: Measurement, n0: int, n1: int
    ) -> None:
        """One probe, which runs until all of these predictions are precise."""
        model = self.model
        job = Job(model, Cell(_PROBE_READERS, int(n0), int(n1), _PROBE_READINGS), probe, self.seed)
        swept = sum(scores_in_study(model, cell) for own in predictions for cell in own.cells)
        affordable = self.studies * swept / scores_in_study(model, job.cell)
        if isinstance(probe, CoefficientProbe) and pipelines(model)[0].summed:
            affordable /= 2  # its analysis takes as long as such quick draws
        in_a_moment = job.rounds.largest / _PROBE_READERS  # which even the smallest run can afford
        in_a_moment /= self.estimand.slowness
        if isinstance(probe, MeritProbe) and probe.k:  # each of its readers takes so many lists
            affordable /= probe.n_readers * probe.k
            in_a_moment /= probe.n_readers * probe.k
        loadings = np.concatenate([own.variance_loadings for own in predictions])
        goal = ProbePrecision(
            loadings.reshape(-1, loadings.shape[-1]),
            target=math.sqrt(2 / self.studies),  # the sweep's precision, if Â is normal
            usual=int(max(_USUAL_BUDGET * affordable, in_a_moment)),
            most=int(max(_MOST_BUDGET * affordable, in_a_moment)),
        )
        work = Work(job, goal, tag=digest([own.design.identity() for own in predictions]))
        for prediction in predictions:
            prediction.probe = work
