"""Predictive values and accuracy at a stated prevalence, from sensitivity and specificity.

Bayes's rule is applied to the readers' mean rates. A mean of each reader's own values would be
ruled by luck, since a reader with no false call has a PPV of 1 at any prevalence.
"""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from mcsim.stats.covariances.joint_errors import Errors, JointErrors
from mcsim.stats.estimands.of_calls import OfCalls
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.recovery import (
    Limits,
    Recovered,
    correlation,
    no_narrower_than,
    of_difference,
    of_share,
)


class Bayes(NamedTuple):
    """A measure of calls, as a function of the specificity and the sensitivity in that order."""

    measure: OfCalls
    prevalence: float

    @property
    def _shares(self) -> tuple[float, float]:
        return 1 - self.prevalence, self.prevalence

    def limits(self, rates: list[Inference], correlated: Any, level: Any) -> Limits:
        """`correlated` is that of the two rates."""
        own = [Limits(rate.estimate, *np.clip(rate.interval(level), 0, 1)) for rate in rates]
        shares = self._shares
        call = self.measure.call
        if call is None:
            return of_difference(own[0].scaled(shares[0]), own[1].scaled(-shares[1]), -correlated)
        right = own[call].scaled(shares[call])
        wrong = own[1 - call].scaled(-shares[1 - call], offset=shares[1 - call])
        return of_share(right, wrong, -correlated)

    @np.errstate(divide="ignore", invalid="ignore")
    def slopes(self, rates: list[Inference]) -> np.ndarray:
        """[truth, study]: its derivatives by the rates."""
        shares = self._shares
        slopes = np.multiply.outer(shares, np.ones_like(rates[0].estimate))
        call = self.measure.call
        if call is not None:
            right = shares[call] * rates[call].estimate
            wrong = shares[1 - call] * (1 - rates[1 - call].estimate)
            slopes[call] *= wrong / (right + wrong) ** 2
            slopes[1 - call] *= right / (right + wrong) ** 2
        return slopes


def at_prevalence(
    bayes: Bayes,
    rates: list[Estimates],
    test: HypothesisTest,
    contrast: np.ndarray,
    fixed: Container[int],
) -> Inference:
    """The test of a modality or a difference. `rates` are by truth."""
    used = sorted(np.flatnonzero(contrast).tolist(), key=lambda modality: -contrast[modality])
    alone = np.eye(len(contrast))[used]
    found = [[test.infer(rate, own, fixed) for rate in rates] for own in alone]
    joint = JointErrors(
        [Errors.of(rate, own, fixed, test.fixed_cases) for own in alone for rate in rates]
    )
    places = np.arange(2 * len(used)).reshape(-1, 2)
    of_rates = np.array([[1, 0], [0, 1], [1, -1]])[..., None]
    between_rates = [
        correlation(*(joint.of_sum(own, weights) for weights in of_rates)) for own in places
    ]
    slopes = [bayes.slopes(own) for own in found]
    each_by_t = [joint.of_sum(*own) for own in zip(places, slopes, strict=True)]

    def each(level: Any) -> list[Limits]:
        return [bayes.limits(*own, level) for own in zip(found, between_rates, strict=True)]

    if len(used) == 1:
        return Recovered.of(each(test.alpha)[0].estimate, each_by_t[0], lambda at: each(at)[0])
    by_t = joint.of_sum(places.ravel(), np.concatenate([slopes[0], -slopes[1]]))
    between_modalities = correlation(each_by_t[0], each_by_t[1], by_t)

    def limits(level: Any) -> Limits:
        first, second = each(level)
        difference = no_narrower_than(of_difference(first, second, between_modalities), by_t, level)
        return Limits(*(np.clip(own, -1, 1) for own in difference))

    return Recovered.of(limits(test.alpha).estimate, by_t, limits)
