"""The audit of a trial's plans, from co-primary endpoints and goals to weights and outcomes.

Each plan is for 80% power. Its study is then drawn in plain NumPy, at the true values that the plan
states, without mcsim's sampler, twins or tallies.
"""

from dataclasses import asdict, dataclass, replace
from json import loads

import numpy as np
import pandas as pd
from audit_trials import by_bayes
from scipy import optimize, stats
from scipy.special import ndtr, ndtri

import mcsim
from mcsim.stats.batch import Batch
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.outcome import Outcome
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import Hypotheses
from mcsim.stats.layout import Layout
from mcsim.studies.analysis_request import Request
from mcsim.studies.calls import Calls
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Threshold, Thresholds

TITLE = "Audit of a trial's plans"
POWER = 0.8
MEDIAN_GAP = 0.02
LARGEST_GAP = 0.05
ERRORS_FOR_CHANCE = 3
MOST_CASES = 600
STUDIES_AT_ONCE = 64
SETTINGS = 14
STUDIES = 2048
PILOT_READERS = 24
PILOT_CASES = 6000  # of each truth


@dataclass(frozen=True)
class Setting:
    """The variances of a normal model, which add up to 1, and a study's readers and accuracy."""

    seed: int
    shared_case: float
    own_case: float
    shared_interaction: float
    own_interaction: float
    shared_reader: float
    own_reader: float
    readers: int
    accuracy: float
    effect: float

    @classmethod
    def random(cls, seed):
        rng = np.random.default_rng(seed)
        of_readers = rng.uniform([0.005, 0.001], [0.04, 0.008])
        of_cases = rng.dirichlet([6, 2, 3, 6]) * (1 - of_readers.sum())
        readers = int(rng.integers(5, 13))
        accuracy, effect = rng.uniform([0.7, 0.06], [0.86, 0.1]).round(3).tolist()
        return cls(seed, *of_cases.tolist(), *of_readers.tolist(), readers, accuracy, effect)

    def config(self, separation):
        def layer(case, interaction, reader):
            readers = {"variance": reader, "case_interaction": interaction}
            return {"cases": {"variance": case}, "readers": readers}

        model = layer(self.shared_case, self.shared_interaction, self.shared_reader)
        model["cases"]["separation"] = float(separation)
        own = layer(self.own_case, self.own_interaction, self.own_reader)
        sweep = {"n_readers": self.readers, "n0": 50, "n1": 50}
        return {"model": model | {"modalities": {"A": own, "B": own}}, "sweep": sweep}

    def by_cases(self, rng, cases, studies):
        """[modality, 1, case, study]"""
        shared = np.sqrt(self.shared_case) * rng.standard_normal((cases, studies))
        return shared + np.sqrt(self.own_case) * rng.standard_normal((2, 1, cases, studies))

    def by_readers(self, rng, readers, cases, studies, has_reader_effects=True):
        """[modality, reader, case, study]"""
        effects = [
            ((1, readers, cases), self.shared_interaction),
            ((2, readers, cases), self.own_interaction),
            ((1, readers, 1 if has_reader_effects else cases), self.shared_reader),
            ((2, readers, 1 if has_reader_effects else cases), self.own_reader),
        ]
        return sum(np.sqrt(v) * rng.standard_normal((*shape, studies)) for shape, v in effects)

    def pilot(self, rng):
        """[truth, modality, reader, case]. Its readers have just the model's variances."""
        effects = np.linalg.qr(stats.zscore(rng.standard_normal((PILOT_READERS, 6)))).Q.T
        effects = effects.reshape(2, 3, -1, 1) * (PILOT_READERS - 1) ** 0.5
        shared, own = np.split(effects, [1], axis=1)
        rest = replace(self, shared_reader=0, own_reader=0)
        scores = np.moveaxis(rest.scores(rng, PILOT_READERS, PILOT_CASES, 2), -1, 0)
        return scores + self.shared_reader**0.5 * shared + self.own_reader**0.5 * own

    def scores(self, rng, readers, cases, studies, has_reader_effects=True):
        by_readers = self.by_readers(rng, readers, cases, studies, has_reader_effects)
        return self.by_cases(rng, cases, studies) + by_readers


