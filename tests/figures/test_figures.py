import itertools
import json
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from support import NORMAL, ROOT, TWO_MODALITIES, made_up_study, predict, run, write

import mcsim
from mcsim import figures
from mcsim.figures.style import SETTINGS
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.estimand import BuiltInEstimand

USUAL = {"agreement", "terms", "coefficients", "bounds"}
RESULTS = {
    "one cell": (lambda: run(), USUAL),
    "one axis": (lambda: run(k=[4, 1, 2]), USUAL | {"variance_by_k"}),
    "no variance": (
        lambda: run({"cases": {"separation": 1, "variance": 0}}, [1, 2]),
        USUAL | {"variance_by_n_readers"},
    ),
    "predictions": (lambda: predict(n0=[2, 9]), USUAL - {"agreement"} | {"variance_by_n0"}),
    "pairs": (
        lambda: run(axes={"noise.variance": [1, [1, 2]]}),
        USUAL | {"variance_by_noise_variance", "mean_by_noise_variance"},
    ),
    "merit": (
        lambda: run(n0=[2, 9], merit={"kind": "specificity", "threshold": 1}, decompose=True),
        {"agreement", "terms", "variance_by_n0", "decomposition"},
    ),
    "analysed": (
        lambda: run(TWO_MODALITIES, analysis=True, replicates=500),
        USUAL | {"calibration"},
    ),
}


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
@pytest.mark.parametrize("name", RESULTS)
@pytest.mark.slow
def test_any_result_gets_a_suitable_set(name):
    make, expected = RESULTS[name]
    assert set(mcsim.plot(make(), "out", ["svg"])) == expected
    assert {path.stem for path in Path("out").iterdir()} == expected


def drawn_curve(ax):
    return max((line.get_data() for line in ax.lines), key=lambda data: len(data[0]))


def test_figures_show_the_results_numbers_on_the_callers_axes():
    result, own = run(n_readers=[1, 2, 4]), Figure()
    top, bottom, bars = own.subplots(3)
    assert figures.variance(result, [top, bottom]) is own
    assert np.interp([1, 2, 4], *drawn_curve(top)) == pytest.approx(result.ten_term.values.ravel())
    assert np.array(top.containers[0].lines[0].get_ydata(), float) == pytest.approx(
        result["variance"].values.ravel()
    )
    figures.terms(result, bars)
    heights = np.reshape([bar.get_height() for bar in bars.patches], (10, 3))
    assert heights.sum(axis=0) == pytest.approx(result.ten_term.values.ravel())
    with pytest.raises(mcsim.InputError, match="needs 2 axes"):
        figures.variance(result, top)


def test_a_users_text_stays_text():
    model = NORMAL | {"modalities": {"_old": {}, r"$\new$": {}}}
    result = run(model, [1, 2], name=r"$5 or $\nonsense{ <b>")
    paths = figures.save(figures.variance(result), "figure")
    assert [path.read_bytes()[:4] for path in paths] == [b"%PDF", b"<?xm", b"\x89PNG"]
    drawn = paths[1].read_text()
    assert all(text in drawn for text in (r"$5 or $\nonsense{ &lt;b&gt;", "_old<", r">$\new$<"))


def test_a_result_that_lacks_what_a_figure_needs_is_refused():
    for draw, result in [
        (figures.decomposition, run()),
        (figures.calibration, run()),
        (figures.terms, run().squeeze()),
    ]:
        with pytest.raises(mcsim.InputError, match="this needs"):
            draw(result)


def test_a_sweep_over_whole_cases_is_not_taken_for_a_size():
    cases = [{"separation": separation, "variance": 1} for separation in (1, 2)]
    top, bottom = figures.variance(run(axes={"model.cases": cases}), along="cases").axes
    assert bottom.get_xlabel() == "cases"
    assert "floor" not in [text.get_text() for text in top.get_legend().get_texts()]


@pytest.mark.parametrize(
    "axis, values", [("n0", [2, 40]), ("n_readers", [1, 9]), ("cases.separation", [0, 4])]
)
def test_between_the_cells_the_line_is_the_formula(axis, values):
    x, y = drawn_curve(figures.variance(predict(axes={axis: values})).axes[0])
    between = predict(axes={axis: [3]}).ten_term.item()
    assert np.interp(3, x, y) == pytest.approx(between, rel=1e-3)
    assert np.interp(3, x[[0, -1]], y[[0, -1]]) != pytest.approx(between, rel=0.1)


