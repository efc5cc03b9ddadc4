"""The figures of a real study with many readers, many modalities or long names."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from support import made_up_study

import mcsim
from mcsim import figures
from mcsim.figures.reads_map import reads_by_page

LONG = "contrast-enhanced digital breast tomosynthesis, protocol "


def analysed(modalities, readers=2, prefix="", **options):
    names = {f"{prefix}{number}": 1 for number in range(1, modalities + 1)}
    study = made_up_study(names, readers=readers, cases=6)
    return mcsim.analyze(study.assign(reader=prefix + study.reader), **options)


def words(texts):
    return [text.get_text() for text in texts]


def assert_apart(figure, texts):
    FigureCanvasAgg(figure).draw()
    boxes = [text.get_window_extent() for text in texts]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.lengthy
@pytest.mark.parametrize(("modalities", "prefix"), [(3, LONG), (5, ""), (5, LONG), (9, "")])
def test_every_bar_of_the_variance_has_a_name_of_its_own(modalities, prefix):
    figure = figures.study_variance(analysed(modalities, prefix=prefix))
    FigureCanvasAgg(figure).draw()
    names = figure.axes[0].get_xticklabels()
    assert len(set(words(names))) == modalities * (modalities + 1) // 2
    assert [digit for digit in names[-1].get_text() if digit.isdigit()] == [
        str(modalities - 1),
        str(modalities),
    ]
    assert_apart(figure, names)


@pytest.mark.parametrize("modalities", [3, 5, 7])
def test_the_panels_of_a_forest_share_no_colour(modalities):
    left, right = (
        {to_hex(line.get_color()) for line in ax.lines if line.get_linestyle() == "None"}
        for ax in figures.forest(analysed(modalities)).axes
    )
    assert left and right and not left & right


def test_long_names_of_readers_do_not_overprint_in_a_forest():
    figure = figures.forest(analysed(2, readers=8, prefix=LONG))
    assert_apart(figure, figure.axes[0].get_yticklabels())


def marked(ax):
    """By their names in the legend, where the vertical lines stand."""
    upright = [line for line in ax.lines if line.get_transform() is not ax.transData]
    named = words(ax.get_legend().get_texts())
    return {line.get_label(): line.get_xdata()[0] for line in upright if line.get_label() in named}


@pytest.mark.parametrize(
    ("margin", "line"), [(0.1, {"margin of 0.1": -0.1}), (0, {"margin of 0 (superiority)": 0})]
)
def test_a_forest_marks_the_margin(margin, line):
    _, right = figures.forest(analysed(2, margin=margin)).axes
    assert marked(right) == line


def test_a_forest_marks_the_goal_of_its_own_endpoint():
    analysis = analysed(1, threshold=0.5, goal={"sensitivity": 0.6, "specificity": 0.7})
    assert marked(figures.forest(analysis, endpoint="specificity").axes[0]) == {"goal of 0.7": 0.7}


@pytest.mark.parametrize("prefix", ["", LONG])
def test_every_row_of_the_map_names_its_reader_under_its_modality(prefix):
    figure = figures.reads(analysed(2, readers=30, prefix=prefix))
    (ax,) = figure.axes
    names = ax.get_yticklabels()
    assert [name.rpartition("R")[2] for name in words(names)] == 2 * [str(n) for n in range(30)]
    assert [(name[:8], name[-1]) for name in words(ax.texts)] == [
        ("modality", "1"),
        ("modality", "2"),
    ]
    assert_apart(figure, [*names, *ax.texts])


def test_the_map_shows_who_read_which_cases():
    study = made_up_study({"A": 1, "B": 1}, readers=2, cases=4)
    is_skipped = (study.modality == "B") & (study.reader == "R1") & study.case.isin([0, 5, 6])
    first, second = figures.reads(mcsim.analyze(study[~is_skipped])).axes[0].images
    assert first.get_array().tolist() == 2 * [[1, 1, 1, 1, 2, 2, 2, 2]]
    assert second.get_array()[1].tolist() == [1, 1, 1, 0, 2, 2, 0, 0]


def test_a_tall_map_comes_in_parts_that_fit_a_page_and_lose_no_row():
    study = analysed(2, readers=70).study
    parts = reads_by_page(study)
    assert max(part.get_figheight() for part in parts) * 8 / 7 < 10  # inches, at 8 points
    names = [name for part in parts for name in words(part.axes[0].get_yticklabels())]
    assert names == 2 * study.readers


def test_the_map_of_an_outcome_speaks_of_no_truth():
    study = analysed(2).study
    (figure,) = reads_by_page(replace(study, outcome="seconds", truth=np.zeros_like(study.truth)))
    assert words(figure.axes[0].get_legend().get_texts()) == ["not read", "read"]
    assert "truth" not in figure.axes[0].get_xlabel()