def shifts(values, of_auc):
    """[modality, 1, 1, 1]: the mean scores that give these AUCs, or these rates at 0."""
    return (ndtri(values) * (2**0.5 if of_auc else 1)).reshape(-1, 1, 1, 1)


def passes(absent, present, estimand, hypotheses, weights=None):
    """[study], from scores [modality, reader, case, study] that are NaN where unread."""
    modalities, readers, *_ = present.shape
    absent, present = (
        own.reshape(modalities * readers, *own.shape[2:]) for own in (absent, present)
    )
    read = tuple(~np.isnan(own[..., 0]) for own in (absent, present))
    layout = Layout(*np.divmod(np.arange(modalities * readers), readers), read)
    estimates = Estimates(Batch(layout, absent, present, None, weights), estimand)
    fixed = range(modalities) if hypotheses.fixed_readers else ()
    contrast = np.array([1.0, -1.0][:modalities])
    found = hypotheses.tested_by("unbiased").infer(estimates, contrast, fixed)
    null = hypotheses.null(estimand, is_difference=modalities == 2)
    low, _ = found.margin_interval(0.05) if null.is_one_sided else found.interval(0.05)
    return low > null.value


def as_table(absent, present):
    """Scores [modality, reader, case] as a pilot's table."""
    scores = np.concatenate([absent, present], axis=-1)
    modality, reader, case = np.nonzero(~np.isnan(scores))
    columns = {"modality": np.array(["A", "B"])[modality], "reader": reader, "case": case}
    truth = case >= absent.shape[-1]
    return pd.DataFrame(columns | {"truth": truth, "score": scores[modality, reader, case]})


def planned(sizing):
    """The true values by endpoint, and the absent and present cases that are needed."""
    row = sizing.isel(n_readers=0)
    present = row.get("n1_needed", 0)
    sizes = np.nan_to_num([row.cases_needed - present, present]).astype(int).tolist()
    return loads(sizing.attrs["true_values"]), *sizes


def co_primary(setting, rng):
    """Each patient has a case of each truth, whose scores share every effect but the mean.

    So a reader who gains sensitivity loses specificity, and the product is at its worst.
    """
    margin = {"sensitivity": 0, "specificity": setting.effect}
    level = ndtri(setting.accuracy)
    sizing = mcsim.size(
        setting.config(2 * level),
        threshold=level,
        effect={"sensitivity": setting.effect},
        margin=margin,
        readers=setting.readers,
    )
    values, n0, n1 = planned(sizing)

    def study():
        scores = setting.scores(rng, setting.readers, n1, STUDIES_AT_ONCE)
        absent = scores[:, :, :n0] - shifts(values["specificity"], of_auc=False)
        present = scores + shifts(values["sensitivity"], of_auc=False)
        by_rate = [
            passes(absent, present, ESTIMANDS[rate](threshold=0), Hypotheses(margin=own))
            for rate, own in margin.items()
        ]
        return np.all(by_rate, axis=0)

    return sizing, study


def study_of_auc(setting, rng, sizing, hypotheses):
    values, n0, n1 = planned(sizing)
    readers = sizing.n_readers.item()
    means = shifts(values["AUC"], of_auc=True)

    def study():
        absent, present = (
            setting.scores(rng, readers, n, STUDIES_AT_ONCE, not hypotheses.fixed_readers)
            for n in (n0, n1)
        )
        chosen = slice(len(means))
        return passes(absent[chosen], present[chosen] + means, ESTIMANDS["auc"](), hypotheses)

    return sizing, study


