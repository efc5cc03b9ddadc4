"""The methods paragraph of an analysis. Each sentence is read from what was really done."""

from collections.abc import Iterator

import numpy as np

from mcsim import __version__
from mcsim.common.wording import joined, listed
from mcsim.stats.credits import TESTS
from mcsim.stats.hypothesis_test import PAPER, HypothesisTest
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.found_design import design_sentences
from mcsim.studies.long_table import MERIT
from mcsim.studies.prose.fits import degenerate_sentence
from mcsim.studies.prose.phrases import positive_scores
from mcsim.studies.prose.trial_methods import (
    hypothesis_sentences,
    interaction_sentences,
    predictive_sentences,
    weight_sentences,
)

_NORMAL = "the normal approximation, as the estimate plus or minus a multiple of its standard error"


def methods_paragraph(analysis: AnalysedStudy) -> str:
    test = analysis.test
    request = analysis.request
    sentences = [design_sentences(analysis.design)[0], *analysis.design["handling"]]
    sentences += _estimates(analysis)
    sentences += weight_sentences(analysis)
    sentences += test.variance_sentences(PAPER, analysis.has_patients, analysis.fixed_modalities)
    if test.built_in:
        sentences += _tests(analysis)
    if test.is_for_differences_only:
        sentences += _single_modalities(analysis)
    sentences += _of_each_reader(analysis)
    if len(analysis.study.modalities) > 2:
        sentences += _omnibus(analysis)
    sentences += predictive_sentences(analysis)
    sentences += test.level_sentences(PAPER, analysis.n_differences > 0)
    sentences += hypothesis_sentences(analysis)
    if analysis.n_differences > 1:
        sentences += _adjustment(analysis)
    if request.by:
        by = joined(request.by)
        sentences.append(f"Subgroups by {by} were analysed in the same way, without adjustment.")
        sentences += interaction_sentences(analysis)
        for name, group in analysis.named_groups.items():
            if degenerate := degenerate_sentence(group.study, group.fits, f"In {name}, ratings"):
                sentences.append(degenerate)
    if analysis.check and analysis.check.rates:
        sentences.append(
            "Error rates were checked by simulating the same design and analysis from a model that "
            "was fitted to the study."
        )
    sentences.append(f"The software was mcsim {__version__}.")
    return " ".join(sentences)


def _estimates(analysis: AnalysedStudy) -> Iterator[str]:
    estimand = analysis.estimand
    names = list(analysis.endpoints)
    verb = "was" if len(names) == 1 else "were"
    is_pooled = any(part.is_pooled for part in (analysis, *analysis.groups.values()))
    if analysis.shows_merit:
        names[0] = _merit_name(analysis)
    by_method = f"estimated by the method {analysis.test.method_label}"
    if analysis.study.outcome is not None:
        names = [f"mean of '{analysis.study.outcome}'"]
    if is_pooled:
        yield f"Each reader's {joined(names)} {verb} averaged with weights {_weights(analysis)}."
    elif analysis.has_own_estimate and not analysis.test.is_for_differences_only:
        yield f"The {joined(names)} {verb} {by_method}."
    else:
        yield f"Each reader's {joined(names)} {verb} averaged with equal weights."
        if analysis.has_own_estimate:
            yield f"Differences were {by_method}."
    if analysis.has_merit_of_highest_marks:
        yield "A case's score was that of its highest mark, wherever that lay."
    if analysis.shows_merit:
        yield from estimand.definition
    method = analysis.test.built_in
    if estimand.jackknife_procedure and method and method.resamples == "patients":
        yield estimand.jackknife_procedure
    if degenerate := degenerate_sentence(analysis.study, analysis.fits):
        yield degenerate
    if positive := positive_scores(analysis):
        yield f"{positive[0].upper()}{positive[1:]} were called positive."
    if estimand.needs_marks and analysis.table.rates:
        yield "Lesion sensitivity weighed lesions equally. False marks were counted on all cases."
    if method and method.reproduces and (rates := _rates(analysis)):
        yield (
            f"mcsim applied {method.reproduces}'s formulas for the AUC to {joined(rates)} by "
            "leaving out the cases of the other truth."
        )


def _rates(analysis: AnalysedStudy) -> list[str]:
    """The endpoints that rest on the cases of one truth."""
    is_rate = len(analysis.estimand.truths) == 1
    return [label for label, key in analysis.endpoints.items() if key != MERIT or is_rate]


def _weights(analysis: AnalysedStudy) -> str:
    """What a pooled estimate weighs a reader by."""
    rates = _rates(analysis)
    of_pairs = "the reader's number of pairs of an absent and a present case"
    of_cases = "the reader's number of cases of that truth"
    if not rates:
        return f"in proportion to {of_pairs}"
    if len(rates) == len(analysis.endpoints):
        return "in proportion to the number of cases behind each value"
    return f"in proportion to {of_pairs}, or for a rate to {of_cases}"


def _merit_name(analysis: AnalysedStudy) -> str:
    """Such as "empirical AUC". A threshold is left to a sentence of its own."""
    estimand = analysis.estimand
    name = estimand.label if estimand.has_threshold else estimand.full_label
    if estimand.is_empirical and (analysis.is_pooled or not analysis.has_own_estimate):
        return f"empirical {name}"
    return name


