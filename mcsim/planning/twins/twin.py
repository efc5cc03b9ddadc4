"""A twin: a normal model that stands in for a pilot, and can be moved to any effect."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from mcsim.model.mark_model import MarkModel
from mcsim.planning.binormal_readers import separation_for, true_values
from mcsim.planning.prevalence_dependence import held_at
from mcsim.planning.twins.marked import wafroc_areas
from mcsim.stats.batch import ABSENT
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.rates import Sensitivity
from mcsim.stats.theory.binormal import Binormal
from mcsim.stats.theory.normal_moments import (
    CASE,
    EFFECTS,
    NOISE,
    PATIENT,
    READER,
    READER_CASE,
    Moments,
    NormalForm,
)

_DIGITS = 4
_HALVINGS = 40
_READER_NODES = 7  # of Gauss's rule, for a reader's effect on each truth
_NO_PAIRS = np.empty((0, 2), int)


def counts_calls(estimand: Estimand) -> bool:
    """Whether an estimand depends only on the calls that are made on one truth's cases."""
    return estimand.has_threshold and len(estimand.truths) == 1


@dataclass(frozen=True)
class Twin:
    names: tuple[str, ...]
    form: NormalForm
    thresholds: tuple[float, ...] = ()
    estimand: Estimand = field(default_factory=Auc)
    per_patient: int = 1
    score_sd: float = 1.0
    """What its scores are multiplied by, for an estimand that may depend on their units."""
    prevalence: float | None = None
    """The prevalence at which the estimand is taken, if its value depends on that."""
    marks: MarkModel | None = None

    @property
    def measured(self) -> Estimand:
        """What is computed from its scores, to stand for its estimand.

        A separation moves only the present scores. So the cases of a rate are always simulated as
        present ones, and a score of 0 or more stands for a right call.
        """
        return Sensitivity(threshold=0) if counts_calls(self.estimand) else self.estimand

    @property
    def is_mirrored(self) -> bool:
        """Whether its present cases stand for the source's absent ones."""
        return counts_calls(self.estimand) and self.estimand.truths == [ABSENT]

    def _closed_form(self, pairs: np.ndarray) -> Moments | None:
        scales = (self.thresholds or None,) * len(self.names)
        return self.measured.normal_moments(self.form, scales, pairs)

    @property
    def has_closed_form(self) -> bool:
        return self._closed_form(_NO_PAIRS) is not None

    def moments(self) -> Moments:
        """The means and terms of its estimand, if it `has_closed_form`."""
        moments = self._closed_form(np.transpose(np.triu_indices(len(self.names))))
        assert moments is not None
        return moments.with_truths_exchanged() if self.is_mirrored else moments

    def of_auc(self) -> Self:
        """The same model as a twin for the AUC, which has a closed form."""
        return replace(self, estimand=Auc(), score_sd=1.0, prevalence=None, marks=None)

    def means(self) -> np.ndarray:
        """[modality]: the true values of its estimand."""
        if (moments := self._closed_form(_NO_PAIRS)) is not None:
            return moments.means
        separations = enumerate(self.form.separation)
        return np.array([self._mean_at(modality, own) for modality, own in separations])

    def _mean_at(self, modality: int, separation: float) -> float:
        """A modality's true value at some separation, averaged over its readers by quadrature."""
        variances = self.form.total[modality]
        nodes, weights = np.polynomial.hermite_e.hermegauss(_READER_NODES)
        shifts = np.sqrt(variances[READER])[:, None] * np.reshape(
            np.meshgrid(nodes, nodes), (2, -1)
        )
        readers = Binormal(
            means=self.score_sd * (shifts + np.array([[0], [separation]])),
            sds=self.score_sd * np.sqrt(variances.sum(axis=0) - variances[READER]),
            thresholds=np.array(self.thresholds) if self.thresholds else None,
        )
        if self.marks:
            values = wafroc_areas(self.marks, readers)
        else:
            values = true_values(held_at(self.estimand, self.prevalence), readers)
        return float(np.average(values, weights=np.outer(weights, weights).ravel()))

    def separated(self, separations: Any) -> Self:
        return replace(self, form=self.form._replace(separation=np.asarray(separations, float)))

    def moved(self, means: Any) -> Self:
        """The twin whose separations give its estimand these true values, as nearly as any do."""
        sds = np.sqrt(self.form.total.sum(axis=(1, 2)))
        if not self.has_closed_form:
            found = [
                separation_for(partial(self._mean_at, modality), wanted, sds[modality])
                for modality, wanted in enumerate(means)
            ]
            return self.separated(np.where(np.isnan(found), self.form.separation, found))
        step = 10 * sds + np.abs(self.thresholds).max(initial=0)
        twin = self.separated(np.zeros(len(self.names)))
        for _ in range(_HALVINGS):
            step = step / 2
            twin = twin.separated(
                twin.form.separation + np.where(twin.means() < means, step, -step)
            )
        return twin

    def reaches(self, means: np.ndarray) -> bool:
        """Whether its estimand has these true values."""
        # An estimand with no formula may move in steps, of one case in some hundreds.
        tolerance = 1e-4 if self.has_closed_form else 2e-3 * np.abs(means).max() + 1e-4
        return bool(np.abs(self.means() - means).max() <= tolerance)

    def reversed(self) -> Self:
        """The same twin with its modalities in the other order."""
        form = self.form._replace(separation=self.form.separation[::-1], own=self.form.own[::-1])
        return replace(self, names=self.names[::-1], form=form)

    def clustered(self, per_patient: int, correlation: float) -> Self:
        """The twin in which this share of each case effect is common to a patient's cases."""
        form = self.form._replace(shared=self.form.shared.copy(), own=self.form.own.copy())
        for variances in (form.shared, *form.own):
            whole = variances[CASE] + variances[PATIENT]
            variances[CASE] = (1 - correlation) * whole
            variances[PATIENT] = correlation * whole
        return replace(self, form=form, per_patient=per_patient)

    def without_reader_effects(self) -> Self:
        """The twin for fixed readers, whose own difference is the effect.

        Their variance goes to reader×case, so that the means and the terms for cases stay.
        """
        form = self.form._replace(shared=self.form.shared.copy(), own=self.form.own.copy())
        for variances in (form.shared, *form.own):
            variances[READER_CASE] += variances[READER]
            variances[READER] = 0
        return replace(self, form=form)

    def as_model(self) -> dict[str, Any]:
        """The twin as a config's `model`."""
        form = self.form
        if len(self.names) == 1:
            model = self._layer(form.total[0], form.separation[0])
        else:
            model = self._layer(form.shared, None)
            own = zip(self.names, form.own, form.separation, strict=True)
            model["modalities"] = {name: self._layer(*layer) for name, *layer in own}
        if self.thresholds:
            model["thresholds"] = [_rounded(threshold) for threshold in self.thresholds]
        if self.marks:
            model["marks"] = self.marks.model_dump(exclude={"case_variance"})
        return model

    def _layer(self, variances: np.ndarray, separation: float | None) -> dict[str, Any]:
        """The components that have these variances[effect, truth]."""
        of_cases = variances[CASE] + variances[PATIENT]
        cases: dict[str, Any] = {}
        if separation is not None:
            cases["separation"] = _rounded(separation) * self.score_sd
        cases["variance"] = self._written(of_cases)
        if self.per_patient > 1 and of_cases.any():
            cases = {"kind": "clustered", **cases}
            cases["per_patient"] = self.per_patient
            cases["correlation"] = _rounded(variances[PATIENT].sum() / of_cases.sum())
        layer = {"cases": cases}
        if variances[[READER, READER_CASE]].any():
            layer["readers"] = {
                "variance": self._written(variances[READER]),
                "case_interaction": self._written(variances[READER_CASE]),
            }
        if variances[NOISE].any():
            layer["noise"] = {"variance": self._written(variances[NOISE])}
        return layer

    def _written(self, variances: np.ndarray) -> float | list[float]:
        """Both truths' variances as a config writes them: one number if they are equal."""
        absent, present = (_rounded(variance) * self.score_sd**2 for variance in variances)
        return absent if absent == present else [absent, present]


