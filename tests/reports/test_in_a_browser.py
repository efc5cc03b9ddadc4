"""The pages in Chromium: copied by an author, printed by a reviewer, and read on a phone."""

import base64
import functools
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from reports.browser import Browser
from support import ROOT, TWO_MODALITIES, made_up_study, run

import mcsim

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")

NASTY = "<script>document.title='run'</script> $x_1$ {{7*7}} &"
PHONE = 390  # pixels
KINDS = "analysis", "sizing", "run"
SHOWN_TABLES = "[...document.querySelectorAll('table')].filter(table => table.checkVisibility())"


@functools.cache
def result(kind):
    if kind == "sizing":
        return mcsim.size(ROOT / "examples/pilot.csv", effect=0.05, readers=[3, 8])
    if kind == "run":
        methods = {"methods": ["unbiased", "jackknife", "delong", "imrmc"]}
        return run(TWO_MODALITIES, [3, 4], analysis=methods, replicates=32)
    study = made_up_study(dict.fromkeys(["a", "b", "c", "d", NASTY], 1), readers=2, cases=10)
    return mcsim.analyze(study.replace({"R0": "<b>"}))


@functools.cache
def html(kind):
    if kind == "notebook":
        return f"<!DOCTYPE html><meta charset='utf-8'>{result('analysis')._repr_html_()}"
    mcsim.report(result(kind), "made.html")
    return Path("made.html").read_text("utf-8")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = Browser(tmp_path_factory.mktemp("profile"))
    yield chromium
    chromium.close()


def show(browser, text, **window):
    Path("page.html").write_text(text, "utf-8")
    browser.open("page.html", **window)


@pytest.mark.lengthy
def test_users_text_stays_text_and_every_picture_loads(browser):
    for picture in re.findall(r"base64,([^\"]*)", html("analysis")):
        assert not ElementTree.fromstring(base64.b64decode(picture)).findall(".//{*}script")
    # Without the page's own policy, so that only the escaping stands in the way.
    show(browser, re.sub("<meta http-equiv.*", "", html("analysis")))
    assert browser.value("document.title") == "Reader study: DataFrame"
    assert browser.value("document.querySelectorAll('script, b').length") == 0
    assert browser.value("[...document.images].every(image => image.naturalWidth > 0)")
    assert NASTY in browser.value("document.body.innerText")


GRID = """table => [...table.rows].map(row => [...row.cells].flatMap(
    cell => [cell.textContent.trim(), ...Array(cell.colSpan - 1).fill("")]))"""
"""A table's texts by row and column."""


def pasted(browser):
    """Copy the selection. Returns the grids that its plain text and its HTML give when pasted."""
    browser.press_control_and("c")
    browser.value("""
        document.body.appendChild(document.createElement("textarea")).focus({preventScroll: true});
        document.onpaste = event => clip = ["plain", "html"].map(
            kind => event.clipboardData.getData(`text/${kind}`))""")
    browser.press_control_and("v")
    plain, rich = browser.value(f"""[clip[0], ({GRID})(
        new DOMParser().parseFromString(clip[1], "text/html").querySelector("table"))]""")
    lines = plain.strip("\n").split("\n")
    return [[cell.strip() for cell in line.split("\t")] for line in lines], rich


def without_empty_ends(grid):
    """Empty cells at the end of a row move nothing."""
    return ["\t".join(row).rstrip("\t") for row in grid]


@pytest.mark.lengthy
@pytest.mark.parametrize("kind", [*KINDS, "notebook"])
def test_a_copied_table_has_its_headings_over_their_columns(browser, kind):
    show(browser, html(kind), width=4000)
    count = browser.value(f"{SHOWN_TABLES}.length")
    assert count > 1
    for index in range(count):
        grid = browser.value(f"table = {SHOWN_TABLES}[{index}]; ({GRID})(table)")
        browser.value("getSelection().selectAllChildren(table)")
        for copy in pasted(browser):
            assert without_empty_ends(copy) == without_empty_ends(grid)


