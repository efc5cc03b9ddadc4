"""The examples in the manual run and print what it shows, and its links lead somewhere.

A block marked `<!-- output -->` holds what the block above it prints, or some slices of its lines.
With MCSIM_UPDATE_DOCS=1, such blocks are rewritten, and so are the pictures in docs/images.
"""

import os
import re
import runpy
import shlex
import shutil

import pytest
from support import ROOT, cli, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(?:<!-- ([^\n]*) -->\n)?```(\S+)\n(.*?)```", re.DOTALL)
NUMBER = re.compile(r"[-+]?\d[\d,]*\.?\d*(?:e[-+]\d+)?")


def commands(code):
    lines = (shlex.split(line.removeprefix("uv run "), comments=True) for line in code.splitlines())
    return [words[1:] for words in lines if words[0] == "mcsim"]


def has_something_to_run(page):
    blocks = (block for block in BLOCK.findall(page.read_text("utf-8")) if block[0] != "not run")
    return any(kind == "python" or (kind == "sh" and commands(code)) for _, kind, code in blocks)


def excerpt(printed, note):
    lines = [line.rstrip() for line in printed.splitlines()]
    spans = note.removeprefix("output").removeprefix(":").split() or [":"]
    parts = (
        lines[slice(*(int(end) if end else None for end in span.split(":")))] for span in spans
    )
    return "\n...\n".join(map("\n".join, parts)) + "\n"


def assert_alike(shown, printed):
    """Another CPU may round a rare comparison otherwise, which moves the last digits."""
    words = [NUMBER.sub("#", text).split() for text in (shown, printed)]
    assert words[0] == words[1], printed
    for old, new in zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True):
        last_digit = 10.0 ** -len(old.partition(".")[2]) if "e" not in old and "." in old else 0
        expected = pytest.approx(float(old.replace(",", "")), rel=0.002, abs=3 * last_digit)
        assert float(new.replace(",", "")) == expected, printed


@pytest.mark.parametrize("page", [*filter(has_something_to_run, PAGES)], ids=lambda page: page.name)
@pytest.mark.slow
def test_examples_run_and_print_what_is_shown(page, capsys):
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, folder)
    text, names, printed, rewritten = page.read_text("utf-8"), {}, "", {}
    for block in BLOCK.finditer(text):
        note, kind, code = block.groups("")
        if note.startswith("file: "):
            write(note.removeprefix("file: "), code)
        elif note.startswith("output"):
            rewritten[block.span(3)] = excerpt(printed, note)
        elif kind == "python" and note != "not run":
            exec(code, names)
            printed = capsys.readouterr().out
        elif kind == "sh" and note != "not run":
            for arguments in commands(code):
                outcome = cli(*arguments)
                assert outcome.exit_code == (2 if note == "refused" else 0), outcome.output
                printed = outcome.stderr if note == "refused" else outcome.stdout
    if os.environ.get("MCSIM_UPDATE_DOCS"):
        for picture in re.findall(r"\]\(images/([^)]*)\)", text):
            shutil.copy(picture, page.parent / "images")
    for (start, stop), output in reversed(rewritten.items()):
        if os.environ.get("MCSIM_UPDATE_DOCS"):
            page.write_text(text := text[:start] + output + text[stop:], "utf-8")
        else:
            assert_alike(text[start:stop], output)


def test_a_changed_number_or_word_in_the_output_is_noticed():
    assert_alike("power 0.812 at 144", "power 0.813 at 144")
    for printed in ("power 0.822 at 144", "power 0.812 at 145", "width 0.812 at 144"):
        with pytest.raises(AssertionError):
            assert_alike("power 0.812 at 144", printed)


def test_the_reference_is_that_of_the_code():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert path.read_text("utf-8").split() == text.split(), "run docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
