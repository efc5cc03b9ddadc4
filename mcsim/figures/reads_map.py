"""The map of who read what in a real study."""

import itertools
import math
from typing import Any, Unpack

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from mcsim.figures import style
from mcsim.figures.finishing import Look, canvas, key, styled
from mcsim.runs.results.kinds import ANALYSIS, require
from mcsim.studies.analysis import Analysis
from mcsim.studies.study import Study

_MOST_COLUMNS = 2000
_MOST_NAMED_ROWS = 400
_ROWS_A_PAGE = 56
_ROW = 0.13  # inches, which a name needs
_AROUND_THE_ROWS = 0.9  # inches
_HEADING_ROWS = 1.7  # that the name of a modality takes
_READER_LETTERS = 36
_MODALITY_LETTERS = 48
_FEW_LETTERS = 16  # with names so short, the map can be one column wide
_FEW_CASES = 300


@styled
def reads(analysis: Analysis, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """A map of who read what: a block for each modality, with a row for each of its readers.

    Cases are sorted by their truth, and then so that those with the same readers lie together.

    Parameters
    ----------
    analysis : Analysis
        From `mcsim.analyze`.
    axes : matplotlib Axes, optional
        One to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.reads(analysis)
    """
    require(analysis, ANALYSIS)
    return _map(analysis.study, _blocks(analysis.study), axes)


def reads_by_page(study: Study) -> list[Figure]:
    """The map in parts that each fit a printed page, if it names every row."""
    blocks = _blocks(study)
    if sum(map(len, blocks)) > _MOST_NAMED_ROWS:
        return [_map(study, blocks)]
    pages: list[list[np.ndarray]] = [[]]
    for units in blocks:
        for part in np.array_split(units, math.ceil(len(units) / (_ROWS_A_PAGE - _HEADING_ROWS))):
            if pages[-1] and _depth([*pages[-1], part]) > _ROWS_A_PAGE:
                pages.append([])
            pages[-1].append(part)
    return [_map(study, own) for own in pages]


def _blocks(study: Study) -> list[np.ndarray]:
    """For each modality, its units."""
    return list(map(study.batch.layout.units_of, range(len(study.modalities))))


def _depth(blocks: list[np.ndarray]) -> float:
    """The rows that some blocks take, with their headings."""
    return sum(len(units) + _HEADING_ROWS for units in blocks)


def _shades(study: Study) -> dict[str, str]:
    """The colour of a case that was not read, and then that of each truth."""
    if study.outcome is not None:
        return {"not read": "white", "read": style.COLOURS[0]}
    return {
        "not read": "white",
        "condition absent": "#A6CEE3",
        "condition present": style.COLOURS[0],
    }


def _sorted_cells(study: Study) -> np.ndarray:
    """[unit, case]: places among the shades."""
    layout = study.batch.layout
    by_truth = []
    for shade, by_row in enumerate(layout.read, start=1):
        read = np.logical_or.reduceat(by_row, layout.first_row)
        order = np.lexsort(~read[::-1])
        by_truth.append(np.where(read[:, order], shade, 0))
    return np.hstack(by_truth)


@styled
def _map(study: Study, blocks: list[np.ndarray], axes: Any = None, **look: Unpack[Look]) -> Figure:
    layout = study.batch.layout
    readers = style.distinct_texts(study.readers, _READER_LETTERS, lines=1)
    modalities = style.distinct_texts(study.modalities, _MODALITY_LETTERS, lines=1)
    cells = _sorted_cells(study)
    cases = cells.shape[1]
    shades = _shades(study)
    rows = sum(map(len, blocks))
    step = 1 if rows <= _MOST_NAMED_ROWS else math.ceil(rows / _ROWS_A_PAGE)
    gap = _HEADING_ROWS * step
    ends = [0, *itertools.accumulate(len(units) + gap for units in blocks)]
    is_wide = cases > _FEW_CASES or max(map(len, readers + modalities)) > _FEW_LETTERS
    figure, (ax,) = canvas(axes, height=_AROUND_THE_ROWS + _ROW * ends[-1] / step, wide=is_wide)
    names = {}  # by their places along y
    for units, start in zip(blocks, ends, strict=False):
        top = start + gap
        _draw_block(ax, cells[units], top, list(shades.values()), is_ruled=step == 1)
        modality = modalities[layout.modality[layout.first_row[units[0]]]]
        ax.text(0, top - 0.2 * step, f"modality {modality}", verticalalignment="bottom")
        for place in range(0, len(units), step):
            names[top + place + 0.5] = readers[layout.unit_reader[units[place]]]
    ax.set_yticks(list(names), list(names.values()))
    ax.tick_params("y", length=0)
    ax.spines["left"].set_visible(False)
    ax.set(xlim=(0, cases), ylim=(ends[-1], 0))
    ax.set_ylabel("reader" if step == 1 else f"reader (one in {step} is named)")
    has_truths = study.outcome is None
    ax.set_xlabel(f"cases, sorted by {'truth and by ' if has_truths else ''}who read them")
    square = {"marker": "s", "markersize": 6, "markeredgewidth": 0.5, "linestyle": "none"}
    for name, colour in shades.items():
        key(ax, name, markerfacecolor=colour, **square)
    return figure


def _draw_block(ax: Any, cells: np.ndarray, top: float, colours: list[str], is_ruled: bool) -> None:
    rows, cases = cells.shape
    bottom = top + rows
    ax.imshow(
        cells[:, :: math.ceil(cases / _MOST_COLUMNS)],
        ListedColormap(colours),
        vmin=0,
        vmax=len(colours) - 1,
        extent=(0, cases, bottom, top),
        aspect="auto",
        interpolation="nearest",
    )
    if is_ruled:
        ax.hlines(top + np.arange(1, rows), 0, cases, "white", linewidth=0.4)
    outline = [0, cases, cases, 0, 0], [top, top, bottom, bottom, top]
    ax.plot(*outline, color=style.GREY, linewidth=0.6, clip_on=False)
