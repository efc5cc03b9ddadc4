"""The audit of predictive values, outcomes, weights, fixed cases and tests of interaction.

python experiments/audit_trials.py [FIRST_SEED]    # other settings than those of results/

Studies and true values come from plain NumPy. An error is a 95% interval that misses.
"""

import sys
import tempfile
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import audit
import numpy as np
import pandas as pd
from scipy.special import ndtr
from trial_studies import Trial
from workshop import Workshop

from mcsim.common.blas import one_blas_thread
from mcsim.stats.covariances.joint_errors import Errors
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.of_calls import OF_CALLS
from mcsim.stats.estimands.outcome import Outcome
from mcsim.stats.estimands.rates import Sensitivity, Specificity
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.inference.at_prevalence import Bayes, at_prevalence
from mcsim.stats.inference.heterogeneity import heterogeneity
from mcsim.studies.analysis_request import Request
from mcsim.studies.calls import Calls
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Threshold, Thresholds

CONTRASTS = {"one modality": np.array([1.0, 0]), "difference": np.array([1.0, -1])}
LIMITS = {"one modality": 0.085, "difference": 0.08}
RATES = Specificity(threshold=0), Sensitivity(threshold=0)
TEST = HypothesisTest(method="unbiased")
STUDIES = 1024
AT_ONCE = 256


def limits(found):
    return np.array(np.broadcast_arrays(found.estimate, *found.interval(audit.LEVEL)))


def of_contrasts(trial, estimates, true, test=TEST):
    return {
        name: limits(test.infer(estimates, contrast, trial.fixed)) - contrast @ true
        for name, contrast in CONTRASTS.items()
    }


def reads(trial):
    rng = np.random.default_rng(trial.seed)
    return trial.read(trial.absent, rng), trial.read(trial.present, rng)


def by_bayes(kind, specificity, sensitivity, prevalence):
    right = (1 - prevalence) * specificity, prevalence * sensitivity
    if kind == "accuracy":
        return sum(right)
    if kind == "ppv":
        return right[1] / (right[1] + (1 - prevalence) * (1 - specificity))
    return right[0] / (right[0] + prevalence * (1 - sensitivity))


def in_a_cohort(trial, rng):
    """Each patient's truth is drawn, so each study has a layout of its own."""
    kind = list(OF_CALLS)[trial.seed % 3]
    cases = trial.absent + trial.present
    prevalence = trial.present / cases
    shifts = trial.reader_variance**0.5 * np.random.default_rng(0).normal(size=(2, 1, 200_000))
    of_readers = (trial.means[..., None] + shifts) / (1 - trial.reader_variance) ** 0.5
    true = by_bayes(kind, ndtr(-of_readers[0]), ndtr(of_readers[1]), prevalence).mean(axis=1)
    read = trial.read(cases, np.random.default_rng(trial.seed))
    whole = replace(trial, absent=cases, present=cases)
    scores = [whole.scores(truth, AT_ONCE, rng) for truth in (0, 1)]
    modality, reader = np.divmod(np.arange(2 * trial.readers), trial.readers)
    patient = np.arange(cases) // trial.per_patient
    request = Request(fixed_readers=trial.fixed_readers)
    found = {name: np.full((3, AT_ONCE), np.nan) for name in CONTRASTS}
    for number in range(AT_ONCE):
        truth = (rng.random(cases) < prevalence)[patient].astype(int)
        own = np.where(truth, scores[1][..., number], scores[0][..., number])
        names = ["A", "B"], list(map(str, range(trial.readers)))
        held = modality, reader, np.where(read, own, np.nan), truth, patient
        study = Study("", *names, *held, frozenset(), [])
        calls = Calls.of(study, Thresholds(Threshold(0), {}))
        if not study.batch.layout.workload.all():  # such a table is refused
            continue
        estimator = calls.estimator(kind, request, rates=[])
        for (name, contrast), compared in zip(CONTRASTS.items(), [(0,), (0, 1)], strict=True):
            found[name][:, number] = limits(estimator.infer(compared)).ravel() - contrast @ true
    return kind, found


