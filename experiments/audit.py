"""The audit: whether intervals, tests and plans keep their promises in settings drawn at random.

python experiments/audit.py [FIRST_SEED]    # other settings than those of results/

The worst of many settings is in part bad luck. So those that fare worst are simulated again with
more studies, and only that second run is judged and reported.
"""

import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
from audit_plain import plain_errors
from audit_settings import MOST_SECONDS, OTHERS, random_setting
from joblib import Parallel, delayed
from workshop import ERRORS_ALLOWED, Workshop, largest_z

import mcsim
from mcsim.stats.design import Cell
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.inference.suited import Sample, most_errors, suits_hillis
from mcsim.stats.methods import METHODS

LEVEL = 0.05
ONE_MODALITY = "the interval of one modality"
HILLIS = "Hillis's test of a difference"
CAUTIOUS = "other tests of a difference"
MARGIN = "non-inferiority"
MOST_ERRORS = {
    ONE_MODALITY: 0.085,
    HILLIS: most_errors("hillis", LEVEL, is_one_sided=False),
    CAUTIOUS: most_errors("score", LEVEL, is_one_sided=False),
    MARGIN: most_errors("score", LEVEL, is_one_sided=True),
}
USUAL_MISSES, UNUSUAL_SHARE = 0.065, 0.01  # for one modality
POWER, POWER_GAP = 0.8, 0.04
PLANS_FOR_A_MEDIAN = 5  # the quick audit has only one or two of a merit
ROUGH_POWER_GAP = 0.11  # what a single such plan may be off by
LEAST_MISTAKES = 2
"""That a reader expects to make in a truth's patients, for a plan to be held to POWER_GAP."""
MOST_PLANNED_CASES = 500
MORE_STUDIES = 6
ERRORS_FOR_CHANCE = 3
WORK = 1.5e8  # scores gone through in one setting


def is_hillis(setting, config):
    layout = config.design.layout(Cell(setting.readers, setting.absent, setting.present), "AB")
    samples = []
    for modality, name in enumerate("AB"):
        rows = layout.rows_of(modality)
        patients = [read[rows].any(axis=0).sum() / setting.per_patient for read in layout.read]
        is_fixed = setting.fixed_readers or name == config.design.algorithm
        samples.append(Sample(len(rows), is_fixed, dict(enumerate(np.ceil(patients))), {}, {}))
    return suits_hillis(samples, ESTIMANDS[setting.estimand](**setting.merit))


def studies(setting):
    """Fewer where a method goes through the scores many times."""
    if setting.seconds_on_tables:
        return int(np.clip(300 * MOST_SECONDS / setting.seconds_on_tables, 300, 2000))
    cases = setting.absent + setting.present
    passes = 6
    if METHODS[setting.method].resamples == "at random":
        passes = 200
    elif not ESTIMANDS[setting.estimand].is_mean_of_successes:
        passes = cases / setting.per_patient
    return int(np.clip(WORK / (2 * setting.readers * cases * passes), 300, 4000))


def errors(seed, effort, estimands=OTHERS):
    """A row for each modality and for their difference.

    A margin is put at the true difference, so its error is an interval that lies wholly above that.
    """
    setting = random_setting(seed, estimands)
    margin = setting.loss or None
    run = replace(setting, seed=setting.seed + 10**6 * (effort > 1))
    config = mcsim.load_config(run.config(round(effort * studies(setting)), margin))
    result = mcsim.run(config, jobs=1, progress=False).squeeze()
    rows = []
    for contrast in result.modality.values:
        found = result.sel(modality=contrast)
        promise = ONE_MODALITY
        if contrast == "A - B":
            promise = MARGIN if margin else HILLIS if is_hillis(setting, config) else CAUTIOUS
        error = found.too_high_share if promise == MARGIN else 1 - found.coverage
        measured = {
            "too_low": found.too_low_share,
            "too_high": found.too_high_share,
            "error": error,
            "error_se": found.too_high_share_se if promise == MARGIN else found.coverage_se,
            "width": found.interval_width / (2 * 1.96 * found.true_variance**0.5),
        }
        row = {"contrast": contrast, "promise": promise, "studies": config.replicates}
        rows.append(asdict(setting) | row | {name: v.item() for name, v in measured.items()})
    return rows


def table_of(measure, seeds, effort):
    found = Parallel(-1)(delayed(measure)(int(seed), effort) for seed in seeds)
    return pd.DataFrame([row for rows in found for row in rows])


def with_second_runs(table, measure, worst, effort):
    again = table_of(measure, sorted(set(worst)), effort)
    return pd.concat([table[~table.seed.isin(again.seed)], again]).sort_values("seed")


