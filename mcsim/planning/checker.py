"""Which of a sizing's designs are simulated, and the notice that long work is about to start."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcsim.common.wording import counted, duration
from mcsim.planning.planned import Planned
lazy from mcsim.planning.checking import checked, expected_seconds
lazy from mcsim.runs.execution.progress import progress_bar

_FEW_READS = 5000  # readers × cases, below which a check takes a few seconds at most
_UNANNOUNCED_SECONDS = 10


class Checker:
    """Simulates each design once: all of them, or only those that are beyond the formula."""

    def __init__(self, simulates_all: bool) -> None:
        self.simulates_all = simulates_all
        self._found: dict[Any, dict[int, dict[str, float]]] = {}

    def wants(self, planned: Planned, n_readers: int, total: float) -> bool:
        if not planned.can_be_simulated:
            return False
        return self.simulates_all or planned.is_beyond_formula(n_readers, total)

    def rows(self, planned: Planned, readers: Sequence[int], totals: Any) -> list[dict[str, float]]:
        """What is found for each number of readers, at the formula's total for it."""
        found = self._found.setdefault((planned.design, planned.prevalence), {})
        sizes = dict(zip(readers, totals, strict=True))
        due = {
            count: total
            for count, total in sizes.items()
            if count not in found and self.wants(planned, count, total)
        }
        if due:
            _announce(planned, {n: int(total) for n, total in due.items() if np.isfinite(total)})
            with progress_bar(len(due), len(due) > 1) as bar:
                for count, total in due.items():
                    found[count] = checked(planned, count, total)
                    bar.update(1)
        return [found.get(count, {"cases_needed": total}) for count, total in sizes.items()]


def _announce(planned: Planned, sizes: dict[int, int]) -> None:
    """Before a long check, print the formula's answer and the expected time."""
    large = {count: total for count, total in sizes.items() if count * total >= _FEW_READS}
    seconds = sum(expected_seconds(planned, *size) for size in large.items())
    if seconds < _UNANNOUNCED_SECONDS:
        return
    for count, total in sizes.items():
        print(f"The formula gives {total:,} cases for {counted(count, 'reader')}.", file=sys.stderr)
    print(
        f"Checking by simulation will take about {duration(seconds)}, or several times that if it "
        "has to find another size.",
        file=sys.stderr,
        flush=True,
    )
