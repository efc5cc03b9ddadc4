"""The test that a study makes. Real analysis, simulation and sizing share it, and its words."""

from collections.abc import Container, Iterator, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from mcsim.common.fields import KeyProblem, NonNegative, Probability, Real, Spec
from mcsim.common.wording import joined, listed
from mcsim.stats.credits import TESTS
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.fixed_cases import readers_t
from mcsim.stats.inference.plain import Inference
from mcsim.stats.methods import METHODS, Method, default_method
from mcsim.stats.methods.by_name import MethodField, method_function, method_label
from mcsim.stats.methods.own_method import UserMethod

_PLAIN_T = "a t test on that variance, with Satterthwaite's degrees of freedom"
_FOR_MARGINS = {"korn_graubard": "score", "t": "t"}
"""The further test of a margin, by that of the endpoint's single modalities."""

Interval = Literal["cautious", "hillis"]
"""The interval and test of a single value: mcsim's own, which is the default, or the published."""


class Tense(NamedTuple):
    """The verbs that tell a paper from a protocol."""

    was: str
    were: str
    came: str


PAPER = Tense(was="was", were="were", came="came")
PROTOCOL = Tense(was="will be", were="will be", came="will come")


class Null(NamedTuple):
    """The value that a contrast is tested against."""

    value: float
    is_one_sided: bool


def _own_variance_sentences(method: UserMethod, tense: Tense, has_patients: bool) -> Iterator[str]:
    kind = "method" if method.has_label else "function"
    which = " of differences" if method.differences_only else ""
    yield (
        f"Variances{which} {tense.came} from the {kind} {method.label}, as did any degrees of "
        f"freedom or intervals that it stated. Tests{which} {tense.were} t tests on those."
    )
    if has_patients:
        told = "told" if method.takes_patients else "not told"
        yield f"The {kind} {tense.was} {told} which cases belong to one patient."


class Scope(Spec):
    """At what level, and about whom, a study concludes. All its endpoints share this."""

    alpha: Probability = 0.05
    """The level of a two-sided test. A margin or a goal is tested one-sided, at half of it."""
    fixed_readers: bool = False
    # It is left out while false, so that the fingerprints of stored results hold.
    fixed_cases: bool = Field(default=False, exclude_if=lambda is_fixed: not is_fixed)

    @model_validator(mode="after")
    def _check_something_is_random(self) -> Self:
        if self.fixed_readers and self.fixed_cases:
            cause = "with fixed readers too, nothing would be a sample, and no test is needed"
            raise KeyProblem(cause, "fixed_cases")
        return self

    @property
    def one_sided_level(self) -> float:
        return self.alpha / 2

    @property
    def confidence(self) -> str:
        """That of the intervals, such as "95%"."""
        return f"{100 * (1 - self.alpha):g}%"

    def fixed_modalities(self, names: Sequence[str], algorithms: Container[str]) -> list[int]:
        """The places of the modalities whose readers are not a sample."""
        return [
            index for index, name in enumerate(names) if self.fixed_readers or name in algorithms
        ]


class Hypotheses(Scope):
    """What is tested of one endpoint. A simulation may try several methods on the same ones."""

    margin: NonNegative | None = None
    """How much worse a modality may be than another. With 0 it must be better."""
    goal: Real | None = None
    """The value that one modality must exceed."""

    def null(self, estimand: Estimand, is_difference: bool) -> Null:
        """One modality is tested against its goal or chance, a difference against a margin or 0."""
        if is_difference and self.margin is not None:
            return Null(0 - self.margin, is_one_sided=True)
        if is_difference:
            return Null(0.0, is_one_sided=False)
        if self.goal is not None:
            return Null(self.goal, is_one_sided=True)
        return Null(estimand.chance, is_one_sided=False)

    def tested_by(
        self, method: str | UserMethod | None, interval: Interval | None = None
    ) -> HypothesisTest:
        """The test of these hypotheses by a method that has been validated."""
        stated = {name: getattr(self, name) for name in Hypotheses.model_fields}
        return HypothesisTest.model_construct(**stated, method=method, interval=interval)


