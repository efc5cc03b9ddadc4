"""Standard output and error that survive a closed pipe, and a console without Greek."""

import codecs
import io
import sys
import unicodedata
import warnings
from typing import Any

_PLAIN = {"×": "x", "±": "+/-", "≤": "<=", "−": "-", "²": "^2", "Â": "A", "–": "-", "⁻": "^-"}
_PLAIN |= {"“": '"', "”": '"'}
_PLAIN |= dict(zip("⁰¹³⁴⁵⁶⁷⁸⁹", "013456789", strict=True))


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    """ASCII for a character that the console lacks, and the position at which to go on."""
    assert isinstance(error, UnicodeEncodeError)
    letter = error.object[error.start]
    family, _, name = unicodedata.name(letter, "").rpartition(" ")
    if family == "GREEK SMALL LETTER":
        plain = name.lower()
    else:
        plain = _PLAIN.get(letter, ascii(letter).strip("'"))
    return plain, error.start + 1


class _Pipe(io.FileIO):
    """Output that is dropped once nobody reads it, so that the exit status keeps its meaning."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            return len(content)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    """Show a warning without its place in mcsim's code, which means nothing to a user."""
    print(f"Warning: {message}", file=sys.stderr)


def prepare_console() -> None:
    warnings.showwarning = _show_warning
    codecs.register_error("spelt_out", _spelt_out)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            continue
        if not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(pipe, stream.encoding, line_buffering=True)
            setattr(sys, name, stream)
        stream.reconfigure(errors="spelt_out")
