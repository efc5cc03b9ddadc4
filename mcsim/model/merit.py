"""Figures of merit other than the AUC. Each maps one reading, [cases, studies], to [studies]."""

from typing import Literal

import numpy as np

from mcsim.common.fields import Probability, Real, Spec
from mcsim.errors import InputError, RunError
from mcsim.kernels.ranking.roc import partial_area
from mcsim.model.plugin import checked
from mcsim.plugins.user_code import UserCode, explain


class Sensitivity(Spec):
    kind: Literal["sensitivity"] = "sensitivity"
    threshold: Real

    def __call__(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return (present >= self.threshold).mean(axis=0)


class Specificity(Spec):
    kind: Literal["specificity"] = "specificity"
    threshold: Real

    def __call__(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return (absent < self.threshold).mean(axis=0)


class PartialAuc(Spec):
    """The area under the empirical ROC curve, up to a false-positive fraction."""

    kind: Literal["partial_auc"] = "partial_auc"
    max_fpf: Probability

    def __call__(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        negated = (np.negative(scores.T, order="C") for scores in (absent, present))
        return partial_area(*map(np.sort, negated), self.max_fpf)


class UserMerit:
    """A function of (absent, present), with cases on the last axis, as for `mcsim.wilcoxon`."""

    def __init__(self, code: UserCode) -> None:
        code.check_parameters(positional=2)
        self.code, self.kind = code, code.name
        self.describe, self.identity = code.describe, code.identity

    def __call__(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        who = f"the figure of merit {self.code.label}"
        try:
            values = self.code.target()(absent.T.copy(), present.T.copy(), **self.code.parameters)
        except Exception as error:
            raise RunError(f"{who} raised {explain(error)}") from error
        values = checked(values, absent.shape[1:], who)
        if values.min() < 0 or values.max() > 1:
            raise InputError(f"{who} returned values outside 0 to 1, which the verdict relies on")
        return values
