"""The arrays of a result that come from one model's predictions."""

import numpy as np

from mcsim.config.schema import Config
from mcsim.simulation.prediction import Prediction
from mcsim.theory import bounds
from mcsim.theory.expansion import ALPHA, BETA, COMPONENTS, DELTA, THIRTEEN_FROM_TEN

Arrays = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Values by name, with their dimensions. `cell` stands for all four sizes."""

_BY_CELL = ("cell", "modality")


def predicted_arrays(config: Config, predictions: list[Prediction]) -> Arrays:
    if not config.merit:
        (whole,) = predictions
        arrays = _variances(whole) | _coefficients(whole) | _components(whole)
        return arrays | _constraints(whole, config.design.crossed) | _formula_power(whole, config)
    parts = [_variances(part) | _mean_by_cell(part) for part in predictions]
    position = {cell: i for i, cell in enumerate(c for part in predictions for c in part.cells)}
    order = [position[cell] for cell in config.sweep.cells]
    return {
        name: (dims, np.concatenate([part[name][1] for part in parts])[order])
        for name, (dims, _) in parts[0].items()
    }


def _with_error(
    prediction: Prediction, name: str, dims: tuple[str, ...], form: np.ndarray
) -> Arrays:
    return {name: (dims, prediction.value(form)), f"{name}_se": (dims, prediction.error(form))}


def _variances(prediction: Prediction) -> Arrays:
    weights, form = prediction.weights, prediction.form(prediction.weights)
    noise_terms = slice(-1 if weights.shape[-1] == 3 else -3, None)
    one_reading = weights.copy()
    one_reading[..., noise_terms] *= np.array([cell.k for cell in prediction.cells])[:, None, None]
    studies = prediction.pilot.tally.count if prediction.pilot else 0
    return {
        **_with_error(prediction, "ten_term", _BY_CELL, form),
        **_with_error(prediction, "seven_term", _BY_CELL, prediction.form(one_reading)),
        "contribution": ((*_BY_CELL, "term"), prediction.contributions()),
        "pilot_studies": (_BY_CELL, np.full(form.shape[:-1], studies)),
    }


def _mean_by_cell(prediction: Prediction) -> Arrays:
    return _with_error(prediction, "mu", _BY_CELL, prediction.form(0 * prediction.weights, mean=1))


def _forms(prediction: Prediction, weights: np.ndarray) -> np.ndarray:
    """[contrast, row, quantity], for rows of weights on the ten coefficients."""
    return prediction.form(weights[:, None]).swapaxes(0, 1)


def _coefficients(prediction: Prediction) -> Arrays:
    mean = prediction.mean_form
    arrays = _with_error(prediction, "mu", ("modality",), mean)
    forms = _forms(prediction, THIRTEEN_FROM_TEN)
    for name, rows in {"alpha": ALPHA, "beta": BETA, "delta": DELTA}.items():
        arrays |= _with_error(prediction, name, ("modality", f"{name}_term"), forms[:, rows])
    mu, excess = arrays["mu"][1][:, None], _forms(prediction, np.array([*bounds.MOMENTS.values()]))
    slopes = np.concatenate([mean[:, None], excess + (2 * mu * mean)[:, None]], axis=1)
    values = np.concatenate([mu, prediction.value(excess) + mu**2], axis=1)
    dims = ("modality", "equation")
    return arrays | {"moment": (dims, values), "moment_se": (dims, prediction.error(slopes))}


def _components(prediction: Prediction) -> Arrays:
    values, errors = [], []
    for terms in COMPONENTS.values():
        form = prediction.form(prediction.weights * np.eye(10)[terms].sum(axis=0))
        values.append(prediction.value(form))
        errors.append(prediction.error(form))
    dims = (*_BY_CELL, "component")
    return {
        "predicted_component": (dims, np.stack(values, axis=-1)),
        "predicted_component_se": (dims, np.stack(errors, axis=-1)),
    }


def _constraints(prediction: Prediction, crossed: bool) -> Arrays:
    """NaN where a bound does not apply: to a difference, or to a design that is not crossed."""
    weights, upper = map(np.array, zip(*bounds.CONSTRAINTS.values(), strict=True))
    applies = np.where(prediction.model.is_difference, np.nan, 1)
    mean, forms = prediction.mean_form, _forms(prediction, weights)
    mu, dims = prediction.value(mean), ("modality", "constraint")
    values = prediction.value(forms)
    forms[:, -1] -= (1 - 2 * mu)[:, None] * mean  # the sharp limit has an error of its own
    limit = np.where(np.isnan(upper), (mu * (1 - mu))[:, None], upper)
    arrays: Arrays = {
        "constraint_value": (dims, values * applies[:, None]),
        "constraint_se": (dims, prediction.error(forms) * applies[:, None]),
        "constraint_limit": (dims, limit * applies[:, None]),
    }
    n_readers, n0, n1, _ = np.transpose(prediction.cells)[..., None]
    for name, bound in bounds.variance_bounds(mu, n_readers, n0, n1).items():
        arrays[name] = _BY_CELL, bound * applies * (1 if crossed else np.nan)
    return arrays


def _formula_power(prediction: Prediction, config: Config) -> Arrays:
    if not config.analysis:
        return {}
    from mcsim.analysis.expected import expected_test  # loads SciPy

    weights, contrasts = prediction.weights, prediction.model.contrast_matrix
    between = np.zeros_like(weights)  # the covariance of two different readers
    between[..., :3] = (weights[..., :3] - weights[..., 4:7]) / (1 - weights[..., 3:4])
    variance, cases = (prediction.value(prediction.form(w)).T for w in (weights, between))
    parts = [1 if paired else contrasts.shape[1] for paired in config.design.paired]
    readers, n0, n1 = np.transpose(prediction.cells)[:3] / np.array(parts)[:, None]
    means, powers = prediction.value(prediction.mean_form), []
    for index, contrast in enumerate(contrasts):
        panels = 1 if config.design.paired_readers else np.count_nonzero(contrast)
        spread = (variance[index] - cases[index]).clip(0)
        sizes = (readers, n0, n1) if contrast.sum() else None
        test = expected_test(means[index], spread, cases[index], panels * (readers - 1), sizes)
        powers.append(test.power(contrast.sum() / 2, config.analysis.alpha))
    return {"formula_power": (_BY_CELL, np.transpose(powers))}
