"""The forest plot of a real study."""

from typing import Any, Unpack

from matplotlib.figure import Figure

from mcsim.errors import InputError, keyword
from mcsim.figures import style
from mcsim.figures.finishing import KEY, Look, canvas, styled
from mcsim.figures.style import GREY, text
from mcsim.runs.results.kinds import ANALYSIS, require
from mcsim.studies.analysis import Analysis
from mcsim.studies.endpoints import Row, endpoints

_MOST_SERIES = len(style.COLOURS)
_MOST_LABELS = 50
_TALLEST = 7.5  # inches, unless every row has a name
_NAMED_ROW = 0.2  # inches


@styled
def forest(
    analysis: Analysis, axes: Any = None, *, endpoint: str | None = None, **look: Unpack[Look]
) -> Figure:
    """Each reader's estimate and interval over their mean: by modality, and by difference.

    Where there are too many to tell apart, a panel gives each one's mean a row of its own.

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
    found = endpoints(analysis)
    names = {name.casefold(): name for name in found}
    if (endpoint := names.get((endpoint or next(iter(found))).casefold())) is None:
        raise InputError(f"{keyword('endpoint')}: the analysis has only {', '.join(found)}")
    modalities = {name: row for name, row in found[endpoint].items() if not row.is_difference}
    differences = {name: row for name, row in found[endpoint].items() if row.is_difference}
    readers = [
        reader
        for reader in analysis.study.readers
        if any(reader in row.readers for row in modalities.values())
    ]
    has_room = len(modalities) + len(differences) <= _MOST_SERIES
    pitch = min(0.1 + 0.06 * len(modalities), _TALLEST / (len(readers) + 2))
    height = pitch * (len(readers) + 1.5)
    if not has_room:
        height = max(height, _NAMED_ROW * max(len(modalities), len(differences)))
    columns = 2 if differences else 1
    figure, panels = canvas(axes, 1, columns, height=0.9 + height, sharey=has_room)
    if len(modalities) <= _MOST_SERIES:
        _by_reader(panels[0], modalities, readers, first_series=0)
        _name_readers(panels[0], readers)
    else:
        _means_alone(panels[0], modalities)
    panels[0].set_xlabel(text(endpoint))
    for ax in panels[1:]:
        if has_room:
            _by_reader(ax, differences, readers, first_series=len(modalities))
        else:
            _means_alone(ax, differences)
        _mark_nulls(ax, analysis)
        ax.set_xlabel(f"difference in {text(endpoint)}")
    return figure


def _by_reader(ax: Any, rows: dict[str, Row], readers: list[str], first_series: int) -> None:
    for index, (name, row) in enumerate(rows.items()):
        shift = (index - (len(rows) - 1) / 2) * 0.7 / len(rows)
        manner = style.marks(first_series + index)
        for place, reader in enumerate(readers):
            if reader in row.readers:
                _estimate(ax, place + shift, *row.readers[reader], 0.7, markersize=3, **manner)
        _mean(ax, len(readers) + 0.5 + shift, row, label=text(name, 28), **manner)
    ax.axhline(len(readers) - 0.25, color="0.8", linewidth=0.5)
    ax.set_ylim(len(readers) + 1.1, -0.6)


def _name_readers(ax: Any, readers: list[str]) -> None:
    step = -(-len(readers) // _MOST_LABELS)
    ticks = [*range(0, len(readers), step), len(readers) + 0.5]
    ax.set_yticks(ticks, [*(text(reader, 18) for reader in readers[::step]), "all readers"])
    ax.set_ylabel("reader")


def _means_alone(ax: Any, rows: dict[str, Row]) -> None:
    for place, row in enumerate(rows.values()):
        _mean(ax, place, row, color="black", marker="D")
    ax.set_yticks(range(len(rows)), [text(name, 32, lines=1) for name in rows])
    ax.set(ylabel="mean over readers", ylim=(len(rows) - 0.4, -0.6))


def _mark_nulls(ax: Any, analysis: Analysis) -> None:
    manner = {"color": GREY, "linewidth": 0.6, "zorder": 0}
    ax.axvline(0, **manner)
    if margin := analysis["settings"]["margin"]:
        ax.axvline(-margin, linestyle="--", label="margin", gid=KEY, **manner)
        if analysis["settings"]["reference"] is None:
            ax.axvline(margin, linestyle="--", **manner)


def _mean(ax: Any, y: float, row: Row, **manner: Any) -> None:
    _estimate(ax, y, row.test["estimate"], row.test["ci"], 1.6, markersize=5, **manner)


def _estimate(ax: Any, y: float, value: float, ci: Any, linewidth: float, **manner: Any) -> None:
    ax.plot(ci or [], [y, y] if ci else [], color=manner["color"], linewidth=linewidth)
    ax.plot(value, y, linestyle="none", **manner)
