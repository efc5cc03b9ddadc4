"""Rebuild results/ and the table in docs/validation.md. Exits with 1 if a claim fails.

python experiments/rebuild.py           # everything, on all cores
python experiments/rebuild.py --quick   # a fiftieth of the replicates, in a scratch folder
python experiments/rebuild.py audit     # only the experiments of these files
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import analyses
import audit
import audit_curves
import audit_marks
import audit_trial_plans
import audit_trials
import designs
import fitted_curves
import intervals
import methods
import observers
import paper
import pilots
import plans
import shared_studies
from workshop import ROOT, Workshop

PARTS = (
    paper,
    shared_studies,
    analyses,
    methods,
    designs,
    intervals,
    audit,
    pilots,
    plans,
    observers,
    fitted_curves,
    audit_curves,
    audit_marks,
    audit_trials,
    audit_trial_plans,
)
HEADER = "| claim | equation | experiment | measured |\n|---|---|---|---|\n"


def write_rows(rows, keeps_others):
    """Put them in the manual's table, each in place of any with the same claim."""
    page = ROOT / "docs/validation.md"
    before, _, rest = page.read_text("utf-8").partition(HEADER)
    table, _, after = rest.partition("\n\n")
    kept = table.splitlines() if keeps_others else []
    by_claim = {row.split(" | ")[0]: row for row in [*kept, *rows]}
    page.write_text(before + HEADER + "\n".join(by_claim.values()) + "\n\n" + after, "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("parts", nargs="*", choices=[part.__name__ for part in PARTS])
    arguments = parser.parse_args()
    quick = arguments.quick
    chosen = [part for part in PARTS if part.__name__ in arguments.parts]
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        shop = Workshop(Path(scratch) if quick else ROOT / "results", quick)
        for part in chosen or PARTS:
            for experiment in part.EXPERIMENTS:
                experiment(shop)
    if not quick:
        write_rows(shop.rows, keeps_others=bool(chosen))
    minutes = (time.perf_counter() - start) / 60
    print(
        f"{len(shop.rows) - len(shop.failures)} of {len(shop.rows)} claims hold; {minutes:.1f} min"
    )
    return bool(shop.failures)


if __name__ == "__main__":
    sys.exit(main())
