"""The variables of a result that come from one model's predictions."""

import numpy as np

from mcsim.simulation.predicting.prediction import Prediction
from mcsim.simulation.variables import Arrays, Variable
from mcsim.stats.theory import bounds
from mcsim.stats.theory.terms import REPORTED, TEN, THIRTEEN, THIRTEEN_FROM_TEN, THREE, Part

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
IMPOSSIBLE = Variable(
    "impossible",
    "if the sweep has cells that are too small to exist: why, or else empty",
    optional=True,
)
MISSING_SHARE = Variable(
    "missing_share",
    "if some design has `missing`: the expected share of planned reads that are really missing, "
    "which is less where a reading must keep three cases of each truth. It leaves out an "
    "algorithm's reads, and is the same along `modality`",
    optional=True,
)
CLUSTERED = Variable("clustered_variance", "the prediction that allows for patients", has_se=True)
LINKED_MEAN = Variable(
    "clustered_mean",
    "if patients have both truths: the predicted mean of Â, with their bias",
    has_se=True,
    optional=True,
)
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

_AMONG_THREE = {
    Part.CASE: Part.CASE,
    Part.READER: Part.READER,
    Part.INTERACTION: Part.READER,
    Part.NOISE: Part.NOISE,
}
"""The part of Eq. 116 that holds each part of the expansion."""

_PARTS_OF_MERIT_MOMENTS: dict[int, list[Part]] = {
    20: [],
    21: [Part.CASE],
    22: [Part.CASE, Part.READER, Part.INTERACTION, Part.NOISE],
    141: [Part.CASE, Part.READER, Part.INTERACTION],
}
"""By equation, the parts of the variance that its two estimates have in common."""


def auc_arrays(prediction: Prediction) -> Arrays:
    """For an estimand that `has_expansion`: the paper's predictions, for independent cases."""
    terms = prediction.terms
    return {
        **_variances(prediction, terms.pick(TEN, prediction.weights)),
        **_merit_moments(prediction.complete),
        "contribution": terms.pick(TEN, prediction.contributions()),
        **_coefficients(prediction),
        **_moments(prediction),
        **_variance_parts(prediction.complete),
        **_constraints(prediction),
        **_variance_bounds(prediction),
    }


def merit_arrays(prediction: Prediction) -> Arrays:
    """For any other estimand, whose variance is reported as the three terms of Eq. 116."""
    prediction = prediction.complete
    variances = _variances(prediction, prediction.weights)
    failed = int(prediction.probe.tally.failed) if prediction.probe else 0
    parts = [_AMONG_THREE[term.part] for term in prediction.terms.members]
    onto_three = np.equal.outer(parts, THREE.parts).astype(float)
    return {
        **variances,
        **_merit_moments(prediction),
        "failed_pilot_studies": np.full_like(variances["pilot_studies"], failed),
        "contribution": prediction.contributions() @ onto_three,
        "mu": variances["clustered_mean"],
        "mu_se": variances["clustered_mean_se"],
    }


def with_error(prediction: Prediction, name: str, loadings: np.ndarray) -> Arrays:
    """A variable and its standard error."""
    return {name: prediction.value(loadings), f"{name}_se": prediction.error(loadings)}


def _variances(prediction: Prediction, weights: np.ndarray) -> Arrays:
    """`weights` are those of `ten_term`. They may stop short of the terms for siblings."""
    loadings = prediction.loadings(weights)
    at_one_reading = prediction.weights_at_one_reading[..., : weights.shape[-1]]
    complete = prediction.complete
    studies = complete.probe.tally.count if complete.probe else 0
    mean_of_each_cell = complete.loadings(np.zeros_like(complete.weights), mean=1)
    shares = [
        prediction.design.missing_share(own, prediction.model.names) for own in prediction.cells
    ]
    return {
        **with_error(prediction, "ten_term", loadings),
        **with_error(prediction, "seven_term", prediction.loadings(at_one_reading)),
        **with_error(complete, "clustered_variance", complete.variance_loadings),
        "clustered_mean": complete.value(mean_of_each_cell) + complete.bias,
        "clustered_mean_se": complete.error(mean_of_each_cell),
        "pilot_studies": np.full(loadings.shape[:-1], studies),
        "missing_share": np.outer(shares, np.ones(len(prediction.model.contrasts))),
    }


