"""The check of an analysis: which error rates are simulated, and in how many studies."""

from collections.abc import Iterator

import numpy as np

from mcsim.common.blas import one_blas_thread
from mcsim.common.wording import joined, listed
from mcsim.errors import InputError
from mcsim.kernels.simd import LANES
from mcsim.planning.apart import clear_of_bounds, means_apart
from mcsim.planning.study_check.caveats import left_out, not_captured, resemblance, unlike
from mcsim.planning.study_check.error_rates import Answer, Question, Simulator
from mcsim.planning.study_check.layout_draws import Frame
from mcsim.planning.study_check.score_models import model_of
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.check_result import CheckedRate, StudyCheck
from mcsim.studies.endpoints import endpoints_of
from mcsim.studies.long_table import Row
from mcsim.studies.prose.phrases import contrast_name, labelled_by

_MOST_DIFFERENCES = 3
_NANOSECONDS = 5e9  # for all the simulations, by the rough costs below
_MOST_STUDIES = 4000
_FEWEST_STUDIES = 400
_MOST_OVERRUN = 12  # of that time, for the fewest studies


def checked(analysis: AnalysedStudy) -> StudyCheck:
    estimates = endpoints_of(analysis.study, analysis.request, analysis.thresholds)
    tasks = [
        (label, row)
        for label, endpoint in analysis.endpoints.items()
        for row in _rows(analysis, endpoint)[:_MOST_DIFFERENCES]
    ]
    rates: list[CheckedRate] = []
    resembling = []
    unchecked = []
    for label, row in tasks:
        try:
            answers = _answers(analysis, label, row, estimates[row.endpoint], len(tasks))
        except InputError as error:
            cause = str(error).removeprefix(f"{analysis.study.name}: ").rstrip(".")
            subject = labelled_by(analysis, label, row.modalities, " for ")
            unchecked.append(f"Not checked: the {subject}, since {cause}.")
            continue
        is_new = [not any(_is_alike(own.rate, other) for other in rates) for own in answers]
        rates += [own.rate for own, is_kept in zip(answers, is_new, strict=True) if is_kept]
        resembling.append((label, row, answers[0].sd))
    rest = {
        contrast_name(row.modalities): None
        for endpoint in analysis.endpoints.values()
        for row in _rows(analysis, endpoint)[_MOST_DIFFERENCES:]
    }
    if rest:
        unchecked.append(
            f"Only the {_MOST_DIFFERENCES} differences of each endpoint with the least p were "
            f"checked. For some endpoint that leaves out {listed(list(rest))}."
        )
    if others := list(left_out(analysis)):
        unchecked.append(f"The check does not cover {joined(others, 'or')}.")
    if not rates:
        return StudyCheck([], [], [], [], unchecked)
    return StudyCheck(
        rates=[rate for rate in rates if rate.failed < 1],
        model=resemblance(resembling),
        unlike=unlike(resembling),
        not_captured=list(not_captured(analysis)),
        unchecked=unchecked,
    )


def _is_alike(first: CheckedRate, second: CheckedRate) -> bool:
    """A modality that is in several differences is reported from the first."""
    names = "endpoint", "modalities", "error"
    return all(getattr(first, name) == getattr(second, name) for name in names)


def _rows(analysis: AnalysedStudy, endpoint: str) -> list[Row]:
    """The differences, with the least p first; or the only modality."""
    rows = analysis.table.differences(endpoint) or analysis.table.modalities(endpoint)
    return sorted(rows, key=lambda row: 1 if row.p_value is None else row.p_value)


def _answers(
    analysis: AnalysedStudy, label: str, row: Row, estimates: Estimates, tasks: int
) -> list[Answer]:
    """The first is for the row's own interval, at the study's values."""
    if row.ci is None:
        raise InputError("it has no interval or test")
    study = analysis.study
    chosen = sorted(map(study.modalities.index, row.modalities))
    names = [study.modalities[place] for place in chosen]
    test = analysis.request.settled(estimates.estimand)
    model = model_of(study, estimates, chosen, test.fixed_readers)
    frame = Frame.of(estimates.batch, chosen, estimates.estimand.truths)
    questions = list(_questions(analysis, row, names, model.estimand.bounds))
    scenarios = len({question.means for question in questions})
    cost = scenarios * _nanoseconds(frame, estimates, test)
    studies = _NANOSECONDS / tasks / cost
    if studies * _MOST_OVERRUN < _FEWEST_STUDIES:
        raise InputError("simulating its analysis would take too long")
    count = LANES * (int(np.clip(studies, _FEWEST_STUDIES, _MOST_STUDIES)) // LANES)
    fixed = test.fixed_modalities(names, study.algorithm_names)
    with one_blas_thread():
        return Simulator(label, names, frame, model, test, fixed, count).answers(questions)


def _nanoseconds(frame: Frame, estimates: Estimates, test: HypothesisTest) -> float:
    """Roughly what one study takes. It is not timed, so that the check always gives the same."""
    batch = frame.batch
    estimand = estimates.estimand
    method = test.built_in
    a_score = 40 + 20 * estimand.nanoseconds * (not estimand.is_mean_of_successes)
    if not (batch.has_plain_cases and batch.layout.crossed_readings):
        a_score += len(batch.layout.reader) * (20 if len(frame.truths) == 2 else 2)
    if batch.is_weighted and len(frame.truths) == 2:  # whose pairs of patients are not in lanes
        a_score += 4 * min(batch.patient_counts)
    if method is None or test.fixed_cases:
        return a_score * frame.scores
    if method.resamples == "at random":
        a_score += estimates.resamples * (1 + estimand.nanoseconds)
    a_score += estimand.nanoseconds * method.repeats(estimand, batch.n_patients, 0)
    return a_score * frame.scores


def _questions(
    analysis: AnalysedStudy, row: Row, names: list[str], bounds: tuple[float, float]
) -> Iterator[Question]:
    """Each interval at the study's own values, and each test where its claim is only just false."""
    singles = [analysis.table.mean(row.endpoint, name) for name in names]
    stated = analysis.hypotheses(row.endpoint)
    estimates = np.array([own.estimate for own in singles], float)
    found = tuple(clear_of_bounds(estimates, bounds))

    def contrast(first: str, second: str | None = None) -> tuple[int, ...]:
        return tuple((name == first) - (name == second) for name in names)

    def apart(first: str, second: str, value: float) -> tuple[float, ...]:
        return tuple(means_apart(estimates, np.array(contrast(first, second)), value, bounds))

    yield Question("interval", found, contrast(*row.modalities))
    if row.is_difference:
        first, second = row.modalities
        yield from (Question("interval", found, contrast(name)) for name in names)
        yield Question("difference", apart(first, second, 0), contrast(first, second))
    for claim in analysis.claims(row):
        assert claim.other is not None and stated.margin is not None
        pair = (claim.modality, claim.other)
        value = stated.margin if claim.is_lower_better else -stated.margin
        yield Question("margin", apart(*pair, value), contrast(*pair), claim.is_lower_better)
    for own in singles:
        if own.goal and stated.goal is not None:
            means = (stated.goal,) * len(names)
            yield Question("goal", means, contrast(own.contrast), own.goal.is_lower_better)
