"""The forest plot of a real study."""

import math
from typing import Any, Unpack

from matplotlib.figure import Figure

from mcsim.errors import InputError, keyword
from mcsim.figures import style
from mcsim.figures.finishing import KEY, Look, canvas, styled
from mcsim.figures.style import GREY, MEANS_COLOUR, distinct_texts, text
from mcsim.figures.ticks import room_for_numbers
from mcsim.runs.results.kinds import ANALYSIS, require
from mcsim.studies.analysis import Analysis
from mcsim.studies.long_table import LongTable, Row

_MOST_SERIES = len(style.COLOURS)
_FEW_SERIES = 3
_MOST_LABELS = 50
_TALLEST = 7.5  # inches, unless every row has a name
_NAMED_ROW = 0.2  # inches
_WRAPPED_ROW = 0.32  # inches
_ROW_LETTERS = 32
_READER_LETTERS = 18
_WRAPPED_READER = 0.39  # inches
_NULL_LINE = {"color": GREY, "linewidth": 0.6, "zorder": 0}


@styled
def forest(
    analysis: Analysis, axes: Any = None, *, endpoint: str | None = None, **look: Unpack[Look]
) -> Figure:
    """Each reader's estimate and interval over their mean: by modality, and by difference.

    Where there are too many to tell apart, a panel gives each one's mean a row of its own.
    Vertical lines mark a difference of 0, and any margin or performance goal.

    Parameters
    ----------
    analysis : Analysis
        From `mcsim.analyze`.
    axes : matplotlib Axes, optional
        Two to draw on, or one if there is no difference. By default those of a new figure.
    endpoint : str, optional
        "AUC", "sensitivity", "specificity" or the merit's name. By default the analysis's first.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.forest(analysis)
    """
    require(analysis, ANALYSIS)
    label = _chosen_label(analysis, endpoint)
    table = analysis.table
    modalities = table.modalities(analysis.endpoints[label])
    differences = table.differences(analysis.endpoints[label])
    who_read = {reader for row in modalities for reader in table.readers(row)}
    readers = [reader for reader in analysis.study.readers if reader in who_read]
    has_room = len(modalities) + len(differences) <= _MOST_SERIES
    pitch = min(0.1 + 0.06 * len(modalities), _TALLEST / (len(readers) + 2))
    height = pitch * (len(readers) + 1.5)
    if not has_room:
        is_wrapped = any(len(row.contrast) > _ROW_LETTERS for row in (*modalities, *differences))
        row_height = _WRAPPED_ROW if is_wrapped else _NAMED_ROW
        height = max(height, row_height * max(len(modalities), len(differences)))
    columns = 2 if differences else 1
    figure, panels = canvas(axes, 1, columns, height=0.9 + height, sharey=has_room)
    left = panels[0]
    if len(modalities) <= _MOST_SERIES:
        _by_reader(left, table, modalities, readers, first_series=0)
        _name_readers(left, readers, pitch)
    else:
        _means_alone(left, modalities, color="black", marker="D")
    _mark_goal(left, analysis, analysis.endpoints[label])
    left.set_xlabel(text(label))
    if differences:
        right = panels[1]
        if has_room:
            _by_reader(right, table, differences, readers, first_series=len(modalities))
        else:
            _means_alone(right, differences, color=MEANS_COLOUR, marker="h")
        _mark_nulls(right, analysis, analysis.endpoints[label])
        right.set_xlabel(f"difference in {text(label)}")
    for ax in panels:
        room_for_numbers(ax)
    return figure


def _chosen_label(analysis: Analysis, endpoint: str | None) -> str:
    labels = list(analysis.endpoints)
    if not endpoint:
        return labels[0]
    for label in labels:
        if label.casefold() == endpoint.casefold():
            return label
    raise InputError(f"{keyword('endpoint')}: the analysis has only {', '.join(labels)}")


