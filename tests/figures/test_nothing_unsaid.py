"""A figure draws every series and name whole, or says what it leaves out."""

import itertools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from support import NORMAL, TWO_MODALITIES, predict, run

from mcsim import figures


def with_modalities(names):
    return NORMAL | {"modalities": dict.fromkeys(names, TWO_MODALITIES["modalities"]["A"])}


def test_series_and_bars_are_all_drawn_or_counted():
    top, _ = figures.variance(predict(with_modalities("ABC"), [2, 3])).axes
    assert {"A", "B", "C", "A - B", "A - C", "B - C"} < set(top.get_legend_handles_labels()[1])
    assert "only" not in top.get_title()
    top, _ = figures.variance(predict(with_modalities("ABCD"), [2, 3])).axes
    assert "only 6 of 10 modalities and differences" in top.get_title()
    many = predict(n_readers=list(range(1, 23)), n0=[4, 8])
    assert "only 11 of 22 numbers of readers" in figures.terms(many).axes[0].get_title()
    assert "only 5 of 22" in figures.mean(many, along="n0", by="n_readers").axes[0].get_title()


@pytest.mark.lengthy
def test_calibration_along_named_cells():
    designs = [{"groups": 2}, {"crossover": True}, {"missing": 0.1}, {"paired_readers": False}, {}]
    result = run(
        with_modalities("ABC"),
        6,
        axes={"cells": [{"design": design} for design in designs]},
        analysis={"methods": ["unbiased", "jackknife"]},
        replicates=32,
    )
    figure = figures.calibration(result, measures=["coverage", "omnibus_rejection_rate"])
    FigureCanvasAgg(figure).draw()
    left, right = figure.axes
    assert "A - B" in figure.get_suptitle()
    assert "only the first of 3 differences" in figure.get_suptitle()
    assert right.get_ylabel() == "omnibus rejections, %"

    names = left.get_xticklabels()
    assert [name.get_text().replace("\n", " ") for name in names] == list(result["cell"].values)
    boxes = [name.get_window_extent() for name in names]
    assert not any(one.overlaps(other) for one, other in itertools.pairwise(boxes))

    marks = [container.lines[0] for container in left.containers]
    expected = result["coverage"].sel(modality="A - B", estimator="unbiased").values.ravel()
    np.testing.assert_allclose(marks[0].get_ydata().astype(float), 100 * expected)
    first, second = (mark.get_transform().transform((0, 90))[0] for mark in marks)
    assert (second - first) * 72 / figure.dpi > marks[0].get_markersize()
