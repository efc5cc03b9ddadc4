"""Figures in panels, and titles that belong to a whole figure."""

import functools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from support import TWO_MODALITIES, cli, predict, run

import mcsim
from mcsim import figures

METHODS = ["unbiased", "jackknife"]


@functools.cache
def compared():
    """One reader is too few for an analysis."""
    analysis = {"methods": METHODS}
    return run(TWO_MODALITIES, [1, 3, 4], [6, 9], [5, 8], analysis=analysis, replicates=100)


def legend(figure):
    (only,) = figure.legends
    assert not any(ax.get_legend() for ax in figure.axes)
    return [text.get_text() for text in only.get_texts()]


def test_each_panel_has_its_own_cells_on_one_scale():
    figure = figures.calibration(compared(), panels=["n0", "n1"], measures="coverage")
    assert legend(figure) == [*METHODS, "nominal", "cannot exist"]
    assert figure.get_suptitle().endswith("A - B, $K$ = 1")
    FigureCanvasAgg(figure).draw()
    places = [(n0, n1) for n0 in (6, 9) for n1 in (5, 8)]
    for ax, (n0, n1) in zip(figure.axes, places, strict=True):
        assert ax.get_title() == f"$N_0$ = {n0}, $N_1$ = {n1}"
        assert ax.get_ylim() == figure.axes[0].get_ylim()
        marks = ax.containers[1].lines[0]
        own = compared().coverage.sel(modality="A - B", n0=n0, n1=n1, estimator="jackknife")
        np.testing.assert_allclose(marks.get_ydata().astype(float), 100 * own.values.ravel())
        centres = marks.get_transform().transform(marks.get_xydata()[1:])
        assert all(ax.bbox.padded(-3).contains(*centre) for centre in centres)


def test_a_panel_without_a_possible_cell_says_so():
    blank, *others = figures.mean(compared(), panels="n_readers", along="n0").axes
    assert "no such study" in blank.texts[0].get_text() and blank.get_title() == "$N_R$ = 1"
    assert not any(ax.texts for ax in others)


def test_a_figure_stands_at_cells_that_exist():
    title = figures.terms(compared().sel(n_readers=[3, 1]), along="n0").axes[0].get_title()
    assert "$N_R$ = 3" in title


def test_the_title_of_several_panels_is_the_figures():
    result = predict(n_readers=[1, 2], n0=[4, 8], n1=[4, 8], name="mine")
    figure = figures.floors(result)
    assert figure.get_suptitle() == "mine" and figure.axes[0].get_title() == "$K$ = 1"
    left, _ = figures.page(1, 2, 3, title="mine")
    assert "mine" not in figures.terms(result, left).axes[0].get_title()


def test_no_tick_stands_at_a_part_of_a_reader():
    figure = figures.mean(predict(n_readers=list(range(1, 13))), along="n_readers")
    ticks = figure.axes[0].get_xticks()
    assert len(ticks) > 3 and not (ticks % 1).any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"panels": ["n0", "n1", "k"]}, "one axis or two"),
        ({"panels": "readers"}, "did you mean 'n_readers'"),
        ({"panels": "n0", "along": "n0"}, "an axis has one place"),
        ({"only": "calibraton"}, "did you mean 'calibration'"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.plot(compared(), **{"only": "calibration"} | options)


@pytest.mark.slow
def test_the_command_draws_every_figure_in_panels():
    mcsim.save(compared(), "r.nc")
    flags = "--panels", "n0,modality", "--where", "n0=9", "--measures", "coverage,interval_width"
    printed = cli("plot", "r.nc", "--format", "svg", *flags).stdout
    assert (
        "agreement, variance_by_n_readers, variance_by_n1, terms, calibration_coverage" in printed
    )
    assert "calibration_interval_width" in printed
