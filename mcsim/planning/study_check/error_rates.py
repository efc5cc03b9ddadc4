"""How often the intervals and tests of one endpoint err, in studies that a model draws."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.simd import LANES
from mcsim.planning.study_check.layout_draws import Frame
from mcsim.planning.study_check.score_models import ScoreModel
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.studies.check_result import CheckedRate, ErrorKind, Verdict

_SCORES_AT_ONCE = 1 << 21
_ERRORS_FOR_CHANCE = 2
_MOST_EXCESS = 1.2  # times the nominal rate
_MOST_IN_A_TAIL = 0.8  # of a two-sided rate


class Question(NamedTuple):
    """One row of the check."""

    error: ErrorKind
    means: tuple[float, ...]
    """The true value of each modality."""
    contrast: tuple[int, ...]
    is_lower_better: bool = False


class Answer(NamedTuple):
    rate: CheckedRate
    sd: float
    """That of the simulated estimates."""


@dataclass(frozen=True)
class Simulator:
    label: str
    modalities: list[str]
    frame: Frame
    model: ScoreModel
    test: HypothesisTest
    fixed: list[int]
    studies: int

    def answers(self, questions: list[Question]) -> list[Answer]:
        found = self.limits(questions)
        return [self._answer(question, *found[question]) for question in questions]

    def limits(self, questions: list[Question], first_seed: int = 1) -> dict[Question, np.ndarray]:
        """[estimate, lower or upper limit, study]. All true values share the same draws."""
        by_means = defaultdict(list)
        for question in questions:
            by_means[question.means].append(question)
        scorers = {means: self.model.at(np.array(means)) for means in by_means}
        found = defaultdict(list)
        modality = self.frame.batch.layout.modality
        at_once = LANES * max(_SCORES_AT_ONCE // (self.frame.scores * LANES), 1)
        for seed, first in enumerate(range(0, self.studies, at_once), first_seed):
            count = min(at_once, self.studies - first)
            normal = {
                truth: self.frame.drawn(
                    self.model.variances, truth, count, seed, self.test.fixed_cases
                )
                for truth in self.frame.truths
            }
            for means, asked in by_means.items():
                scores = {truth: scorers[means](normal[truth], truth, modality) for truth in normal}
                estimates = self._estimates(scores, seed)
                for question in asked:
                    found[question].append(self._limits(estimates, question))
        return {question: np.hstack(parts) for question, parts in found.items()}

    def _estimates(self, scores: dict[int, np.ndarray], seed: int) -> Estimates:
        batch = self.frame.with_scores(scores)
        estimates = Estimates(batch, self.model.estimand, self.test.alpha, seed=(seed,))
        if self.test.built_in is None or self.test.fixed_cases:
            return replace(estimates, needs_covariances=False)
        return estimates

    def _limits(self, estimates: Estimates, question: Question) -> list[Any]:
        """The estimate and its interval."""
        found = self.test.infer(estimates, np.array(question.contrast, float), self.fixed)
        interval = found.margin_interval if question.error == "margin" else found.interval
        return [found.estimate, *interval(self.test.alpha)]

    def _answer(
        self, question: Question, estimate: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> Answer:
        true = np.dot(question.contrast, question.means)
        if self.test.fixed_cases:  # whose own true value is not the model's
            true = np.nanmean(estimate)
        too_low = float(np.mean(high < true))
        too_high = float(np.mean(low > true))
        nominal = self.test.alpha
        rate = too_low + too_high
        is_one_sided = question.error in ("margin", "goal")
        if is_one_sided:
            nominal = self.test.one_sided_level
            rate = too_low if question.is_lower_better else too_high
        worse_tail = 0 if is_one_sided else max(too_low, too_high)
        places = np.argsort(np.negative(question.contrast))[: np.count_nonzero(question.contrast)]
        checked = CheckedRate(
            endpoint=self.label,
            modalities=[self.modalities[place] for place in places],
            error=question.error,
            nominal=nominal,
            rate=rate,
            se=self._se(rate),
            too_low=too_low,
            too_high=too_high,
            failed=float(np.mean(np.isnan(low + high))),
            studies=self.studies,
            verdict=self._verdict(rate, worse_tail, nominal),
        )
        return Answer(checked, float(np.nanstd(estimate)))

    def _se(self, share: float) -> float:
        return math.sqrt(share * (1 - share) / self.studies)

    def _verdict(self, rate: float, worse_tail: float, nominal: float) -> Verdict:
        def least(share: float) -> float:
            return share - _ERRORS_FOR_CHANCE * self._se(share)

        if least(rate) > _MOST_EXCESS * nominal or least(worse_tail) > _MOST_IN_A_TAIL * nominal:
            return "too often"
        if rate + _ERRORS_FOR_CHANCE * self._se(nominal / 2) < nominal / 2:
            return "cautious"
        return "holds"
