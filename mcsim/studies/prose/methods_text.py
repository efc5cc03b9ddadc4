"""The methods paragraph of an analysis. Each sentence is read from what was really done."""

from collections.abc import Iterator, Mapping
from typing import Any

from mcsim import __version__
from mcsim.common.wording import joined, listed
from mcsim.stats.credits import TESTS
from mcsim.stats.methods import METHODS
from mcsim.studies.endpoints import endpoints, omnibus_of
from mcsim.studies.found_design import design_sentences
from mcsim.studies.prose.answer import confidence, positive_scores, subgroup_columns

_PLAIN_T = "a t test on that variance, with Satterthwaite's degrees of freedom"
_FOR_MARGINS = {"korn_graubard": "score", "t": "t"}
"""The further test of a margin, by that of the endpoint's single modalities."""
_OTHER_DESIGNS = ", which mcsim extends to this design by Satterthwaite's rule"


def methods_paragraph(analysis: Mapping[str, Any]) -> str:
    settings = analysis["settings"]
    sentences = [design_sentences(analysis["design"])[0], *analysis["design"]["handling"]]
    sentences += _estimates(analysis)
    if not settings["own_method"]:
        sentences += _sampling(analysis)
        sentences += _tests(analysis)
    else:
        sentences += _of_users_method(analysis)
    sentences += _levels(analysis)
    if settings["by"]:
        by = subgroup_columns(analysis)
        sentences.append(f"Subgroups by {by} were analysed in the same way, without adjustment.")
    sentences.append(f"The software was mcsim {__version__}.")
    return " ".join(sentences)


def _has_patients(analysis: Mapping[str, Any]) -> bool:
    return analysis["design"]["n_patients"] < analysis["design"]["n_cases"]


def _estimates(analysis: Mapping[str, Any]) -> Iterator[str]:
    names = list(endpoints(analysis))
    merit = analysis["settings"]["merit"] or {}
    parameters = [f"{key} = {value}" for key, value in merit.items() if key != "kind"]
    verb = "was" if len(names) == 1 else "were"
    if analysis["settings"]["is_empirical"] and names[0] == analysis["settings"]["merit_label"]:
        names[0] = f"empirical {names[0]}"
    if parameters:
        names[0] += f" ({', '.join(parameters)})"
    if analysis["settings"]["own_estimate"]:
        method = analysis["settings"]["method"]
        yield f"The {joined(list(endpoints(analysis)))} {verb} estimated by {method}."
    else:
        yield f"Each reader's {joined(names)} {verb} averaged with equal weights."
    if positive := positive_scores(analysis):
        yield f"{positive[0].upper()}{positive[1:]} were called positive."


def _sampling(analysis: Mapping[str, Any]) -> Iterator[str]:
    settings = analysis["settings"]
    units = "Patients" if _has_patients(analysis) else "Cases"
    readers = "fixed" if settings["fixed_readers"] else "random"
    yield f"{units} were taken as random, and readers as {readers}."
    algorithms = [name for name, own in analysis["modalities"].items() if own["fixed_readers"]]
    if algorithms and not settings["fixed_readers"]:
        yield f"The one reader of {listed(algorithms)} was taken as fixed."
    method = METHODS[settings["method"]]
    yield f"Variances came from {method.description}."
    if _has_patients(analysis):
        credit = f", as in {method.credit_for_patients}" if method.credit_for_patients else ""
        yield f"The cases of one patient were kept together{credit}."


def _of_users_method(analysis: Mapping[str, Any]) -> Iterator[str]:
    yield (
        f"Variances came from the function {analysis['settings']['method']}, as did any degrees "
        "of freedom or intervals that it stated. Tests were t tests on those."
    )
    if len(analysis["modalities"]) > 2:
        yield from _omnibus(analysis)
    if _has_patients(analysis):
        yield "The function was not told which cases belong to one patient."


def _described(analysis: Mapping[str, Any], test: str) -> str:
    if test != "hillis":
        return TESTS[test]
    if not METHODS[analysis["settings"]["method"]].follows_expansion:
        return _PLAIN_T
    is_crossed = analysis["design"]["is_crossed"]
    return TESTS[test] if is_crossed else TESTS[test] + _OTHER_DESIGNS


def _uses(analysis: Mapping[str, Any], of_differences: bool) -> Iterator[tuple[str, str]]:
    """Each test that was made, and if there are several, words that say of what."""
    found: dict[str, list[tuple[str, str]]] = {}
    for endpoint, rows in endpoints(analysis).items():
        for name, row in rows.items():
            if row.is_difference == of_differences and row.test["ci"] is not None:
                found.setdefault(row.test["test"], []).append((endpoint, name))
    tested = [place for places in found.values() for place in places]
    for test, places in found.items():
        words = ""
        for part, preposition in enumerate(("in", "for")):
            own = list(dict.fromkeys(place[part] for place in places))
            if len(own) < len({place[part] for place in tested}):
                words += f" {preposition} {listed(own)}"
        yield test, words


def _tests(analysis: Mapping[str, Any]) -> Iterator[str]:
    for test, which in _uses(analysis, of_differences=False):
        yield f"Intervals of single modalities{which} came from {_described(analysis, test)}."
    for test, which in _uses(analysis, of_differences=True):
        yield f"Differences{which} were tested by {_described(analysis, test)}."
        if test == "hillis" and analysis["settings"]["margin"]:
            singles = dict(_uses(analysis, of_differences=False))
            further = joined([TESTS[_FOR_MARGINS[single]] for single in singles], "or")
            yield (
                f"Non-inferiority had also to pass {further}, and the intervals of those "
                "differences were widened to agree with it."
            )
    if len(analysis["modalities"]) > 2:
        yield from _omnibus(analysis)


def _omnibus(analysis: Mapping[str, Any]) -> Iterator[str]:
    tests = [omnibus_of(analysis, endpoint) for endpoint in endpoints(analysis)]
    for test in dict.fromkeys(test["test"] for test in tests if test["p_value"] is not None):
        if test == "bonferroni":
            how = "Bonferroni's bound on the tests of all pairs"
        elif test == "stated" or not METHODS[analysis["settings"]["method"]].follows_expansion:
            how = "an F test on the mean variance of all pairs"
        else:
            how = "the F test of Hillis (2007)"
        yield f"The hypothesis that all modalities are equal was tested by {how}."


def _levels(analysis: Mapping[str, Any]) -> Iterator[str]:
    settings = analysis["settings"]
    if not analysis["differences"]:
        yield f"Intervals were two-sided, with {confidence(analysis)} confidence."
        return
    yield (
        f"Tests of no difference were two-sided at the level {settings['alpha']:g}, with "
        f"{confidence(analysis)} intervals."
    )
    if settings["margin"]:
        against = "in both directions"
        if settings["reference"] is not None:
            against = f"against {settings['reference']}"
        yield (
            f"Non-inferiority within {settings['margin']:g} was tested {against}, one-sided at "
            f"{settings['alpha'] / 2:g}."
        )
    if len(analysis["differences"]) > 1:
        bound = ""
        if settings["margin"] and settings["reference"] is None:
            bound = ", and those of non-inferiority with the bound of Shaffer (1986)"
        yield f"P-values of the differences were adjusted as in Holm (1979){bound}."
        yield "Intervals were not adjusted."