def _by_reader(
    ax: Any, table: LongTable, means: list[Row], readers: list[str], first_series: int
) -> None:
    lines = 3 if len(means) <= _FEW_SERIES else 1  # or the legend would be taller than the panel
    labels = distinct_texts((mean.contrast for mean in means), _ROW_LETTERS, lines)
    for index, mean in enumerate(means):
        shift = (index - (len(means) - 1) / 2) * 0.7 / len(means)  # so that series do not overlap
        manner = style.marks(first_series + index)
        rows = table.readers(mean)
        placed = {place + shift: rows[name] for place, name in enumerate(readers) if name in rows}
        _estimates(ax, placed, linewidth=0.7, markersize=3, **manner)
        _means(ax, {len(readers) + 0.5 + shift: mean}, label=labels[index], **manner)
    ax.axhline(len(readers) - 0.25, color="0.8", linewidth=0.5)
    ax.set_ylim(len(readers) + 1.1, -0.6)


def _name_readers(ax: Any, readers: list[str], pitch: float) -> None:
    step = math.ceil(len(readers) / _MOST_LABELS)
    ticks = [*range(0, len(readers), step), len(readers) + 0.5]
    if pitch * step >= _WRAPPED_READER:
        names = distinct_texts(readers, _READER_LETTERS)
    else:
        names = distinct_texts(readers, _ROW_LETTERS, lines=1)
    ax.set_yticks(ticks, [*names[::step], "all readers"])
    ax.set_ylabel("reader")


def _means_alone(ax: Any, means: list[Row], **manner: Any) -> None:
    _means(ax, dict(enumerate(means)), **manner)
    ax.set_yticks(range(len(means)), _row_names(means))
    ax.set(ylabel="all readers", ylim=(len(means) - 0.4, -0.6))


def _row_names(means: list[Row]) -> list[str]:
    """A long difference gets a line for each modality, so that both can be read."""
    modalities = list(dict.fromkeys(name for mean in means for name in mean.modalities))
    shown = dict(zip(modalities, distinct_texts(modalities, _ROW_LETTERS, lines=1), strict=True))
    names = []
    for mean in means:
        minus = " - " if len(mean.contrast) <= _ROW_LETTERS else "\n- "
        names.append(minus.join(shown[modality] for modality in mean.modalities))
    return names


def _mark_goal(ax: Any, analysis: Analysis, endpoint: str) -> None:
    goal = analysis.hypotheses(endpoint).goal
    if goal is not None:
        ax.axvline(goal, linestyle="-.", label=f"goal of {goal:g}", gid=KEY, **_NULL_LINE)


def _mark_nulls(ax: Any, analysis: Analysis, endpoint: str) -> None:
    zero = ax.axvline(0, **_NULL_LINE)
    margin = analysis.hypotheses(endpoint).margin
    if margin is None:
        return
    if margin == 0:
        zero.set(label="margin of 0 (superiority)", gid=KEY)
        return
    worse = margin if analysis.request.is_lower_better(analysis.kind_of(endpoint)) else -margin
    ax.axvline(worse, linestyle="--", label=f"margin of {margin:g}", gid=KEY, **_NULL_LINE)
    if analysis.request.reference is None:
        ax.axvline(-worse, linestyle="--", **_NULL_LINE)


def _means(ax: Any, rows: dict[float, Row], **manner: Any) -> None:
    _estimates(ax, rows, linewidth=1.6, markersize=5, **manner)


def _estimates(ax: Any, rows: dict[float, Row], linewidth: float, **manner: Any) -> None:
    """Rows by their places along y. One line holds all their bars, since each line is slow."""
    xs: list[float] = []
    ys: list[float] = []
    for y, row in rows.items():
        if row.ci:
            xs += [*row.ci, math.nan]  # NaN parts two bars
            ys += [y, y, math.nan]
    ax.plot(xs, ys, color=manner["color"], linewidth=linewidth)
    ax.plot([row.estimate for row in rows.values()], list(rows), linestyle="none", **manner)
