"""Figures of a real study."""

from typing import Any, Unpack

import numpy as np
from matplotlib.figure import Figure

from mcsim.errors import InputError
from mcsim.figures import style
from mcsim.figures.expansion_terms import stack_terms
from mcsim.figures.finishing import KEY, Look, canvas, key, legend_beside, styled
from mcsim.figures.fitted_curves import FPF, fits, from_corner
from mcsim.figures.forest_plot import forest
from mcsim.figures.free_response import froc, has_froc
from mcsim.figures.reads_map import reads
from mcsim.figures.style import source_title, text
from mcsim.figures.ticks import named_places
from mcsim.runs.results.kinds import ANALYSIS, require
from mcsim.stats.theory.terms import SEVEN
from mcsim.studies.analysis import Analysis
from mcsim.studies.long_table import MERIT, Row
from mcsim.studies.roc_table import curves_of, require_both_truths

_LONGEST_LABEL = 24
_FEW_BARS = 3
_MOST_BARS_IN_A_COLUMN = 6
_MODALITY_LETTERS = 20
_BAR = 0.135  # inches, which an upright name needs
_BESIDE_THE_BARS = 1.7  # inches


def has_points(analysis: Analysis) -> bool:
    """Whether its ROC figure has operating points."""
    return {"sensitivity", "specificity"} <= set(analysis.table.rates)


def has_curves(analysis: Analysis) -> bool:
    """Whether its ROC figure has curves. Those of yes-or-no reads add nothing to their points."""
    return not (analysis.study.is_binary and has_points(analysis))


def _curves(ax: Any, analysis: Analysis, index: int, label: str) -> None:
    curves, mean = curves_of(analysis, index, FPF)
    manner = style.line(index)
    for curve in curves:
        ax.plot(*from_corner(curve), linewidth=0.4, alpha=0.4, **manner)
    if analysis.shows_merit:
        value = analysis.table.mean(MERIT, analysis.study.modalities[index]).estimate
        is_short = len(analysis.estimand.label) <= _LONGEST_LABEL
        label += f": {text(analysis.estimand.label)} {value:.3f}" if is_short else f": {value:.3f}"
    ax.plot(*from_corner(mean), linewidth=1.6, label=label, **manner)


def _operating_points(ax: Any, analysis: Analysis, index: int, label: str | None) -> None:
    table = analysis.table
    sensitivity = table.mean("sensitivity", analysis.study.modalities[index])
    specificity = table.mean("specificity", analysis.study.modalities[index])
    tpf = np.array([row.estimate for row in table.readers(sensitivity).values()], float)
    fpf = 1 - np.array([row.estimate for row in table.readers(specificity).values()], float)
    manner = style.marks(index) | {"linestyle": "none", "clip_on": False}
    ax.plot(fpf, tpf, markersize=2.5, markerfacecolor="white", markeredgewidth=0.6, **manner)
    assert specificity.estimate is not None and sensitivity.estimate is not None
    x = 1 - specificity.estimate
    y = sensitivity.estimate
    ax.plot(x, y, markersize=5, label=label, zorder=4, **manner)
    if specificity.ci and sensitivity.ci:
        across = [1 - end for end in specificity.ci]
        xs = [*across, np.nan, x, x]  # NaN parts the two bars
        ys = [y, y, np.nan, *sensitivity.ci]
        ax.plot(xs, ys, color=manner["color"], linewidth=0.7)


def _shade_range(ax: Any, analysis: Analysis) -> None:
    low, high = analysis.estimand.fpf_range
    if low == high:
        label = f"false-positive fraction {low:g}"
        ax.axvline(low, color="0.6", linewidth=0.6, zorder=-1, label=label, gid=KEY)
    elif (low, high) != (0, 1):
        label = f"range of the {text(analysis.estimand.label, 32)}"
        ax.axvspan(low, high, color="0.92", linewidth=0, zorder=-1, label=label, gid=KEY)


