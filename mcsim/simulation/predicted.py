"""The variables of a result that come from one model's predictions."""

import numpy as np

from mcsim.data.design import Cell
from mcsim.simulation.prediction import Prediction
from mcsim.simulation.variables import Arrays, Variable
from mcsim.theory import bounds
from mcsim.theory.expansion import ALPHA, BETA, DELTA, THIRTEEN_FROM_TEN, VARIANCE_PARTS

VARIANCES = (
    Variable("ten_term", "the predicted variance", has_se=True),
    Variable("seven_term", "the same for one reading, whatever `k`", has_se=True),
    Variable("contribution", "what each term adds to `ten_term`", ("term",)),
    Variable("pilot_studies", "the number behind the prediction; 0 for a closed form"),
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
    arrays = _variances(prediction) | _coefficients(prediction) | _variance_parts(prediction)
    return arrays | _constraints(prediction, crossed)


def merit_arrays(predictions: list[Prediction], cells: list[Cell]) -> Arrays:
    """The predictions' cells, put back in the sweep's order."""
    parts = [
        _variances(part) | _with_error(part, "mu", part.loadings(0 * part.weights, mean=1))
        for part in predictions
    ]
    position = {cell: i for i, cell in enumerate(c for part in predictions for c in part.cells)}
    order = [position[cell] for cell in cells]
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def _with_error(prediction: Prediction, name: str, loadings: np.ndarray) -> Arrays:
    return {name: prediction.value(loadings), f"{name}_se": prediction.error(loadings)}


def _variances(prediction: Prediction) -> Arrays:
    weights, loadings = prediction.weights, prediction.loadings(prediction.weights)
    noise_terms = slice(-1 if weights.shape[-1] == 3 else -3, None)
    one_reading = weights.copy()
    one_reading[..., noise_terms] *= np.array([cell.k for cell in prediction.cells])[:, None, None]
    studies = prediction.probe.tally.count if prediction.probe else 0
    return {
        **_with_error(prediction, "ten_term", loadings),
        **_with_error(prediction, "seven_term", prediction.loadings(one_reading)),
        "contribution": prediction.contributions(),
        "pilot_studies": np.full(loadings.shape[:-1], studies),
    }


def _row_loadings(prediction: Prediction, weights: np.ndarray) -> np.ndarray:
    """[contrast, row, quantity], for rows of weights on the ten coefficients."""
    return prediction.loadings(weights[:, None]).swapaxes(0, 1)


def _coefficients(prediction: Prediction) -> Arrays:
    mean = prediction.mean_loadings
    arrays = _with_error(prediction, "mu", mean)
    thirteen = _row_loadings(prediction, THIRTEEN_FROM_TEN)
    for name, rows in {"alpha": ALPHA, "beta": BETA, "delta": DELTA}.items():
        arrays |= _with_error(prediction, name, thirteen[:, rows])
    mu = arrays["mu"][:, None]
    excess = _row_loadings(prediction, np.array([*bounds.MOMENTS.values()]))
    slopes = np.concatenate([mean[:, None], excess + (2 * mu * mean)[:, None]], axis=1)
    values = np.concatenate([mu, prediction.value(excess) + mu**2], axis=1)
    return arrays | {"moment": values, "moment_se": prediction.error(slopes)}


def _variance_parts(prediction: Prediction) -> Arrays:
    masks = (np.eye(10)[terms].sum(axis=0) for terms in VARIANCE_PARTS.values())
    loadings = np.stack([prediction.loadings(prediction.weights * mask) for mask in masks], axis=-2)
    return _with_error(prediction, "predicted_component", loadings)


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
