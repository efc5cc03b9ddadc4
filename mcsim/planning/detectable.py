"""The smallest effect that a study of a given size can detect: the power calculation, inverted."""

import math
from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import ndtri

from mcsim.errors import InputError, keyword
from mcsim.planning.aims import stated_hypotheses
from mcsim.planning.basis import Basis
from mcsim.planning.choices import planned_study
from mcsim.planning.planned import Planned
from mcsim.planning.size_request import SizeRequest
from mcsim.stats.by_endpoint import ByEndpoint

_SHARES = 0.99 / 1.1 ** np.arange(96)[::-1]
"""The effects that may be tried, as shares of the largest possible one. All sizes share them, since
moving a source to an effect takes longer than all of its powers."""
_UNBOUNDED_REACH = 10  # times the source's values, or an outcome's standard deviation
_DIGITS = 3


class EffectSearch:
    """Plans the request at trial effects. An endpoint with a margin above 0 keeps its effect, 0."""

    def __init__(self, basis: Basis, request: SizeRequest) -> None:
        self._basis = basis
        self._request = request
        self._hypotheses = stated_hypotheses(basis, request)
        self._effects = _SHARES * self._largest_effect()
        self._trial = cache(self._plan_if_reachable)
        # This effect is small enough for any source, so a refusal of it is the request's fault.
        self.example = self.plan_at(self._effects[len(_SHARES) // 2])

    def _largest_effect(self) -> float:
        largest = []
        for endpoint in self._basis.endpoints:
            estimand = endpoint.estimand
            room = endpoint.span
            if not self._basis.is_difference:
                null = self._hypotheses.of(estimand.kind).null(estimand, is_difference=False)
                low, high = estimand.bounds
                room = null.value - low if self._basis.is_lower_better else high - null.value
            if not math.isfinite(room):
                scale = np.abs(endpoint.moments.means).max()
                if not self._basis.has_truths:  # an outcome's zero may lie anywhere
                    scale = np.sqrt(np.nansum(endpoint.moments.coefficients[0]))
                room = _UNBOUNDED_REACH * (scale or 1)
            largest.append(room)
        return min(largest)

    def plan_at(self, effect: float) -> Planned:
        """The effect is given as a gain, whichever way the endpoint improves."""
        effect *= self._basis.direction
        effects: ByEndpoint = effect
        if self._hypotheses.named_endpoints:
            kinds = [endpoint.estimand.kind for endpoint in self._basis.endpoints]
            effects = {kind: 0 if self._hypotheses.of(kind).margin else effect for kind in kinds}
        request = self._request.model_copy(update={"effect": effects})
        remade = self._basis.remade
        return planned_study(remade(request) if remade else self._basis, request)

    def _plan_if_reachable(self, place: int) -> Planned | None:
        try:
            return self.plan_at(self._effects[place])
        except InputError:
            return None

    def refuse_for_margins(self, readers: np.ndarray, cases: np.ndarray) -> None:
        """Name an endpoint whose non-inferiority lacks the power, whatever the others' effect."""
        planned = self.example
        for endpoint in planned.basis.endpoints:
            power = planned.power_of(endpoint, readers[:, None], cases).max()
            if self._hypotheses.of(endpoint.estimand.kind).margin and power < planned.target:
                raise InputError(
                    f"{self._basis.name}: non-inferiority in {endpoint.estimand.label} has a power "
                    f"of only {power:.2f}, so no effect in another endpoint is enough; give more "
                    f"{keyword('readers')} or {keyword('cases')}, or a wider {keyword('margin')}"
                )

    def smallest(
        self, readers: np.ndarray, cases: np.ndarray, quantile: float | None
    ) -> np.ndarray:
        """[readers, cases]: the effect that has the wanted power. NaN if no possible one has."""

        @cache
        def surplus(place: int) -> np.ndarray:
            """In probits, in which power is nearly straight. NaN for an effect out of reach."""
            planned = self._trial(place)
            if planned is None:
                return np.full((len(readers), len(cases)), np.nan)
            power = replace(planned, quantile=quantile).power(readers[:, None], cases)
            return ndtri(power.clip(1e-9, 1 - 1e-9)) - ndtri(planned.target)

        def at(cell: tuple[int, ...]) -> float:
            places = range(len(self._effects))
            enough = bisect_left(places, True, key=lambda place: not surplus(place)[cell] < 0)
            if enough == len(places) or np.isnan(surplus(enough)[cell]):
                return np.nan
            around = [max(enough - 1, 0), enough]
            return float(
                np.interp(0, [surplus(own)[cell] for own in around], self._effects[around])
            )

        shape = len(readers), len(cases)
        return np.reshape([at(cell) for cell in np.ndindex(shape)], shape)


def rounded_up(effect: float) -> float:
    """To the digits that a protocol gives. It is upwards, so that the power is still reached."""
    decimals = _DIGITS - 1 - math.floor(math.log10(effect))
    return math.ceil(effect * 10**decimals) / 10**decimals


def middle_size(source: str, effects: np.ndarray) -> tuple[int, int]:
    """The place [readers, cases] of a middle size among those that can detect some effect."""
    can_detect = np.isfinite(effects)
    rows = np.flatnonzero(can_detect.any(axis=1))
    if not rows.size:
        raise InputError(
            f"{source}: no possible effect has the wanted power in so small a study; give more "
            f"{keyword('readers')} or {keyword('cases')}"
        )
    row = rows[len(rows) // 2]
    columns = np.flatnonzero(can_detect[row])
    return int(row), int(columns[len(columns) // 2])
