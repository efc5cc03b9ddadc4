"""Progress on standard error: a bar for a person, and plain lines for a log."""

import sys
import time
from typing import Any

from tqdm import tqdm

_QUIET_SECONDS = 1  # before anything appears
_LOG_SECONDS = 30  # between the lines of a log
_TIMES = "{elapsed} gone, {remaining} left"


class _Log(tqdm):
    """A line now and then, without the carriage returns that redraw a bar."""

    _due = 0.0

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and time.monotonic() >= self._due:
            self._due = time.monotonic() + _LOG_SECONDS
            print(self, file=self.fp, flush=True)
        return False


def progress_bar(total: float, shown: bool) -> Any:
    settings = {"total": total, "disable": not shown, "delay": _QUIET_SECONDS, "leave": False}
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        layout = "{percentage:3.0f}% |{bar}| " + _TIMES
        return tqdm(bar_format=layout, smoothing=0.05, mininterval=0.2, **settings)
    return _Log(bar_format="{percentage:.0f}%, " + _TIMES, smoothing=0.05, **settings)
