"""Figures of a real study."""

from typing import Any, Unpack

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from mcsim.errors import InputError
from mcsim.figures import style
from mcsim.figures.expansion_terms import stack_terms
from mcsim.figures.finishing import Look, canvas, key, legend_beside, styled
from mcsim.figures.forest_plot import forest
from mcsim.figures.style import source_title, text
from mcsim.figures.ticks import named_places
from mcsim.runs.results.kinds import ANALYSIS, require
from mcsim.stats.theory.terms import THIRTEEN
from mcsim.studies.analysis import Analysis
from mcsim.studies.endpoints import contrasts, endpoints

_FPF = np.linspace(0, 1, 1001)
_MOST_COLUMNS = 2000


def _curve(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The true-positive fraction at each of _FPF."""
    both = [np.sort(scores[~np.isnan(scores)]) for scores in (absent, present)]
    cuts = np.unique(np.concatenate(both))[::-1]
    fpf, tpf = (np.append(0, 1 - np.searchsorted(scores, cuts) / len(scores)) for scores in both)
    return np.interp(_FPF, fpf, tpf)


def _operating_points(ax: Any, entry: Any, index: int, label: str | None) -> None:
    readers, manner = (
        entry["readers"].values(),
        style.marks(index) | {"linestyle": "none", "clip_on": False},
    )
    own = np.array([(1 - reader["specificity"], reader["sensitivity"]) for reader in readers])
    ax.plot(*own.T, markersize=2.5, markerfacecolor="white", markeredgewidth=0.6, **manner)
    x, y = own.mean(axis=0)
    ax.plot(x, y, markersize=5, label=label, zorder=4, **manner)
    across, up = entry["specificity"]["ci"], entry["sensitivity"]["ci"]
    if across and up:
        bars = [1 - across[0], 1 - across[1], np.nan, x, x], [y, y, np.nan, *up]
        ax.plot(*bars, color=manner["color"], linewidth=0.7)


@styled
def roc(analysis: Analysis, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """Each modality's mean empirical ROC curve over its readers' own, with any operating points.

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
    >>> figure = figures.roc(analysis)
    """
    require(analysis, ANALYSIS)
    if len(analysis.study.truths) < 2:
        raise InputError("an ROC curve needs cases of both truths")
    figure, (ax,) = canvas(axes, height=3.4)
    batch, layout, found = analysis.study.batch, analysis.study.batch.layout, endpoints(analysis)
    curves = np.array([_curve(*row) for row in zip(batch.absent, batch.present, strict=True)])
    x, curves = np.append(0, _FPF), np.pad(curves, [(0, 0), (1, 0)])
    for index, (name, entry) in enumerate(analysis["modalities"].items()):
        rows, manner, label = layout.modality == index, style.line(index), text(name, 24)
        if not analysis.study.is_binary:
            ax.plot(x, curves[rows].T, linewidth=0.4, alpha=0.4, **manner)
            mean = np.average(curves[rows], axis=0, weights=layout.share[rows])
            label += f": AUC {entry['auc']:.3f}" if "AUC" in found else ""
            ax.plot(x, mean, linewidth=1.6, label=label, **manner)
        if "sensitivity" in entry:
            _operating_points(ax, entry, index, label if analysis.study.is_binary else None)
    if analysis.cut is not None:
        key(ax, "mean operating point", marker="o", markersize=5, linestyle="none")
        key(
            ax,
            "a reader's point",
            marker="o",
            markersize=2.5,
            markerfacecolor="white",
            linestyle="none",
        )
    if not analysis.study.is_binary:
        key(ax, "a reader's curve", linewidth=0.4, alpha=0.6)
    ax.plot([0, 1], [0, 1], color="0.7", linewidth=0.5, zorder=0)
    ax.set(xlabel="false-positive fraction", ylabel="true-positive fraction", aspect=1)
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01), title=source_title(analysis["source"]))
    return figure


@styled
def study_variance(analysis: Analysis, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """What each of the seven terms adds to the variance, for the study as it was designed.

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
    >>> figure = figures.study_variance(analysis)
    """
    require(analysis, ANALYSIS)
    if "AUC" not in endpoints(analysis):
        raise InputError("this needs an analysis of the AUC, since only the AUC has these terms")
    figure, (ax,) = canvas(axes, height=2.9)
    entries = contrasts(analysis)
    terms = np.nan_to_num(np.array([entry["contributions"] for entry in entries.values()], float))
    x = np.arange(len(entries))
    stack_terms(ax, x, dict(zip(THIRTEEN.names, np.transpose(terms), strict=False)))
    variances = np.array([entry["contributions"] for entry in entries.values()], float).sum(axis=1)
    ax.plot(x, variances, "D", color="black", markerfacecolor="white", label="estimate")
    ax.axhline(0, color="black", linewidth=0.6)
    named_places(ax, list(entries))
    ax.set(ylabel="variance of AUC", title=source_title(analysis["source"]))
    legend_beside(ax)
    return figure


@styled
def reads(analysis: Analysis, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """A map of who read what. Cases that the same readers read lie together.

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
    study, layout = analysis.study, analysis.study.batch.layout
    units = len(layout.readings)
    figure, (ax,) = canvas(axes, height=min(0.9 + 0.13 * units, 6), wide=True)
    by_truth = [np.logical_or.reduceat(read, layout.first_row) for read in layout.read]
    cells = np.hstack(
        [code * read[:, np.lexsort(~read[::-1])] for code, read in enumerate(by_truth, 1)]
    )
    shades = {"not read": "white", "signal absent": "#A6CEE3", "signal present": style.COLOURS[0]}
    shown = cells[:, :: -(-cells.shape[1] // _MOST_COLUMNS)]
    manner = {"vmin": 0, "vmax": 2, "aspect": "auto", "interpolation": "nearest"}
    ax.imshow(
        shown,
        ListedColormap([*shades.values()]),
        extent=(0, cells.shape[1], units - 0.5, -0.5),
        **manner,
    )
    modality, step = layout.modality[layout.first_row], -(-units // 40)
    ax.hlines(np.flatnonzero(np.diff(modality)) + 0.5, 0, cells.shape[1], "black", linewidth=0.8)
    names = [
        text(f"{study.modalities[m]} / " * (layout.n_modalities > 1) + study.readers[r], 36)
        for m, r in zip(modality, layout.unit_reader, strict=True)
    ]
    ax.set_yticks(range(0, units, step), names[::step])
    ax.spines[:].set_visible(True)
    ax.set_xlabel("cases")
    for name, shade in shades.items():
        key(
            ax,
            name,
            marker="s",
            markersize=6,
            markerfacecolor=shade,
            markeredgewidth=0.5,
            linestyle="none",
        )
    return figure


def of_analysis(analysis: Analysis, **look: Unpack[Look]) -> dict[str, Figure]:
    """The figures that suit it."""
    found = list(endpoints(analysis))
    drawn = {"roc": roc(analysis, **look)} if len(analysis.study.truths) == 2 else {}
    drawn |= {"variance": study_variance(analysis, **look)} if "AUC" in found else {}
    for index, endpoint in enumerate(found):
        drawn[f"forest_{endpoint}" if index else "forest"] = forest(
            analysis, endpoint=endpoint, **look
        )
    return drawn | {"reads": reads(analysis, **look)}
