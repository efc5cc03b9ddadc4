"""A basis from an expected AUC alone."""

from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Basis, Endpoint
from mcsim.planning.size_request import Assumptions, SizeRequest
from mcsim.planning.twins.twin import Twin, composed
from mcsim.stats.design import Design
from mcsim.stats.theory.normal_moments import reader_variance
from mcsim.stats.theory.terms import TEN
from mcsim.studies.thresholds import numeric_threshold


class Variability(NamedTuple):
    """Variances on the scale where one reader's scores of one truth vary by 1."""

    shared_case: float
    own_case: float
    own_interaction: float
    shared_reader: float
    own_reader: float


LEVELS = {
    "low": Variability(0.3, 0.032, 0.2, 0.0055, 5.8e-05),
    "moderate": Variability(0.3, 0.1, 0.26, 0.011, 0.005),
    "high": Variability(0.3, 0.16, 0.53, 0.056, 0.0069),
}
"""Quartiles over public studies and the Roe–Metz configurations: experiments/variability.py."""

_CORRELATIONS = np.linspace(0, 0.9, 901)


def _assumed(level: Variability, auc: float, given: Assumptions) -> dict[str, float]:
    readers = level.shared_reader + level.own_reader
    shared, whole = reader_variance(auc, np.array([level.shared_reader, readers]) / (1 + readers))
    usual = {
        "reader_sd": whole**0.5,
        "effect_sd": (2 * (whole - shared)) ** 0.5,
        "r1": 1 - level.own_case - level.own_interaction,
        "r2": level.shared_case + level.own_case,
        "r3": level.shared_case,
    }
    stated = given.model_dump(exclude_none=True)
    values = {name: float(f"{value:.2g}") for name, value in usual.items()} | stated
    if (
        "reader_sd" not in stated
    ):  # a reader's AUC varies by at least half of the difference's variance
        values["reader_sd"] = max(values["reader_sd"], values["effect_sd"] / 2**0.5)
    if "effect_sd" not in stated:
        values["effect_sd"] = min(values["effect_sd"], values["reader_sd"] * 2**0.5)
    return values


def _twin(
    names: tuple[str, ...], algorithm: str | None, auc: float, assumed: dict[str, float]
) -> Twin:
    r1, r2, r3, sd, effect_sd = (
        assumed[name] for name in ("r1", "r2", "r3", "reader_sd", "effect_sd")
    )
    shares = np.array([r3, r2 - r3, r1 - r3, 1 - r1 - r2 + r3, 0])
    if shares.min() < -1e-9:
        raise InputError(
            f"{keyword('assume')}: no scores have r1 = {r1:g}, r2 = {r2:g} and r3 = {r3:g}; "
            f"r3 cannot "
            "exceed r1 or r2, nor be less than r1 + r2 − 1"
        )
    reachable = reader_variance(auc, _CORRELATIONS)
    if effect_sd**2 > 2 * sd**2 + 1e-12 or sd**2 > reachable[-1]:
        raise InputError(
            f"{keyword('assume')}: effect_sd can be at most 1.41 times reader_sd, and reader_sd at "
            f"most {reachable[-1] ** 0.5:.2g} at this AUC"
        )
    shared, whole = np.interp([sd**2 - effect_sd**2 / 2, sd**2], reachable, _CORRELATIONS)
    readers = np.array([shared, whole - shared]) / (1 - whole)
    return Twin(names, composed(names, algorithm, np.tile(shares.clip(0)[:, None], 2), readers))


def _expected_rates(auc: float, threshold: object) -> dict[str, float]:
    """On the binormal curve with equal variances: at a threshold, or where the two are equal."""
    separation = NormalDist().inv_cdf(auc) * 2**0.5
    cut = separation / 2 if threshold is None else numeric_threshold(threshold)
    return {
        "sensitivity": round(NormalDist().cdf(separation - cut), 3),
        "specificity": round(NormalDist().cdf(cut), 3),
    }


def assumed_basis(request: SizeRequest) -> Basis:
    if request.auc is None:
        raise InputError(
            f"sizing needs a pilot, a config or a result; or without one, an {keyword('auc')}"
        )
    for name in ("modalities", "reference"):
        if getattr(request, name):
            raise InputError(f"without a source there is nothing to choose as {keyword(name)}")
    if (request.readings or 1) > 1:
        raise InputError(
            f"only a pilot or a model can tell what more {keyword('readings')} would gain"
        )
    compares = request.effect is not None or request.margin or request.algorithm or request.design
    names = ("new", "standard") if compares else ("",)
    if request.algorithm:
        names = request.algorithm, "readers" if request.algorithm != "readers" else "people"
    level, given = request.variability or "moderate", request.assume or Assumptions()
    assumed = _assumed(LEVELS[level], request.auc, given)
    wanted = request.endpoints(
        "", request.threshold is not None or request.endpoint not in (None, "auc"), [0, 1]
    )
    expected = {"auc": request.auc} | _expected_rates(request.auc, request.threshold) | assumed
    assumed = {
        name: expected[name]
        for name in ("auc", *wanted, "reader_sd", "effect_sd", "r1", "r2", "r3")
    }
    base, endpoints = _twin(names, request.algorithm, request.auc, assumed), []
    for name in wanted:
        means = (assumed[name] + np.array([request.effect or 0, 0]))[-len(names) :]
        if not 0 < means.min() <= means.max() < 1:
            raise InputError(
                f"an {keyword('effect')} of {request.effect or 0:g} takes {assumed[name]:g} "
                f"outside 0 to 1"
            )
        twin = Twin(names, base.form, is_rate=name != "auc").moved(means)
        moments = replace(twin.moments().only(TEN), means=means)
        if name == "specificity":
            moments = moments.with_truths_exchanged()
        endpoints.append(Endpoint(name, moments, partial(replace, twin)))
    origin = (
        f"With no pilot, the variances were those of a normal model of {level} variability, by the "
        "expansion of Clarkson et al. (2006)."
    )
    design = Design(algorithm=request.algorithm)
    return Basis(
        "No pilot",
        names,
        endpoints,
        design,
        1,
        request.prevalence or 0.5,
        {},
        origin,
        assumed=assumed,
    )
