"""The audit of free-response studies, by the wAFROC area."""

from functools import partial

import audit
from audit_settings import OF_MARKS

TITLE = "Audit of marks"


def intervals_and_tests(shop, first_seed=0):
    measure = partial(audit.errors, estimands=OF_MARKS)
    seeds = range(first_seed, first_seed + (4 if shop.quick else 300))
    audit.judge_errors(shop, measure, seeds, TITLE, "audit_marks")


def plans(shop, first_seed=0):
    if shop.quick:
        return
    measure = partial(audit.true_power, estimands=OF_MARKS)
    table = audit.table_of(measure, range(first_seed, first_seed + 60), effort=1)
    shop.table("audit_marks_plans", table.drop(columns="shares").round(4))
    audit.judge_rough_plans(shop, table, f"{TITLE}: a plan", "audit_marks_plans")


EXPERIMENTS = intervals_and_tests, plans