def _uses(analysis: AnalysedStudy, of_differences: bool) -> dict[str, str]:
    """For each test that was made, words that say of what. They are empty if it made all."""
    made = [
        (row.test, label, row.contrast)
        for label, endpoint in analysis.endpoints.items()
        for row in analysis.table.contrasts(endpoint)
        if row.is_difference == of_differences and row.ci is not None and row.test is not None
    ]
    all_labels = {label for _, label, _ in made}
    all_contrasts = {contrast for _, _, contrast in made}
    uses = {}
    for wanted in dict.fromkeys(test for test, _, _ in made):
        labels = dict.fromkeys(label for test, label, _ in made if test == wanted)
        contrasts = dict.fromkeys(contrast for test, _, contrast in made if test == wanted)
        uses[wanted] = ""
        if len(labels) < len(all_labels):
            uses[wanted] += f" in {listed(list(labels))}"
        if len(contrasts) < len(all_contrasts):
            uses[wanted] += f" for {listed(list(contrasts))}"
    return uses


def _single_intervals(analysis: AnalysedStudy, test: HypothesisTest) -> Iterator[str]:
    singles = _uses(analysis, of_differences=False)
    for name, which in singles.items():
        how = test.named_test(name, analysis.design["is_crossed"])
        if name == "hillis" and test.fixed_readers:  # whose degrees of freedom are infinite
            how = _NORMAL
        yield f"Intervals of single modalities{which} came from {how}."
    algorithms = [] if test.fixed_readers else analysis.fixed_modalities
    if "hillis" in singles and algorithms:
        yield f"For {listed(algorithms)}, the degrees of freedom were infinite."


def _single_modalities(analysis: AnalysedStudy) -> Iterator[str]:
    """Where the user's method is for differences only."""
    test = analysis.test.of_single_modalities(analysis.estimand)
    yield "Single modalities were analysed as follows."
    yield from test.variance_sentences(PAPER, analysis.has_patients, analysis.fixed_modalities)
    yield from _single_intervals(analysis, test)


def _tests(analysis: AnalysedStudy) -> Iterator[str]:
    test = analysis.test
    is_crossed = analysis.design["is_crossed"]
    singles = _uses(analysis, of_differences=False)
    yield from _single_intervals(analysis, test)
    # A method that gives single modalities the plain test puts a margin to no further one.
    cautious = [name for name in singles if name not in ("hillis", "gamma")]
    if test.has_published_interval:
        cautious = _cautious_tests(analysis)
    for name, which in _uses(analysis, of_differences=True).items():
        yield f"Differences{which} were tested by {test.named_test(name, is_crossed)}."
        if name == "hillis" and _has_margin(analysis) and cautious:
            yield (
                f"Non-inferiority had also to pass {test.further_test(cautious)}, and the "
                "intervals of those differences were widened to agree with it."
            )


def _has_margin(analysis: AnalysedStudy) -> bool:
    return any(analysis.hypotheses(key).margin for key in analysis.endpoints.values())


def _cautious_tests(analysis: AnalysedStudy) -> list[str]:
    """The names of mcsim's own tests of single values of the endpoints."""
    is_bounded = np.isfinite(analysis.estimand.bounds).all()
    keys = analysis.endpoints.values()
    names = ["korn_graubard" if key != MERIT or is_bounded else "t" for key in keys]
    return list(dict.fromkeys(names))


def _of_each_reader(analysis: AnalysedStudy) -> Iterator[str]:
    """A reader's own interval, where the sentence on single modalities does not cover it."""
    test = analysis.test
    program = test.built_in and test.built_in.reproduces
    if test.fixed_cases or not (program or test.has_published_interval):
        return
    how = _NORMAL
    if not test.has_published_interval:
        how = joined([TESTS[name] for name in _cautious_tests(analysis)], "or")
    variance = "that reader's unbiased variance and " if program else ""
    yield f"The interval of one reader in one modality came from {variance}{how}."


def _omnibus(analysis: AnalysedStudy) -> Iterator[str]:
    method = analysis.test.built_in
    rows = map(analysis.table.omnibus, analysis.endpoints.values())
    for name in dict.fromkeys(row.test for row in rows if row.p_value is not None):
        if name == "bonferroni":
            how = "Bonferroni's bound on the tests of all pairs"
        elif name == "readers_t":
            how = "the F test of the readers' own values"
        elif method and method.follows_expansion:
            how = "the F test of Hillis (2007)"
        else:
            how = "an F test on the mean variance of all pairs"
        yield f"The hypothesis that all modalities are equal was tested by {how}."


def _adjustment(analysis: AnalysedStudy) -> Iterator[str]:
    bound = ""
    if _has_margin(analysis) and analysis.request.reference is None:
        bound = ", and those of non-inferiority with the bound of Shaffer (1986)"
    yield f"P-values of the differences were adjusted as in Holm (1979){bound}."
    yield "Intervals were not adjusted."
