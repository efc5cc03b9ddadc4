"""Whether `mcsim size` keeps its word: formula and simulation over every kind of plan."""

import pandas as pd
from workshop import ROOT

import mcsim

MODEL = ROOT / "configs/two_modalities.yaml"
RATES = {"threshold": 3, "effect": 0.1}
ALGORITHM = {"algorithm": "1", "modalities": ["new (readers)", "new (reader 1)"]}
PLANS = {
    "superiority": {},
    "non-inferiority": {"margin": 0.04, "effect": 0},
    "sensitivity": RATES | {"endpoint": "sensitivity"},
    "specificity": RATES | {"endpoint": "specificity"},
    "both rates": RATES,
    "fixed readers": {"fixed_readers": True},
    "algorithm": ALGORITHM,
    "split plot": {"groups": 2},
    "crossover": {"design": "crossover"},
    "unpaired cases": {"design": "unpaired-cases"},
    "unpaired readers": {"design": "unpaired-readers", "readers": 20, "effect": 0.07},
    "two cases a patient": {"per_patient": 2},
}


def sources():
    """Each with the options that it needs, and the plans that it suits."""
    sizes = {"sweep.n_readers": 8, "sweep.n0": 120, "sweep.n1": 80}
    clustered = {"cases.kind": "clustered", "cases.correlation": 0.8, "cases.per_patient": 3}
    some = {name: PLANS[name] for name in ("superiority", "sensitivity", "split plot")}
    yield "the example pilot", ROOT / "examples/pilot.csv", PLANS
    yield "a pilot with two readings", mcsim.sample(MODEL, overrides=sizes | {"sweep.k": 2}), some
    yield "a pilot with patients", mcsim.sample(MODEL, overrides=sizes | clustered), some
    for level in ("low", "moderate", "high"):
        changes = {"auc": 0.8, "variability": level, "modalities": None}
        plans = {name: plan | changes for name, plan in PLANS.items()}
        yield (
            f"no pilot, {level}",
            None,
            {n: p | ({"threshold": 0.6} if "threshold" in p else {}) for n, p in plans.items()},
        )


def promises(shop):
    rows = []
    for name, source, plans in sources():
        for what, plan in list(plans.items())[: 1 if shop.quick else None]:
            options = {"effect": 0.05, "readers": 10} | plan
            found = mcsim.size(source, simulate=True, **options).squeeze("n_readers")
            columns = "formula_cases", "cases_needed", "simulated_power", "simulated_type_one_error"
            nominal = 0.025 if "margin" in plan else 0.05
            rows.append([name, what, *(found[c].item() for c in columns), nominal])
    table = pd.DataFrame(rows, columns=["source", "plan", *columns, "nominal"])
    shop.table("plans", table)
    table = table.dropna()
    errors = table.simulated_type_one_error / table.nominal
    measured = (
        f"{len(table)} plans: simulated power {table.simulated_power.min():.1%} to "
        f"{table.simulated_power.max():.1%}; the formula's size stood in "
        f"{(table.formula_cases == table.cases_needed).sum()}; type I error {errors.min():.2f} to "
        f"{errors.max():.2f} of its level"
    )
    holds = (abs(table.simulated_power - 0.8) < 0.035).all()
    shop.scripted_claim("A plan for 80% power has it", "plans", "plans", measured, holds)


EXPERIMENTS = (promises,)
