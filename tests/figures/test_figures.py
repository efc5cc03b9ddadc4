from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import NORMAL, TWO_MODALITIES, predict, run

import mcsim
from mcsim import figures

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
def test_any_result_gets_a_suitable_set(name):
    make, expected = RESULTS[name]
    assert set(mcsim.plot(make(), "out", ["svg"])) == expected
    assert {path.stem for path in Path("out").iterdir()} == expected


def test_figures_show_the_results_numbers_on_the_callers_axes():
    result, own = run(n_readers=[1, 2, 4]), Figure()
    top, bottom, bars = own.subplots(3)
    assert figures.variance(result, [top, bottom]) is own
    assert top.lines[0].get_ydata() == pytest.approx(result.ten_term.values.ravel())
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
