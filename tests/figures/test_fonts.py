"""Names in letters that matplotlib's own font lacks."""

import io
import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from support import NORMAL, made_up_study, run

import mcsim
from mcsim import figures
from mcsim.figures import fonts

NAMES = "標準", "あたらしい"


def install(monkeypatch, paths):
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    for name in ("_installed", "_best_for"):
        monkeypatch.setattr(fonts, name, getattr(fonts, name).__wrapped__)


def font_with(letters, path):
    """One that draws each of them as a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict.fromkeys(map(ord, letters), "triangle"))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Regular", "psName": path.stem})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.mark.lengthy
def test_every_name_is_drawn_in_a_font_that_has_it(monkeypatch, tmp_path, caplog):
    paths = [font_with(name, tmp_path / f"Trial{index}.ttf") for index, name in enumerate(NAMES)]
    install(monkeypatch, paths)
    study = made_up_study(dict.fromkeys(NAMES, 1), readers=3, cases=10).replace({"R1": "準"})
    model = NORMAL | {"modalities": {name: {} for name in NAMES}}
    result = run(model, n0=[8, 9], replicates=100, name=NAMES[0])
    drawn = [*mcsim.plot(mcsim.analyze(study)).values(), *mcsim.plot(result).values()]
    with warnings.catch_warnings(action="error"):
        for figure in drawn:
            figure.savefig(io.BytesIO(), format="png", dpi=50)  # which warns of any missing glyph
        figures.save(drawn[0], "figure")
    assert not [record for record in caplog.records if "glyph" in record.getMessage()]


@pytest.mark.lengthy
def test_the_user_is_told_if_no_font_has_them(monkeypatch):
    install(monkeypatch, [])
    figure = figures.agreement(run(replicates=100, name=NAMES[0]))
    with pytest.warns(
        UserWarning, match=r"a\.pdf and a\.png: no installed font has the letters 標準"
    ):
        figures.save(figure, "a")
    with warnings.catch_warnings(action="error"):
        figures.save(figure, "a.svg")
