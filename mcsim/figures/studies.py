"""Figures of a real study, and of the next one's size."""

import re
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import style
from mcsim.figures.expansion import stack_terms
from mcsim.figures.style import canvas, styled, text
from mcsim.planning.result import aim
from mcsim.results.kinds import ANALYSIS, SIZING, require
from mcsim.studies.result import Analysis
from mcsim.studies.summary import contrasts
from mcsim.theory.expansion import THIRTEEN_NAMES

_FPF = np.linspace(0, 1, 1001)


def _title(source: str) -> str:
    return text(re.sub(r"^.*[/\\](?=.+\.\w+)", "", source), 44)  # a file without its folders


def _curve(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The true-positive fraction at each of _FPF."""
    both = [np.sort(scores[~np.isnan(scores)]) for scores in (absent, present)]
    cuts = np.unique(np.concatenate(both))[::-1]
    fpf, tpf = (np.append(0, 1 - np.searchsorted(scores, cuts) / len(scores)) for scores in both)
    return np.interp(_FPF, fpf, tpf)


@styled
def roc(analysis: Analysis, axes: Any = None) -> Figure:
    """Each modality's mean empirical ROC curve, over its readers' own.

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
    figure, (ax,) = canvas(axes, height=3.6)
    batch, layout = analysis.study.batch, analysis.study.batch.layout
    curves = np.array([_curve(*row) for row in zip(batch.absent, batch.present, strict=True)])
    x, curves = np.append(0, _FPF), np.pad(curves, [(0, 0), (1, 0)])
    for index, (name, entry) in enumerate(analysis["modalities"].items()):
        rows, look = layout.modality == index, style.line(index)
        ax.plot(x, curves[rows].T, linewidth=0.4, alpha=0.4, **look)
        mean = np.average(curves[rows], axis=0, weights=layout.share[rows])
        ax.plot(x, mean, linewidth=1.6, label=f"{text(name, 24)}: AUC {entry['auc']:.3f}", **look)
    ax.plot([0, 1], [0, 1], color="0.7", linewidth=0.5, zorder=0)
    ax.set(xlabel="false-positive fraction", ylabel="true-positive fraction", aspect=1)
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01), title=_title(analysis["source"]))
    ax.legend(loc="lower right")
    return figure


@styled
def study_variance(analysis: Analysis, axes: Any = None) -> Figure:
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
    figure, (ax,) = canvas(axes, height=2.9)
    entries = contrasts(analysis)
    terms = np.nan_to_num(np.array([entry["contributions"] for entry in entries.values()], float))
    x = np.arange(len(entries))
    stack_terms(ax, x, dict(zip(THIRTEEN_NAMES, np.transpose(terms), strict=False)))
    variances = np.array([entry["variance"] for entry in entries.values()], float)
    ax.plot(x, variances, "D", color="black", markerfacecolor="white", label="estimate")
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set_xticks(x, [text(name, 11) for name in entries], rotation=90 * (len(x) > 4))
    ax.set(ylabel="variance of AUC", title=_title(analysis["source"]))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), reverse=True, handlelength=1.3)
    return figure


@styled
def power(sizing: xr.Dataset, axes: Any = None) -> Figure:
    """Contours of power or width over readers and cases, with the cases needed.

    Parameters
    ----------
    sizing : Sizing
        From `mcsim.size`.
    axes : matplotlib Axes, optional
        One to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.power(mcsim.size(analysis, effect=0.05))
    """
    require(sizing, SIZING)
    figure, (ax,) = canvas(axes, height=3)
    measure, cases, readers = sizing.attrs["measure"], sizing["n_cases"], sizing["n_readers"]
    values = sizing[measure].values
    if min(values.shape) > 1 and np.ptp(values) > 1e-6:
        levels = np.linspace(0, 1, 11) if measure == "power" else 8
        shades = "cividis" if measure == "power" else "cividis_r"
        filled = ax.contourf(cases, readers, values, levels, cmap=shades)
        ax.contour(filled, colors="white", linewidths=0.3)
    else:
        filled = ax.scatter(*np.meshgrid(cases, readers), 90, values, marker="s", cmap="cividis")
    figure.colorbar(filled, ax=ax, label="interval width" if measure == "width" else measure)
    style.log_axis(ax.xaxis, cases, ticks=True)
    ax.set_xlim(ax.get_xlim())
    ax.yaxis.get_major_locator().set_params(integer=True)
    look = {"color": "black", "markerfacecolor": "white", "linewidth": 1.2}
    ax.plot(sizing["cases_needed"], readers, "o-", **look)
    goal = f"line: {measure} {sizing.attrs['target']:g}"
    goal = text(f"{goal} {aim(sizing)}" if measure == "power" else goal, 44)
    ax.set(xlabel="cases", ylabel="readers", title=f"{_title(sizing.attrs['name'])}\n{goal}")
    return figure