def at_a_prevalence(trial, rng):
    kind = list(OF_CALLS)[trial.seed % 3]
    prevalence = (0.005, 0.05, 0.3, 0.8)[trial.seed % 4]
    batch = trial.batch([trial.scores(truth, AT_ONCE, rng) for truth in (0, 1)], reads(trial))
    rates = [Estimates(batch, rate, needs_covariances=False) for rate in RATES]
    true = by_bayes(kind, *trial.rates, prevalence)
    infer = partial(
        at_prevalence, Bayes(OF_CALLS[kind], prevalence), rates, TEST.tested_by("delong")
    )
    return kind, {
        name: limits(infer(contrast, trial.fixed)) - contrast @ true
        for name, contrast in CONTRASTS.items()
    }


def of_an_outcome(trial, rng):
    """Lognormal times, whose logs have a standard deviation of 0.2 to 0.8."""
    sd = 0.2 * (1 + trial.seed % 4)
    times = np.exp(sd * trial.scores(1, AT_ONCE, rng))
    _, read = reads(trial)
    batch = trial.batch([times, times[:, :0]], [read, read[:, :0]])
    true = np.exp(sd * trial.means[1] + sd**2 / 2)
    estimates = Estimates(batch, Outcome(name="time", is_share=False))
    return f"log sd {sd:.1f}", of_contrasts(trial, estimates, true)


def with_weights(trial, rng):
    """A third of the absent patients are easy, and each stands for up to ten."""
    is_easy = np.arange(trial.absent) // trial.per_patient % 3 == 0
    weights = np.where(is_easy, (2, 4, 10)[trial.seed % 3], 1.0)
    absent, present = (trial.scores(truth, AT_ONCE, rng) for truth in (0, 1))
    batch = trial.batch(
        [absent - 0.5 * is_easy[:, None], present], reads(trial), (weights, np.ones(trial.present))
    )
    means = trial.means[0, :, None] - 0.5 * is_easy
    estimand = Auc() if trial.seed % 2 else RATES[0]
    by_case = ndtr((trial.means[1, :, None] - means) / 2**0.5) if trial.seed % 2 else ndtr(-means)
    true = np.average(by_case, axis=1, weights=weights)
    return estimand.kind, of_contrasts(trial, Estimates(batch, estimand), true)


def with_fixed_cases(trial, rng):
    trial = replace(trial, fixed_readers=False)
    of_cases = np.random.default_rng(trial.seed)
    effects = [trial.case_effects(cases, 1, of_cases) for cases in (trial.absent, trial.present)]
    read = reads(trial)
    batch = trial.batch([trial.scores(t, AT_ONCE, rng, effects[t]) for t in (0, 1)], read)
    modality = batch.layout.modality
    absent, present = (effects[t][..., 0] + trial.means[t, :, None] for t in (0, 1))
    gaps = present[:, None] - absent[..., None]
    pairs = read[0][..., None] & read[1][:, None]
    by_row = ndtr(gaps / (2 * (1 - trial.case_share)) ** 0.5)[modality].mean((1, 2), where=pairs)
    test = TEST.model_copy(update={"fixed_cases": True})
    return "auc", of_contrasts(trial, Estimates(batch, Auc()), by_row.reshape(2, -1).mean(1), test)


