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
from mcsim.common.text_report import TextTable
from mcsim.figures.saving import as_svg
from mcsim.reports.page_table import is_dense, is_long_cell, is_long_heading, page_table
from mcsim.reports.printed_table import PrintedTable

FULL_WIDTH = 6.1
"""The inches at which wide figures are drawn. Printed across A4, their type of 7 pt is then 8."""


class Picture(NamedTuple):
    svg: str
    inches: float
    """Its width as it was drawn."""
    caption: str


def picture(figure: Figure, caption: str) -> Picture:
    return Picture(base64.b64encode(as_svg(figure)).decode(), figure.get_figwidth(), caption)


def _laid_out(part: Any) -> Any:
    return page_table(part) if isinstance(part, TextTable | PrintedTable) else part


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
        templates.tests |= {
            "dense": is_dense,
            "long_cell": is_long_cell,
            "long_heading": is_long_heading,
        }
        libraries = (f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "pandas"))
        versions = ", ".join(
            [f"mcsim {__version__}", f"Python {platform.python_version()}", *libraries]
        )
        sections = {
            heading: [_laid_out(part) for part in parts if part]
            for heading, parts in self.sections.items()
        }
        filled = self._replace(sections=sections)
        template = templates.get_template("page.html")
        return template.render(filled._asdict(), versions=versions, seal=blank_seal(kind))