@styled
def roc(analysis: Analysis, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """Each modality's mean ROC curve over its readers' own, with any operating points.

    The curve is that of the figure of merit. If the merit measures only a part, that is shaded.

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
    require_both_truths(analysis)
    figure, (ax,) = canvas(axes, height=3.4)
    for index, label in enumerate(style.distinct_texts(analysis.study.modalities, 24)):
        if has_curves(analysis):
            _curves(ax, analysis, index, label)
        if has_points(analysis):
            _operating_points(ax, analysis, index, None if has_curves(analysis) else label)
    if has_points(analysis):
        point = {"marker": "o", "linestyle": "none"}
        key(ax, "mean operating point", markersize=5, **point)
        key(ax, "a reader's point", markersize=2.5, markerfacecolor="white", **point)
    if has_curves(analysis):
        key(ax, "a reader's curve", linewidth=0.4, alpha=0.6)
        _shade_range(ax, analysis)
    if not analysis.estimand.needs_marks:  # for which the diagonal is not chance
        ax.plot([0, 1], [0, 1], color="0.7", linewidth=0.5, zorder=0)
    across, up = analysis.estimand.curve_axes
    ax.set(xlabel=across, ylabel=up, aspect=1)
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
    if not analysis.shows_expansion:
        label = next(iter(analysis.endpoints))
        raise InputError(f"this needs an analysis of the AUC, since {label} lacks these terms")
    rows = analysis.table.contrasts(MERIT)
    figure, (ax,) = canvas(axes, height=2.9, wide=len(rows) > _MOST_BARS_IN_A_COLUMN)
    if axes is None:
        figure.set_figwidth(max(figure.get_figwidth(), _BESIDE_THE_BARS + _BAR * len(rows)))
    by_term = np.array([[row.contributions[name] for row in rows] for name in SEVEN.names], float)
    x = np.arange(len(rows))
    stack_terms(ax, x, dict(zip(SEVEN.names, np.nan_to_num(by_term), strict=True)))
    ax.plot(x, by_term.sum(axis=0), "D", color="black", markerfacecolor="white", label="estimate")
    ax.axhline(0, color="black", linewidth=0.6)
    named_places(ax, _bar_names(analysis, rows))
    ax.set_xlabel("modality, or difference of two" if len(rows) > 1 else "modality")
    ax.set_ylabel(f"variance of {text(analysis.estimand.label)}")
    ax.set_title(source_title(analysis["source"]))
    legend_beside(ax)
    return figure


def _bar_names(analysis: Analysis, rows: list[Row]) -> list[str]:
    """Among many bars, a long difference is cut so that both its modalities can be told."""
    if len(rows) <= _FEW_BARS:
        return [row.contrast for row in rows]
    modalities = analysis.study.modalities
    short = dict(zip(modalities, style.shortened(modalities, _MODALITY_LETTERS), strict=True))
    return [" - ".join(short[name] for name in row.modalities) for row in rows]


def forest_names(analysis: Analysis) -> dict[str, str]:
    """For each endpoint, the name of its forest plot."""
    first, *others = analysis.endpoints
    return {first: "forest"} | {label: f"forest_{analysis.endpoints[label]}" for label in others}


def of_analysis(analysis: Analysis) -> dict[str, Figure]:
    """The figures that suit an analysis, by name."""
    return of_estimates(analysis) | {"reads": reads(analysis)}


def of_estimates(analysis: Analysis, **look: Unpack[Look]) -> dict[str, Figure]:
    """The figures of what an analysis found, by name."""
    drawn = {}
    if analysis.has_curve:
        drawn["roc"] = roc(analysis, **look)
    if has_froc(analysis):
        drawn["froc"] = froc(analysis, **look)
    if analysis.fits:
        drawn["fits"] = fits(analysis, **look)
    if analysis.shows_expansion:
        drawn["variance"] = study_variance(analysis, **look)
    for label, name in forest_names(analysis).items():
        drawn[name] = forest(analysis, endpoint=label, **look)
    return drawn
