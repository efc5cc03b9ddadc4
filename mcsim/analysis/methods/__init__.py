"""Methods: from a batch of studies and a contrast to an estimate, its variance and its test."""

from mcsim.analysis.estimands.base import Estimand
from mcsim.analysis.methods.base import Method
from mcsim.analysis.methods.bootstrap import bootstrap
from mcsim.analysis.methods.delong import delong
from mcsim.analysis.methods.jackknife import jackknife
from mcsim.analysis.methods.unbiased import unbiased
from mcsim.common.wording import joined

METHODS: dict[str, Method] = {
    "unbiased": unbiased,
    "jackknife": jackknife,
    "delong": delong,
    "bootstrap": bootstrap,
}


def _suiting(estimand: Estimand) -> list[str]:
    return [name for name, method in METHODS.items() if method.suits(estimand)]


def default_method(estimand: Estimand) -> str:
    return _suiting(estimand)[0]


def unsuited(method: object, estimand: Estimand) -> str | None:
    """Why a method cannot analyse an estimand, if it cannot."""
    if not isinstance(method, str) or METHODS[method].suits(estimand):
        return None
    others = joined(_suiting(estimand), "or")
    return f"{method} is for a mean of successes, such as the AUC or a rate; use {others}"
