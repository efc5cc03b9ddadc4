"""How a result's variables are declared. Its dataset, tables and checks follow from that."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcsim.stats.theory.bounds import CONSTRAINTS, MOMENTS
from mcsim.stats.theory.terms import PART_NAMES

Arrays = dict[str, np.ndarray]
"""Values by name: [cell, contrast, ...] or [contrast, ...], and later with models in front."""

FOLDS = 64
"""Study i is in fold i mod FOLDS, so cells that share their studies share their folds."""

FIXED_LABELS: dict[str, list[Any]] = {
    "component": list(PART_NAMES),
    "constraint": list(CONSTRAINTS),
    "equation": [75, *MOMENTS],
    "merit_equation": [20, 21, 22, 141],
    "covariance": ["Var", "Cov1", "Cov2", "Cov3"],
    "alpha_term": list(range(1, 8)),
    "beta_term": [1, 2, 3],
    "delta_term": [1, 2, 3],
    "fold": list(range(FOLDS)),
}
"""The dimensions that are the same in every result."""


@dataclass(frozen=True)
class Variable:
    name: str
    meaning: str
    dims: tuple[str, ...] = ()
    """Its dimensions beyond the swept parameters, the modality and the sizes.

    One that has no labels is left out.
    """
    by_cell: bool = True
    """Whether it depends on the sizes of the study, and not on the model alone."""
    has_se: bool = False
    tabulated: bool = False
    """Whether a measurement's table shows it."""
    optional: bool = False
    """Whether a whole result may lack it, as one of an earlier format does."""

    @property
    def names(self) -> list[str]:
        return [self.name, f"{self.name}_se"] if self.has_se else [self.name]


def names_of(variables: Iterable[Variable]) -> list[str]:
    return [name for variable in variables for name in variable.names]


def judged_name(names: Iterable[Any]) -> str:
    """The prediction that the simulated variance is held to."""
    return "clustered_variance" if "clustered_variance" in names else "ten_term"
