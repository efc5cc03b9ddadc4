"""A table as LaTeX or Markdown, in which every name shows as it is written."""

import re
import unicodedata

import pandas as pd

from mcsim.reports.printed_table import PrintedTable, Span

_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")  # `_` but within a word

_AS_TEXT = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}
_AS_MATHEMATICS = {"−": "-", "±": r"\pm", "×": r"\times", "≤": r"\leq", "≥": r"\geq", "′": "'"}
_AS_MATHEMATICS |= {"≈": r"\approx", "≠": r"\neq", "∞": r"\infty"}
_AS_MATHEMATICS |= {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_AS_MATHEMATICS |= {capital: _AS_MATHEMATICS[capital.lower()].title() for capital in "ΓΔΘΛΞΠΣΦΨΩ"}
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"\\{name}{{}}" for sign, name in _AS_TEXT.items()}
    | {sign: f"${code}$" for sign, code in _AS_MATHEMATICS.items()}
    | {"–": "--", "“": "``", "”": "''"}
)
_SCRIPTS = {"^": re.compile("[⁻⁰¹²³⁴-⁹]+"), "_": re.compile("[₀-₉]+")}
_LIGATURES = re.compile(r"(?<=-)(?=-)|(?<=[!?])(?=`)")
_SIGN_OF_A_NUMBER = re.compile(r"^-(?=\d)")

_LINE = 469  # points: 6.5 inches
_SIZES = (("", 4.9, 6), (r"\footnotesize", 4.0, 3), (r"\scriptsize", 3.6, 3))
"""From the largest: the command, a letter's width, and the space on each side of a column."""


def _on_one_line(text: str) -> str:
    return " ".join("".join(sign if sign.isprintable() else " " for sign in text).split())


def _escaped_latex(text: str) -> str:
    """Greek and common signs become mathematics, since pdfLaTeX has them nowhere else."""
    pieces = _LIGATURES.split(_on_one_line(text))
    escaped = "{}".join(piece.translate(_LATEX_SIGNS) for piece in pieces)
    for mark, script in _SCRIPTS.items():
        for run in sorted(set(script.findall(escaped)), key=len, reverse=True):
            plain = unicodedata.normalize("NFKC", run).replace("−", "-")
            escaped = escaped.replace(run, f"${mark}{{{plain}}}$")
    # These two would be taken for a part of the line break before them.
    return "{}" + escaped if escaped.startswith(("[", "*")) else escaped


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_heading(row: list[Span]) -> list[str]:
    if not row[0].is_group:
        return [_latex_row([_escaped_latex(span.text) for span in row])]
    cells = [rf"\multicolumn{{{span.width}}}{{c}}{{{_escaped_latex(span.text)}}}" for span in row]
    rules = [
        rf"\cmidrule(lr){{{own.start + 1}-{own.start + own.width}}}" for own in row if own.text
    ]
    return [_latex_row(cells), " ".join(rules)]


def _latex_body(table: PrintedTable) -> list[str]:
    lines = []
    for index, row in enumerate(table.sparse_body()):
        if index and table.outer_columns and row[0]:
            lines.append(r"\addlinespace")
        signed = (
            _SIGN_OF_A_NUMBER.sub("−", text) if is_numeric else text
            for text, is_numeric in zip(row, table.is_numeric, strict=True)
        )
        lines.append(_latex_row([_escaped_latex(text) for text in signed]))
    return lines


def _smaller_type(table: PrintedTable) -> str:
    """The commands, if any, that should bring a wide table within a page's line."""
    letters = sum(table.widths(gap=1))
    for size in _SIZES:
        command, letter, space = size
        if letters * letter + 2 * space * len(table.units) <= _LINE:
            break
    return rf"{command}\setlength{{\tabcolsep}}{{{space}pt}}" if command else ""


def as_latex(table: PrintedTable) -> str:
    """A `tabular` with the rules of booktabs, and its note beneath."""
    alignment = "".join("r" if is_numeric else "l" for is_numeric in table.is_numeric)
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *(line for row in table.spans() for line in _latex_heading(row)),
        r"\midrule",
        *_latex_body(table),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if table.note:
        if smaller := _smaller_type(table):
            lines = ["{" + smaller, *lines, r"\par}"]
        note = _escaped_latex(table.note)
        lines += [r"\par\smallskip", rf"{{\footnotesize\raggedright\noindent {note}\par}}"]
    return "\n".join(lines) + "\n"


def _escaped_markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", _on_one_line(text))


def as_markdown(table: PrintedTable) -> str:
    """Markdown has one row of headings, so each column's are joined."""
    headings = [
        _escaped_markdown(f"{', '.join(filter(None, levels))} {unit}")
        for levels, unit in zip(table.headings, table.units, strict=True)
    ]
    body = [[_escaped_markdown(text) for text in row] for row in table.body]
    alignment = ["right" if is_numeric else "left" for is_numeric in table.is_numeric]
    frame = pd.DataFrame(body, columns=headings)
    cells = frame.to_markdown(index=False, disable_numparse=True, colalign=alignment)
    return "\n\n".join(filter(None, [cells, _escaped_markdown(table.note)])) + "\n"
