"""Whether the range that `mcsim.size` gives from a pilot holds the true need."""

import numpy as np
import pandas as pd
from workshop import ERRORS_ALLOWED, ROOT

import mcsim

PILOTS = [
    ("two_modalities", 5, 40, {}),
    ("two_modalities", 10, 100, {}),
    ("two_modalities", 8, 60, {"design": {"groups": 2}}),
    ("studies/roe_metz", 4, 25, {"modalities.B.cases.separation": 0}),
    ("studies/roe_metz", 8, 50, {"modalities.B.cases.separation": 0}),
]
PLAN = {"effect": 0.06, "readers": 12, "cases": 100, "prevalence": 0.5}


def ranges(shop):
    rows, count = [], 40 if shop.quick else 500
    for name, readers, n, changes in PILOTS:
        sizes = {"sweep.n_readers": readers, "sweep.n0": n, "sweep.n1": n}
        config = mcsim.load_config(ROOT / f"configs/{name}.yaml", sizes | changes)
        crossed = mcsim.load_config(config, {"design": {}})
        need = mcsim.size(crossed, **PLAN).cases_needed.item()
        found = []
        for seed in range(count):
            sized = mcsim.size(mcsim.sample(config, overrides={"seed": seed}), **PLAN).fillna(
                np.inf
            )
            found.append(
                [need < sized.cases_needed_low.item(), need > sized.cases_needed_high.item()]
            )
        rows.append([name, readers, n, config.design.groups, need, *np.mean(found, axis=0)])
    names = ["config", "n_readers", "cases_a_truth", "groups", "need", "below", "above"]
    table = pd.DataFrame(rows, columns=names)
    shop.table("pilot_ranges", table)
    held, error = 1 - table.below - table.above, np.sqrt(0.16 / count)
    measured = (
        f"{len(table)} kinds of pilot, {count} of each: held {held.min():.0%} to {held.max():.0%} "
        f"of the time; the need was above it {table.above.min():.0%} to {table.above.max():.0%} "
        f"of the time (errors ≤ {100 * error:.0f} points)"
    )
    holds = (abs(held - 0.8) < 0.03 + ERRORS_ALLOWED * error).all()  # the range is approximate
    what = "The 80% range of the cases needed holds the true need"
    shop.scripted_claim(what, "pilots", "pilot_ranges", measured, holds)


EXPERIMENTS = (ranges,)
