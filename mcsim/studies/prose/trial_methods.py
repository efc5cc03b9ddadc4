"""The sentences of a methods paragraph on a trial's further questions."""

from collections.abc import Iterator

from mcsim.common.wording import joined, named
from mcsim.stats.credits import TESTS
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.co_primary import joint_claims
from mcsim.studies.prose.phrases import prevalence_in_words


def weight_sentences(analysis: AnalysedStudy) -> Iterator[str]:
    if analysis.study.weights is not None:
        yield (
            "Within a reading, each case counted in proportion to its sampling weight. Variances "
            "allowed for the unequal weights, and claimed no gain from stratified sampling."
        )


def predictive_sentences(analysis: AnalysedStudy) -> Iterator[str]:
    if not analysis.measures_of_calls:
        return
    prevalence = prevalence_in_words(analysis)
    if analysis.request.prevalence is not None:
        yield (
            f"Predictive values and accuracy at {prevalence} were computed from the readers' mean "
            f"sensitivity and specificity by Bayes's rule. Their intervals came from "
            f"{TESTS['mover']}, and those of differences were no narrower than a t interval."
        )
        return
    method = analysis.test.built_in
    how = "in the same way as the rates"
    if method is None or not method.follows_expansion:
        how = "by mcsim's default tests for a rate, and not by the method above"
    yield (
        f"Predictive values and accuracy were the means of each reader's own, at {prevalence}, and "
        f"were tested {how}."
    )
    if not analysis.request.fixed_cases:
        yield (
            "Their covariances came from Taylor linearisation, with the cases of both truths taken "
            "as one sample."
        )


def hypothesis_sentences(analysis: AnalysedStudy) -> Iterator[str]:
    request = analysis.request
    margins: dict[float, list[str]] = {}
    goals: dict[float, list[str]] = {}
    for label, key in analysis.tested_endpoints.items():
        stated = analysis.hypotheses(key)
        if stated.margin is not None:
            margins.setdefault(stated.margin, []).append(label)
        if stated.goal is not None:
            goals.setdefault(stated.goal, []).append(label)

    def of_some(labels: list[str]) -> str:
        return "" if len(labels) == len(analysis.tested_endpoints) else f" in {joined(labels)}"

    level = f"one-sided at {request.one_sided_level:g}"
    against = "in both directions"
    if request.reference is not None:
        against = f"against {named(request.reference)}"
    for margin, labels in margins.items():
        claim = f"Non-inferiority within {margin:g}" if margin else "Superiority"
        yield f"{claim}{of_some(labels)} was tested {against}, {level}."
    for goal, labels in goals.items():
        yield f"A performance goal of {goal:g}{of_some(labels)} was tested {level}."
    if goals and len(analysis.study.modalities) > 1:
        yield "Each modality was tested against a goal on its own, without adjustment."
    if request.better is not None:
        yield f"{request.better.capitalize()} values were taken as better."
    if joint_claims(analysis):
        labels = [label for label, key in analysis.reported.items() if analysis.is_named(key)]
        yield (
            f"The co-primary endpoints were {joined(labels)}. All had to pass, so none was "
            "adjusted for the others, as in the intersection-union test of Berger (1982)."
        )


def interaction_sentences(analysis: AnalysedStudy) -> Iterator[str]:
    if all(found.p_value is None for found in analysis.interactions):
        return
    yield (
        "Subgroups were compared by mcsim's own test, which combines their intervals as in Zou and "
        "Donner (2008), allows for the readers and patients that they share, and is no narrower "
        "than a t interval."
    )
    if any(len(found.subgroups) > 2 for found in analysis.interactions):
        yield "More than two subgroups were compared in pairs, with Bonferroni's bound."