def goal(setting, rng):
    """The goal lies twice the effect below the model's own AUC, so that the plan must move it."""
    wanted = round(setting.accuracy - 2 * setting.effect, 3)
    config = setting.config(shifts(setting.accuracy, of_auc=True).item())
    plan = {"goal": wanted, "effect": 1.3 * setting.effect, "readers": setting.readers}
    sizing = mcsim.size(config, modalities="A", **plan)
    return study_of_auc(setting, rng, sizing, Hypotheses(goal=wanted))


def own_cases(setting, rng):
    """A sensitivity against a goal. The pilot is large, so that its own error is small."""
    reader_sd = np.sqrt(setting.shared_reader + setting.own_reader)

    def drawn(by_reader, cases, sensitivity):
        """[1, reader, case, study], from the readers' effects [reader, study]."""
        readers, studies = by_reader.shape
        whose = np.arange(cases) * readers // cases
        by_case = np.sqrt(1 - reader_sd**2) * rng.standard_normal((cases, studies))
        scores = np.full((1, readers, cases, studies), np.nan)
        scores[0, whose, np.arange(cases)] = by_case + by_reader[whose] + ndtri(sensitivity)
        return scores

    even_readers = stats.zscore(ndtri((np.arange(40) + 0.5) / 40), ddof=1)[:, None]
    pilot = drawn(reader_sd * even_readers, 40 * 1000, setting.accuracy)[..., 0]
    wanted = round(setting.accuracy - setting.effect, 3)
    readers = 2 * setting.readers
    sizing = mcsim.size(
        as_table(pilot[..., :0], pilot),
        threshold=0,
        goal=wanted,
        effect=1.2 * setting.effect,
        readers=readers,
    )
    values, _, n1 = planned(sizing)

    def study():
        by_reader = reader_sd * rng.standard_normal((readers, STUDIES_AT_ONCE))
        present = drawn(by_reader, n1, *values["sensitivity"])
        rate = ESTIMANDS["sensitivity"](threshold=0)
        return passes(present[:, :, :0], present, rate, Hypotheses(goal=wanted))

    return sizing, study


def one_reader(setting, rng):
    absent, present = (setting.scores(rng, 1, 5000, 1, has_reader_effects=False) for _ in range(2))
    pilot = as_table(absent[..., 0], (present + shifts(setting.accuracy, of_auc=True))[..., 0])
    plan = {"effect": setting.effect, "reference": "B", "readers": 1, "fixed_readers": True}
    return study_of_auc(setting, rng, mcsim.size(pilot, **plan), Hypotheses(fixed_readers=True))


def detectable_effect(setting, rng):
    config = setting.config(shifts(setting.accuracy, of_auc=True).item())
    cases = int(rng.integers(60, 240))
    sizing = mcsim.size(config, readers=setting.readers, cases=cases, reference="B")
    return study_of_auc(setting, rng, sizing, Hypotheses())


def fixed_cases(setting, rng):
    """Each batch has new cases, moved to the plan's true values. SciPy makes the paired t test."""
    config = setting.config(shifts(setting.accuracy, of_auc=True).item())
    plan = {"effect": setting.effect / 2, "reference": "B", "cases": 100, "fixed_cases": True}
    readers = int(mcsim.size(config, **plan).readers_needed.item())
    sizing = mcsim.size(config, readers=readers, **plan)
    values, n0, n1 = planned(sizing)
    sd = np.sqrt(2 * (1 - setting.shared_case - setting.own_case))

    def separation(gaps, auc):
        return optimize.brentq(lambda shift: ndtr((gaps + shift) / sd).mean() - auc, -9, 9)

    def study():
        absent, present = (setting.by_cases(rng, n, 1) for n in (n0, n1))
        gaps = present[:, 0] - absent[:, 0].swapaxes(1, 2)
        separations = np.reshape([*map(separation, gaps, values["AUC"], strict=True)], (2, 1, 1, 1))
        absent = absent + setting.by_readers(rng, readers, n0, STUDIES_AT_ONCE)
        present = present + setting.by_readers(rng, readers, n1, STUDIES_AT_ONCE) + separations
        aucs = (present[:, :, :, None] > absent[:, :, None]).mean(axis=(2, 3))
        return stats.ttest_rel(*aucs, alternative="greater").pvalue < 0.025

    return sizing, study


