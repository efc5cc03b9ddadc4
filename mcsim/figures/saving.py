"""Figures as files."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from mcsim.common.files import PathLike, claim, writing
from mcsim.common.seals import blank_seal
from mcsim.errors import InputError
from mcsim.figures.fonts import add_fonts, quiet_about_glyphs
from mcsim.figures.style import SETTINGS

_MOST_NAMED = 10  # letters

# Without dates, the same figure gives the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Keywords": blank_seal("figure")},
    "svg": {"Date": None, "Identifier": blank_seal("figure")},
    "png": {"Comment": blank_seal("figure")},
}


@contextmanager
def _rendering() -> Iterator[None]:
    with mpl.rc_context(SETTINGS), quiet_about_glyphs():
        yield


def figure_paths(stem: PathLike, formats: Iterable[str] | None) -> list[Path]:
    """The files that `save` would write."""
    name = os.fspath(stem)
    base, dot, suffix = name.rpartition(".")
    if not dot or suffix.lower() not in _METADATA:
        base = name
    elif formats is None:
        return [Path(name)]
    formats = [formats] if isinstance(formats, str) else list(formats or _METADATA)
    if unknown := [str(kind) for kind in formats if kind not in _METADATA]:
        raise InputError(f"figures are saved as {', '.join(_METADATA)}, not as {unknown[0]}")
    return [Path(f"{base}.{kind}") for kind in formats]


def _warn_of_boxes(letters: str, paths: list[Path]) -> None:
    drawn = [str(path) for path in paths if path.suffix.lower() != ".svg"]  # SVG keeps text as text
    if letters and drawn:
        warnings.warn(
            f"{' and '.join(drawn)}: no installed font has the letters {letters[:_MOST_NAMED]}, so "
            "they show as boxes. Install one that does, such as Noto Sans CJK for Chinese, "
            "Japanese and Korean, or save as SVG.",
            stacklevel=3,
        )


def save(
    figure: Figure, stem: PathLike, formats: Iterable[str] | None = None, *, force: bool = False
) -> list[Path]:
    """Write a figure atomically, with its text kept as text.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
    stem : str or path
        The name of the files. One that ends in .pdf, .svg or .png names just that file.
    formats : sequence of str, optional
        Some of "pdf", "svg" and "png". By default all three, or the one that `stem` ends in.
    force : bool
        Replace files that are not figures from mcsim.

    Returns
    -------
    list of pathlib.Path
        The files that were written.

    Examples
    --------
    >>> [path.name for path in figures.save(figures.moments(result), "moments.pdf")]
    ['moments.pdf']
    """
    if not isinstance(figure, Figure):
        raise InputError(f"this needs a matplotlib figure, not {type(figure).__name__}")
    paths = figure_paths(stem, formats)
    for path in paths:
        claim(path, "figure", force)
    _warn_of_boxes(add_fonts(figure), paths)
    with _rendering():
        for path in paths:
            kind = path.suffix[1:].lower()
            with writing(path, "figure", force) as draft:
                figure.savefig(draft, format=kind, metadata=_METADATA[kind])
            figure.set_layout_engine("none")  # once is enough, and all formats then match
    return paths


def as_svg(figure: Figure) -> bytes:
    """The figure as SVG, to put in an HTML page."""
    buffer = io.BytesIO()
    with _rendering():
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