def _merit_moments(prediction: Prediction) -> Arrays:
    """Each is μ² plus some of the variance of one reader's estimate at one reading."""
    parts = prediction.terms.parts
    n_readers, _, _, k = np.transpose(prediction.cells)
    divisors = {
        Part.CASE: np.ones(len(prediction.cells)),
        Part.READER: n_readers,
        Part.INTERACTION: n_readers,
        Part.NOISE: n_readers * k,
    }
    one_reader = prediction.weights * np.transpose([divisors[part] for part in parts])[:, None]
    by_equation = [
        prediction.loadings(one_reader * np.isin(parts, common))
        for common in _PARTS_OF_MERIT_MOMENTS.values()
    ]
    excess = np.stack(by_equation, axis=-2)
    mean = prediction.mean_loadings[:, None]
    mu = prediction.value(mean) + prediction.bias[..., None]
    applies = 1 if prediction.design.crossed else np.nan
    return {
        "merit_moment": (prediction.value(excess) + mu**2) * applies,
        "merit_moment_se": prediction.error(excess + 2 * mu[..., None] * mean) * applies,
    }


def _row_loadings(prediction: Prediction, weights: np.ndarray) -> np.ndarray:
    """[contrast, row, quantity], for rows of weights on the ten coefficients."""
    return prediction.loadings(weights[:, None]).swapaxes(0, 1)


def _coefficients(prediction: Prediction) -> Arrays:
    arrays = with_error(prediction, "mu", prediction.mean_loadings)
    thirteen = _row_loadings(prediction, THIRTEEN_FROM_TEN)
    for name, terms in REPORTED.items():
        arrays |= with_error(prediction, name, thirteen[:, THIRTEEN.places(terms)])
    return arrays


def _moments(prediction: Prediction) -> Arrays:
    """Eq. 75 is μ, and each of Eqs. 76–81 is μ² plus some coefficients."""
    mean = prediction.mean_loadings
    mu = prediction.value(mean)[:, None]
    excess = _row_loadings(prediction, np.array([*bounds.MOMENTS.values()]))
    values = np.concatenate([mu, prediction.value(excess) + mu**2], axis=1)
    slopes = np.concatenate([mean[:, None], excess + (2 * mu * mean)[:, None]], axis=1)
    return {"moment": values, "moment_se": prediction.error(slopes)}


def _variance_parts(prediction: Prediction) -> Arrays:
    parts = prediction.terms.parts
    by_part = [prediction.loadings(prediction.weights * (parts == part)) for part in Part]
    loadings = np.stack(by_part, axis=-2)
    if prediction.terms == THREE:  # which has only the sum of these two
        loadings[..., [Part.READER, Part.INTERACTION], :] = np.nan
    return with_error(prediction, "predicted_component", loadings)


def _constraints(prediction: Prediction) -> Arrays:
    """They are NaN for a difference, to which they do not apply."""
    constraints = bounds.CONSTRAINTS.values()
    loadings = _row_loadings(prediction, np.array([own.weights for own in constraints]))
    values = prediction.value(loadings)
    limits = np.tile([own.upper for own in constraints], (len(values), 1))

    # The sharp limit is itself predicted, so its error counts too.
    sharp = list(bounds.CONSTRAINTS).index(bounds.SHARP)
    mu = prediction.value(prediction.mean_loadings)
    limits[:, sharp] = mu * (1 - mu)
    loadings[:, sharp] -= (1 - 2 * mu)[:, None] * prediction.mean_loadings

    applies = np.where(prediction.model.is_difference, np.nan, 1)[:, None]
    return {
        "constraint_value": values * applies,
        "constraint_se": prediction.error(loadings) * applies,
        "constraint_limit": limits * applies,
    }


def _variance_bounds(prediction: Prediction) -> Arrays:
    """They hold for one modality of a crossed design, and are otherwise NaN."""
    applies = np.where(prediction.design.crossed & ~prediction.model.is_difference, 1, np.nan)
    mu = prediction.value(prediction.mean_loadings)
    n_readers, n0, n1, _ = np.transpose(prediction.cells)[..., None]
    found = bounds.variance_bounds(mu, n_readers, n0, n1)
    return {name: bound * applies for name, bound in found.items()}
