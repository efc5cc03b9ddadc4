"""The FROC curves of a study with marks."""

from typing import Any, Unpack

import numpy as np
from matplotlib.figure import Figure

from mcsim.errors import InputError
from mcsim.figures import style
from mcsim.figures.finishing import Look, canvas, key, styled
from mcsim.runs.results.kinds import ANALYSIS, require
from mcsim.studies.analysis import Analysis

_MOST_POINTS = 1000


def has_froc(analysis: Analysis) -> bool:
    marks = analysis.study.marks
    return marks is not None and not marks.is_forced and marks.n_lesions > 0


@styled
def froc(analysis: Analysis, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """The share of lesions found against false marks per case, for each reader and on average.

    A modality's mean curve averages its readers' points at each threshold.

    Parameters
    ----------
    analysis : Analysis
        From `mcsim.analyze`, of a list of marks.
    axes : matplotlib Axes, optional
        One to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> marked = mcsim.analyze("examples/marks.csv", truth="examples/lesions.csv")
    >>> figure = figures.froc(marked)
    """
    require(analysis, ANALYSIS)
    study = analysis.study
    if study.marks is None or not has_froc(analysis):
        raise InputError(f"{study.name}: an FROC curve needs a list of marks, with some lesions")
    figure, (ax,) = canvas(axes, height=3.0)
    for index, label in enumerate(style.distinct_texts(study.modalities, 24)):
        rows = study.batch.layout.rows_of(index)
        scores = np.unique(study.marks.score[np.isin(study.marks.row, rows)])
        kept = np.linspace(0, len(scores) - 1, min(len(scores), _MOST_POINTS)).round().astype(int)
        cuts = np.append(scores[kept], np.inf)[::-1]
        curves = np.array([study.marks.froc(row, cuts) for row in rows])
        for false_marks, found in curves:
            ax.plot(false_marks, found, linewidth=0.4, alpha=0.4, **style.line(index))
        mean = np.average(curves, axis=0, weights=analysis.row_weights[rows])
        ax.plot(*mean, linewidth=1.6, label=label, **style.line(index))
    key(ax, "a reader's curve", linewidth=0.4, alpha=0.6)
    ax.set(xlabel="false marks per case", ylabel="share of lesions found", ylim=(0, 1.01))
    ax.set_xlim(left=-0.01 * ax.get_xlim()[1])
    ax.set_title(style.source_title(analysis["source"]))
    return figure
