"""The words of a run's table: the names of its rows and columns, and its note."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr

from mcsim.common.wording import counted, joined
from mcsim.figures.axis_words import SIZE_NAMES, axis_words, value_words
from mcsim.reports.rounding import Rounding
from mcsim.runs.results.chosen_measures import Measure
from mcsim.runs.results.kinds import EXPERIMENT, kind_of
from mcsim.runs.results.migration import earlier_meaning
from mcsim.runs.results.selection import SIZES, exists, grid_axes, has_named_cells
from mcsim.runs.results.stored_merits import full_labels
from mcsim.runs.results.stored_settings import analyses_of

_NEED_NO_NAME = "estimator", "modality", "model", "cell", "component", "covariance", "term"
_OF_INTERVALS = {"coverage", "too_low_share", "too_high_share", "interval_width"}


class Stub(NamedTuple):
    """A column that names the rows."""

    heading: str
    names: list[str]
    is_numeric: bool


def _heading(axis: str) -> str:
    if axis in SIZE_NAMES:
        return SIZE_NAMES[axis].words
    return "method" if axis == "estimator" else axis_words(axis)


def _stub(values: xr.DataArray) -> Stub:
    names = [value_words(value) for value in values.values.tolist()]
    return Stub(_heading(str(values.name)), names, values.dtype.kind in "iuf")


def _sizes_by_cell(shown: xr.Dataset) -> list[xr.DataArray]:
    """The sizes in which the listed cells differ, and which no other axis changes."""
    sizes = [shown[size] for size in SIZES if "cell" in shown[size].dims]
    alone = [size.squeeze([dim for dim in size.dims if size.sizes[dim] == 1]) for size in sizes]
    return [size for size in alone if size.dims == ("cell",) and np.ptp(size.values)]


def row_names(shown: xr.Dataset, axis: str) -> list[Stub]:
    """A listed cell has its sizes too, and they replace its number if they tell the cells apart."""
    if axis != "cell":
        return [_stub(shown[axis])]
    sizes = [_stub(size) for size in _sizes_by_cell(shown)]
    distinct = set(zip(*(size.names for size in sizes), strict=True))
    if has_named_cells(shown) or len(distinct) < shown.sizes[axis]:
        return [_stub(shown[axis]), *sizes]
    return sizes


def _setting(axis: str, value: object) -> str:
    """Such as "5 readers", "separation 1.5" or "delong"."""
    if axis in SIZE_NAMES and isinstance(value, int):
        return counted(value, SIZE_NAMES[axis].words.removesuffix("s"))
    if axis in _NEED_NO_NAME and isinstance(value, str):
        return value_words(value)
    return f"{_heading(axis)} {value_words(value)}"


def column_name(shown: xr.Dataset, axis: str, place: int) -> str:
    if axis == "cell" and not has_named_cells(shown):
        sizes = _sizes_by_cell(shown)
        if len(row_names(shown, axis)) == len(sizes):
            return ", ".join(_setting(str(size.name), size[place].item()) for size in sizes)
    return _setting(axis, shown[axis][place].item())


def table_note(
    shown: xr.Dataset,
    placed: list[str],
    measures: list[Measure],
    roundings: list[Rounding],
    has_errors: bool,
) -> str:
    """All that a reader needs beside the table. `placed` are the axes of its rows and columns."""
    explained = [measure.words for measure in measures if measure.words.meaning]
    meanings = "; ".join(f"“{words.heading}” is {words.meaning}" for words in explained)
    sentences = [
        _subject(shown, placed),
        f"Here {meanings}." if meanings else None,
        *_levels(shown, {measure.name for measure in measures}),
        *_errors(shown, measures, roundings, has_errors),
        *_failures(shown, measures),
        *_dashes(shown, measures),
        earlier_meaning(shown),
    ]
    return " ".join(filter(None, sentences))


def _subject(shown: xr.Dataset, placed: list[str]) -> str:
    """What all the numbers have in common."""
    subject = f"the {joined(list(full_labels(shown)), 'or')}"
    if "modality" in shown.coords and shown["modality"].size == 1:
        name = shown["modality"].item()
        is_difference = shown["is_difference"].item()
        subject = f"the difference {name} in {subject}" if is_difference else f"{subject} of {name}"
    settings = []
    for axis in dict.fromkeys([*shown.coords, *SIZES]):
        values = np.unique(shown[axis]).tolist()
        is_said = axis in (*placed, "modality", "is_difference")
        is_plain = (axis, values) == ("k", [1]) or (axis == "cell" and not has_named_cells(shown))
        is_of_cells = axis in (*grid_axes(shown), *SIZES) or not shown[axis].dims
        if len(values) == 1 and is_of_cells and not (is_said or is_plain):
            words = _setting(str(axis), values[0])
            settings.append(f"the {_heading(str(axis))} “{words}”" if words == values[0] else words)
    return f"Results for {subject}" + (f", with {joined(settings)}." if settings else ".")


def _levels(shown: xr.Dataset, names: set[str]) -> Iterator[str]:
    """A level that is swept is in the table itself."""
    has_tests = bool(names & {"rejection_rate", "formula_power"})
    has_omnibus = "omnibus_rejection_rate" in names
    if not (has_tests or has_omnibus or names & _OF_INTERVALS):
        return
    tests = analyses_of(shown)
    if all(test.fixed_readers for test in tests):
        yield "Readers are taken as fixed."
    if len({test.alpha for test in tests}) > 1:
        return
    test = tests[0]
    if names & _OF_INTERVALS:
        yield f"Intervals have a nominal coverage of {100 * (1 - test.alpha):g}%."
    if has_omnibus:
        yield f"The omnibus test is of all modalities together, at the level {test.alpha:g}."
    if not has_tests:
        return
    is_difference = shown.coords.get("is_difference", xr.DataArray(False))
    if not is_difference.all():
        yield f"One modality is tested against chance, two-sided at the level {test.alpha:g}."
    margins = {own.margin for own in tests}
    if is_difference.any() and margins == {None}:
        yield f"A difference is tested against 0, two-sided at the level {test.alpha:g}."
    elif is_difference.any() and None not in margins:
        within = f" within {test.margin:g}" if len(margins) == 1 else ""
        yield (
            f"A difference is tested for non-inferiority{within}, one-sided at the level "
            f"{test.one_sided_level:g}."
        )


def _errors(
    shown: xr.Dataset, measures: list[Measure], roundings: list[Rounding], has_errors: bool
) -> Iterator[str]:
    if kind_of(shown) is not EXPERIMENT:
        yield "Values are predicted, and not simulated."
    elif "replicates" in shown and exists(shown).any():
        counts = shown["replicates"].where(exists(shown))
        ends = dict.fromkeys(f"{end:,.0f}" for end in (counts.min().item(), counts.max().item()))
        yield f"Each setting had {' to '.join(ends)} simulated studies."
    bounds = [
        f"{rounding.error_bound()} for {measure.words.heading}"
        for measure, rounding in zip(measures, roundings, strict=True)
        if rounding.largest_error
    ]
    if bounds and has_errors:
        yield "Values are rounded to their Monte Carlo standard errors, which are in parentheses."
    elif bounds:
        yield (
            "Values are rounded to their Monte Carlo standard errors, which in the table's units "
            f"are at most {joined(bounds)}."
        )


def _failures(shown: xr.Dataset, measures: list[Measure]) -> Iterator[str]:
    if "failed_studies" in shown and shown["failed_studies"].any():
        yield (
            f"In up to {int(shown['failed_studies'].max()):,} of a setting's studies a reading "
            "had no finite value, and means and variances are those of the others."
        )
    is_affected = any(measure.name in ("coverage", "rejection_rate") for measure in measures)
    if is_affected and "failure_share" in shown and (shown["failure_share"] > 1e-12).any():
        yield (
            f"A method gave no interval in up to {100 * shown['failure_share'].max().item():.3g}% "
            "of a setting's studies, which count as neither covering nor rejecting."
        )


def _dashes(shown: xr.Dataset, measures: list[Measure]) -> Iterator[str]:
    possible = exists(shown)
    is_undefined = any((measure.value.isnull() & possible).any() for measure in measures)
    if possible.all():
        if is_undefined:
            yield "A dash marks a value that is not defined."
        return
    also = "a value that is not defined, or " if is_undefined else ""
    yield f"A dash marks {also}a study that cannot exist: {why_impossible(shown)}."


def why_impossible(shown: xr.Dataset) -> str:
    """Such as "the number of readers must be at least 3 for the design"."""
    reasons = []
    for reason in dict.fromkeys(filter(None, shown["impossible"].values.ravel())):
        size, _, rest = reason.partition(" ")
        is_size = size in SIZE_NAMES
        reasons.append(f"the number of {SIZE_NAMES[size].words} {rest}" if is_size else reason)
    return "; ".join(reasons)