def _rounded(value: float) -> float:
    digits = _DIGITS + 1 if abs(value) < 0.01 else _DIGITS
    return round(float(value), digits) + 0.0  # which turns −0.0 into 0.0


class Shares(NamedTuple):
    """How the variance of one reader's scores is made up. Each is a number, or one by truth."""

    shared_case: Any
    own_case: Any
    shared_interaction: Any
    own_interaction: Any
    noise: Any


class ReaderVariances(NamedTuple):
    """The variances of a reader's effects: common to the modalities, and in each one alone."""

    shared: float
    own: float


def composed(
    names: tuple[str, ...],
    algorithm: str | None,
    shares: Shares,
    readers: ReaderVariances,
    present_sd: float = 1,
) -> NormalForm:
    """A form with no separations yet. One reader's absent scores get a standard deviation of 1."""
    by_truth = np.array([np.broadcast_to(share, 2) for share in shares])
    variances = Shares(*(by_truth / by_truth.sum(axis=0) * [1, present_sd**2]))
    shared = np.zeros((len(EFFECTS), 2))
    shared[CASE] = variances.shared_case
    shared[READER] = readers.shared
    shared[READER_CASE] = variances.shared_interaction
    own = np.zeros((len(names), *shared.shape))
    own[:, CASE] = variances.own_case
    own[:, READER] = readers.own
    own[:, READER_CASE] = variances.own_interaction
    own[:, NOISE] = variances.noise
    if algorithm is not None:  # it shares only the cases, and all else is its own case effect
        of_readers = [READER, READER_CASE]
        own[:, of_readers] += shared[of_readers]
        shared[of_readers] = 0
        own[names.index(algorithm)] = 0
        own[names.index(algorithm), CASE] = sum(variances._replace(shared_case=0))
    return NormalForm(np.zeros(len(names)), shared, own)
