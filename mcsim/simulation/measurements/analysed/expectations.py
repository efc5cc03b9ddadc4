"""What a prediction says of the analysis, without a study being simulated."""

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.measurements.analysed import within_study
from mcsim.simulation.measurements.analysed.true_values import varying
from mcsim.simulation.predicting.predicted import with_error
from mcsim.simulation.predicting.prediction import Prediction
from mcsim.simulation.variables import Arrays
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.hypothesis_test import Hypotheses
from mcsim.stats.inference.expected import Sizes, outlook, variance_weights
from mcsim.stats.inference.power import Variance
from mcsim.stats.theory.terms import THREE


def expected(
    prediction: Prediction, design: Design, estimand: Estimand, hypotheses: Hypotheses
) -> Arrays:
    """Arrays [cell, contrast, ...]. `usual_variance` is that of mcsim's own estimate."""
    model = prediction.model
    fixed = hypotheses.fixed_modalities(model.names, design.algorithms)
    if prediction.complete.terms == THREE:
        return _from_three_terms(prediction.complete, fixed, hypotheses.fixed_cases)
    is_fixed_pair = np.isin(model.pairs, fixed).any(axis=1)
    weights = variance_weights(prediction.weights, prediction.terms, is_fixed_pair)
    tested = prediction.loadings(weights.whole - weights.untested)
    if hypotheses.fixed_cases:
        tested = prediction.loadings(weights.whole * ~prediction.terms.case)
        weights = weights._replace(cases=0 * weights.cases, untested=weights.cases)
    variances = Variance(*(prediction.value(prediction.loadings(own)) for own in weights))
    return {
        **with_error(prediction, "usual_variance", tested),
        **with_error(prediction, "predicted_or_covariance", within_study.loadings(prediction)),
        "formula_power": _powers(prediction, design, estimand, hypotheses, variances),
    }


def _from_three_terms(prediction: Prediction, fixed: list[int], fixed_cases: bool) -> Arrays:
    """Eq. 116 does not part the readers' own term from their interaction with the cases.

    So it tells neither the covariances, nor the power, nor a variance for fixed readers or cases.
    """
    model = prediction.model
    loadings = prediction.variance_loadings.copy()
    has_fixed_readers = model.contrast_matrix[:, varying(model, fixed)].any(axis=1)
    loadings[:, has_fixed_readers | fixed_cases] = np.nan
    shape = len(prediction.cells), len(model.contrasts)
    covariances = np.full((*shape, len(within_study.COVARIANCES)), np.nan)
    return {
        **with_error(prediction, "usual_variance", loadings),
        "predicted_or_covariance": covariances,
        "predicted_or_covariance_se": covariances,
        "formula_power": np.full(shape, np.nan),
    }


def _sizes(model: Model, design: Design, cells: list[Cell]) -> Sizes:
    n_readers, n0, n1, k = np.transpose(cells)
    if model.has_even_patients(design):
        size = model.per_patient
        return Sizes(n_readers, n0 / size, n1 / size, reads_a_patient=k * size)
    return Sizes.of_patients(cells, [model.patients(cell, design) or () for cell in cells])


def _powers(
    prediction: Prediction,
    design: Design,
    estimand: Estimand,
    hypotheses: Hypotheses,
    variances: Variance,
) -> np.ndarray:
    """[cell, contrast], from the parts [cell, contrast] of the variances."""
    model = prediction.model
    means = prediction.value(prediction.mean_loadings)
    sizes = _sizes(model, design, prediction.cells)

    def variance_of(contrast: np.ndarray) -> Variance:
        index = model.contrast_matrix.tolist().index(contrast.tolist())
        return Variance(*(part[:, index] for part in variances)).possible()

    study = estimand, design, model.names, hypotheses, sizes
    powers = []
    for contrast in model.contrast_matrix:
        ahead = outlook(*study, contrast, means, variance_of)
        powers.append(ahead.rejection_rate(hypotheses))
    return np.transpose(powers)