def reading_time(setting, rng):
    """Lognormal times. The gain is a factor, and not the shift that the plan takes it for."""
    sd = 0.2 * (1 + setting.seed % 3)
    times = np.exp(sd * setting.pilot(rng)[0])
    pilot = as_table(times, times[..., :0]).drop(columns="truth")
    plan = {"effect": -3 * sd * setting.effect, "margin": 0, "better": "lower", "reference": "B"}
    sizing = mcsim.size(pilot, outcome="score", readers=setting.readers, **plan)
    values, cases, _ = planned(sizing)
    factors = np.reshape(values["mean 'score'"], (2, 1, 1, 1)) / np.exp(sd**2 / 2)

    def study():
        times = factors * np.exp(sd * setting.scores(rng, setting.readers, cases, STUDIES_AT_ONCE))
        outcome = Outcome(name="saved", is_share=False)
        return passes(-times, times[:, :, :0], outcome, Hypotheses(margin=0))

    return sizing, study


def weighted(setting, rng):
    """A third of the absent cases are easy, and each stands for up to ten."""
    heavy = (2, 4, 10)[setting.seed % 3]
    easy_share = heavy / (heavy + 2)

    def separation(auc):
        def found(shift):
            return np.dot([1 - easy_share, easy_share], ndtr((shift + np.array([0, 0.5])) / 2**0.5))

        return optimize.brentq(lambda shift: found(shift) - auc, -9, 9)

    is_easy = np.arange(PILOT_CASES) % 3 == 0
    absent, present = setting.pilot(rng)
    pilot = as_table(absent - 0.5 * is_easy, present + separation(setting.accuracy))
    pilot["w"] = np.where((pilot.case % 3 == 0) & ~pilot.truth, heavy, 1)
    plan = {"effect": setting.effect, "reference": "B", "readers": setting.readers}
    sizing = mcsim.size(pilot, columns={"weight": "w"}, **plan)
    values, n0, n1 = planned(sizing)
    separations = np.reshape([*map(separation, values["AUC"])], (2, 1, 1, 1))

    def study():
        is_easy = rng.random(n0) < 1 / 3
        absent, present = (
            setting.scores(rng, setting.readers, n, STUDIES_AT_ONCE) for n in (n0, n1)
        )
        scores = absent - 0.5 * is_easy[:, None], present + separations
        weights = np.where(is_easy, heavy, 1.0), np.ones(n1)
        return passes(*scores, ESTIMANDS["auc"](), Hypotheses(), weights)

    return sizing, study