def confirmed(table, measure, worst_of, effort):
    """Runs the worst settings again, until each of the worst has been."""
    done = set()
    while seeds := set(worst_of(table)) - done:
        table = with_second_runs(table, measure, seeds, effort)
        done |= seeds
    return table


def intervals_and_tests(shop, first_seed=0):
    seeds = range(first_seed, first_seed + (60 if shop.quick else 1500))
    judge_errors(shop, errors, seeds, "Audit", "audit")


def judge_errors(shop, measure, seeds, title, name):
    """`name` is that of the script and of its table."""

    def worst_of(table):
        by_promise = (own for _, own in table.groupby("promise"))
        columns = ("error",) if shop.quick else ("error", "too_low", "too_high")
        return [own.nlargest(1, tail).seed.item() for own in by_promise for tail in columns]

    effort = 0.25 if shop.quick else 1
    table = confirmed(table_of(measure, seeds, effort), measure, worst_of, effort * MORE_STUDIES)
    shop.table(name, table.drop(columns="shares").round(4))
    for promise, limit in MOST_ERRORS.items():
        own = table[table.promise == promise]
        if own.empty:
            continue
        least = own.error - ERRORS_FOR_CHANCE * own.error_se
        worst = own.nlargest(1, "error").squeeze()
        measured = (
            f"{len(own):,} settings: errs at most {worst.error:.1%} (± {100 * worst.error_se:.1f}) "
            f"for a limit of {limit:.1%}; too low at most {own.too_low.max():.1%} and too high "
            f"{own.too_high.max():.1%}; median width {own.width.median():.2f}"
        )
        holds = (least <= limit).all()
        if promise == ONE_MODALITY:
            unusual = (own.error > USUAL_MISSES).mean()
            measured += f"; over {USUAL_MISSES:.1%} in {unusual:.1%} of them"
            holds &= (least > USUAL_MISSES).mean() <= UNUSUAL_SHARE
        shop.scripted_claim(f"{title}: {promise}", name, name, measured, holds)


def true_power(seed, effort, estimands=OTHERS):
    """Of the size that the formula gives. No row if there is none within the audit's range.

    One modality is planned from a model of another accuracy, as it would be from a pilot.
    """
    setting = random_setting(seed, estimands)
    if setting.fixed_readers:  # the effect is then theirs, so every panel must have the same
        setting = replace(setting, reader_variance=0)
    estimand = ESTIMANDS[setting.estimand](**setting.merit)
    plan = {"readers": setting.readers}
    source = setting
    contrast = "A - B"
    margin = None
    try:
        if setting.test == "non-inferiority" and seed % 2:
            margin = setting.loss
            source = setting = replace(setting, loss=0)
        elif setting.test == "equality":
            if not estimand.is_mean_of_successes:  # its sizes are simulated, and not the formula's
                return []
            contrast = "B"
            setting = replace(
                setting, accuracy=0.6 + (setting.accuracy - 0.6) / 2, design="crossed"
            )
            source = replace(setting, accuracy=source.accuracy)
            true = mcsim.run(setting.config(2), jobs=1, progress=False).true_value
            plan |= {"modalities": ["B"], "effect": true.sel(modality="B").item() - estimand.chance}
        sized = mcsim.size(source.config(100, margin), **plan).squeeze("n_readers")
    except mcsim.InputError:  # the estimand or the method cannot be sized
        return []
    if not sized.cases_needed <= MOST_PLANNED_CASES:
        return []
    setting = setting.with_cases(int(sized.n0_needed), int(sized.n1_needed))
    if setting.seconds_on_tables > MOST_SECONDS:
        return []
    formula = mcsim.size(source.config(100, margin), cases=int(sized.cases_needed), **plan).power
    formula = sized.get("simulated_power", formula)  # where the formula alone would not do
    config = replace(setting, seed=seed + 10**6 * (effort > 1)).config(round(3000 * effort), margin)
    result = mcsim.run(config, jobs=1, progress=False).squeeze()
    truths = estimand.truths
    patients = min((setting.absent, setting.present)[t] for t in truths) / setting.per_patient
    used = result.true_value.sel(modality=contrast.split(" - "))
    measured = {
        "mistakes": patients * (1 - used.max().where(estimand.is_mean_of_successes)),
        "formula": formula,
        "power": result.rejection_rate.sel(modality=contrast),
        "power_se": result.rejection_rate_se.sel(modality=contrast),
    }
    row = asdict(setting) | {"contrast": contrast, "margin": margin}
    return [row | {name: value.item() for name, value in measured.items()}]


