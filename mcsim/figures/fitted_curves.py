"""Each reader's fitted ROC curves, with the operating points that they were fitted to."""

import math
from typing import Any, Unpack

import numpy as np
from matplotlib.figure import Figure

from mcsim.errors import InputError, keyword
from mcsim.figures import style
from mcsim.figures.finishing import (
    Look,
    canvas,
    full_width,
    key,
    minor,
    one_legend,
    styled,
    title_of_all,
)
from mcsim.runs.results.kinds import ANALYSIS, require
from mcsim.stats.estimands.estimand import operating_points
from mcsim.studies.analysis import Analysis
from mcsim.studies.named_readings import NamedReading

FPF = np.union1d(np.linspace(0, 1, 1001), np.geomspace(1e-6, 1e-3, 13))
"""Where curves are drawn. A fitted one may rise steeply from the corner."""
MOST_READERS = 30
_MOST_COLUMNS = 5
_FEW_POINTS = 12
_MOST_POINTS = 200
_TALLEST_PANEL = 2.6  # inches
_ROOM_FOR_A_LABEL = 1.4  # inches


def from_corner(tpf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A curve at FPF as a line to draw, which may go straight up from (0, 0)."""
    return np.append(0, FPF), np.append(0, tpf)


def _draw(ax: Any, analysis: Analysis, reading: NamedReading) -> None:
    index = analysis.study.modalities.index(reading.modality)
    curve = analysis.estimand.curve(reading.absent, reading.present, FPF)
    ax.plot(*from_corner(curve), linewidth=0.9, **style.line(index))
    _, fpf, tpf = operating_points(reading.absent, reading.present)
    shown = slice(0, -1, math.ceil(len(fpf) / _MOST_POINTS))  # the last is the corner (1, 1)
    if len(fpf) == 1:  # an empty line that is not clipped would upset the layout
        return
    manner = style.marks(index) | {"linestyle": "none", "clip_on": False}
    size = 3 if len(fpf) <= _FEW_POINTS else 1.2
    ax.plot(fpf[shown], tpf[shown], markersize=size, markeredgewidth=0.5, **manner)


def _name_panel(ax: Any, analysis: Analysis, reader: str, name: str) -> None:
    degenerate = {
        own.modality for own, fit in analysis.fits if fit.degenerate and own.reader == reader
    }
    modalities = analysis.study.modalities
    if len(degenerate) == 1 < len(modalities):
        name += f"\n(degenerate: {style.distinct_texts(degenerate, 10)[0]})"
    elif degenerate:
        name += "\n(degenerate)"
    ax.text(0.97, 0.04, name, size=7, horizontalalignment="right", transform=ax.transAxes)


@styled
def fits(analysis: Analysis, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """A panel for each of the first 30 readers, with their fitted curves and operating points.

    Parameters
    ----------
    analysis : Analysis
        From `mcsim.analyze`, with a fitted `merit`.
    axes : array of matplotlib Axes, optional
        One for each reader. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.fits(mcsim.analyze("examples/pilot.csv", merit="binormal"))
    """
    require(analysis, ANALYSIS)
    if not analysis.fits:
        raise InputError(f"this needs an analysis with a fitted {keyword('merit', 'binormal')}")
    study = analysis.study
    readers = [study.readers[index] for index in np.unique(study.reader)[:MOST_READERS]]
    rows = math.ceil(len(readers) / _MOST_COLUMNS) if axes is None else 1
    columns = math.ceil(len(readers) / rows)
    side = min(_TALLEST_PANEL, full_width.get() / columns)
    height = 0.7 + rows * side
    fraction = " fraction" if side >= _ROOM_FOR_A_LABEL else "\nfraction"
    figure, panels = canvas(axes, rows, columns, height=height, sharex=True, sharey=True)
    names = style.distinct_texts((f"reader {reader}" for reader in readers), 18, 2)
    for place, (ax, reader) in enumerate(zip(panels, readers, strict=False)):
        ax.plot([0, 1], [0, 1], color="0.7", linewidth=0.5, zorder=0)
        for reading in analysis.readings:
            if reading.reader == reader:
                _draw(ax, analysis, reading)
        _name_panel(ax, analysis, reader, names[place])
        ax.set(xlim=(-0.02, 1), ylim=(0, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1], aspect=1)
        if place % columns == 0:
            ax.set_ylabel(f"true-positive{fraction}")
        if place + columns >= len(readers):
            ax.set_xlabel(f"false-positive{fraction}")
    for ax in panels[1:]:
        minor(ax)
    for ax in panels[len(readers) :]:
        ax.set_axis_off()
    for index, label in enumerate(style.distinct_texts(study.modalities, 24)):
        key(panels[0], label, markersize=3, **style.marks(index) | style.line(index))
    one_legend()
    title_of_all(style.source_title(analysis["source"]))
    return figure