def of_calls(setting, rng):
    """Each case's truth is drawn. The plan is not told that the gain comes from one rate alone."""
    kind = ("ppv", "npv", "accuracy")[setting.seed % 3]
    prevalence = (0.5, 0.25)[setting.seed % 2]
    level = ndtri(setting.accuracy)
    absent, present = setting.pilot(rng)
    present = present[..., : round(PILOT_CASES * prevalence / (1 - prevalence))]
    pilot = as_table(absent - level, present + level)
    plan = {"effect": 0.8 * setting.effect, "reference": "B", "readers": setting.readers}
    sizing = mcsim.size(pilot, threshold=0, endpoint=kind, **plan)
    by_label, n0, n1 = planned(sizing)
    (values,) = by_label.values()
    reader_variance = setting.shared_reader + setting.own_reader
    by_reader = reader_variance**0.5 * np.random.default_rng(0).normal(size=(2, 100_000))

    def levels(value):
        """[truth]: how far the scores lie on the right side of the threshold."""
        moved = np.eye(2)[int(kind == "npv")]

        def found(shift):
            rates = ndtr(
                ((level + shift * moved)[:, None] + by_reader) / (1 - reader_variance) ** 0.5
            )
            return by_bayes(kind, *rates, prevalence).mean()

        return level + moved * optimize.brentq(lambda shift: found(shift) - value, -2, 4)

    means = np.array([*map(levels, values)]) * [-1, 1]  # [modality, truth]
    modality, reader = np.divmod(np.arange(2 * setting.readers), setting.readers)
    labels = "", ["A", "B"], [*map(str, range(setting.readers))], modality, reader
    cases = np.arange(n0 + n1)

    def is_shown():
        truth = (rng.random(len(cases)) < prevalence).astype(int)
        by_truth = [setting.scores(rng, setting.readers, len(cases), 1)[..., 0] for _ in range(2)]
        scores = np.choose(truth, by_truth) + means[:, None, truth]
        study = Study(*labels, scores.reshape(-1, len(cases)), truth, cases, frozenset(), [])
        estimator = Calls.of(study, Thresholds(Threshold(0), {})).estimator(kind, Request(), [])
        low, _ = estimator.infer((0, 1)).interval(0.05)
        return low > 0

    return sizing, lambda: np.array([is_shown() for _ in range(STUDIES_AT_ONCE)])


KINDS = {
    "co-primary endpoints": co_primary,
    "a goal": goal,
    "a goal, where each reader has their own cases": own_cases,
    "one fixed reader": one_reader,
    "the detectable effect": detectable_effect,
    "fixed cases": fixed_cases,
    "a reading time": reading_time,
    "a weighted AUC": weighted,
    "a predictive value or the accuracy": of_calls,
}


def true_power(kind, seed, studies):
    """A row for the plan, or none if it needs too many cases. Batches give the error."""
    setting = Setting.random(seed)
    sizing, study = KINDS[kind](setting, np.random.default_rng([seed, 1]))
    cases = sizing.cases_needed.item()
    if not cases <= MOST_CASES:
        return []
    # Fixed cases are sized in whole readers, and so may have far more power than was asked for.
    promised = sizing.power.item() if kind == "fixed cases" else POWER
    batches = [study().mean() for _ in range(studies // STUDIES_AT_ONCE)]
    found = {"promised": promised, "power": np.mean(batches), "power_se": stats.sem(batches)}
    sizes = {"readers": sizing.n_readers.item(), "cases": cases}
    return [{"kind": kind} | asdict(setting) | sizes | found]


def plans(shop, first_seed=0):
    seeds = range(first_seed, first_seed + (1 if shop.quick else SETTINGS))
    studies = STUDIES // 4 if shop.quick else STUDIES
    rows = [row for kind in KINDS for seed in seeds for row in true_power(kind, seed, studies)]
    table = pd.DataFrame(rows)
    shop.table("audit_trial_plans", table.round(4))
    for kind, own in table.groupby("kind", sort=False):
        gaps = own.power - own.promised
        chance = ERRORS_FOR_CHANCE * own.power_se
        measured = (
            f"{len(own)} plans of {studies:,} studies each: the true power less the promised is "
            f"{100 * gaps.min():+.1f} to {100 * gaps.max():+.1f} points, with a median of "
            f"{100 * gaps.median():+.1f} (Monte Carlo error {100 * own.power_se.median():.1f} each)"
        )
        holds = (gaps.abs() <= LARGEST_GAP + chance).all()
        holds &= abs(gaps.median()) <= MEDIAN_GAP + chance.median() / len(own) ** 0.5
        claim = f"{TITLE}: a plan for {kind} has its power"
        shop.scripted_claim(claim, "audit_trial_plans", "audit_trial_plans", measured, holds)


EXPERIMENTS = (plans,)
