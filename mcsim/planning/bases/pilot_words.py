"""What a plan from a pilot says of its grounds and of its analysis."""

from collections.abc import Iterator

import numpy as np

from mcsim.common.wording import counted, percent
from mcsim.planning.sizable import threshold_clause
from mcsim.planning.twins.target import Target
from mcsim.stats.by_endpoint import HypothesesByEndpoint
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.of_calls import OfCalls
from mcsim.stats.estimates import Estimates
from mcsim.studies.calls import Calls
from mcsim.studies.named_readings import readings_of, with_fits
from mcsim.studies.prose.fits import degenerate_sentence
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Thresholds


def origin(study: Study, estimands: list[Estimand], target: Target, cases: int) -> list[str]:
    """Sentences on where the variances come from."""
    return [_variances(target, cases), *_of_marks(study, target), *_kept(study, estimands)]


def procedure(
    study: Study, estimands: list[Estimand], hypotheses: HypothesesByEndpoint
) -> Iterator[str]:
    are_of_calls = [isinstance(own, OfCalls) for own in estimands]
    if any(are_of_calls) and not hypotheses.fixed_cases:
        how = "For predictive values and accuracy they will come instead from"
        if all(are_of_calls):
            how = "For a share of calls, these amount to"
        yield (
            f"{how} Taylor linearisation, with the cases of both truths taken as one consecutive "
            "series."
        )
    if study.weights is not None:
        yield "Each case will be weighted by its sampling weight."


def weighting(study: Study, of_calls: Thresholds | None, chosen: list[int]) -> str:
    """The `Basis.weighting`. Thresholds are given if an endpoint depends on the prevalence."""
    if study.weights is None:
        return ""
    sentence = "Values are weighted, and the sampling weights are taken to be as in the pilot"
    if of_calls is None:
        return f"{sentence}."
    prevalence = np.mean([*map(Calls.of(study, of_calls).prevalence, chosen)])
    return f"{sentence}, where they make the prevalence {percent(prevalence)}."


def _kept(study: Study, estimands: list[Estimand]) -> Iterator[str]:
    """Sentences on what else the plan takes to be as in the pilot."""
    if any(isinstance(own, OfCalls) and own.call is not None for own in estimands):
        yield "Any gain over the pilot's predictive value is taken to come from fewer false calls."
    if study.outcome is not None and np.isinf(estimands[0].bounds).all():
        yield "The outcome is taken to vary as much as in the pilot, whatever its mean."


def threshold_words(
    thresholds: Thresholds | None, estimands: list[Estimand], algorithm: str | None
) -> str:
    """The `Basis.threshold`. Reads of yes or no need none."""
    if thresholds is None or not any(estimand.has_threshold for estimand in estimands):
        return ""
    of_readers = thresholds.readers.in_words()
    clauses = [threshold_clause(of_readers)] if of_readers else []
    if algorithm in thresholds.algorithms and (own := thresholds.of(algorithm).in_words()):
        clauses.append(f"for {algorithm}, {threshold_clause(own)}")
    return "; ".join(clauses)


def _of_marks(study: Study, target: Target) -> list[str]:
    marks = study.marks
    if marks is None or marks.is_forced:
        return []
    if not target.estimand.needs_marks:
        return ["A case's score is that of its highest mark, wherever that lies."]
    mean = len(marks.lesion_case) / len(set(marks.lesion_case))
    return [
        f"Lesions are taken to be as in the pilot, in weight and in number ({mean:.3g} a present "
        "case on average)."
    ]


def degenerate_readers(
    study: Study, estimates: Estimates, modalities: tuple[str, ...]
) -> list[str]:
    readings = [own for own in readings_of(study, estimates.batch) if own.modality in modalities]
    fits = with_fits(readings, estimates.estimand)
    sentence = degenerate_sentence(study, fits, "The pilot's ratings")
    return [sentence] if sentence else []


def _variances(target: Target, cases: int) -> str:
    readers = counted(target.cell.n_readers, "reader")
    start = (
        f"The variances were estimated from a pilot study of {readers} and {counted(cases, 'case')}"
    )
    if target.estimand.is_mean_of_successes:
        return f"{start}, as in Gallas (2006) and Clarkson et al. (2006)."
    return (
        f"{start}, by the jackknife. They were scaled inversely with the cases, as in Hillis et "
        "al. (2011). mcsim's own additions are that each truth has its own part, and that "
        "variances change with the true values as a binormal reader's do."
    )