def of_interaction(trial, rng):
    """No subgroup differs. Subgroups are of cases, of present cases alone, or of readers."""
    count = 2 + (trial.seed % 5 == 0)
    estimand = Auc() if trial.seed % 2 else RATES[1]
    kind = ("cases", "lesions", "readers")[trial.seed % 3]
    if kind == "readers":
        trial = replace(trial, readers=count * max(trial.readers, 3))
    trial = replace(trial, absent=trial.absent * 2, present=trial.present * 2)
    scores = [trial.scores(truth, AT_ONCE, rng) for truth in (0, 1)]
    read = reads(trial)
    size = trial.per_patient
    places = [np.arange(n) // size * size / n for n in (trial.absent, trial.present)]
    parts = []
    for group in range(count):
        # The first subgroup is the smallest.
        rows = np.tile((np.arange(trial.readers) / trial.readers) ** 0.7 * count, 2) // 1 == group
        cases = [(own**0.7 * count).astype(int) == group for own in places]
        chosen = {"cases": cases, "lesions": [slice(None), cases[1]]}.get(kind)
        batch = trial.batch(scores, read, **({"cases": chosen} if chosen else {"rows": rows}))
        parts.append(Estimates(batch, estimand))
    found = {}
    for name, contrast in CONTRASTS.items():
        each = [TEST.infer(part, contrast, trial.fixed) for part in parts]
        errors = [Errors.of(part, contrast, trial.fixed, fixed_cases=False) for part in parts]
        found[name] = limits(heterogeneity(each, errors))
        if count > 2:  # there is then no one estimate, and so no width
            found[name][0] = np.nan
    return f"{estimand.kind} in {count} groups of {kind}", found


QUESTIONS = {
    "predictive values and accuracy in a cohort": (in_a_cohort, 60),
    "the same at a stated prevalence": (at_a_prevalence, 180),
    "the mean of a skewed outcome": (of_an_outcome, 120),
    "sampling weights": (with_weights, 90),
    "fixed cases": (with_fixed_cases, 120),
    "subgroups that do not differ": (of_interaction, 120),
}


def errors(question, seed, effort):
    trial = Trial.random(seed)
    rng = np.random.default_rng([seed, effort > 1])
    with one_blas_thread():
        drawn = [question(trial, rng) for _ in range(round(effort * STUDIES / AT_ONCE))]
    rows = []
    for name in CONTRASTS:
        error, low, high = np.hstack([found[name] for _, found in drawn])
        too_low = np.mean(high < 0)
        too_high = np.mean(low > 0)
        missed = np.mean((high < 0) | (low > 0))
        measured = {
            "what": drawn[0][0],
            "contrast": name,
            "studies": len(error),
            "too_low": too_low,
            "too_high": too_high,
            "error": missed,
            "error_se": np.sqrt(missed * (1 - missed) / len(error)),
            "no_interval": np.mean(np.isnan(low)),
            "width": np.nanmean(high - low) / (2 * 1.96 * pd.Series(error).std()),
        }
        rows.append(asdict(trial) | measured)
    return rows


def worst_of(table):
    return [own.nlargest(1, "error").seed.item() for _, own in table.groupby("contrast")]


def further_questions(shop, first_seed=0):
    tables = []
    effort = 0.25 if shop.quick else 1
    for title, (question, settings) in QUESTIONS.items():
        measure = partial(errors, question)
        seeds = range(first_seed, first_seed + (2 if shop.quick else settings))
        table = audit.table_of(measure, seeds, effort)
        if not shop.quick:
            table = audit.confirmed(table, measure, worst_of, audit.MORE_STUDIES)
        tables.append(table.assign(question=title))
        parts = []
        for name in CONTRASTS:
            own = table[table.contrast == name]
            worst = own.nlargest(1, "error").squeeze()
            parts.append(
                f"{name}: errs at most {worst.error:.1%} (± {100 * worst.error_se:.1f}) for a "
                f"limit of {LIMITS[name]:.1%}, median {own.error.median():.1%}; too low at most "
                f"{own.too_low.max():.1%} and too high {own.too_high.max():.1%}; median width "
                f"{own.width.median():.2f}"
            )
        least = table.error - audit.ERRORS_FOR_CHANCE * table.error_se
        holds = (least <= table.contrast.map(LIMITS)).all()
        measured = f"{len(seeds)} settings. For {'. For a '.join(parts)}"
        what = f"Audit of trials: {title}"
        shop.scripted_claim(what, "audit_trials", "audit_trials", measured, holds)
    shop.table("audit_trials", pd.concat(tables).round(4))


EXPERIMENTS = (further_questions,)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shop = Workshop(Path(scratch), quick=False)
        further_questions(shop, *map(int, sys.argv[1:]))
    sys.exit(bool(shop.failures))
