"""A page of sections, each a list of paragraphs, tables, pictures and lists."""

import base64
import platform
from importlib.metadata import version
from pathlib import PurePath
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from mcsim import __version__
from mcsim.common.seals import blank_seal
from mcsim.figures.saving import as_svg

_PIXELS_AN_INCH = 120


class Picture(NamedTuple):
    svg: str
    width: int
    caption: str


def picture(figure: Figure, caption: str) -> Picture:
    width = round(figure.get_figwidth() * _PIXELS_AN_INCH)
    return Picture(base64.b64encode(as_svg(figure)).decode(), width, caption)


def short_name(source: str) -> str:
    """A page is passed on, and the folders of its author are not its readers' business."""
    return PurePath(source).name


def by_short_name(checksums: dict[str, str]) -> dict[str, str]:
    """Files keep their folders only where their names alone are alike."""
    shortened = {short_name(name): value for name, value in checksums.items()}
    return shortened if len(shortened) == len(checksums) else checksums


class Page(NamedTuple):
    title: str
    answer: list[str]
    sections: dict[str, list[Any]]
    """By heading. Empty parts are left out, and so is a section that has no others."""
    checksums: dict[str, str]

    def as_html(self, kind: str) -> str:
        """The page's text, with a blank seal for this kind of output."""
        loader = jinja2.PackageLoader("mcsim.reports", "")
        templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
        libraries = (f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "pandas"))
        versions = ", ".join(
            [f"mcsim {__version__}", f"Python {platform.python_version()}", *libraries]
        )
        sections = {heading: list(filter(None, parts)) for heading, parts in self.sections.items()}
        filled = self._replace(sections=sections)
        template = templates.get_template("page.html")
        return template.render(filled._asdict(), versions=versions, seal=blank_seal(kind))
