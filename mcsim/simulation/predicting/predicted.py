"""The variables of a result that come from one model's predictions."""

import numpy as np

from mcsim.simulation.predicting.prediction import Prediction
from mcsim.simulation.variables import Arrays, Variable
from mcsim.stats.theory import bounds
from mcsim.stats.theory.terms import REPORTED, TEN, THIRTEEN, THIRTEEN_FROM_TEN, Part

VARIANCES = (
    Variable("ten_term", "the predicted variance", has_se=True),
    Variable("seven_term", "the same for one reading, whatever `k`", has_se=True),
    Variable("contribution", "what each term adds to `ten_term`", ("term",)),
    Variable("pilot_studies", "the number behind the prediction; 0 for a closed form"),
    Variable(
        "failed_pilot_studies",
        "with another `merit`: those of them in which some reading has no value",
        optional=True,
    ),
)
CLUSTERED = Variable("clustered_variance", "the prediction that allows for patients", has_se=True)
MERIT_MOMENTS = Variable(
    "merit_moment", "Eqs. 20, 21, 22 and 141", ("merit_equation",), has_se=True
)
MERIT_MEAN = Variable("mu", "the predicted mean", has_se=True)
COEFFICIENTS = (
    Variable("mu", "the mean AUC", by_cell=False, has_se=True),
    Variable("alpha", "α1..α7", ("alpha_term",), by_cell=False, has_se=True),
    Variable("beta", "β1..β3", ("beta_term",), by_cell=False, has_se=True),
    Variable("delta", "δ1..δ3", ("delta_term",), by_cell=False, has_se=True),
)
MOMENTS = (Variable("moment", "Eqs. 75 to 81", ("equation",), by_cell=False, has_se=True),)
BOUNDS = (
    Variable("predicted_component", "Var c, r, rc and ε", ("component",), has_se=True),
    Variable("constraint_value", "lies between 0 and its limit", ("constraint",), by_cell=False),
    Variable("constraint_se", "its standard error", ("constraint",), by_cell=False),
    Variable("constraint_limit", "that limit", ("constraint",), by_cell=False),
    Variable("case_bound", "Eq. 68"),
    Variable("reader_bound", "Eq. 73"),
    Variable("paper_bound", "Eq. 74"),
    Variable("sharp_bound", "the sharper bound on the variance"),
)
AUC_VARIABLES = (*VARIANCES, *COEFFICIENTS, *MOMENTS, *BOUNDS)
MERIT_VARIABLES = (*VARIANCES, MERIT_MEAN)


def auc_arrays(prediction: Prediction, crossed: bool) -> Arrays:
    """The paper's predictions, which are those for independent cases."""
    arrays = _variances(
        prediction, prediction.terms.pick(TEN, prediction.weights)
    ) | _merit_moments(prediction, crossed)
    arrays["contribution"] = prediction.terms.pick(TEN, prediction.contributions())
    arrays |= _coefficients(prediction) | _variance_parts(prediction)
    return arrays | _constraints(prediction, crossed)


def merit_arrays(prediction: Prediction, crossed: bool) -> Arrays:
    arrays = _variances(prediction, prediction.weights) | _merit_moments(prediction, crossed)
    failed = int(prediction.probe.tally.failed) if prediction.probe else 0
    arrays["failed_pilot_studies"] = np.full_like(arrays["pilot_studies"], failed)
    merit_term = np.array([0, 1, 1, 2])[prediction.terms.parts]
    arrays["contribution"] = prediction.contributions() @ np.eye(3)[merit_term]
    return arrays | with_error(
        prediction, "mu", prediction.loadings(0 * prediction.weights, mean=1)
    )


def with_error(prediction: Prediction, name: str, loadings: np.ndarray) -> Arrays:
    return {name: prediction.value(loadings), f"{name}_se": prediction.error(loadings)}


