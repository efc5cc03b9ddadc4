"""How a run analysed its simulated studies, in sentences for its Methods and its tables.

Those of a `HypothesisTest` do not serve. A run may compare methods and sweep their settings, has
its own number of resamples, and tests a margin in one direction and in place of no difference.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from mcsim.common.wording import joined, listed
from mcsim.reports.swept_words import either, percentages
from mcsim.runs.results.selection import each
from mcsim.runs.results.stored_merits import estimands_of
from mcsim.runs.results.stored_settings import analyses_of, designs_of
from mcsim.simulation.measurements.analysed.analysis_options import AnalysisOptions
from mcsim.stats.hypothesis_test import PAPER, Hypotheses, Tense
from mcsim.stats.methods import METHODS, default_method


def analysis_sentences(result: xr.Dataset) -> Iterator[str]:
    analyses = analyses_of(result)
    how = [] if all(options.fixed_cases for options in analyses) else [_methods(result)]
    if any(options.fixed_cases for options in analyses):
        how.append("Student's t test of the readers' values")
    yield f"Each study was also analysed as a real one would be, by {joined(how, 'or')}."
    if any(own.fixed_cases and own.interval != "hillis" for own in analyses):
        yield "With fixed cases, a single bounded value's interval was made on its log odds."
    yield from _resamples(result, analyses)
    yield from reader_sentences(result, analyses, PAPER)
    yield from _tests(result, analyses)
    yield from _published_tests(result, analyses)
    yield from published_intervals(analyses, PAPER)
    yield from _omnibus(result, analyses)
    yield from stated_values(result, PAPER)
    if len(analyses) > 1:
        yield "Which of these settings a cell had is given by its place in the sweep."


def _methods(result: xr.Dataset) -> str:
    if "estimator" in result.coords:
        names = np.ravel(result["estimator"]).tolist()
        return f"the {'methods' if len(names) > 1 else 'method'} {joined(names)}"
    defaults = {own.label: default_method(own) for own in estimands_of(result, only_shown=True)}
    first, *others = set(defaults.values())
    if not others:
        return f"the method {first}"
    return "the method " + joined([f"{name} for the {label}" for label, name in defaults.items()])


def _resamples(result: xr.Dataset, analyses: Sequence[AnalysisOptions]) -> Iterator[str]:
    shown = np.ravel(result.coords.get("estimator", [])).tolist()
    counts = either((options.resamples for options in analyses), ",")
    for name in analyses[0].methods or ():  # which a sweep cannot vary
        if name in shown and METHODS[name].resamples == "at random":
            yield f"The method {name} drew {counts} resamples of the cases."


def _published_tests(result: xr.Dataset, analyses: Sequence[AnalysisOptions]) -> Iterator[str]:
    shown = np.ravel(result.coords.get("estimator", [])).tolist()
    for name in analyses[0].methods or ():
        method = METHODS[name]
        if name in shown and method.reproduces:
            weights = "by their workloads" if method.pools_reads else "equally"
            yield (
                f"The method {name} weighed readers {weights}, and made {method.reproduces}'s own "
                f"test on {method.description}."
            )


def published_intervals(analyses: Sequence[AnalysisOptions], tense: Tense) -> Iterator[str]:
    is_published = [options.interval == "hillis" for options in analyses]
    if any(is_published):
        where = "" if all(is_published) else "Where that was chosen, "
        sentence = (
            f"{where}intervals and tests of one modality {tense.were} the published ones of "
            "Hillis (2007) in place of mcsim's own, for any method that has no test of its own."
        )
        yield sentence[0].upper() + sentence[1:]


def reader_sentences(
    result: xr.Dataset, tests: Sequence[Hypotheses], tense: Tense
) -> Iterator[str]:
    kinds = sorted({"fixed" if test.fixed_readers else "random" for test in tests})
    yield f"Readers {tense.were} taken as {joined(kinds, 'or')}."
    if any(test.fixed_cases for test in tests):
        kind = "fixed" if all(test.fixed_cases for test in tests) else "fixed or random"
        yield (
            f"Cases {tense.were} taken as {kind}. With fixed cases, a study's true value "
            f"{tense.was} the mean of all possible readers on its own cases. That differs from "
            "study to study, so a rejection need not be an error even if the model's modalities "
            "are equal."
        )
    algorithms = {design.algorithm for design in designs_of(result)}
    names = sorted(name for name in algorithms if name is not None)
    if names and "random" in kinds:
        where = f", where it {tense.was} an algorithm" if len(algorithms) > 1 else ""
        yield f"The one reader of {joined(names, 'or')} {tense.was} taken as fixed{where}."


def _omnibus(result: xr.Dataset, tests: Sequence[Hypotheses]) -> Iterator[str]:
    if "omnibus_rejection_rate" in result:
        yield (
            "The hypothesis that all modalities are equal was tested at the level "
            f"{either(test.alpha for test in tests)}, by an F test on the mean variance of all "
            "pairs or, where that did not suit a pair, by Bonferroni's bound on their tests."
        )


def stated_values(result: xr.Dataset, tense: Tense) -> Iterator[str]:
    if "states_true_value" not in result or "estimator" not in result.coords:
        return
    stated = result["true_value"].where(result["states_true_value"] == 1).to_dataset(name="value")
    for method in each(stated, {"estimator"} & set(stated.dims)):
        values = []
        for part in each(method, {"modality"} & set(method.dims)):
            numbers = np.ravel(part["value"])
            if np.isfinite(numbers).any():
                whose = f" for {part['modality'].item()}" if "modality" in part.coords else ""
                values.append(either(numbers[np.isfinite(numbers)].round(6), "zg") + whose)
        if values:
            yield (
                f"The estimates and intervals of {method['estimator'].item()} {tense.were} judged "
                f"against the true value stated for that method ({listed(values)}), and not "
                "against the readers' mean."
            )


def _tests(result: xr.Dataset, tests: Sequence[Hypotheses]) -> Iterator[str]:
    confidence = percentages(1 - test.alpha for test in tests)
    yield f"Intervals were two-sided, with {confidence} confidence."
    is_difference = result.coords.get("is_difference", xr.DataArray(False))
    if "rejection_rate" in result and (result["rejection_rate"].notnull() & ~is_difference).any():
        if against_chance := [test.alpha for test in tests if test.goal is None]:
            levels = either(against_chance)
            yield f"Tests of one modality against chance were two-sided at the level {levels}."
        yield from goal_sentences(tests, PAPER)
    if not is_difference.any():
        return
    if levels_without_margin := [test.alpha for test in tests if test.margin is None]:
        levels = either(levels_without_margin)
        yield f"Tests of no difference were two-sided at the level {levels}."
    yield from superiority_sentences(tests, PAPER)
    if margins := [test.margin for test in tests if test.margin]:
        levels = either(test.one_sided_level for test in tests if test.margin)
        yield (
            f"Non-inferiority within {either(margins)} was tested for the first modality of a "
            f"difference against the second, one-sided at {levels}."
        )


def goal_sentences(tests: Sequence[Hypotheses], tense: Tense) -> Iterator[str]:
    if goals := [test.goal for test in tests if test.goal is not None]:
        levels = either(test.one_sided_level for test in tests if test.goal is not None)
        yield (
            f"Each modality {tense.was} tested for exceeding a performance goal of "
            f"{either(goals)}, one-sided at the level {levels}."
        )


def superiority_sentences(tests: Sequence[Hypotheses], tense: Tense) -> Iterator[str]:
    if levels := [test.one_sided_level for test in tests if test.margin == 0]:
        yield (
            f"With a margin of 0, the first modality of a difference {tense.was} tested for "
            f"superiority to the second, one-sided at the level {either(levels)}."
        )
