"""A twin for any estimand.

Only terms that have a closed form can be fitted. For another estimand the twin's AUC is fitted, to
terms that are corrected in turn by how far probes find the estimand's own from those wanted.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.planning.binormal_readers import depends_on_units
from mcsim.planning.moving import without_negatives
from mcsim.planning.probed_terms import by_patient, probed_moments
from mcsim.planning.term_weights import by_cases
from mcsim.planning.twins.fitting import fitted, usual_twin
from mcsim.planning.twins.target import Target
from mcsim.planning.twins.twin import Twin
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import TEN, Part

_MOST_FITS = 3
_NEAR_ENOUGH = 0.05  # as a misfit
_WORST_RATIO = 1.5  # of the tested variances
_LEAST_TOLD = 0.02  # the share of a variance below which probes cannot tell a part
_MOST_CHANGE = 2  # in one step, of a part of a modality's variance where a difference is tested


class _Attempt(NamedTuple):
    twin: Twin
    misfit: float
    """The sum of the gaps in the parts of the tested variance, as a share of that variance."""
    variance: float


def matched(source: str, target: Target, jobs: int | None) -> Twin:
    """A twin whose estimand has the target's means, and as nearly as can be its terms."""
    target = target.as_simulated()
    twin = replace(usual_twin(target), prevalence=target.prevalence)
    if twin.has_closed_form:
        return fitted(target)
    wanted = _parts(target, without_negatives(target.moments))
    wanted_variance = _tested_variance(target, without_negatives(target.moments))
    tried = []
    while True:
        twin = twin.moved(target.moments.means)
        if not twin.reaches(target.moments.means):
            raise _refusal(source, target, "values")
        probed = probed_moments(
            source,
            twin.as_model(),
            target.estimand,
            twin.per_patient,
            prevalence=target.prevalence,
            jobs=jobs,
        )
        found = _parts(target, without_negatives(probed))
        misfit = np.nansum(np.abs(found - wanted)[-1]) / np.nansum(found[-1])
        tried.append(_Attempt(twin, misfit, _tested_variance(target, probed)))
        if misfit <= _NEAR_ENOUGH or len(tried) > _MOST_FITS:
            break
        twin = _corrected(target, twin, found, wanted)
    best = min(tried, key=lambda attempt: attempt.misfit)
    if not wanted_variance / _WORST_RATIO <= best.variance <= wanted_variance * _WORST_RATIO:
        raise _refusal(source, target, "variance")
    return best.twin


def _tested_variance(target: Target, moments: Moments) -> float:
    """The variance of the tested contrast in the target's study."""
    return target.contributions(moments, 1, target.cases_a_patient)[-1].sum()


def _refusal(source: str, target: Target, what: str) -> InputError:
    cause = ""
    if depends_on_units(target.estimand):
        cause = (
            "; it depends on the units of the scores, and the model's absent scores have a mean of "
            "0, so size from a config that has your own scale"
        )
    return InputError(
        f"{source}: no normal model gives its {what} of {target.estimand.label}, which "
        f"{keyword('simulate')} and {keyword('per_patient')} need{cause}"
    )


def _parts(target: Target, moments: Moments) -> np.ndarray:
    """[contrast, part]: the variance of one reader's estimate. The tested contrast is the last."""
    n0, n1 = np.divide([target.cell.n0, target.cell.n1], target.cases_a_patient)
    by_term = pair_factors(target.contrasts) @ moments.coefficients * by_cases(n0, n1, TEN)
    return np.transpose([by_term[:, TEN.parts == part].sum(axis=1) for part in Part])


def _corrected(target: Target, twin: Twin, found: np.ndarray, wanted: np.ndarray) -> Twin:
    """The twin whose AUC has each part of its variance changed by the ratio of wanted to found."""
    of_auc = twin.of_auc()
    moments = by_patient(of_auc.moments(), twin.per_patient)
    is_told = found > _LEAST_TOLD * found.sum(axis=1, keepdims=True)
    ratios = np.divide(wanted, found, np.ones_like(found), where=is_told)
    # One outlying reader can give a modality a variance that would crowd the difference out.
    ratios[:-1] = ratios[:-1].clip(1 / _MOST_CHANGE, _MOST_CHANGE)
    to_variances = pair_factors(target.contrasts)
    variances = to_variances @ moments.coefficients * np.nan_to_num(ratios, nan=1)[:, TEN.parts]
    for_auc = replace(
        target,
        estimand=of_auc.estimand,
        moments=replace(moments, coefficients=np.linalg.solve(to_variances, variances)),
        by_case=None,
        prevalence=None,
    )
    return replace(
        fitted(for_auc),
        estimand=target.estimand,
        score_sd=twin.score_sd,
        prevalence=twin.prevalence,
        marks=twin.marks,
    )
