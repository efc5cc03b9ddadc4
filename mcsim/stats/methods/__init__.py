"""Methods: from a batch of studies and a contrast to an estimate, its variance and its test."""

from mcsim.common.wording import joined
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.methods.bootstrap import bootstrap
from mcsim.stats.methods.complications import Complications
from mcsim.stats.methods.delong import delong
from mcsim.stats.methods.jackknife import jackknife
from mcsim.stats.methods.method import Method
from mcsim.stats.methods.pooled import imrmc, mle
from mcsim.stats.methods.unbiased import unbiased

METHODS: dict[str, Method] = {
    "unbiased": unbiased,
    "jackknife": jackknife,
    "delong": delong,
    "bootstrap": bootstrap,
    "imrmc": imrmc,
    "mle": mle,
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
    if estimand.is_mean_of_successes:
        cause = "is no plain mean over pairs of different cases"
        return f"{method} cannot take the {estimand.label}, which {cause}; use {others}"
    return f"{method} is for a mean of successes, such as the AUC or a rate; use {others}"


def unsuited_study(method: object, estimand: Estimand, found: Complications) -> str | None:
    """Why a method cannot analyse a study with these complications, if it cannot."""
    if not isinstance(method, str) or METHODS[method].takes_complications or not any(found):
        return None
    others = [name for name in _suiting(estimand) if METHODS[name].takes_complications]
    return f"{method} cannot take {found.in_words()}; use {joined(others, 'or')}"
