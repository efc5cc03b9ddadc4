"""How a user says that a study's tables are to be read."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from mcsim.common.fields import Spec, as_list, distinct
from mcsim.studies.tables.cells import cell_text

UTF_8 = "utf-8-sig"


def words(value: Any) -> Any:
    """One value, or any collection of values, as a list of texts."""
    if hasattr(value, "__iter__") and not isinstance(value, str):
        value = list(value)
    return [cell_text(item) for item in as_list(value)]


_Words = Annotated[tuple[str, ...], BeforeValidator(words), distinct]


class TableOptions(Spec):
    """The keywords that say how tables are read. The docstring of `mcsim.analyze` explains each."""

    columns: dict[str, Any] | None = None
    sheet: _Words | None = None
    encoding: str = UTF_8
    each: Literal["reader", "modality"] | None = None
    scores: _Words | None = None
    truth: Any = None
    positive: _Words | None = None
    levels: _Words | None = None
    reverse: _Words | None = None
    missing: _Words | None = None
