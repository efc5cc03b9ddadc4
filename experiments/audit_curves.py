"""The audit of the measures of a curve: fitted AUCs, sensitivity at a specificity, and utility.

They have settings of their own, since a fit costs too much for the largest of the others.
"""

from functools import partial

import audit
from audit_settings import OF_CURVES

TITLE = "Audit of curves"
PLANNED = tuple(name for name in OF_CURVES if name != "proper")  # one of its plans can take an hour


def intervals_and_tests(shop, first_seed=0):
    measure = partial(audit.errors, estimands=OF_CURVES)
    seeds = range(first_seed, first_seed + (8 if shop.quick else 400))
    audit.judge_errors(shop, measure, seeds, TITLE, "audit_curves")


def plans(shop, first_seed=0):
    measure = partial(audit.true_power, estimands=PLANNED)
    seeds = range(first_seed, first_seed + (0 if shop.quick else 100))
    if seeds:
        table = audit.table_of(measure, seeds, effort=0.3)
        shop.table("audit_curves_plans", table.drop(columns="shares").round(4))
        audit.judge_rough_plans(shop, table, f"{TITLE}: a plan", "audit_curves_plans")


EXPERIMENTS = intervals_and_tests, plans
