"""A table as LaTeX or Markdown, in which every name shows as it is written."""

import re

import pandas as pd

_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")  # `_` but within a word
_LATEX_SIGNS = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"})


def _shown(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    return " ".join(str(value).split())


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).map(_shown).rename(columns=_shown)


def _is_numeric(frame: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]


def _finished_latex(escaped: str) -> str:
    """Escape what pandas does not: signs that print as others, or would join a line break."""
    text = escaped.translate(_LATEX_SIGNS)
    return "{}" + text if text.startswith(("[", "*")) else text


def as_latex(frame: pd.DataFrame) -> str:
    """A `tabular` with the rules of booktabs."""
    alignment = "".join("r" if is_numeric else "l" for is_numeric in _is_numeric(frame))
    style = _as_text(frame).style.hide()
    style.format(_finished_latex, escape="latex")
    style.format_index(_finished_latex, escape="latex", axis="columns")
    with pd.option_context("styler.render.max_elements", frame.size + 1):  # or rows are cut
        return style.to_latex(hrules=True, column_format=alignment)


def _escaped_markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", text)


def as_markdown(frame: pd.DataFrame) -> str:
    alignment = ["right" if is_numeric else "left" for is_numeric in _is_numeric(frame)]
    cells = _as_text(frame).map(_escaped_markdown).rename(columns=_escaped_markdown)
    return cells.to_markdown(index=False, disable_numparse=True, colalign=alignment) + "\n"
