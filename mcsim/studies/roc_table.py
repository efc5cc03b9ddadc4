"""The ROC points and curves of an analysis, as numbers."""

from typing import Any

import numpy as np
import pandas as pd

from mcsim.errors import InputError
from mcsim.stats.estimands.estimand import empirical_curve, operating_points
from mcsim.stats.marks import UNMARKED
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.named_readings import NamedReading

_EXPORTED_FPF = np.arange(201) / 200
_FALSE = "false_marks_per_case"
_COLUMNS = ["modality", "reader", "reading", "part", "threshold", "fpf", "tpf"]


def require_both_truths(analysis: AnalysedStudy) -> None:
    if not analysis.has_curve:
        raise InputError(f"{analysis.study.name}: an ROC curve needs cases of both truths")


def curves_of(
    analysis: AnalysedStudy, modality: int, fpf: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The TPF of each of a modality's readings [reading, fpf], and their mean [fpf]."""
    rows = analysis.study.batch.layout.rows_of(modality)
    readings = [analysis.readings[row] for row in rows]
    curves = np.array([_curve(analysis, reading, fpf) for reading in readings])
    return curves, np.average(curves, axis=0, weights=analysis.row_weights[rows])


def _curve(analysis: AnalysedStudy, reading: NamedReading, fpf: np.ndarray) -> np.ndarray:
    if reading.weights is None:
        return analysis.estimand.curve(reading.absent, reading.present, fpf)
    return empirical_curve(reading.absent, reading.present, fpf, reading.weights)


def _names(reading: NamedReading) -> dict[str, object]:
    return {"modality": reading.modality, "reader": reading.reader, "reading": reading.number or 1}


def _of_modality(analysis: AnalysedStudy, modality: int) -> list[pd.DataFrame]:
    curves, mean = curves_of(analysis, modality, _EXPORTED_FPF)
    of_mean = {"modality": analysis.study.modalities[modality], "reader": ""}
    parts: list[dict[str, Any]] = []
    parts.append(of_mean | {"part": "mean curve", "fpf": _EXPORTED_FPF, "tpf": mean})
    for row, curve in zip(analysis.study.batch.layout.rows_of(modality), curves, strict=True):
        reading = analysis.readings[row]
        every_point = np.array(operating_points(reading.absent, reading.present, reading.weights))
        scores, fpf, tpf = every_point[:, every_point[0] != UNMARKED]
        points = {"threshold": analysis.study.as_written(row, scores), "fpf": fpf, "tpf": tpf}
        parts.append(_names(reading) | {"part": "point"} | points)
        parts.append(_names(reading) | {"part": "curve", "fpf": _EXPORTED_FPF, "tpf": curve})
        if (marks := analysis.study.marks) and not marks.is_forced:
            scores = np.unique(marks.score[marks.row == row])[::-1]
            false_marks, found = marks.froc(row, scores)
            points = {"threshold": analysis.study.as_written(row, scores), "tpf": found}
            parts.append(_names(reading) | {"part": "FROC point", _FALSE: false_marks} | points)
    return [pd.DataFrame(part) for part in parts]


def roc_frame(analysis: AnalysedStudy) -> pd.DataFrame:
    require_both_truths(analysis)
    parts: dict[str, AnalysedStudy] = {"": analysis, **analysis.groups}
    frames = [
        frame.assign(group=key)
        for key, part in parts.items()
        if part.has_curve
        for modality in range(len(part.study.modalities))
        for frame in _of_modality(part, modality)
    ]
    frame = pd.concat(frames, ignore_index=True).astype({"reading": "Int64"})
    frame = frame.filter(["group", *_COLUMNS, _FALSE])
    return frame if analysis.groups else frame.drop(columns="group")