def gaps(plans):
    gap = 100 * (plans.power - plans.formula)
    return f"{len(plans)} plans, {gap.min():+.1f} to {gap.max():+.1f} points"


def share_within(plans):
    share = ((plans.power - plans.formula).abs() <= POWER_GAP).mean()
    return f"{share:.0%} of all within {100 * POWER_GAP:g} points"


def plans(shop, first_seed=0):
    def parts(table):
        """Only a mean of successes has mistakes to count."""
        mistakes = table.mistakes
        kinds = mistakes >= LEAST_MISTAKES, mistakes < LEAST_MISTAKES, mistakes.isna()
        return [table[is_of_kind] for is_of_kind in kinds]

    def worst_of(table):
        gaps = [(own.power - own.formula).set_axis(own.seed) for own in parts(table) if len(own)]
        return [seed for own in gaps for seed in (own.idxmin(), own.idxmax())]

    seeds = range(first_seed, first_seed + (40 if shop.quick else 1200))
    effort = 0.3 if shop.quick else 1
    table = table_of(true_power, seeds, effort)
    table = confirmed(table, true_power, worst_of, effort * MORE_STUDIES)
    shop.table("audit_plans", table.drop(columns="shares").round(4))
    usual, sparse, resampled = parts(table)

    gap = (usual.power - usual.formula).abs()
    measured = (
        f"true power less the promised, where a reader expects {LEAST_MISTAKES} mistakes or more: "
        f"{gaps(usual)}; with fewer: {gaps(sparse)}; {share_within(pd.concat([usual, sparse]))}"
    )
    holds = (gap - ERRORS_FOR_CHANCE * usual.power_se <= POWER_GAP).all()
    what = f"Audit: a plan for {POWER:.0%} power of the AUC or a rate, without simulation"
    shop.scripted_claim(what, "audit", "audit_plans", measured, holds)
    subject = "Audit: such a plan for a difference in another figure of merit"
    judge_rough_plans(shop, resampled, subject, "audit_plans")


def judge_rough_plans(shop, resampled, subject, table_name):
    """The formula for a resampled merit is rougher at the edges, so it must only have no bias."""
    by_estimand = (resampled.power - resampled.formula).groupby(resampled.estimand)
    allowed = np.where(by_estimand.size() >= PLANS_FOR_A_MEDIAN, POWER_GAP, ROUGH_POWER_GAP)
    allowed += ERRORS_FOR_CHANCE * resampled.power_se.max()
    measured = f"true power less the promised: {gaps(resampled)}; {share_within(resampled)}"
    holds = (by_estimand.median().abs() <= allowed).all()
    script = table_name.removesuffix("_plans")
    shop.scripted_claim(f"{subject} is right in the median", script, table_name, measured, holds)


def plain_simulator(shop, first_seed=0):
    """The audit's own numbers, against studies and true values from plain NumPy."""
    settings = (random_setting(seed) for seed in range(first_seed, first_seed + 10**4))
    chosen = (
        setting
        for setting in settings
        if setting.estimand in ("auc", "sensitivity")
        and setting.design == "crossed"
        and setting.method != "bootstrap"
        and not (setting.fixed_readers or setting.ratings or setting.per_patient > 1)
    )
    rows = []
    for _, setting in zip(range(2 if shop.quick else 8), chosen, strict=False):
        plain = plain_errors(setting, studies(setting), LEVEL)
        for row in errors(setting.seed, 1):
            rows += [
                [setting.seed, row["contrast"], tail, row["studies"], row[tail], share]
                for tail, share in plain[row["contrast"]].items()
            ]
    table = pd.DataFrame(rows, columns=["seed", "contrast", "tail", "studies", "audit", "plain"])
    shop.table("audit_plain", table.round(4))
    pooled = ((table.audit + table.plain) / 2).clip(1 / table.studies)
    z = largest_z(table.audit, table.plain, np.sqrt(2 * pooled * (1 - pooled) / table.studies))
    measured = f"{len(table)} tails of {table.seed.nunique()} settings, largest z {z:.1f}"
    what = "Audit: a plain NumPy simulator finds the same errors"
    shop.scripted_claim(what, "audit_plain", "audit_plain", measured, z < ERRORS_ALLOWED)


EXPERIMENTS = intervals_and_tests, plans, plain_simulator

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shop = Workshop(Path(scratch), quick=False)
        for experiment in EXPERIMENTS:
            experiment(shop, *map(int, sys.argv[1:]))
    sys.exit(bool(shop.failures))