def test_listed_cells_are_drawn_beside_an_axis_of_prevalence():
    sweep = {"cells": [{"n_cases": 20}, {"n_cases": 40}], "n_readers": 2, "prevalence": [0.3, 0.5]}
    _, bottom = figures.variance(mcsim.predict({"model": NORMAL, "sweep": sweep})).axes
    assert bottom.get_xlabel() == "cell"


class TopShare(BuiltInEstimand):
    kind: str = "top_share"

    def values(self, absent, present):
        return (present > absent.max(axis=0)).mean(axis=0)


def mean_gap(absent, present):
    return present.mean(axis=-1) - absent.mean(axis=-1)


def auc(absent, present):
    """It has a built-in's name, and none of its traits."""
    return mean_gap(absent, present)


auc.title = "signed gap"


@pytest.mark.parametrize(
    ("merit", "name"),
    [
        (None, "AUC"),
        ({"kind": "top_share"}, "top share"),
        (mean_gap, "mean_gap"),
        (auc, "signed gap"),
    ],
)
def test_the_axes_name_the_figure_of_merit(merit, name, monkeypatch):
    monkeypatch.setitem(ESTIMANDS, "top_share", TopShare)
    result = run(merit=merit, quantiles=True, replicates=50)
    assert figures.mean(result).axes[0].get_ylabel() == f"mean {name}"
    assert figures.terms(result).axes[0].get_ylabel() == f"variance of {name}"
    assert figures.distribution(result).axes[0].get_xlabel() == name


def test_of_swept_merits_only_those_shown_are_named():
    merits = [{"kind": "auc"}, {"kind": "sensitivity", "threshold": 1, "label": "at 1"}]
    result = predict(n0=[8, 9], axes={"merit": merits})
    assert figures.mean(result).axes[0].get_ylabel() == "mean AUC or sensitivity"
    assert figures.mean(result, along="n0").axes[0].get_ylabel() == "mean sensitivity"


def test_a_swept_plugin_is_never_run_to_draw_a_curve():
    result = predict(axes={"cases.separation": [0, 4]})
    stored = json.loads(result.attrs["config"])
    stored["sweep"]["noise.kind"] = [f"{write('mine.py', 'open("loaded", "w").close()')}:Noise"]
    result = result.assign_coords({"noise.kind": stored["sweep"]["noise.kind"][0]})
    figures.variance(result.assign_attrs(config=json.dumps(stored)))
    assert not Path("loaded").exists()


@pytest.mark.parametrize(("letter", "rows"), [("i", 1), ("W", 2)])
def test_a_legend_has_as_many_columns_as_its_words_leave_room_for(letter, rows):
    result = predict(axes={"model": [NORMAL | {"label": f"{14 * letter}{i}"} for i in range(2)]})
    figure = figures.mean(result, along="n0", by="model")
    FigureCanvasAgg(figure).draw()
    legend = figure.axes[0].get_legend()
    assert len({box.y0 for box in boxes(legend.get_texts())}) == rows
    assert legend.get_window_extent().x1 <= figure.bbox.x1


def test_a_square_panel_keeps_its_title_above_a_tall_legend():
    names = {f"{LONG}{index}": 1 for index in range(3)}
    figure = figures.roc(mcsim.analyze(made_up_study(names, readers=2, cases=5)))
    FigureCanvasAgg(figure).draw()
    assert figure.get_tightbbox().y1 <= figure.get_figheight()


def test_a_count_has_whole_ticks():
    ax = figures.variance(predict(n_readers=4, axes={"design.groups": [1, 2, 4]})).axes[0]
    assert [tick for tick in ax.get_xticks() if 0.5 < tick < 4.5] == [1, 2, 3, 4]


def test_two_results_share_axes_and_panels_get_letters():
    axes = figures.page(2, 2, 3, height_ratios=(3, 1))
    figures.variance(run(n0=[4, 8]), axes[:, 0], label="few", color="purple", title=False)
    figures.variance(run(n0=[50, 90]), axes[:, 0], label="many", color="green", title=False)
    figures.coefficients(run(), axes[:, 1], title="mine")
    top = axes[0, 0]
    assert [t.get_text() for t in top.get_legend().get_texts()] == [
        "few",
        "many",
        "predicted",
        "floor",
    ]
    assert [c.lines[0].get_color() for c in top.containers] == ["purple", "green"]
    assert [ax.get_title() for ax in axes[0]] == ["", "mine"] and top.get_xlim()[1] > 90
    assert [[t.get_text() for t in ax.texts] for ax in axes.flat] == [["a"], ["b"], [], []]
    with pytest.raises(mcsim.InputError, match="did you mean 'color'"):
        figures.terms(run(), colour="red")


