"""Every work that the manual or the source cites by author and year is in the bibliography."""

import ast
import re

import pytest
from support import ROOT

BIBLIOGRAPHY = ROOT / "docs/bibliography.md"
NAME = r"(?:Van )?[A-Z][a-z][\w-]*"
CITATION = re.compile(
    rf"(?P<names>{NAME}(?:(?:, {NAME})*,? and {NAME})?)(?P<more> et al\.)?(?:'s)?"
    r"(?: \(|,? )(?P<year>19\d\d|20[0-2]\d)(?=[),]|; )"
)
ENTRY = re.compile(r"^- (.+?) \((\d{4})\)\.", re.MULTILINE)
CITING = [
    ROOT / "README.md",
    *sorted({*ROOT.glob("docs/**/*.md")} - {BIBLIOGRAPHY}),
    *sorted(ROOT.glob("configs/**/*.yaml")),
    *sorted(ROOT.glob("mcsim/**/*.py")),
]


def prose(path):
    """A file's text. In Python, strings that are cut across lines are joined again."""
    text = path.read_text("utf-8")
    if path.suffix != ".py":
        return text
    constants = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
    strings = [value for value in constants if isinstance(value, str)]
    return " | ".join([*strings, *re.findall(r"# (.*)", text)])


def entries():
    """The surnames and the year of each."""
    return [
        ([re.sub(r" [A-Z]+$", "", author) for author in authors.split(", ")], year)
        for authors, year in ENTRY.findall(BIBLIOGRAPHY.read_text("utf-8"))
    ]


def is_listed(citation, listed):
    names = re.findall(NAME, citation["names"])
    of_that_year = [authors for authors, year in listed if year == citation["year"]]
    if citation["more"]:
        return any(len(authors) > 1 and authors[0] == names[-1] for authors in of_that_year)
    # A capitalised word may stand before the names, as in "Hillis's F, and Holm (1979)".
    return any(authors == names[-len(authors) :] for authors in of_that_year)


def unlisted(text, listed):
    citations = CITATION.finditer(" ".join(text.split()))
    return [citation[0] for citation in citations if not is_listed(citation, listed)]


def test_every_cited_work_has_an_entry():
    listed = entries()
    missing = {str(path.relative_to(ROOT)): unlisted(prose(path), listed) for path in CITING}
    assert not {path: works for path, works in missing.items() if works}


@pytest.mark.parametrize(
    "form",
    [
        "Hillis ({})",
        "Hillis's ({})",
        "(Hillis\n{})",
        "(Hillis, {})",
        "Roe and Metz ({}, Table 1)",
        "Van Dyke et al. ({})",
        "Clarkson, Kupinski and Barrett ({})",
    ],
)
def test_each_form_of_citation_is_checked(form):
    listed = [
        (["Hillis"], "2001"),
        (["Roe", "Metz"], "2001"),
        (["Van Dyke", "White"], "2001"),
        (["Clarkson", "Kupinski", "Barrett"], "2001"),
    ]
    assert not unlisted(form.format(2001), listed)
    assert unlisted(form.format(2002), listed)
    assert unlisted(form.format(2001), [(["Metz", "Pan"], "2001")])