def _variances(prediction: Prediction, weights: np.ndarray) -> Arrays:
    loadings, is_noise = prediction.loadings(weights), prediction.terms.noise
    readings = np.array([cell.k for cell in prediction.cells])[:, None, None]
    one_reading = weights * np.where(is_noise[: weights.shape[-1]], readings, 1)
    studies = prediction.probe.tally.count if prediction.probe else 0
    return {
        **with_error(prediction, "ten_term", loadings),
        **with_error(prediction, "seven_term", prediction.loadings(one_reading)),
        **with_error(prediction, "clustered_variance", prediction.loadings(prediction.weights)),
        "pilot_studies": np.full(loadings.shape[:-1], studies),
    }


def _merit_moments(prediction: Prediction, crossed: bool) -> Arrays:
    """Each is μ² plus some of the variance of one reader's estimate at one reading."""
    n_readers, _, _, k = np.transpose(prediction.cells)
    by_part = np.transpose([np.ones(len(k)), n_readers, n_readers, n_readers * k])
    one_reader = prediction.weights * by_part[:, None, prediction.terms.parts]
    last_parts = -1, Part.CASE, Part.NOISE, Part.INTERACTION
    masks = (prediction.terms.parts <= last for last in last_parts)
    excess = np.stack([prediction.loadings(one_reader * mask) for mask in masks], axis=-2)
    mean = prediction.mean_loadings[:, None]
    mu, applies = prediction.value(mean), 1 if crossed else np.nan
    return {
        "merit_moment": (prediction.value(excess) + mu**2) * applies,
        "merit_moment_se": prediction.error(excess + 2 * mu[..., None] * mean) * applies,
    }


def _row_loadings(prediction: Prediction, weights: np.ndarray) -> np.ndarray:
    """[contrast, row, quantity], for rows of weights on the ten coefficients."""
    return prediction.loadings(weights[:, None]).swapaxes(0, 1)


def _coefficients(prediction: Prediction) -> Arrays:
    mean = prediction.mean_loadings
    arrays = with_error(prediction, "mu", mean)
    thirteen = _row_loadings(prediction, THIRTEEN_FROM_TEN)
    for name, terms in REPORTED.items():
        arrays |= with_error(prediction, name, thirteen[:, THIRTEEN.places(terms)])
    mu = arrays["mu"][:, None]
    excess = _row_loadings(prediction, np.array([*bounds.MOMENTS.values()]))
    slopes = np.concatenate([mean[:, None], excess + (2 * mu * mean)[:, None]], axis=1)
    values = np.concatenate([mu, prediction.value(excess) + mu**2], axis=1)
    return arrays | {"moment": values, "moment_se": prediction.error(slopes)}


def _variance_parts(prediction: Prediction) -> Arrays:
    masks = (prediction.terms.parts == part for part in Part)
    loadings = np.stack([prediction.loadings(prediction.weights * mask) for mask in masks], axis=-2)
    return with_error(prediction, "predicted_component", loadings)


def _constraints(prediction: Prediction, crossed: bool) -> Arrays:
    """NaN where a bound does not apply: to a difference, or to a design that is not crossed."""
    weights, upper = map(np.array, zip(*bounds.CONSTRAINTS.values(), strict=True))
    applies = np.where(prediction.model.is_difference, np.nan, 1)
    mean, loadings = prediction.mean_loadings, _row_loadings(prediction, weights)
    mu, values = prediction.value(mean), prediction.value(loadings)
    loadings[:, -1] -= (1 - 2 * mu)[:, None] * mean  # the sharp limit has an error of its own
    limit = np.where(np.isnan(upper), (mu * (1 - mu))[:, None], upper)
    arrays = {
        "constraint_value": values * applies[:, None],
        "constraint_se": prediction.error(loadings) * applies[:, None],
        "constraint_limit": limit * applies[:, None],
    }
    n_readers, n0, n1, _ = np.transpose(prediction.cells)[..., None]
    for name, bound in bounds.variance_bounds(mu, n_readers, n0, n1).items():
        arrays[name] = bound * applies * (1 if crossed else np.nan)
    return arrays
