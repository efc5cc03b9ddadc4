"""`mcsim.analyze`: a real study's estimates, as nested dictionaries."""

import itertools
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from mcsim.analysis.inference import Inference, infer
from mcsim.analysis.moments import Moments
from mcsim.common.fields import Probability, Real, Spec, within
from mcsim.common.problems import validated
from mcsim.data.columns import Columns
from mcsim.data.sources import read_table
from mcsim.data.study import Study, build_study
from mcsim.studies.report import analysis_text, explain_gaps
from mcsim.theory.expansion import ALPHA, BETA, DELTA


class Analysis(dict[str, Any]):
    """What `mcsim analyze --json` prints. None stands for what the study cannot estimate."""

    study: Study

    def __str__(self) -> str:
        return analysis_text(self)

    def to_json(self) -> str:
        # JSON has no infinite number, so an infinite df becomes text that float() reads.
        plain = json.loads(json.dumps(self), parse_constant=str)
        return json.dumps(plain, indent=2)


class _Options(Spec):
    alpha: Probability
    margin: Annotated[float, within(0, 1, ends=False)] | None
    threshold: Real | None
    fixed_readers: bool


def analyze(
    data: Any,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
    alpha: float = 0.05,
    margin: float | None = None,
    threshold: float | None = None,
    fixed_readers: bool = False,
    algorithm: str | None = None,
) -> Analysis:
    """AUCs, variances, intervals and tests, from a CSV, TSV, xlsx or .imrmc file or a DataFrame.

    `columns` maps roles to column names. `margin` adds non-inferiority tests. `threshold` adds
    sensitivity and specificity, with a score that reaches it called positive. `algorithm` names
    a reader to compare with the others.
    """
    options = validated(
        _Options, alpha=alpha, margin=margin, threshold=threshold, fixed_readers=fixed_readers
    )
    study = build_study(read_table(data, Columns(columns), sheet, encoding), algorithm)
    estimates = _Estimates.of(study, options)
    indices = range(len(study.modalities))
    differences = [estimates.difference(a, b) for a, b in itertools.combinations(indices, 2)]
    _add_holm(differences)
    for direction in (0, 1) if margin else ():
        _add_holm([list(d["non_inferiority"].values())[direction] for d in differences])
    analysis = Analysis(
        source=study.name,
        settings=options.model_dump(),
        modalities={study.modalities[index]: estimates.modality(index) for index in indices},
        differences=differences,
    )
    analysis.study, analysis["notes"] = study, study.notes + explain_gaps(analysis)
    return analysis


def _number(value: Any) -> float | None:
    number = np.asarray(value).item()
    return None if math.isnan(number) else float(number)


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


def _at_threshold(study: Study, threshold: float) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Scores whose AUC is the sensitivity, or the specificity: the other class is held at ½."""
    both = study.absent, study.present
    called = [np.where(np.isnan(scores), np.nan, scores >= threshold) for scores in both]
    held = [np.where(np.isnan(scores), np.nan, 0.5) for scores in both]
    return {"sensitivity": (held[0], called[1]), "specificity": (called[0], held[1])}


@dataclass(frozen=True)
class _Estimates:
    study: Study
    options: _Options
    moments: Moments
    rates: dict[str, Moments]

    @classmethod
    def of(cls, study: Study, options: _Options) -> "_Estimates":
        def estimate(absent: np.ndarray, present: np.ndarray) -> Moments:
            return Moments.estimate(study.layout, absent[..., None], present[..., None])

        cut = {} if options.threshold is None else _at_threshold(study, options.threshold)
        rates = {name: estimate(*scores) for name, scores in cut.items()}
        return cls(study, options, estimate(study.absent, study.present), rates)

    def _is_fixed(self, modality: int) -> bool:
        return self.options.fixed_readers or modality in self.study.algorithms

    def _infer(self, moments: Moments, contrast: np.ndarray) -> Inference:
        return infer(moments, contrast, list(filter(self._is_fixed, range(len(contrast)))))

    def _summary(self, found: Inference, null: float | None) -> dict[str, Any]:
        low, high = map(_number, found.interval(self.options.alpha))
        summary = {
            name: _number(getattr(found, name)) for name in ("estimate", "variance", "se", "df")
        }
        test = {} if null is None else {"p_value": _number(found.p_value(null))}
        return summary | test | {"ci": None if low is None else [low, high]}

    def _contrast(self, contrast: np.ndarray) -> dict[str, Any]:
        null, values = contrast.sum() / 2, self.moments.coefficients(contrast)
        entry = self._summary(self._infer(self.moments, contrast), null)
        entry["negative_variance"] = (entry["variance"] or 0) < 0
        for name, terms in {"alpha": ALPHA, "beta": BETA, "delta": DELTA}.items():
            known = name == "alpha" or np.isfinite(values[terms]).any()
            entry[name] = list(map(_number, values[terms])) if known else None
        for name, moments in self.rates.items():
            entry[name] = self._summary(self._infer(moments, contrast), None if null else 0)
        return entry

    def modality(self, index: int) -> dict[str, Any]:
        study, layout = self.study, self.study.layout
        entry = self._contrast(np.eye(len(study.modalities))[index])
        readers = {
            study.readers[layout.reader[unit]]: {
                "auc": _number(self.moments.auc[unit]),
                "variance": _number(self.moments.covariance[unit, unit]),
                **self._case_counts(layout.labels[:, 2] == unit),
                "readings": int(np.sum(layout.labels[:, 2] == unit)),
                **{name: _number(moments.auc[unit]) for name, moments in self.rates.items()},
            }
            for unit in np.flatnonzero(layout.modality == index)
        }
        sizes = {"n_readers": len(readers), **self._case_counts(layout.labels[:, 0] == index)}
        kind = {"fixed_readers": self._is_fixed(index)}
        return {"auc": entry.pop("estimate"), **entry, **sizes, **kind, "readers": readers}

    def _case_counts(self, rows: np.ndarray) -> dict[str, int]:
        both = {"n0": self.study.absent, "n1": self.study.present}
        return {name: int((~np.isnan(part[rows])).any(axis=0).sum()) for name, part in both.items()}

    def difference(self, a: int, b: int) -> dict[str, Any]:
        names = [self.study.modalities[a], self.study.modalities[b]]
        contrast = np.subtract(*np.eye(len(self.study.modalities))[[a, b]])
        entry = {"modalities": names, **self._contrast(contrast)}
        if (margin := self.options.margin) is not None:
            entry["non_inferiority"] = {
                name: {
                    "p_value": _number(self._infer(self.moments, sign * contrast).p_above(-margin))
                }
                for name, sign in zip(names, (1, -1), strict=True)
            }
        return entry
