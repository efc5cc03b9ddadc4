"""The words of a run's table: the names of its rows and columns, and its note."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from mcsim.common.wording import counted, joined
from mcsim.figures.axis_words import SIZE_NAMES, axis_words, value_words
from mcsim.reports.rounding import Rounding
from mcsim.reports.simulated_designs import design_sentences
from mcsim.reports.simulated_tests import (
    goal_sentences,
    published_intervals,
    reader_sentences,
    stated_values,
    superiority_sentences,
)
from mcsim.reports.swept_words import either, percentages
from mcsim.runs.results.chosen_measures import Measure, is_of_analysis
from mcsim.runs.results.kinds import EXPERIMENT, kind_of
from mcsim.runs.results.migration import earlier_meaning
from mcsim.runs.results.selection import SIZES, each, exists, grid_axes, has_named_cells
from mcsim.runs.results.stored_merits import full_labels
from mcsim.runs.results.stored_settings import analyses_of
from mcsim.stats.hypothesis_test import Hypotheses, Tense

NOTE = Tense(was="is", were="are", came="come")
_NEED_NO_NAME = "estimator", "modality", "model", "cell", "component", "covariance", "term"
_OF_INTERVALS = {"coverage", "too_low_share", "too_high_share", "interval_width"}
_OF_TESTS = {"rejection_rate", "formula_power"}
_OMNIBUS = "omnibus_rejection_rate"
_WITH_A_LEVEL = {*_OF_INTERVALS, *_OF_TESTS, _OMNIBUS}
_OF_PATIENTS = "cases.per_patient", "cases.both_truths", "cases.correlation"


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
    names = {measure.name for measure in measures}
    sentences = [
        _subject(shown, [*placed, *_said_in_sentences(shown, names)]),
        *design_sentences(shown, NOTE),
        f"Here {meanings}." if meanings else None,
        *_analysis(shown, names),
        *_errors(shown, measures, roundings, has_errors),
        *_failures(shown, names),
        *_dashes(shown, measures),
        earlier_meaning(shown),
    ]
    return " ".join(filter(None, sentences))


def _said_in_sentences(shown: xr.Dataset, names: set[str]) -> list[str]:
    """The axes whose values the note's later sentences give."""
    axes = [str(axis) for axis in shown.coords if str(axis).startswith(("design.", *_OF_PATIENTS))]
    if names & _WITH_A_LEVEL:
        axes += ["analysis.alpha", "analysis.fixed_readers", "analysis.fixed_cases"]
    if names & _OF_TESTS:
        axes += ["analysis.margin", "analysis.goal"]
    return axes


def _subject(shown: xr.Dataset, said: list[str]) -> str:
    """What all the numbers have in common, but for the axes that are `said` elsewhere."""
    subject = f"the {joined(list(full_labels(shown)), 'or')}"
    if "modality" in shown.coords and shown["modality"].size == 1:
        name = shown["modality"].item()
        is_difference = shown["is_difference"].item()
        subject = f"the difference {name} in {subject}" if is_difference else f"{subject} of {name}"
    if all(np.ptp(shown[size].values) == 0 for size in ("n0", "n1")):
        said = [*said, "n_cases", "prevalence"]  # which follow from those two
    settings = []
    for axis in dict.fromkeys([*shown.coords, *SIZES]):
        values = np.unique(shown[axis]).tolist()
        is_said = axis in (*said, "modality", "is_difference")
        is_plain = (axis, values) == ("k", [1]) or (axis == "cell" and not has_named_cells(shown))
        is_of_cells = axis in (*grid_axes(shown), *SIZES) or not shown[axis].dims
        if len(values) == 1 and is_of_cells and not (is_said or is_plain):
            words = _setting(str(axis), values[0])
            settings.append(f"the {_heading(str(axis))} “{words}”" if words == values[0] else words)
    return f"Results for {subject}" + (f", with {joined(settings)}." if settings else ".")


def _analysis(shown: xr.Dataset, names: set[str]) -> Iterator[str]:
    if not any(is_of_analysis(shown, name) for name in names):
        return
    tests = analyses_of(shown)
    yield from reader_sentences(shown, tests, NOTE)
    if names & _OF_INTERVALS:
        coverage = percentages(1 - test.alpha for test in tests)
        yield f"Intervals have a nominal coverage of {coverage}."
    if _OMNIBUS in names:
        yield f"The omnibus test is of all modalities together, at the level {_levels(tests)}."
    if names & _OF_TESTS:
        yield from _tests(shown, tests)
    if names & _WITH_A_LEVEL:
        yield from published_intervals(tests, NOTE)
    yield from stated_values(shown, NOTE)


def _levels(tests: Sequence[Hypotheses]) -> str:
    return either(test.alpha for test in tests)


def _tests(shown: xr.Dataset, tests: Sequence[Hypotheses]) -> Iterator[str]:
    is_difference = shown.coords.get("is_difference", xr.DataArray(False))
    if not is_difference.all():
        if against_chance := [test for test in tests if test.goal is None]:
            levels = _levels(against_chance)
            yield f"One modality is tested against chance, two-sided at the level {levels}."
        yield from goal_sentences(tests, NOTE)
    if not is_difference.any():
        return
    two_sided = [test for test in tests if test.margin is None]
    margins = [test.margin for test in tests if test.margin]
    if two_sided:
        subject = (
            "Without a margin, a difference" if len(two_sided) < len(tests) else "A difference"
        )
        yield f"{subject} is tested against 0, two-sided at the level {_levels(two_sided)}."
    if margins:
        subject = "With a margin, it" if two_sided else "A difference"
        levels = either(test.one_sided_level for test in tests if test.margin)
        yield (
            f"{subject} is tested for non-inferiority within {either(margins)}, one-sided at the "
            f"level {levels}, which is half the significance level. A rejection then finds the "
            "first modality non-inferior, and is an error only if that is truly worse by the "
            "margin or more."
        )
    yield from superiority_sentences(tests, NOTE)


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


def degenerate_sentence(shown: xr.Dataset) -> str | None:
    if "degenerate_studies" not in shown or not shown["degenerate_studies"].any():
        return None
    return (
        f"In up to {int(shown['degenerate_studies'].max()):,} of a setting's studies some reading "
        "was degenerate, with no single best curve. Such studies are included, with the values "
        "that the rule for degenerate ratings gives."
    )


def _failures(shown: xr.Dataset, names: set[str]) -> Iterator[str]:
    if degenerate := degenerate_sentence(shown):
        yield degenerate
    if "failed_studies" in shown and shown["failed_studies"].any():
        yield (
            f"In up to {int(shown['failed_studies'].max()):,} of a setting's studies a reading "
            "had no finite value, and means and variances are those of the others."
        )
    if not names & _WITH_A_LEVEL or "failure_share" not in shown:
        return
    shares = shown[["failure_share"]]
    clauses: list[str] = []
    for method in each(shares, {"estimator"} & set(shares.dims)):
        most = method["failure_share"].fillna(0).max().item()
        if most > 1e-12:
            name = f" {method['estimator'].item()}" if "estimator" in method.coords else ""
            if clauses:
                clauses.append(f"{name.lstrip()} in up to {100 * most:.3g}%")
            else:
                clauses.append(
                    f"The method{name} gave no interval in up to {100 * most:.3g}% of a setting's "
                    "studies"
                )
    if clauses:
        yield f"{joined(clauses)}. Such studies count as neither covering nor rejecting."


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
