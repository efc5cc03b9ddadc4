"""The examples in the manual run, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest
from support import ROOT, cli, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- ([^\n]*) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)


def examples(page):
    return [block for block in BLOCK.findall(page.read_text("utf-8")) if block[0] != "not run"]


def commands(code):
    lines = (shlex.split(line.removeprefix("uv run "), comments=True) for line in code.splitlines())
    return [words[1:] for words in lines if words[0] == "mcsim"]


def has_something_to_run(page):
    return any(
        kind == "python" or (kind == "sh" and commands(code)) for _, kind, code in examples(page)
    )


@pytest.mark.parametrize("page", [*filter(has_something_to_run, PAGES)], ids=lambda page: page.name)
def test_examples_run(page):
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, folder)
    names = {}
    for note, kind, code in examples(page):
        if note.startswith("file: "):
            write(note.removeprefix("file: "), code)
        elif kind == "python":
            exec(code, names)
        else:
            assert kind == "sh"
            for arguments in commands(code):
                outcome = cli(*arguments)
                assert outcome.exit_code == 0, outcome.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
