"""What an analysis could not estimate, and why."""

from collections.abc import Iterator
from itertools import combinations

from mcsim.common.wording import joined, listed
from mcsim.stats.estimands.of_calls import OF_CALLS
from mcsim.stats.theory.terms import SEVEN
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.calls import Calls
from mcsim.studies.long_table import MERIT, Row
from mcsim.studies.prose.fits import curve_notes
from mcsim.studies.prose.phrases import contrast_name, labelled_by, reader_name

_ONE_READER = "one reader"


def all_notes(analysis: AnalysedStudy) -> list[str]:
    """What was left out, what could not be estimated or tested, and any remarks."""
    (_, first_endpoint), *others = analysis.endpoints.items()
    rows = analysis.table.contrasts(first_endpoint)
    gaps = [
        f"{contrast_name(row.modalities)}: {gap}" for row in rows for gap in _gaps(analysis, row)
    ]
    gaps += [
        f"{contrast_name(row.modalities)}, {label}: {gap}"
        for label, endpoint in others
        for row in analysis.table.contrasts(endpoint)
        for gap in _untested(row)
    ]
    gaps += _of_calls(analysis)
    return [*analysis.design["left_out"], *curve_notes(analysis), *gaps, *analysis.remarks]


def _unequal_prevalences(analysis: AnalysedStudy, calls: Calls) -> Iterator[str]:
    pairs = combinations(range(len(analysis.study.modalities)), 2)
    unequal = [pair for pair in pairs if not calls.have_one_prevalence(pair)]
    are_compared = {calls.are_comparable(pair, analysis.request) for pair in unequal}
    if False in are_compared:
        yield (
            "Where modalities were read at different prevalences, their predictive values and "
            "accuracies are not compared, since that alone would make them differ. They can be "
            "compared at a stated prevalence."
        )
    if True in are_compared:
        yield (
            "The differences in predictive values and accuracy allow for prevalences that differ "
            "by chance, as these may. If they were fixed by design, compare at a stated prevalence."
        )


def _of_calls(analysis: AnalysedStudy) -> Iterator[str]:
    """Why a predictive value has no estimate, or unlike the rates no interval."""
    study = analysis.study
    calls = analysis.calls
    if calls is None:
        return
    advice = ""
    if analysis.request.prevalence is None:
        advice = " It can be had at a stated prevalence."
        yield from _unequal_prevalences(analysis, calls)
    has_intervals = analysis.table.modalities("sensitivity")[0].ci is not None
    for label, key in analysis.measures_of_calls.items():
        call = OF_CALLS[key].call
        if call is None:
            continue
        word = "positive" if call else "negative"
        lacking = calls.rows_without(call)
        for place, row in enumerate(analysis.table.modalities(key)):
            subject = labelled_by(analysis, label, row.modalities, " with ")
            if row.estimate is None:
                readers = dict.fromkeys(study.reader[lacking][study.modality[lacking] == place])
                who = listed([reader_name(study.readers[reader]) for reader in readers])
                yield f"There is no {subject}, since {who} called no case {word}.{advice}"
            elif row.ci is None and has_intervals and not analysis.request.fixed_cases:
                yield f"The {subject} has no interval: a reader called only one patient {word}."


def _untested(row: Row) -> Iterator[str]:
    if row.variance is None or row.ci is not None:
        return
    cause = "their variance is 0"
    if row.variance < 0:
        cause = "the method makes none from a negative variance"
    elif row.variance > 0 and row.df is None:
        cause = "the method finds no degrees of freedom"
    yield f"there is no test or interval, since {cause}."


def _gaps(analysis: AnalysedStudy, row: Row) -> Iterator[str]:
    if row.variance is not None and row.variance < 0:
        yield "the estimate of the variance is negative, as it can be by chance."
    yield from _untested(row)
    is_algorithm = not row.is_difference and row.contrast in analysis.study.algorithm_names
    if is_algorithm and not analysis.request.fixed_readers:
        yield "its one reader is taken as fixed, as an algorithm is."
    elif unknown := _unknown(analysis, row):
        causes = _causes(analysis, row)
        cause = " and ".join(dict.fromkeys(causes)) or "too few readers or cases in common"
        sentence = f"with {cause}, {joined(unknown)} cannot be estimated."
        method = analysis.test.built_in
        can_fix = (method is None or method.takes_complications) and not analysis.test.fixed_cases
        if causes == [_ONE_READER] and row.variance is None and can_fix:
            sentence += " Fixed readers need only one."
        yield sentence


def _unknown(analysis: AnalysedStudy, row: Row) -> list[str]:
    unknown = ["the variance", "the interval"] if row.variance is None else []
    coefficients = analysis.table.mean(MERIT, *row.modalities).coefficients
    if coefficients and not analysis.test.fixed_cases:
        unknown += [name for name in SEVEN.names if coefficients[name] is None]
    return unknown


def _causes(analysis: AnalysedStudy, row: Row) -> list[str]:
    """Whatever there is only one of, once for each modality of the row that it holds for."""
    causes = []
    for modality in row.modalities:
        readers = analysis.table.readers(analysis.table.mean(row.endpoint, modality)).values()
        if len(readers) == 1:
            causes.append(_ONE_READER)
        if any(reader.n0 == 1 for reader in readers):
            causes.append("one case" if analysis.study.outcome else "one signal-absent case")
        if any(reader.n1 == 1 for reader in readers):
            causes.append("one signal-present case")
    if analysis.design["n_patients"] == 1:
        causes.append("one patient")
    return causes