class HypothesisTest(Hypotheses):
    """Hypotheses, and the method that tests them."""

    method: MethodField | None = None
    """A built-in's name or a user's function. None stands for the estimand's default."""
    interval: Interval | None = None

    def settled(self, estimand: Estimand) -> HypothesisTest:
        """The same test, with its method named."""
        return self.tested_by(self.method or default_method(estimand), self.interval)

    @property
    def method_label(self) -> str:
        return method_label(self._named_method)

    @property
    def built_in(self) -> Method | None:
        """What its method declares of itself. A user's function declares nothing."""
        method = self._named_method
        return METHODS[method] if isinstance(method, str) else None

    @property
    def is_for_differences_only(self) -> bool:
        return isinstance(self.method, UserMethod) and self.method.differences_only

    def of_single_modalities(self, estimand: Estimand) -> HypothesisTest:
        """A method that is for differences only leaves them to the estimand's default."""
        test = self.tested_by(None, self.interval) if self.is_for_differences_only else self
        return test.settled(estimand)

    @property
    def _named_method(self) -> str | UserMethod:
        assert self.method is not None, "the test has not been settled"
        return self.method

    def infer(self, estimates: Estimates, contrast: np.ndarray, fixed: Container[int]) -> Inference:
        """Make it on a batch of studies, given the `fixed_modalities`."""
        is_single = np.count_nonzero(contrast) == 1
        method = self.method
        if method is None or (self.is_for_differences_only and is_single):
            method = default_method(estimates.estimand)
        make = readers_t if self.fixed_cases else method_function(method)
        found = make(estimates, contrast, fixed)
        return self.of_single_value(found) if is_single else found

    @property
    def has_published_interval(self) -> bool:
        return self.interval == "hillis"

    def of_single_value(self, found: Inference) -> Inference:
        """The test of one modality or one reader, with the interval that was chosen."""
        return found.as_published() if self.has_published_interval else found

    def variance_sentences(
        self, tense: Tense, has_patients: bool, algorithms: Sequence[str] = ()
    ) -> Iterator[str]:
        """What is taken as random, and where the variances come from."""
        units = "Patients" if has_patients else "Cases"
        if self.fixed_cases:
            yield f"{units} {tense.were} taken as fixed, and readers as random."
            yield f"Variances {tense.came} from the differences between readers alone."
            return
        if isinstance(self.method, UserMethod):
            yield from _own_variance_sentences(self.method, tense, has_patients)
            return
        method = self.built_in
        assert method is not None
        readers = "fixed" if self.fixed_readers else "random"
        yield f"{units} {tense.were} taken as random, and readers as {readers}."
        if algorithms and not self.fixed_readers:
            names = listed(algorithms)
            yield f"The results for {names} {tense.came} from one fixed reader or algorithm."
        yield f"Variances {tense.came} from {method.description}."
        if has_patients:
            credit = f", as in {method.credit_for_patients}" if method.credit_for_patients else ""
            yield f"The cases of one patient {tense.were} kept together{credit}."

    def level_sentences(self, tense: Tense, has_differences: bool) -> Iterator[str]:
        """The levels of its two-sided tests and intervals."""
        if not has_differences:
            yield f"Intervals {tense.were} two-sided, with {self.confidence} confidence."
            return
        yield (
            f"Tests of no difference {tense.were} two-sided at the level {self.alpha:g}, with "
            f"{self.confidence} intervals."
        )

    def named_test(self, name: str, is_crossed: bool) -> str:
        """Words for the test that an `Inference` of this name makes, to follow "tested by"."""
        if name != "hillis":
            return TESTS[name]
        method = self.built_in
        if method is None or not method.follows_expansion:
            return _PLAIN_T
        if is_crossed:
            return TESTS[name]
        return f"{TESTS[name]}, which mcsim extends to this design by Satterthwaite's rule"

    def further_test(self, of_single_modalities: Sequence[str]) -> str:
        """Words for what a margin must pass besides Hillis's test.

        That follows from the names of the tests that single modalities get.
        """
        return joined([TESTS[_FOR_MARGINS[name]] for name in of_single_modalities], "or")
