"""How a run analysed its simulated studies, in sentences for its Methods.

Those of a `HypothesisTest` do not serve. A run may compare methods and sweep their settings, has
its own number of resamples, and tests a margin in one direction and in place of no difference.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import xarray as xr

from mcsim.common.wording import joined
from mcsim.runs.results.stored_merits import estimands_of
from mcsim.runs.results.stored_settings import analyses_of, stored_sections
from mcsim.simulation.measurements.analysed.analysis_options import AnalysisOptions
from mcsim.stats.hypothesis_test import Hypotheses
from mcsim.stats.methods import METHODS, default_method

_MOST_VALUES = 6


def analysis_sentences(result: xr.Dataset) -> Iterator[str]:
    analyses = analyses_of(result)
    yield f"Each study was also analysed as a real one would be, by {_methods(result)}."
    yield from _resamples(result, analyses)
    yield from _readers(result, analyses)
    yield from _tests(result, analyses)
    yield from _published_tests(result, analyses)
    yield from _omnibus(result, analyses)
    yield from _stated_values(result)
    if len(analyses) > 1:
        yield "Which of these settings a cell had is given by its place in the sweep."


def _either(values: Iterable[float], number_format: str = "g", unit: str = "") -> str:
    """The values of a setting that may be swept, such as "0.05 or 0.1"."""
    texts = [f"{value:{number_format}}{unit}" for value in sorted(set(values))]
    if len(texts) > _MOST_VALUES:
        return f"{texts[0]} to {texts[-1]}"
    return joined(texts, "or")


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
    counts = _either((options.resamples for options in analyses), ",")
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
    is_published = [options.interval == "hillis" for options in analyses]
    if any(is_published):
        where = "" if all(is_published) else "Where that was chosen, "
        sentence = (
            f"{where}intervals and tests of one modality were the published ones of Hillis (2007) "
            "in place of mcsim's own, for any method that has no test of its own."
        )
        yield sentence[0].upper() + sentence[1:]


def _readers(result: xr.Dataset, tests: Sequence[Hypotheses]) -> Iterator[str]:
    kinds = sorted({"fixed" if test.fixed_readers else "random" for test in tests})
    yield f"Readers were taken as {joined(kinds, 'or')}."
    designs = stored_sections(result, "design")
    algorithms = {design.get("algorithm") for design in designs if design}
    names = sorted(str(name) for name in algorithms if name is not None)
    if names and "random" in kinds:
        where = ", where it was an algorithm" if len(algorithms) > 1 else ""
        yield f"The one reader of {joined(names, 'or')} was taken as fixed{where}."


def _omnibus(result: xr.Dataset, tests: Sequence[Hypotheses]) -> Iterator[str]:
    if "omnibus_rejection_rate" in result:
        yield (
            "The hypothesis that all modalities are equal was tested at the level "
            f"{_either(test.alpha for test in tests)}, by an F test on the mean variance of all "
            "pairs or, where that did not suit a pair, by Bonferroni's bound on their tests."
        )


def _stated_values(result: xr.Dataset) -> Iterator[str]:
    if "states_true_value" not in result or "estimator" not in result.coords:
        return
    states = result["states_true_value"]
    is_stated = states.any([dim for dim in states.dims if dim != "estimator"])
    for name in np.ravel(result["estimator"])[np.ravel(is_stated)]:
        yield (
            f"The estimates and intervals of {name} were judged against the true value stated for "
            "that method, and not against the readers' mean."
        )


def _tests(result: xr.Dataset, tests: Sequence[Hypotheses]) -> Iterator[str]:
    confidence = _either((100 * (1 - test.alpha) for test in tests), unit="%")
    yield f"Intervals were two-sided, with {confidence} confidence."
    is_difference = result.coords.get("is_difference", xr.DataArray(False))
    if "rejection_rate" in result and (result["rejection_rate"].notnull() & ~is_difference).any():
        levels = _either(test.alpha for test in tests)
        yield f"Tests of one modality against chance were two-sided at the level {levels}."
    if not is_difference.any():
        return
    if levels_without_margin := [test.alpha for test in tests if test.margin is None]:
        levels = _either(levels_without_margin)
        yield f"Tests of no difference were two-sided at the level {levels}."
    if margins := [test.margin for test in tests if test.margin is not None]:
        levels = _either(test.one_sided_level for test in tests if test.margin is not None)
        yield (
            f"Non-inferiority within {_either(margins)} was tested for the first modality of a "
            f"difference against the second, one-sided at {levels}."
        )
