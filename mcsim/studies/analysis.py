"""`mcsim.analyze`: a real study's estimates, as nested dictionaries."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd

from mcsim.analysis.coefficients import coefficients, contributions
from mcsim.analysis.estimands.auc import Auc
from mcsim.analysis.estimands.rates import Sensitivity, Specificity
from mcsim.analysis.estimates import Estimates
from mcsim.analysis.inference import BoundedInference, Inference
from mcsim.analysis.methods import METHODS, MethodName
from mcsim.common.fields import Probability, Real, Spec, within
from mcsim.common.files import PathLike
from mcsim.common.problems import validated
from mcsim.data.columns import Columns
from mcsim.data.sources import read_table
from mcsim.data.study import Study, build_study
from mcsim.studies.result import Analysis
from mcsim.studies.summary import explain_gaps
from mcsim.theory.expansion import ALPHA, BETA, DELTA


class _Options(Spec):
    alpha: Probability
    margin: Annotated[float, within(0, 1, ends=False)] | None
    threshold: Real | None
    fixed_readers: bool
    method: MethodName


def analyze(
    data: PathLike | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
    alpha: float = 0.05,
    margin: float | None = None,
    threshold: float | None = None,
    fixed_readers: bool = False,
    algorithm: str | None = None,
    method: str = "unbiased",
) -> Analysis:
    """Estimate and test the AUCs of a real study, complete or not.

    Parameters
    ----------
    data : path or pandas.DataFrame
        A CSV, TSV, xlsx or .imrmc file, or a table, with one row a read.
    columns : dict, optional
        Column names by role: reader, modality, case, truth, score, reading or patient. An empty
        name says that no column has that role.
    sheet : str, optional
        The sheet of a workbook, if several hold a study.
    encoding : str
        That of a text file.
    alpha : float
        The two-sided significance level of tests and intervals.
    margin : float, optional
        Also test each modality for non-inferiority, at this margin of AUC.
    threshold : float, optional
        Also estimate sensitivity and specificity, with scores that reach it as positive.
    fixed_readers : bool
        Conclude about these readers alone, and not about others like them.
    algorithm : str, optional
        The ID of one reader to set apart, and to compare with the others.
    method : str
        How variances are estimated.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> analysis = mcsim.analyze("examples/pilot.csv")
    >>> round(analysis["modalities"]["new"]["auc"], 3), round(analysis.differences[0]["p_value"], 2)
    (0.931, 0.49)
    """
    options = validated(
        _Options,
        alpha=alpha,
        margin=margin,
        threshold=threshold,
        fixed_readers=fixed_readers,
        method=method,
    )
    study = build_study(read_table(data, Columns(columns), sheet, encoding), algorithm)
    entries = _Entries.of(study, options)
    indices = range(len(study.modalities))
    differences = [entries.difference(a, b) for a, b in itertools.combinations(indices, 2)]
    _add_holm(differences)
    for direction in (0, 1) if margin else ():
        _add_holm([list(d["non_inferiority"].values())[direction] for d in differences])
    analysis = Analysis(
        source=study.name,
        settings=options.model_dump(),
        modalities={study.modalities[index]: entries.modality(index) for index in indices},
        differences=differences,
    )
    analysis.study, analysis["notes"] = study, study.notes + explain_gaps(analysis)
    return analysis


def _number(value: Any) -> float | None:
    number = np.asarray(value).item()
    return None if math.isnan(number) else float(number)


def _interval(ends: tuple[np.ndarray, np.ndarray]) -> list[float | None] | None:
    low, high = map(_number, ends)
    return None if low is None else [low, high]


def _add_holm(tests: list[dict[str, Any]]) -> None:
    running = 0.0
    made = sorted(
        (test for test in tests if test["p_value"] is not None), key=lambda t: t["p_value"]
    )
    for test in tests:
        test["p_holm"] = None
    for rank, test in enumerate(made):
        running = max(running, min(1.0, (len(tests) - rank) * test["p_value"]))
        test["p_holm"] = running


@dataclass(frozen=True)
class _Entries:
    """Makes the dictionaries of an analysis."""

    study: Study
    options: _Options
    auc: Estimates
    rates: dict[str, Estimates]

    @classmethod
    def of(cls, study: Study, options: _Options) -> "_Entries":
        found: dict[str, Estimates] = {}
        if (threshold := options.threshold) is not None:
            for rate in (Sensitivity(threshold=threshold), Specificity(threshold=threshold)):
                found[rate.kind] = Estimates(study.batch, rate)
        return cls(study, options, Estimates(study.batch, Auc()), found)

    def _is_fixed(self, modality: int) -> bool:
        return self.options.fixed_readers or modality in self.study.algorithms

    def _infer(self, estimates: Estimates, contrast: np.ndarray) -> Inference:
        fixed = list(filter(self._is_fixed, range(len(contrast))))
        return METHODS[self.options.method](estimates, contrast, fixed)

    def _summary(self, found: Inference, null: float | None) -> dict[str, Any]:
        summary: dict[str, Any] = {
            name: _number(getattr(found, name)) for name in ("estimate", "variance", "se", "df")
        }
        if null is not None:
            summary["p_value"] = _number(found.p_value(null))
        summary["ci"] = _interval(found.interval(self.options.alpha))
        if isinstance(found, BoundedInference):
            summary["hillis_ci"] = _interval(found.hillis_interval(self.options.alpha))
        return summary

    def _contrast(self, contrast: np.ndarray) -> dict[str, Any]:
        null, values = contrast.sum() / 2, coefficients(self.auc.covariances, contrast)
        found = self._infer(self.auc, contrast)
        entry = self._summary(found, null)
        entry["negative_variance"] = (entry["variance"] or 0) < 0
        for name, terms in {"alpha": ALPHA, "beta": BETA, "delta": DELTA}.items():
            known = name == "alpha" or np.isfinite(values[terms]).any()
            entry[name] = list(map(_number, values[terms])) if known else None
        entry["contributions"] = list(
            map(_number, contributions(self.auc.covariances, contrast, found.variance))
        )
        for name, rate in self.rates.items():
            entry[name] = self._summary(self._infer(rate, contrast), None if null else 0)
        return entry

    def modality(self, index: int) -> dict[str, Any]:
        study, layout = self.study, self.study.batch.layout
        entry = self._contrast(np.eye(len(study.modalities))[index])
        units = zip(layout.units_of(index), self.auc.covariances.own_variances(index), strict=True)
        readers = {
            study.readers[layout.unit_reader[unit]]: {
                "auc": _number(self.auc.covariances.values[unit]),
                "variance": _number(variance),
                **self._case_counts(layout.unit == unit),
                "readings": int(layout.readings[unit]),
                **{
                    name: _number(rate.covariances.values[unit])
                    for name, rate in self.rates.items()
                },
            }
            for unit, variance in units
        }
        sizes = {"n_readers": len(readers), **self._case_counts(layout.modality == index)}
        kind = {"fixed_readers": self._is_fixed(index)}
        return {"auc": entry.pop("estimate"), **entry, **sizes, **kind, "readers": readers}

    def _case_counts(self, rows: np.ndarray) -> dict[str, int]:
        masks = zip(("n0", "n1"), self.study.batch.layout.read, strict=True)
        return {name: int(read[rows].any(axis=0).sum()) for name, read in masks}

    def difference(self, a: int, b: int) -> dict[str, Any]:
        names = [self.study.modalities[a], self.study.modalities[b]]
        contrast = np.subtract(*np.eye(len(self.study.modalities))[[a, b]])
        entry = {"modalities": names, **self._contrast(contrast)}
        if (margin := self.options.margin) is not None:
            entry["non_inferiority"] = {
                name: {"p_value": _number(self._infer(self.auc, sign * contrast).p_above(-margin))}
                for name, sign in zip(names, (1, -1), strict=True)
            }
        return entry
