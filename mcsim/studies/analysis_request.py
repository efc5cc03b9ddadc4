"""What a user asks of an analysis."""

import inspect
import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from mcsim.common.fields import Probability, Text
from mcsim.errors import InputError, keyword, suggestion
from mcsim.stats.by_endpoint import HypothesesByEndpoint
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.by_kind import MeritField
from mcsim.stats.estimands.estimand import BuiltInEstimand, Estimand
from mcsim.stats.estimands.located import FalseMarks, Lroc, Wafroc, Wafroc1
from mcsim.stats.estimands.outcome import Outcome
from mcsim.stats.estimands.own_estimand import UserFunction
from mcsim.stats.hypothesis_test import Hypotheses, HypothesisTest, Interval
from mcsim.stats.methods import default_method
from mcsim.stats.methods.by_name import MethodField, method_label
from mcsim.stats.methods.own_method import UserMethod
from mcsim.studies.study import Study
from mcsim.studies.tables.table_options import words
from mcsim.studies.thresholds import Thresholds, thresholds_of

_FALSE_MARKS = FalseMarks().kind
_EXCLUSIONS = (
    ("outcome", ("merit", "threshold", "algorithm_threshold", "prevalence"), "is a plain mean"),
    ("fixed_cases", ("method",), "needs no variance over cases"),
)


def _kind_alone(merit: Any) -> Any:
    return {"kind": merit} if isinstance(merit, str) else merit


def _each_column_once(columns: Any) -> list[str]:
    return list({name.casefold(): name for name in words(columns)}.values())


