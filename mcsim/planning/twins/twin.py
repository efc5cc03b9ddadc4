"""A twin: a normal model that stands in for a pilot, and can be moved to any effect."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mcsim.stats.theory.normal_moments import (
    CASE,
    NOISE,
    PATIENT,
    READER,
    READER_CASE,
    Moments,
    NormalForm,
    auc_moments,
    rate_moments,
    rating_moments,
)

_DIGITS = 4
_HALVINGS = 40


@dataclass(frozen=True)
class Twin:
    names: tuple[str, ...]
    form: NormalForm
    thresholds: tuple[float, ...] = ()
    is_rate: bool = False
    """Then it stands for either rate by its sensitivity at 0."""
    per_patient: int = 1

    def moments(self, means_only: bool = False) -> Moments:
        pairs = np.transpose(np.triu_indices(0 if means_only else len(self.names)))
        if self.is_rate:
            return rate_moments(self.form, 1, 0, pairs)
        if self.thresholds:
            return rating_moments(self.form, np.array(self.thresholds), pairs)
        return auc_moments(self.form, pairs)

    def moved(self, means: Any) -> Self:
        """With the separations that give these AUCs or rates."""
        reach = 10 * np.sqrt(self.form.total.sum(axis=(1, 2))) + np.abs(self.thresholds).max(
            initial=0
        )
        twin = replace(self, form=self.form._replace(separation=0 * reach))
        for _ in range(_HALVINGS):
            reach = reach / 2
            step = np.where(twin.moments(means_only=True).means < means, reach, -reach)
            twin = replace(twin, form=twin.form._replace(separation=twin.form.separation + step))
        return twin

    def reversed(self) -> Self:
        """With its modalities in the other order."""
        form = self.form._replace(separation=self.form.separation[::-1], own=self.form.own[::-1])
        return replace(self, names=self.names[::-1], form=form)

    def clustered(self, per_patient: int, correlation: float) -> Self:
        """With this share of each case effect common to a patient's cases."""
        shared, own = self.form.shared.copy(), self.form.own.copy()
        for variances in (shared, *own):
            whole = variances[CASE] + variances[PATIENT]
            variances[[CASE, PATIENT]] = np.outer([1 - correlation, correlation], whole)
        return replace(
            self, form=self.form._replace(shared=shared, own=own), per_patient=per_patient
        )

    def without_reader_effects(self) -> Self:
        """For fixed readers, whose own difference is the effect. Their variance goes to
        reader×case, so that the means and the terms for cases stay as they are."""
        shared, own = self.form.shared.copy(), self.form.own.copy()
        for variances in (shared, *own):
            variances[READER_CASE] += variances[READER]
            variances[READER] = 0
        return replace(self, form=self.form._replace(shared=shared, own=own))

    def as_model(self) -> dict[str, Any]:
        """As a config's `model`."""
        form = self.form
        if len(self.names) == 1:
            model = self._layer(form.total[0], form.separation[0])
        else:
            own = zip(self.names, form.own, form.separation, strict=True)
            model = self._layer(form.shared, None)
            model["modalities"] = {name: self._layer(*layer) for name, *layer in own}
        return model | ({"thresholds": _rounded(self.thresholds)} if self.thresholds else {})

    def _layer(self, variances: np.ndarray, separation: Any) -> dict[str, Any]:
        def pair(values: np.ndarray) -> Any:
            absent, present = _rounded(values)
            return absent if absent == present else [absent, present]

        whole = variances[CASE] + variances[PATIENT]
        cases = {} if separation is None else {"separation": _rounded([separation])[0]}
        cases["variance"] = pair(whole)
        if self.per_patient > 1 and whole.any():
            (correlation,) = _rounded([variances[PATIENT].sum() / whole.sum()])
            cases = {
                "kind": "clustered",
                **cases,
                "per_patient": self.per_patient,
                "correlation": correlation,
            }
        layer = {"cases": cases}
        if variances[[READER, READER_CASE]].any():
            layer["readers"] = {
                "variance": pair(variances[READER]),
                "case_interaction": pair(variances[READER_CASE]),
            }
        return layer | (
            {"noise": {"variance": pair(variances[NOISE])}} if variances[NOISE].any() else {}
        )


def _rounded(values: Any) -> list[Any]:
    return [round(float(value), _DIGITS + (abs(value) < 0.01)) + 0.0 for value in values]


def composed(
    names: tuple[str, ...],
    algorithm: str | None,
    shares: np.ndarray,
    readers: Any,
    spread: float = 1,
) -> NormalForm:
    """A form with no separations yet, from how the variance of each truth is made up.

    `shares` are [part, truth]: shared case, own case, shared reader×case, own reader×case, and
    noise. They add up to 1 for absent cases and to spread² for present ones. `readers` are the
    shared and the own variance of a reader's effects.
    """
    shares = shares / shares.sum(axis=0) * [1, spread**2]
    shared, own = np.zeros((5, 2)), np.zeros((len(names), 5, 2))
    shared[[CASE, READER_CASE]], shared[READER] = shares[[0, 2]], readers[0]
    own[:, [CASE, READER_CASE, NOISE]], own[:, READER] = shares[[1, 3, 4]], readers[1]
    if algorithm is not None:  # it shares the cases alone
        own[:, [READER, READER_CASE]] += shared[[READER, READER_CASE]]
        shared[[READER, READER_CASE]] = own[names.index(algorithm)] = 0
        own[names.index(algorithm), CASE] = shares[1:].sum(axis=0)
    return NormalForm(np.zeros(len(names)), shared, own)