def test_moments_are_compared_with_the_sweep():
    result = run(NORMAL, [1, 4], [2, 9], [2, 9], replicates=1e5)
    predicted, fitted = (
        c.lines[0].get_ydata().astype(float) for c in figures.moments(result).axes[0].containers
    )
    assert fitted == pytest.approx(predicted, rel=0.2) and fitted != pytest.approx(
        predicted, rel=1e-4
    )


LONG = "contrast-enhanced digital breast tomosynthesis, protocol "
SWEEPS = {
    **{f"{n} sizes": {"n0": np.geomspace(10, 3000, n).round()} for n in (1, 2, 7, 30)},
    "close sizes": {"n0": range(1000, 1012), "n_readers": [2, 3]},
    "a parameter": {
        "modalities.A.readers.case_interaction": np.geomspace(1e-4, 9, 30),
        "k": [1, 2],
    },
    **{
        f"{n} names": {"noise": [{"variance": i + 1, "label": f"{LONG}{i}"} for i in range(n)]}
        for n in (3, 30)
    },
}


def boxes(texts):
    return [text.get_window_extent() for text in texts if text.get_visible() and text.get_text()]


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
@pytest.mark.parametrize("sweep", SWEEPS)
@pytest.mark.slow
def test_no_text_overprints_or_leaves_the_figure(sweep):
    model = TWO_MODALITIES | {"modalities": {"A": TWO_MODALITIES["modalities"]["A"], LONG: {}}}
    result = run(model, axes=SWEEPS[sweep], name=3 * LONG, analysis=True, replicates=16)
    for name, figure in mcsim.plot(result).items():
        FigureCanvasAgg(figure).draw()
        assert figure.bbox.padded(1).fully_contains(*figure.get_tightbbox().max * figure.dpi), name
        assert (figure.get_tightbbox().min > -0.01).all(), name
        for ax in figure.axes:
            assert "." not in ax.get_xlabel() + ax.get_ylabel()
            legend = ax.get_legend().get_texts() if ax.get_legend() else []
            for texts in (
                drawn_ticks(ax.xaxis),
                drawn_ticks(ax.yaxis),
                [ax.title, *ax.texts, *legend],
            ):
                assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes(texts), 2)), (
                    name
                )


def drawn_ticks(axis):
    low, high = sorted(axis.get_view_interval())
    return [tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]


@pytest.mark.parametrize(
    ("analysis", "axes", "rejections", "coverage"),
    [
        ({"margin": 0.1}, {}, [2.5, 2.5], [95, 95]),
        ({"margin": 0.1}, {"analysis.alpha": [0.2, 0.1]}, [5, 10], [90, 80]),
        ({}, {"analysis.margin": [None, 0.1]}, [5, 2.5], [95, 95]),
        ({}, {"analysis": [{"alpha": 0.2}, {"margin": 0.1}]}, [20, 2.5], [80, 95]),
    ],
)
def test_the_nominal_line_is_at_the_level_of_the_test(analysis, axes, rejections, coverage):
    def nominal(result):
        figure = figures.calibration(result, measures=["rejection_rate", "coverage"])
        lines = [line for ax in figure.axes for line in ax.lines if line.zorder == 0]
        return np.array([line.get_ydata() for line in lines])

    result = run(TWO_MODALITIES, analysis=analysis, axes=axes, replicates=16)
    assert nominal(result) == pytest.approx(np.array([rejections, coverage]))
    of_one_modality, covered = nominal(result.sel(modality=["A"]))
    assert of_one_modality == pytest.approx(100 - covered)


@pytest.mark.parametrize("name", ["protocol {} (readers)", LONG + "{} " + LONG, "x" * 99 + "{}y"])
def test_different_comparisons_never_read_alike(name):
    study = made_up_study({name.format(letter): 1 for letter in "abcd"}, readers=2, cases=8)
    left, right = figures.forest(mcsim.analyze(study)).axes
    assert len({text.get_text() for text in left.get_legend().get_texts()}) == 4
    labels = right.get_yticklabels()
    assert len({label.get_text() for label in labels}) == 6
    FigureCanvasAgg(right.figure).draw()
    assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes(labels)))


def test_long_numbers_on_a_narrow_range_do_not_overprint():
    figure = figures.agreement(mcsim.load(ROOT / "tests/fixtures/format_2_methods.nc"))
    with mpl.rc_context(SETTINGS):  # as when it is saved
        FigureCanvasAgg(figure).draw()
        numbers = boxes(drawn_ticks(figure.axes[1].xaxis))
    assert len(numbers) > 2
    assert not any(a.padded(2).overlaps(b) for a, b in itertools.pairwise(numbers))
