"""The dictionaries of an analysis: one for each modality and each difference."""

import itertools
import math
from typing import Any

import numpy as np

from mcsim.common import limits
from mcsim.errors import InputError, keyword
from mcsim.stats.covariances.of_units import Covariances, without_rounding
from mcsim.stats.covariances.one_shot import coefficients, contributions
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.rates import Rate, Sensitivity, Specificity
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.omnibus import Omnibus, omnibus
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.suited import Sample, suited_test
from mcsim.stats.methods import METHODS, default_method, unsuited
from mcsim.stats.methods.by_name import method_function
from mcsim.stats.methods.own_method import UserMethod
from mcsim.stats.theory.terms import REPORTED, SEVEN, THIRTEEN
from mcsim.studies.analysis_request import Request
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Thresholds

_NO_ESTIMATE = dict.fromkeys(
    ("estimate", "variance", "se", "df", "p_value", "ci", "hillis_ci", "test")
)


def _number(value: Any) -> float | None:
    number = np.asarray(value).item()
    return None if math.isnan(number) else float(number)


def _interval(ends: tuple[np.ndarray, np.ndarray]) -> list[float | None] | None:
    low, high = map(_number, ends)
    return None if low is None else [low, high]


class Entries:
    def __init__(self, study: Study, request: Request, thresholds: Thresholds | None) -> None:
        self.study, self.request, self._layout = study, request, study.batch.layout
        modalities = range(len(study.modalities))
        self._fixed = [m for m in modalities if request.fixed_readers or m in study.algorithms]
        self._tests: dict[tuple[int, bytes], Inference] = {}
        estimand = request.merit or Auc()
        batch = called = study.batch
        rates = []
        if thresholds is not None:
            called = thresholds.applied(study).batch
            if isinstance(estimand, Rate):
                estimand = estimand.model_copy(update={"threshold": thresholds.cut})
                batch = called
            else:
                rates = [kind(threshold=thresholds.cut) for kind in (Sensitivity, Specificity)]
        self.rates = {
            rate.kind: Estimates(called, rate, request.alpha)
            for rate in rates
            if rate.truth in study.truths
        }
        has_truths = set(estimand.truths) <= set(study.truths)
        if not has_truths and (request.merit or not self.rates):
            kind = ("absent", "present")[study.truths[0]]
            raise InputError(
                f"{study.name}: it has only signal-{kind} cases, and so no "
                f"{estimand.label}; "
                f"for {('specificity', 'sensitivity')[study.truths[0]]}, give a "
                f"{keyword('threshold')}"
            )
        is_worded = study.is_calls or len(study.levels) == 2
        self.main = None
        """The AUC or the merit. Words for yes and no have neither."""
        if has_truths and (request.merit or not is_worded):
            self.main = Estimates(batch, estimand, request.alpha)
        self.method = request.method or default_method(estimand)
        self._check(estimand)

    def _check(self, estimand: Any) -> None:
        if fault := unsuited(self.method, estimand):
            raise InputError(f"{keyword('method')}: {fault}")
        margin, span = self.request.margin, np.ptp(estimand.bounds)
        if margin and margin >= span:
            raise InputError(f"{keyword('margin')}: must be below {span:g}, not {margin:g}")
        if self._layout.workload[estimand.truths].min() < estimand.least_cases and self.main:
            raise InputError(f"{self.study.name}: a reading has too few cases for {estimand.label}")
        # A user's method states no covariances, so each reader's interval is the default's.
        built_in = METHODS[
            self.method if isinstance(self.method, str) else default_method(estimand)
        ]
        repeats = built_in.repeats(estimand, self.study.batch.n_patients, Estimates.resamples)
        scores = self.study.scores.size * repeats
        if fault := limits.excess((scores, "scores to go through", limits.RESAMPLED_SCORES)):
            raise InputError(f"{self.study.name}: for this figure of merit, {fault}")
        if self.main and not estimand.is_mean_of_successes:
            self._refuse_failures(self.main)

    def _refuse_failures(self, estimates: Estimates) -> None:
        failed = self._layout.first_row[np.isnan(estimates.values[:, 0])]
        if failed.size:
            reader = self.study.readers[self.study.reader[failed[0]]]
            modality = self.study.modalities[self.study.modality[failed[0]]]
            raise InputError(
                f"{self.study.name}: for reader '{reader}' in modality '{modality}', "
                f"{estimates.estimand.failure}"
            )

    @property
    def has_own_estimate(self) -> bool:
        """Whether a user's method gives another than the readers' mean."""
        if self.main is None or not isinstance(self.method, UserMethod):
            return False
        contrasts = map(self._contrast, range(len(self.study.modalities)))
        pairs = [(self._infer(self.main, own).estimate, self.main.of(own)) for own in contrasts]
        return not np.allclose(*zip(*pairs, strict=True))

    def _contrast(self, a: int, b: int | None = None) -> np.ndarray:
        unit = np.eye(len(self.study.modalities))
        return unit[a] if b is None else unit[a] - unit[b]

    def _infer(self, estimates: Estimates, contrast: np.ndarray) -> Inference:
        if (key := (id(estimates), contrast.tobytes())) not in self._tests:
            if isinstance(self.method, UserMethod):
                self.method.try_on(estimates, contrast, self._fixed)
            self._tests[key] = method_function(self.method)(estimates, contrast, self._fixed)
        return self._tests[key]

    def _covariances(self, estimates: Estimates) -> Covariances:
        """The method's; or the default's, since a user's method states none."""
        found = self._infer(estimates, self._contrast(0)).covariances
        default = METHODS[default_method(estimates.estimand)]
        return found or default(estimates, self._contrast(0), ()).covariances

    def _test(self, estimates: Estimates | None, a: int, b: int | None = None) -> dict[str, Any]:
        """Of a modality, or of a less b."""
        test: dict[str, Any] = _NO_ESTIMATE | ({} if b is None else {"hillis_p_value": None})
        if estimates:
            found = self._infer(estimates, self._contrast(a, b))
            for name in ("estimate", "variance", "se", "df"):
                test[name] = _number(getattr(found, name))
            test["test"] = found.test
            test["p_value"] = _number(found.p_value(estimates.estimand.chance if b is None else 0))
            has_margin = b is not None and self.request.margin is not None
            interval = found.margin_interval if has_margin else found.interval
            test["ci"] = _interval(interval(self.request.alpha))
            test["hillis_ci"] = _interval(found.hillis_interval(self.request.alpha))
            if b is not None:
                test["hillis_p_value"] = _number(found.hillis_p_value(0))
        if b is not None and self.request.margin is not None:
            test["non_inferiority"] = {
                self.study.modalities[first]: self._non_inferiority(estimates, first, second)
                for first, second in ((a, b), (b, a))
            }
        return test

    def _non_inferiority(self, estimates: Estimates | None, a: int, b: int) -> dict[str, Any]:
        """Of a, against b."""
        if estimates is None or self.request.margin is None:
            return {"p_value": None, "limit": None}
        found = self._infer(estimates, self._contrast(a, b))
        return {
            "p_value": _number(found.margin_p_value(self.request.margin)),
            "limit": _number(found.margin_interval(self.request.alpha)[0]),
        }

    def _entry(self, a: int, b: int | None = None) -> dict[str, Any]:
        entry, contrast = self._test(self.main, a, b), self._contrast(a, b)
        entry["negative_variance"] = (entry["variance"] or 0) < 0
        values, parts = np.full((len(THIRTEEN), 1), np.nan), np.full((len(SEVEN), 1), np.nan)
        if self.main and isinstance(self.main.estimand, Auc):
            unbiased = METHODS["unbiased"](self.main, contrast, self._fixed)
            values = coefficients(self.main.covariances, contrast)
            parts = contributions(self.main.covariances, contrast, unbiased.variance)
        for name, terms in REPORTED.items():
            own = values[THIRTEEN.places(terms)]
            known = terms is SEVEN or np.isfinite(own).any()
            entry[name] = list(map(_number, own)) if known else None
        entry["contributions"] = list(map(_number, parts))
        for name, rate in self.rates.items():
            entry[name] = self._test(rate, a, b)
            if b is None:
                del entry[name]["p_value"]  # no value of a rate stands for chance
        return entry

    def _reader_tests(self, estimates: Estimates, a: int, b: int | None = None) -> Inference:
        """For each reader alone, over cases: of a modality, or of a less b."""
        found, layout, estimand = self._covariances(estimates), self._layout, estimates.estimand
        used = [a] if b is None else [a, b]
        units = [layout.units_of(a)] if b is None else layout.units_of_both(a, b)
        overlap = np.diagonal(self.study.batch.overlap, axis1=1, axis2=2)
        arms, samples = [], []
        for modality, own in zip(used, units, strict=True):
            places = own - layout.units_of(modality)[0]
            variance = found.own_covariances(modality, modality)[places]
            arms.append(Inference(found.values[own], 0, variance, np.inf))
            rows = layout.first_row[own]
            patients = {truth: 1 / overlap[truth, rows, None] for truth in estimand.truths}
            reads = layout.workload[:, rows, None] * layout.readings[own, None]
            samples.append(Sample(1, True, patients, patients, dict(enumerate(reads))))
        if b is None:
            return suited_test(arms[0], estimand, samples, list, found.unit_bias(units[0]))
        variance = arms[0].cases + arms[1].cases - 2 * found.own_covariances(min(a, b), max(a, b))
        estimate = arms[0].estimate - arms[1].estimate
        difference = Inference(estimate, 0, without_rounding(variance), np.inf)
        return suited_test(difference, estimand, samples, lambda: arms)

    def _readers(
        self, units: np.ndarray, a: int, b: int | None = None
    ) -> dict[str, dict[str, Any]]:
        readers: list[dict[str, Any]] = [
            dict.fromkeys(("estimate", "variance", "ci")) for _ in units
        ]
        for name, estimates in [("", self.main), *self.rates.items()]:
            if estimates is None or not len(units):
                continue
            found = self._reader_tests(estimates, a, b)
            intervals = map(_interval, zip(*found.interval(self.request.alpha), strict=True))
            for own, value, variance, ci in zip(
                readers, found.estimate, found.variance, intervals, strict=True
            ):
                if name:
                    own[name] = _number(value)
                    own[f"{name}_ci"] = ci
                else:
                    own.update(estimate=_number(value), variance=_number(variance), ci=ci)
        names = (self.study.readers[reader] for reader in self._layout.unit_reader[units])
        return dict(zip(names, readers, strict=True))

    def _case_counts(self, rows: np.ndarray) -> dict[str, int]:
        masks = zip(("n0", "n1"), self._layout.read, strict=True)
        return {name: int(read[rows].any(axis=0).sum()) for name, read in masks}

    def modality(self, index: int) -> dict[str, Any]:
        layout, entry = self._layout, self._entry(index)
        readers = self._readers(layout.units_of(index), index)
        if isinstance(self.request.merit or Auc(), Auc):
            entry = {"auc": entry["estimate"], **entry}
            readers = {name: {"auc": own["estimate"], **own} for name, own in readers.items()}
        for unit, own in zip(layout.units_of(index), readers.values(), strict=True):
            own |= self._case_counts(layout.unit == unit)
            own["readings"] = int(layout.readings[unit])
        sizes = {"n_readers": len(readers), **self._case_counts(layout.modality == index)}
        kind = {"fixed_readers": index in self._fixed}
        return {**entry, **sizes, **kind, "readers": readers}

    def difference(self, a: int, b: int) -> dict[str, Any]:
        names = [self.study.modalities[a], self.study.modalities[b]]
        readers = self._readers(self._layout.units_of_both(a, b)[0], a, b)
        return {"modalities": names, **self._entry(a, b), "readers": readers}

    def omnibus(self) -> dict[str, Any]:
        def test(estimates: Estimates | None) -> dict[str, Any]:
            pairs = itertools.combinations(range(len(self.study.modalities)), 2)
            if estimates is None:
                return dict.fromkeys(Omnibus._fields)
            found = omnibus(
                [self._infer(estimates, self._contrast(*p)) for p in pairs], self._layout
            )
            return {
                name: value if name in ("df1", "test") else _number(value)
                for name, value in found._asdict().items()
            }

        return test(self.main) | {name: test(rate) for name, rate in self.rates.items()}