class Request(HypothesesByEndpoint):
    """The docstring of `mcsim.analyze` explains each field."""

    method: MethodField | None = None
    interval: Interval | None = None
    threshold: Any = None
    algorithm: Text | None = None
    algorithm_threshold: Any = None
    merit: Annotated[MeritField, BeforeValidator(_kind_alone)] = None
    outcome: Text | None = None
    better: Literal["higher", "lower"] | None = None
    prevalence: Probability | None = None
    reference: Text | None = None
    by: Annotated[tuple[str, ...], BeforeValidator(_each_column_once)] = ()

    @property
    def estimand(self) -> BuiltInEstimand | UserFunction:
        return self.merit or Auc()

    def is_lower_better(self, kind: str) -> bool:
        return self.better == "lower" or kind == _FALSE_MARKS

    def of(self, kind: str) -> Hypotheses:
        """A number for all endpoints is not meant for a count, which has another scale."""
        stated = super().of(kind)
        if kind != _FALSE_MARKS:
            return stated
        shared = [name for name in ("margin", "goal") if not isinstance(getattr(self, name), dict)]
        return stated.model_copy(update=dict.fromkeys(shared))

    def settled(self, endpoint: Estimand) -> HypothesisTest:
        """The test of one endpoint. All take the method that suits the figure of merit."""
        method = self.method or default_method(self.estimand)
        return self.of(endpoint.kind).tested_by(method, self.interval)

    def for_study(self, study: Study) -> Request:
        """The same with the default merit for marks. An unsuited merit is refused."""
        if study.outcome is not None:
            outcome = Outcome(name=study.outcome, is_share=study.is_binary and not study.levels)
            return self.model_copy(update={"merit": outcome})
        marks = study.marks
        if self.merit is None and marks is not None:
            default: BuiltInEstimand = Wafroc() if 0 in study.truths else Wafroc1()
            return self.model_copy(update={"merit": Lroc() if marks.is_forced else default})
        merit = keyword("merit", self.estimand.kind)
        if self.estimand.needs_forced_marks and not (marks and marks.is_forced):
            raise InputError(
                f"{study.name}: {merit} needs an LROC study, with one score a read and a column "
                "'localised'"
            )
        if self.estimand.needs_marks and marks is None:
            raise InputError(
                f"{study.name}: {merit} needs a list of marks with a column 'lesion', and their "
                f"table of lesions as {keyword('truth', 'FILE')}"
            )
        is_of_values = not (self.estimand.ranks_only or self.estimand.has_threshold)
        has_unmarked = marks is not None and np.isinf(study.scores).any()
        if is_of_values and has_unmarked and isinstance(self.merit, BuiltInEstimand):
            raise InputError(
                f"{study.name}: {merit} needs a score for every read, and some were left unmarked"
            )
        if self.estimand.needs_graded_scores and study.is_binary:
            raise InputError(
                f"{study.name}: every read is a yes or a no, which is one point and no curve, so "
                f"it has no {self.estimand.label}; leave {keyword('merit')} out, for the "
                "sensitivity and the specificity"
            )
        return self

    def thresholds(self, study: Study) -> Thresholds | None:
        """The thresholds for the two rates, or for a merit that has one of its own."""
        if study.outcome is not None:
            return None
        threshold = self.threshold
        if self.estimand.has_threshold:
            if threshold is not None:
                raise InputError(
                    f"{keyword('merit')} has a threshold of its own; give it or "
                    f"{keyword('threshold')}, which gives both rates"
                )
            threshold = _as_written(study, self.merit.threshold)
        return thresholds_of(study, threshold, self.algorithm_threshold)

    def refuse_conflicts(self) -> None:
        """Refuse options that cannot go together, whatever the study."""
        for name, others, cause in _EXCLUSIONS:
            for other in others:
                if getattr(self, name) not in (None, False) and getattr(self, other) is not None:
                    raise InputError(f"{keyword(name)} {cause}, so leave {keyword(other)} out")
        has_side = self.margin is not None or self.goal is not None
        if self.outcome is not None and has_side and self.better is None:
            raise InputError(
                f"a margin or a goal needs to know which way '{self.outcome}' improves; give "
                f"{keyword('better', 'lower')} or {keyword('better', 'higher')}"
            )
        if self.better is not None and (self.outcome is None or not has_side):
            raise InputError(
                f"{keyword('better')} is for an {keyword('outcome')} with a {keyword('margin')} or "
                f"a {keyword('goal')}"
            )

    def refuse_idle(self, study: Study) -> None:
        """Refuse what would do nothing for this study."""
        for name in ("margin", "reference"):
            if getattr(self, name) is not None and len(study.modalities) == 1:
                raise InputError(
                    f"{study.name}: has one modality, and {keyword(name)} is for comparing two; "
                    f"if one reader is to be compared with the others, give {keyword('algorithm')}"
                )
        if self.reference not in (None, *study.modalities):
            hint = suggestion(self.reference, study.modalities)
            raise InputError(
                f"{keyword('reference')}: there is no modality '{self.reference}'; {hint}"
            )
        if isinstance(self.method, UserMethod):
            self._refuse_untold(study, self.method)

    def _refuse_untold(self, study: Study, method: UserMethod) -> None:
        """A user's method is handed the scores, and not what is to be estimated from them."""
        who = f"the method {method_label(method)}"
        if method.differences_only and len(study.modalities) == 1:
            raise InputError(f"{study.name}: has one modality, and {who} is for differences only")
        if self.fixed_readers and "fixed" not in inspect.signature(method.code.target()).parameters:
            raise InputError(
                f"{keyword('fixed_readers')}: {who} has no argument `fixed`, so it cannot be told"
            )
        if not self.estimand.has_threshold and self.thresholds(study) is not None:
            example = "{kind: sensitivity, threshold: 1}"
            raise InputError(
                f"{study.name}: {who} gives one variance, which cannot serve both sensitivity and "
                f"specificity; leave out any {keyword('threshold')}, and name the one that it is "
                f"for as the {keyword('merit')}, as in {example}"
            )


def _as_written(study: Study, threshold: float) -> float | str | None:
    """A merit's threshold is a number even where the scores are words, which count from 1."""
    if study.is_calls and 0 < threshold <= 1:
        return None
    if study.levels and 0 < threshold <= len(study.levels):
        return study.levels[math.ceil(threshold) - 1]
    return threshold
