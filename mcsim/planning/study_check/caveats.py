"""How far the model of a check is like its study, and what the check leaves out."""

from collections.abc import Iterator

from scipy.special import chdtri

from mcsim.common.wording import counted, joined
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.long_table import Row
from mcsim.studies.prose.phrases import contrast_name

_MOST_UNLIKE = 1.5  # the ratio of two standard errors


type Spreads = list[tuple[str, Row, float]]
"""An endpoint's label, a row of it, and the standard deviation of its simulated estimates."""


def _name(label: str, row: Row) -> str:
    return f"{label} for {contrast_name(row.modalities)}" if row.is_difference else label


def resemblance(found: Spreads) -> list[str]:
    compared = [
        f"{sd:.3g} against {row.se or 0:.3g} ({_name(label, row)})" for label, row, sd in found
    ]
    return [
        "A model was fitted to each endpoint. Its studies had this one's readers, cases, patients "
        "and missing reads, and were analysed in the same way.",
        f"The model's standard error, against the study's, is {joined(compared)}.",
    ]


def unlike(found: Spreads) -> list[str]:
    return [
        _name(label, row)
        for label, row, sd in found
        if not sd / _MOST_UNLIKE <= (row.se or 0) <= sd * _MOST_UNLIKE
    ]


def not_captured(analysis: AnalysedStudy) -> Iterator[str]:
    study = analysis.study
    request = analysis.request
    design = analysis.design
    readers = design["n_readers"] - bool(design["n_algorithms"])
    if request.fixed_readers:
        yield "How these readers differ. The model's are all equally good."
    elif readers > 1:
        low, high = (readers - 1) / chdtri(readers - 1, [0.1, 0.9])
        yield (
            f"How much readers really differ. From {counted(readers, 'reader')}, their variance "
            f"may be {low:.1f} to {high:.1f} times the model's (an 80% range)."
        )
    yield "An outlying reader, or a cluster of very hard cases. The model's effects are all normal."
    if study.outcome is None and analysis.shows_merit:
        yield "Each reader's own use of the rating scale. In the model, all use it alike."
    if request.fixed_cases:
        yield "These very cases. The model's are one sample, which every simulated study keeps."
    if design["has_gaps"]:
        yield "Why reads are missing. In the model that has nothing to do with their scores."
    if study.weights is not None:
        yield "Any link between a case's weight and its difficulty."
    if study.batch.has_mixed_patients:
        yield "Any link between a patient's signal-absent and signal-present cases."
    if study.marks is not None:
        yield "Where marks lie. Each lesion and each case's highest false mark has one score."


def left_out(analysis: AnalysedStudy) -> Iterator[str]:
    if analysis.measures_of_calls:
        yield "the predictive values"
        yield "the accuracy"
    if analysis.groups:
        yield "the subgroups"
    if analysis.n_differences > 1:
        yield "the test that all modalities are equal"
        yield "Holm's adjustment"
