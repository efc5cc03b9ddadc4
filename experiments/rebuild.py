"""Rebuild results/ and the table in docs/validation.md. Exits with 1 if a claim fails.

python experiments/rebuild.py           # everything, on all cores
python experiments/rebuild.py --quick   # a fiftieth of the replicates, in a scratch folder
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import analyses
import audit
import designs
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
)
HEADER = "| claim | equation | experiment | measured |\n|---|---|---|---|\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true")
    quick, start = parser.parse_args().quick, time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        shop = Workshop(Path(scratch) if quick else ROOT / "results", quick)
        for part in PARTS:
            for experiment in part.EXPERIMENTS:
                experiment(shop)
    if not quick:
        page = ROOT / "docs/validation.md"
        before, _, rest = page.read_text("utf-8").partition(HEADER)
        table = HEADER + "\n".join(shop.rows)
        page.write_text(before + table + "\n\n" + rest.partition("\n\n")[2], "utf-8")
    minutes = (time.perf_counter() - start) / 60
    print(
        f"{len(shop.rows) - len(shop.failures)} of {len(shop.rows)} claims hold; {minutes:.1f} min"
    )
    return bool(shop.failures)


if __name__ == "__main__":
    sys.exit(main())
