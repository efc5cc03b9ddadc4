"""A model's terms for an estimand that has no expansion of its own.

Eq. 116 holds for any estimand, but leaves open how its three terms depend on the numbers of cases.
They are probed at four sizes, and the terms of the expansion are laid through them.
"""

from typing import Any

import numpy as np

from mcsim.errors import InputError
from mcsim.planning.prevalence_dependence import held_at, slope_in_log_odds
from mcsim.planning.term_weights import by_cases
from mcsim.stats.design import Cell
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory import expansion
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import TEN
lazy from mcsim.runs.config.config_loading import load_config
lazy from mcsim.runs.config.schema import Config
lazy from mcsim.runs.execution.driver import Driver
lazy from mcsim.runs.execution.schedule import Schedule
lazy from mcsim.runs.execution.workers import open_pool
lazy from mcsim.runs.sampling.raw_scores import draw
lazy from mcsim.simulation.predicting.prediction import Prediction

USUAL_STUDIES = 10_000
"""The probes are as precise as a run of so many studies: to 1.4% of each variance."""

_OF_SLOW_ESTIMANDS = 1500  # to 3.7%
_MOST_SLOWNESS = 100
_PATIENTS = 40, 160  # of each truth; most plans lie between
_READERS = 10
_SLOPE_STUDIES = 20


def predictions_of(config: Config, jobs: int | None) -> list[Prediction]:
    """Those of a config with one setup, once any probes have run."""
    schedule = Schedule(config, simulate=False)
    if schedule.works:
        with open_pool(jobs, None) as pool:
            Driver(schedule.works, pool, progress=True).run()
    return schedule.predictions[0]


def probed_moments(
    source: str,
    model: Any,
    estimand: Estimand,
    per_patient: int = 1,
    studies: int = USUAL_STUDIES,
    seed: int | None = 0,
    *,
    prevalence: float | None,
    jobs: int | None,
) -> Moments:
    """The means and the ten terms of a config's `model`. The terms are those of whole patients.

    `prevalence` is the planned one if the estimand depends on it, and otherwise None.
    """
    cases = [patients * per_patient for patients in _PATIENTS]
    is_slow = estimand.slowness > _MOST_SLOWNESS
    config = {
        "name": source,
        "seed": seed,
        "replicates": min(studies, _OF_SLOW_ESTIMANDS) if is_slow else studies,
        "model": model,
        "merit": held_at(estimand, prevalence),
        "sweep": {"n_readers": _READERS, "n0": cases, "n1": cases},
    }
    predictions = predictions_of(load_config(config), jobs)
    largest = predictions[-1].moments
    if not all(np.isfinite(own.moments.coefficients).all() for own in predictions):
        raise InputError(f"{source}: in its simulated studies, {estimand.failure}")
    if estimand.is_mean_of_successes:
        return by_patient(largest, per_patient)
    cells = [prediction.cells[0] for prediction in predictions]
    weights = np.array([by_cases(c.n0 / per_patient, c.n1 / per_patient, TEN) for c in cells])
    three = np.array([own.moments.coefficients for own in predictions])  # [size, pair, term]
    ten = np.zeros((three.shape[1], len(TEN)))
    families = TEN.case, TEN.reader | TEN.interaction, TEN.noise  # of each of the three terms
    for family, probed in zip(families, np.moveaxis(three, -1, 0), strict=True):
        # Each size's error is in proportion to its variance.
        precision = 1 / weights[:, TEN.case].sum(axis=1, keepdims=True)
        solution, *_ = np.linalg.lstsq(weights[:, family] * precision, probed * precision)
        ten[:, family] = solution.T
    if prevalence is not None:
        scores = drawn_scores(model, Cell(_READERS, max(cases), max(cases)), _SLOPE_STUDIES, seed)
        by_modality = zip(*scores, strict=True)
        slopes = [slope_in_log_odds(estimand, a.T, p.T, prevalence) for a, p in by_modality]
        # The jackknife takes the prevalence as sampled, and its log odds vary by 1/N0 + 1/N1.
        added = np.outer(slopes, slopes)[np.triu_indices(len(slopes))]
        ten[:, [TEN.names.index("α1"), TEN.names.index("α2")]] += added[:, None]
    return Moments(largest.means, ten, TEN)


def drawn_scores(model: Any, cell: Cell, studies: int, seed: int | None) -> list[np.ndarray]:
    """By truth, [modality, reading, case]: the scores of a few studies of a config's `model`."""
    drawn = draw({"seed": seed, "model": model, "sweep": cell._asdict()}, studies)
    by_truth = (drawn[truth].transpose("modality", ...).values for truth in ("absent", "present"))
    return [scores.reshape(len(scores), -1, scores.shape[-1]) for scores in by_truth]


def by_patient(moments: Moments, per_patient: int) -> Moments:
    """The ten terms of whole patients, as a pilot gives them, from any terms for siblings."""
    if per_patient == 1:
        return moments.only(TEN)
    one_patient = expansion.weights(1, per_patient, per_patient, 1, per_patient)
    coefficients = (moments.coefficients * one_patient) @ moments.terms.onto_ten
    return Moments(moments.means, coefficients, TEN)


def origin_of_terms(estimand: Estimand) -> str:
    """Words for how a model's terms were had, to end a sentence on its variances."""
    if estimand.is_mean_of_successes:
        return "by the expansion of Clarkson et al. (2006)"
    return "as mcsim simulated them at four sizes and scaled them inversely with the cases"
