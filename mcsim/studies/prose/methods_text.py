"""The methods paragraph of an analysis. Each sentence is read from what was really done."""

from collections.abc import Iterator

from mcsim import __version__
from mcsim.common.wording import joined, listed
from mcsim.stats.hypothesis_test import PAPER
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.found_design import design_sentences
from mcsim.studies.prose.answer import positive_scores


def methods_paragraph(analysis: AnalysedStudy) -> str:
    test = analysis.test
    request = analysis.request
    sentences = [design_sentences(analysis.design)[0], *analysis.design["handling"]]
    sentences += _estimates(analysis)
    sentences += test.variance_sentences(PAPER, analysis.has_patients, analysis.fixed_modalities)
    if test.built_in:
        sentences += _tests(analysis)
    if len(analysis.study.modalities) > 2:
        sentences += _omnibus(analysis)
    sentences += test.level_sentences(PAPER, analysis.n_differences > 0, request.reference)
    if analysis.n_differences > 1:
        sentences += _adjustment(analysis)
    if request.by:
        by = joined(request.by)
        sentences.append(f"Subgroups by {by} were analysed in the same way, without adjustment.")
    sentences.append(f"The software was mcsim {__version__}.")
    return " ".join(sentences)


def _estimates(analysis: AnalysedStudy) -> Iterator[str]:
    estimand = analysis.estimand
    names = list(analysis.endpoints)
    verb = "was" if len(names) == 1 else "were"
    if analysis.shows_merit:
        names[0] = _merit_name(analysis)
    if analysis.has_own_estimate:
        yield f"The {joined(names)} {verb} estimated by the method {analysis.test.method_label}."
    else:
        yield f"Each reader's {joined(names)} {verb} averaged with equal weights."
    if analysis.shows_merit and estimand.sources:
        yield f"The {estimand.label} was defined as in {joined(list(estimand.sources))}."
    if positive := positive_scores(analysis):
        yield f"{positive[0].upper()}{positive[1:]} were called positive."


def _merit_name(analysis: AnalysedStudy) -> str:
    """Such as "empirical AUC". A threshold is left to a sentence of its own."""
    estimand = analysis.estimand
    name = estimand.label if estimand.has_threshold else estimand.full_label
    if estimand.is_empirical and not analysis.has_own_estimate:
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


def _tests(analysis: AnalysedStudy) -> Iterator[str]:
    test = analysis.test
    is_crossed = analysis.design["is_crossed"]
    singles = _uses(analysis, of_differences=False)
    for name, which in singles.items():
        how = test.named_test(name, is_crossed)
        yield f"Intervals of single modalities{which} came from {how}."
    # A method that gives single modalities the plain test puts a margin to no further one.
    cautious = [name for name in singles if name != "hillis"]
    for name, which in _uses(analysis, of_differences=True).items():
        yield f"Differences{which} were tested by {test.named_test(name, is_crossed)}."
        if name == "hillis" and test.margin and cautious:
            yield (
                f"Non-inferiority had also to pass {test.further_test(cautious)}, and the "
                "intervals of those differences were widened to agree with it."
            )


def _omnibus(analysis: AnalysedStudy) -> Iterator[str]:
    method = analysis.test.built_in
    rows = map(analysis.table.omnibus, analysis.endpoints.values())
    for name in dict.fromkeys(row.test for row in rows if row.p_value is not None):
        if name == "bonferroni":
            how = "Bonferroni's bound on the tests of all pairs"
        elif method and method.follows_expansion:
            how = "the F test of Hillis (2007)"
        else:
            how = "an F test on the mean variance of all pairs"
        yield f"The hypothesis that all modalities are equal was tested by {how}."


def _adjustment(analysis: AnalysedStudy) -> Iterator[str]:
    bound = ""
    if analysis.request.margin and analysis.request.reference is None:
        bound = ", and those of non-inferiority with the bound of Shaffer (1986)"
    yield f"P-values of the differences were adjusted as in Holm (1979){bound}."
    yield "Intervals were not adjusted."
