"""The columns that only located data have. In any other table, their names mean nothing."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from mcsim.errors import InputError, keyword, suggestion
from mcsim.studies.tables import values
from mcsim.studies.tables.cells import labels
from mcsim.studies.tables.columns import plain_name
from mcsim.studies.tables.lesion_table import lesion_labels, names_no_lesion
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.reads import states_truth
from mcsim.studies.tables.table_options import TableOptions

_HEADINGS = {
    "lesion": ("lesion",),
    "weight": ("weight", "weights", "lesionweight"),
    "localised": ("localised", "localized"),
}


class LocatedColumns(NamedTuple):
    mapping: dict[str, str]
    """The headings that the user gave for these roles. An empty one says that there is none."""

    @classmethod
    def taken_from(cls, options: TableOptions) -> tuple[Self, TableOptions]:
        """With the options that are left for an ordinary table."""
        given = options.columns or {}
        own = {role: str(name or "") for role, name in given.items() if role in _HEADINGS}
        rest = {role: name for role, name in given.items() if role not in _HEADINGS}
        return cls(own), options.model_copy(update={"columns": rest or None})

    def heading(self, table: Table, role: str) -> str | None:
        """That of the role's column, among those that play no other."""
        if role in self.mapping:
            wanted = self.mapping[role].strip().casefold()
            return next((name for name in table.unused if name.casefold() == wanted), None)
        return next((name for name in table.unused if plain_name(name) in _HEADINGS[role]), None)

    def given_roles(self, table: Table, *roles: str) -> Table:
        """The table with the columns of these roles among its `cells`, if it has them."""
        headings = {role: name for role in roles if (name := self.heading(table, role))}
        unused = {name: own for name, own in table.unused.items() if name not in headings.values()}
        columns = {role: table.unused[name] for role, name in headings.items()}
        return replace(table.with_columns(**columns), unused=unused)

    def refuse_unfound(self, name: str, tables: list[Table]) -> None:
        for role, heading in self.mapping.items():
            if heading and not any(role in table.cells for table in tables):
                where = "a table with one score a read"
                if role == "weight" and len(tables) == 1:
                    where = f"the table; {suggestion(heading, tables[0].unused)}"
                elif role != "localised":
                    where = f"the table of lesions, given as {keyword('truth')}, of a list of marks"
                raise InputError(
                    f"{name}: {keyword('columns', {role: heading})} needs such a column in {where}"
                )

    def lists_lesions(self, key: Table) -> bool:
        """Whether a table of truths gives them by lesions."""
        has_lesions = self.heading(key, "lesion") is not None
        return has_lesions and "truth" not in key.cells and "case" in key.cells

    def restates_truth(self, key: Table, marks: Table) -> bool:
        """Whether a table of lesions has a truth too, which says only which rows have a lesion.

        Its reads must also have several rows, as no ordinary study's can.
        """
        heading = self.heading(key, "lesion")
        if heading is None or not {"case", "truth"} <= set(key.cells):
            return False
        truths = labels(key.cells["truth"])
        has_lesion = ~names_no_lesion(lesion_labels(key.unused[heading]), zero_is_none=True)
        is_present = np.array(values.yes_or_no(truths.names))[truths.codes] == 1
        reads = marks.cells.filter(["reader", "modality", "reading", "case"])
        return bool((has_lesion == is_present).all() and reads.duplicated().any())

    def own_key(self, table: Table) -> tuple[Table, Table] | None:
        """The marks, and the rows whose reader is "truth", if those list lesions."""
        if "truth" in table.cells or not self.heading(table, "lesion"):
            return None
        is_key = states_truth(labels(table.cells["reader"]))
        key = table.rows(is_key)
        if not is_key.any() or not labels(key.cells["score"]).blank.all():
            return None
        marks = table.rows(~is_key)
        of_cases = {name for name, own in marks.unused.items() if labels(own).blank.all()}
        of_cases |= {name for name, own in key.unused.items() if not labels(own).blank.all()}
        lesion = self.heading(table, "lesion")
        key.unused = {name: own for name, own in key.unused.items() if name in of_cases}
        marks.unused = {n: own for n, own in marks.unused.items() if n not in of_cases - {lesion}}
        marks.cells = marks.cells.drop(columns="patient", errors="ignore")
        key.cells = key.cells.filter(["case", "patient"])
        return marks, key
