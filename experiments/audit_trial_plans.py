"""The audit of a trial's plans: co-primary endpoints, goals, lone readers and fixed cases.

Each plan is for 80% power. Its study is then drawn in plain NumPy, at the true values that the plan
states, without mcsim's sampler, twins or tallies.
"""

from dataclasses import asdict, dataclass
from json import loads

import numpy as np
import pandas as pd
from scipy import optimize, stats
from scipy.special import ndtr, ndtri

import mcsim
from mcsim.stats.batch import Batch
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import Hypotheses
from mcsim.stats.layout import Layout

TITLE = "Audit of a trial's plans"
POWER = 0.8
MEDIAN_GAP = 0.02
LARGEST_GAP = 0.05
ERRORS_FOR_CHANCE = 3
MOST_CASES = 600
STUDIES_AT_ONCE = 64
SETTINGS = 14
STUDIES = 2048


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

    def scores(self, rng, readers, cases, studies, has_reader_effects=True):
        by_readers = self.by_readers(rng, readers, cases, studies, has_reader_effects)
        return self.by_cases(rng, cases, studies) + by_readers


def shifts(values, of_auc):
    """[modality, 1, 1, 1]: the mean scores that give these AUCs, or these rates at 0."""
    return (ndtri(values) * (2**0.5 if of_auc else 1)).reshape(-1, 1, 1, 1)


def passes(absent, present, estimand, hypotheses):
    """[study], from scores [modality, reader, case, study] that are NaN where unread."""
    modalities, readers, *_ = present.shape
    absent, present = (
        own.reshape(modalities * readers, *own.shape[2:]) for own in (absent, present)
    )
    read = tuple(~np.isnan(own[..., 0]) for own in (absent, present))
    layout = Layout(*np.divmod(np.arange(modalities * readers), readers), read)
    estimates = Estimates(Batch(layout, absent, present), estimand)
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
    sizes = np.nan_to_num([row.n0_needed, row.n1_needed]).astype(int).tolist()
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


KINDS = {
    "co-primary endpoints": co_primary,
    "a goal": goal,
    "a goal, where each reader has their own cases": own_cases,
    "one fixed reader": one_reader,
    "the detectable effect": detectable_effect,
    "fixed cases": fixed_cases,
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