@pytest.mark.parametrize("kind", ["run", "notebook"])
def test_dragging_from_the_first_heading_that_shows_leaves_none_out(browser, kind):
    show(browser, html(kind), width=4000)
    start, end, grid = browser.value(f"""
        table = {SHOWN_TABLES}[0];
        table.scrollIntoView();
        first = [...table.rows[0].cells].find(cell => cell.textContent.trim());
        last = table.tBodies[0].rows[0].lastElementChild;
        [from, to] = [first, last].map(cell => cell.getBoundingClientRect());
        [[from.left + 1, from.top + from.height / 2], [to.right - 1, to.top + to.height / 2],
         ({GRID})(table).slice(0, last.parentNode.rowIndex + 1)]""")
    browser.drag(start, end)
    for copy in pasted(browser):
        assert without_empty_ends(copy) == without_empty_ends(grid)


def smallest_figure_text(browser):
    """In pixels. A picture's own sizes are in points, and leave out subscripts."""
    sizes = []
    for source, width in browser.value("[...document.images].map(own => [own.src, own.width])"):
        svg = ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
        styles = " ".join(text.get("style", "") for text in svg.findall(".//{*}text"))
        points = min(map(float, re.findall(r"([\d.]+)px", styles)))
        sizes.append(points * width / float(svg.get("width").removesuffix("pt")))
    return min(sizes)


def numbers(text):
    return Counter(re.findall(r"\d+\.\d+(?:e.\d+)?", text))


@pytest.mark.parametrize("kind", KINDS)
def test_on_a4_nothing_is_wider_than_the_page_or_smaller_than_8_points(browser, kind):
    millimetres = 210 - 2 * int(re.search(r"@page { margin: (\d+)mm", html(kind))[1])
    width = int(millimetres / 25.4 * 96)
    show(browser, html(kind), width=width + 15, media="print")  # with room for the scroll bar
    boxes = browser.value("""[...document.body.querySelectorAll("*")].map(
        own => [own.getBoundingClientRect().right, parseFloat(getComputedStyle(own).fontSize)])""")
    assert max(right for right, _ in boxes) <= width
    assert min(smallest_figure_text(browser), *(size for _, size in boxes)) * 72 / 96 >= 8


@pytest.mark.lengthy
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")
def test_the_printed_page_has_every_number_of_its_tables(browser):
    show(browser, html("analysis"))
    on_screen = numbers(browser.value(f"{SHOWN_TABLES}.map(table => table.innerText).join(' ')"))
    browser.print_on_a4("page.pdf")
    command = ["pdftotext", "-bbox", "page.pdf", "-"]
    words = ElementTree.fromstring(subprocess.check_output(command)).findall(".//{*}word")
    assert on_screen and not on_screen - numbers(" ".join(word.text for word in words))
    in_tables = [word for word in words if word.text in on_screen]
    assert min(float(word.get("yMax")) - float(word.get("yMin")) for word in in_tables) > 8


@pytest.mark.parametrize("kind", KINDS)
def test_on_a_phone_figures_can_be_read_and_sentences_are_whole(browser, kind):
    show(browser, html(kind), width=PHONE)
    assert smallest_figure_text(browser) >= 9
    assert browser.value("document.documentElement.scrollWidth") == PHONE
    ends = browser.value("""[...document.querySelectorAll("p, li, caption, figcaption")].map(
        own => own.getBoundingClientRect().right)""")
    assert max(ends) <= PHONE


@pytest.mark.parametrize("kind", KINDS)
def test_on_a_phone_just_what_is_cut_off_says_that_it_scrolls(browser, kind):
    show(browser, html(kind), width=PHONE)
    found = browser.value("""[...document.querySelectorAll("table, img")]
        .filter(own => own.checkVisibility())
        .map(own => {
            const sign = getComputedStyle(own.parentNode, "::before");
            const isShown = sign.content.includes("Scroll") && parseFloat(sign.paddingBottom) > 12;
            const title = document.querySelector("h1");
            const [end, edge] = [own, title].map(box => box.getBoundingClientRect().right);
            return [end > edge + 1, isShown];
        })""")
    assert {tuple(own) for own in found} == {(True, True), (False, False)}
