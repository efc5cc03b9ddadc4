"""Knowing SciPy's distributions by their classes' names, since importing `scipy.stats` is slow."""

import copyreg
from typing import Any


def derives_from(value: Any, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(value).__mro__)


def is_frozen(value: Any) -> bool:
    """Whether it is a frozen distribution, such as `stats.t(3)`."""
    return derives_from(value, "rv_frozen")


def is_random_variable(value: Any) -> bool:
    """Whether it is one of SciPy's newer objects, such as `stats.Normal()` or a `stats.Mixture`."""
    return derives_from(value, "_ProbabilityDistribution")


def is_distribution(value: Any) -> bool:
    return is_frozen(value) or is_random_variable(value)


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def pickle_faithfully(variable: Any) -> None:
    """From now on, pickle the class of this random variable without calling its `__new__`.

    That of `stats.Normal` makes a standard normal when it is given no parameters, so a worker's
    copy would lose its mean and its SD.
    """
    copyreg.pickle(type(variable), lambda item: (_blank, (type(item),), vars(item)))
