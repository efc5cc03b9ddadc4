"""Which column of a table plays which role."""

import itertools
import re
from collections.abc import Mapping, Sequence

from mcsim.errors import InputError, keyword, suggestion
from mcsim.studies.tables.cells import cell_text

HEADER_WITHIN = 50  # rows from the top
_USUAL = ("reader", "case", "truth", "score")
_SYNONYMS = {
    "reader": ("rater", "observer"),
    "modality": ("treatment",),
    "case": (),
    "truth": ("groundtruth", "referencestandard", "goldstandard"),
    "score": ("rating",),
    "reading": ("replicate",),
    "patient": ("subject",),
}


def plain_name(name: object) -> str:
    """A heading reduced so that 'Reader ID', 'reader_no.' and 'reader' are all 'reader'."""
    letters = re.sub(r"[\W_]", "", str(name).casefold())
    return re.sub(r"(?<=.)(id|no|nr|number)$", "", letters)


def _folded(heading: object) -> str:
    return str(heading).strip().casefold()


def names_role(name: object, role: str) -> bool:
    return plain_name(name) in (role, *_SYNONYMS[role])


def role_of(column: str, role: str) -> str:
    """For a message: the setting that gives a column its role."""
    return keyword("columns", {role: column})


class Columns:
    """Finds the column of each role in a header.

    `mapping` holds the headings that the user gave, by role. `needed` are the roles that a header
    should have, and `wide` the headings of its columns of scores, if it has several.
    """

    def __init__(
        self,
        mapping: Mapping[str, str] | None,
        needed: Sequence[str] = _USUAL,
        wide: Sequence[str] = (),
    ) -> None:
        self.wide = wide
        given = dict(mapping or {})
        if unknown := [role for role in given if role not in _SYNONYMS]:
            hint = suggestion(unknown[0], _SYNONYMS)
            raise InputError(f"{keyword('columns')}: '{unknown[0]}' is no role; {hint}")
        self.absent = {role for role, name in given.items() if name in ("", None)}
        """Roles that the user says no column plays."""
        self.mapping = {role: name for role, name in given.items() if role not in self.absent}
        self.needed = [role for role in needed if role not in self.absent]
        for first, second in itertools.combinations(self.mapping, 2):
            is_one_column = _folded(self.mapping[first]) == _folded(self.mapping[second])
            if is_one_column and {first, second} != {"case", "patient"}:
                raise InputError(
                    f"{keyword('columns')}: '{self.mapping[first]}' cannot be both the {first} and "
                    f"the {second}"
                )

    def candidates(self, header: Sequence[object]) -> dict[str, list[int]]:
        """For each role, the positions in the header that could be its column.

        The heading that the user gave comes first, then the role's own name, then its synonyms.
        """
        names = [_folded(name) for name in header]
        found = {
            role: [i for i, name in enumerate(names) if name == _folded(chosen)]
            for role, chosen in self.mapping.items()
        }
        taken = {position for positions in found.values() for position in positions}
        taken |= set(self.wide_positions(header).values())
        free = {i: plain_name(name) for i, name in enumerate(names) if i not in taken}
        for role in _SYNONYMS.keys() - found.keys() - self.absent:
            own = [i for i, name in free.items() if name == role]
            found[role] = own or [i for i, name in free.items() if name in _SYNONYMS[role]]
        return {role: found[role] for role in _SYNONYMS if found.get(role)}

    def wide_positions(self, header: Sequence[object]) -> dict[str, int]:
        """The position of each of the columns of scores that the header has."""
        if not self.wide:
            return {}
        names = [cell_text(name).casefold() for name in header]
        return {
            name: names.index(name.casefold()) for name in self.wide if name.casefold() in names
        }

    def likeness(self, header: Sequence[object]) -> int:
        """How many of the usual roles, and of the columns of scores, a row names."""
        return len(self.candidates(header).keys() & _USUAL) + len(self.wide_positions(header))

    def is_header(self, header: Sequence[object]) -> bool:
        """Whether a row names all that is needed."""
        has_scores = not self.wide or bool(self.wide_positions(header))
        return has_scores and set(self.needed) <= self.candidates(header).keys()

    def locate(self, header: Sequence[object], place: str) -> dict[str, int]:
        """The position of each role that has a column. Whether that is enough is found later."""
        found = self.candidates(header)
        for role, positions in found.items():
            if len(positions) > 1:
                names = " and ".join(f"'{header[i]}'" for i in positions)
                raise InputError(f"{place}: {names} could both be the {role}; rename or map one")
        for name in self.wide:
            if [cell_text(other).casefold() for other in header].count(name.casefold()) > 1:
                raise InputError(f"{place}: two columns are called '{name}'; rename one")
        return {role: positions[0] for role, positions in found.items()}
