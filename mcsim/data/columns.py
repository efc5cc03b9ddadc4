"""Which column of a table plays which role."""

import re
from collections.abc import Mapping, Sequence

from mcsim.errors import InputError, suggestion

HEADER_WITHIN = 50  # rows from the top
REQUIRED = ("reader", "case", "truth", "score")
_SYNONYMS = {
    "reader": ("rater", "observer"),
    "modality": ("treatment",),
    "case": (),
    "truth": (),
    "score": ("rating",),
    "reading": ("replicate",),
    "patient": ("subject",),
}


def _plain(name: object) -> str:
    """'Reader ID', 'reader_no.' and 'reader' are one name."""
    return re.sub(r"(?<=.)(id|no|nr|number)$", "", re.sub(r"[\W_]", "", str(name).casefold()))


class Columns:
    def __init__(self, mapping: Mapping[str, str] | None) -> None:
        self._mapping = dict(mapping or {})
        for role in self._mapping.keys() - _SYNONYMS:
            raise InputError(f"columns: '{role}' is no role; {suggestion(role, _SYNONYMS)}")

    def candidates(self, header: Sequence[object]) -> dict[str, list[int]]:
        """The positions that could be each role: a mapped name, else its own, else a synonym."""
        names = [str(name).strip().casefold() for name in header]
        found = {
            role: [i for i, name in enumerate(names) if name == str(chosen).strip().casefold()]
            for role, chosen in self._mapping.items()
        }
        taken = {position for positions in found.values() for position in positions}
        free = {i: _plain(name) for i, name in enumerate(names) if i not in taken}
        for role in _SYNONYMS.keys() - found:
            own = [i for i, name in free.items() if name == role]
            found[role] = own or [i for i, name in free.items() if name in _SYNONYMS[role]]
        return {role: found[role] for role in _SYNONYMS if found[role]}

    def likeness(self, header: Sequence[object]) -> int:
        """How many required roles a row names."""
        return len(self.candidates(header).keys() & REQUIRED)

    def locate(self, header: Sequence[object], place: str) -> dict[str, int]:
        found = self.candidates(header)
        for role in (*REQUIRED, *self._mapping):
            if role not in found:
                wanted = self._mapping.get(role, role)
                others = [str(name) for name in header if str(name).strip()]
                raise InputError(
                    f"{place}: there is no column '{wanted}' among {', '.join(others)[:200]}. A "
                    f"study has one row a read; --column {role}=NAME maps another name."
                )
        for role, positions in found.items():
            if len(positions) > 1:
                names = " and ".join(f"'{header[i]}'" for i in positions)
                raise InputError(f"{place}: {names} could both be the {role}; rename or map one")
        return {role: positions[0] for role, positions in found.items()}
