"""IDs that may be one thing spelt in two ways, such as `7` and `007`, or `R 1` and `R1`."""

import itertools
import re
import unicodedata
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mcsim.studies.tables.cells import Labels, first_row
from mcsim.studies.tables.reads import Reads

_IGNORED = re.compile(
    r"[\s\u200b-\u200d\ufeff]"  # spaces, seen or not
    r"|(?<=[^\W\d_])[-_](?=\d)"  # a dash between a word and its number
    r"|(?<=\d)[.,]0+$"  # a whole number written as a decimal
)
_PADDING = re.compile(r"(?<!\d)0+(?=\d)")
_ROLES = ("reader", "modality", "case", "reading")


def plain_id(name: str) -> str:
    """An ID without the capitals, spaces and leading zeros in which two spellings may differ."""
    name = unicodedata.normalize("NFKC", name)  # full-width digits and letters
    if name.isdigit():
        return name.lstrip("0") or "0"
    return _PADDING.sub("", _IGNORED.sub("", name.casefold()))


def _lookalike_pairs(found: Labels) -> Iterator[tuple[int, int]]:
    """The codes of each two names in use that have the same plain ID."""
    alike: dict[str, list[int]] = {}
    for code in pd.unique(found.codes).tolist():
        alike.setdefault(plain_id(found.names[code]), []).append(code)
    for codes in alike.values():
        if len(codes) > 1:
            yield from itertools.combinations(codes, 2)


def refuse_lookalikes(reads: Reads) -> None:
    """Refuse two IDs that look alike, unless the table shows that they are two things.

    It shows that by their different truths, or by two reads that would otherwise be one read
    made twice.
    """
    roles = [role for role in _ROLES if role in reads.ids]
    for role in roles:
        if any(_lookalike_pairs(reads.ids[role])):
            _check_lookalikes(reads, role, [other for other in roles if other != role])


def _check_lookalikes(reads: Reads, role: str, other_roles: list[str]) -> None:
    codes, names = reads.ids[role]
    others = pd.DataFrame({other: reads.ids[other].codes for other in other_roles})
    occasion = others.groupby(other_roles).ngroup().to_numpy()  # [read]: its other IDs together
    rows = pd.Series(codes).groupby(codes).indices
    for first, second in _lookalike_pairs(reads.ids[role]):
        who = f"the {role} '{names[second]}' differs from '{names[first]}'"
        if names[first].casefold() == names[second].casefold():
            raise reads.fault(rows[second][0], f"{who} only in capitals")
        if role == "case" and reads.truth[first] != reads.truth[second]:
            continue
        share_an_occasion = np.isin(occasion[rows[first]], occasion[rows[second]]).any()
        if not share_an_occasion:
            raise reads.fault(
                rows[second][0],
                f"{who} ({reads.place(rows[first][0])}) only in padding or spaces; write them "
                "alike if they are one, or rename one if they are two",
            )


def refuse_lookalike_patients(reads: Reads) -> None:
    """Refuse any two patients' IDs that look alike, since no read can show that they are two."""
    patient = reads.ids["patient"]
    plain = pd.Index([plain_id(name) for name in patient.names])
    if (second := first_row(plain.duplicated())) is not None:
        first = np.argmax(plain == plain[second])
        raise reads.fault(
            patient.first_row_with(second),
            f"the patient '{patient.names[second]}' differs from '{patient.names[first]}' only in "
            "capitals, padding or spaces; write them alike if they are one, or rename one if they "
            "are two",
        )
