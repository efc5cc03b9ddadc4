"""IDs that may be one thing spelt in two ways, such as `7` and `007`, or `R 1` and `R1`."""

import itertools
import re
import unicodedata

import numpy as np
import pandas as pd

from mcsim.studies.tables.cells import first_row
from mcsim.studies.tables.reads import Reads

_IGNORED = re.compile(
    r"[\s\u200b-\u200d\ufeff]"  # spaces, seen or not
    r"|(?<=[^\W\d_])[-_](?=\d)"  # a dash between a word and its number
    r"|(?<=\d)[.,]0+$"  # a whole number written as a decimal
)
_PADDING = re.compile(r"(?<!\d)0+(?=\d)")
_ROLES = ("reader", "modality", "case", "reading")


def plain_id(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)  # full-width digits and letters
    if name.isdigit():
        return name.lstrip("0") or "0"
    return _PADDING.sub("", _IGNORED.sub("", name.casefold()))


def refuse_lookalikes(reads: Reads) -> None:
    """They pass only if the table shows that they are two: by their truths, or by two reads that
    would otherwise be one read made twice."""
    roles = [role for role in _ROLES if role in reads.ids]
    for role in roles:
        codes, names = reads.ids[role]
        used = pd.unique(codes)
        groups, distinct = pd.factorize(np.array([plain_id(name) for name in names[used]], object))
        if len(distinct) == len(used):
            continue
        others = pd.DataFrame({other: reads.ids[other].codes for other in roles if other != role})
        occasion = others.groupby(list(others)).ngroup().to_numpy()
        rows = pd.Series(codes).groupby(codes).indices
        alike = pd.Series(used).groupby(groups).agg(list)
        for first, second in (pair for group in alike for pair in itertools.combinations(group, 2)):
            who = f"the {role} '{names[second]}' differs from '{names[first]}'"
            if names[first].casefold() == names[second].casefold():
                raise reads.fault(rows[second][0], f"{who} only in capitals")
            if role == "case" and reads.truth[first] != reads.truth[second]:
                continue
            if not np.isin(occasion[rows[first]], occasion[rows[second]]).any():
                raise reads.fault(
                    rows[second][0],
                    f"{who} ({reads.place(rows[first][0])}) only in padding or spaces; write them "
                    "alike if they are one, or rename one if they are two",
                )


def refuse_lookalike_patients(reads: Reads) -> None:
    """No read can show that they are two."""
    codes, names = reads.ids["patient"]
    plain = pd.Index([plain_id(name) for name in names])
    if (second := first_row(plain.duplicated())) is not None:
        first = names[np.argmax(plain == plain[second])]
        raise reads.fault(
            int(np.argmax(codes == second)),
            f"the patient '{names[second]}' differs from '{first}' only in capitals, padding or "
            "spaces; write them alike if they are one, or rename one if they are two",
        )
