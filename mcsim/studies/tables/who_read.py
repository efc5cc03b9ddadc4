"""Which cases each reader read, where a case with no mark may have no row.

A unit is one reading by one reader in one modality. Masks are [unit, case].
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcsim.common.wording import counted, were
from mcsim.errors import InputError
from mcsim.studies.tables.cells import labels
from mcsim.studies.tables.lesion_table import Lesions

_LEAST_EXPECTED = 3  # cases that two readings would both mark by chance alone
_MOST_IMBALANCE = 0.15  # between the truths' shares of reads that have no row
_ALL_BUT_CHANCE = 3  # standard errors
_AGREEMENT = 0.4  # a correlation that chance does not give
_NO_SPREAD = 1e-9
_SHORTFALL = 0.3
_STRAY = 12  # times fewer cases with a row than a usual reading has
_HOW_TO_SAY = (
    "Give each read without a mark a row whose score is 'none', or each case that was not read a "
    "row whose score is 'unread', or list each case's readers in the table of lesions"
)


class Evidence(NamedTuple):
    """What the rows of a table of marks say of each read."""

    has_row: np.ndarray
    is_marked: np.ndarray
    said_unmarked: np.ndarray
    said_unread: np.ndarray


def listed_ids(cell: str) -> list[str]:
    """The IDs in a cell such as "(1, 2, 3)"."""
    return [
        name.strip()
        for name in re.sub(r"[()\[\]]", "", cell).replace(";", ",").split(",")
        if name.strip()
    ]


def lists_of(lesions: Lesions, role: str) -> list[frozenset[str]]:
    """[case]: the readers or the modalities that the table of lesions lists for it, if any."""
    if role not in lesions.table.cells:
        return []
    found = labels(lesions.table.cells[role])
    sets = [frozenset(listed_ids(name)) for name in found.names]
    by_case: list[frozenset[str]] = [frozenset()] * len(lesions.case.names)
    for case, code in set(zip(lesions.case.codes.tolist(), found.codes.tolist(), strict=True)):
        by_case[case] |= sets[code]
    return by_case if any(by_case) else []


def as_listed(units: pd.DataFrame, lists: dict[str, list[frozenset[str]]]) -> np.ndarray:
    """The reads that the lists give. A case with no list for a role has everyone."""
    masks = []
    for role, by_case in lists.items():
        codes, distinct = pd.factorize(pd.Series(by_case))
        holds = [[name in own or not own for own in distinct] for name in units[role]]
        masks.append(np.array(holds)[:, codes])
    return np.logical_and.reduce(masks)


def as_shown(
    source: str, evidence: Evidence, names: list[str], truth: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """The reads, with sentences on what was assumed, where no lists say who read what."""
    has_no_row = ~evidence.has_row
    if not has_no_row.any():
        return ~evidence.said_unread, []
    count = int(has_no_row.sum())
    if evidence.said_unmarked.any() and not evidence.said_unread.any():
        _refuse_lopsided(source, has_no_row, truth)
        note = (
            "The table lists reads without a mark, so a case with no row for a reader was taken "
            f"as not read ({count:,} times)."
        )
        return evidence.has_row, [note]
    if evidence.said_unmarked.any():
        raise InputError(
            f"{source}: says of some cases that they were left unmarked and of some that they "
            f"were not read, but {were(count, 'read')} given no row; say which those are"
        )
    _refuse_stray(source, evidence.has_row, names)
    if not evidence.said_unread.any():
        _refuse_split_plot(source, evidence.is_marked, names)
    note = "A case with no row for a reader was taken as read and left unmarked."
    return ~evidence.said_unread, [note]


def _refuse_stray(source: str, has_row: np.ndarray, names: list[str]) -> None:
    """A misspelt name would become a reader who read every case and missed nearly all."""
    counts = has_row.sum(axis=1)
    usual = np.median(counts[counts > counts.max() / _STRAY])
    if counts.min() * _STRAY <= usual:
        raise InputError(
            f"{source}: {names[counts.argmin()]} has rows for only {counted(counts.min(), 'case')}"
            f", where others have about {usual:.0f}. If a name is misspelt, correct it. If not, a "
            f"case with no row may be unmarked or unread. {_HOW_TO_SAY}"
        )


def _refuse_lopsided(source: str, has_no_row: np.ndarray, truth: np.ndarray) -> None:
    """Reads with no row cannot be unread ones if they are mostly of cases without lesions."""
    if truth.all():
        return
    normal, diseased = (has_no_row[:, truth == own] for own in (0, 1))
    gap = normal.mean() - diseased.mean()
    share = has_no_row.mean()
    error = np.sqrt(share * (1 - share) * (1 / normal.size + 1 / diseased.size))
    if gap > min(_MOST_IMBALANCE, _ALL_BUT_CHANCE * error):
        raise InputError(
            f"{source}: some rows have no score, which says that a case was read and left "
            "unmarked, so a case with no row would be unread. But that would be "
            f"{normal.mean():.0%} of the reads of cases without lesions, and {diseased.mean():.0%} "
            "of the others. Give every read without a mark a row, or none of them; and if a row "
            "with no score is for a case that was not read, write 'unread' as its score"
        )


def _refuse_split_plot(source: str, is_marked: np.ndarray, names: list[str]) -> None:
    """Refuse two readings that would surely have marked some case in common, had they read the
    same ones: by chance alone, or because each shares two marks with some other reading."""
    marked = is_marked.astype(np.float32)
    shared = marked @ marked.T
    counts = shared.diagonal()
    by_chance = np.outer(counts, counts) / is_marked.shape[1]
    has_company = ((shared >= 2).sum(axis=1) > 1) & (counts > 2)
    is_apart = (shared == 0) & (by_chance >= _LEAST_EXPECTED)
    touches = (shared > 0).astype(np.float32)
    is_apart |= (touches @ touches == 0) & np.outer(has_company, has_company)
    pair = np.argwhere(is_apart)[0] if is_apart.any() else _opposed(is_marked)
    if pair is not None:
        first, second = pair
        raise InputError(
            f"{source}: {names[first]} and {names[second]} marked few cases in common or none, as "
            f"in a split plot, so a case with no row may be unmarked or unread. {_HOW_TO_SAY}"
        )


def _opposed(is_marked: np.ndarray) -> tuple[int, int] | None:
    """A reading from each of two camps, if they agree within a camp and disagree between them.

    Readers of the same cases agree, more or less, so their first principal component has one sign.
    """
    centred = is_marked - is_marked.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(_NO_SPREAD)
    correlations = centred @ centred.T
    loadings = np.linalg.eigh(correlations).eigenvectors[:, -1]
    camps = loadings > _NO_SPREAD, loadings < -_NO_SPREAD
    if min(camp.sum() for camp in camps) < 2 or correlations[np.ix_(*camps)].mean() > 0:
        return None
    np.fill_diagonal(correlations, np.nan)
    if min(np.nanmean(correlations[np.ix_(camp, camp)]) for camp in camps) < _AGREEMENT:
        return None
    return int(loadings.argmax()), int(loadings.argmin())


def refuse_partial_readings(source: str, units: pd.DataFrame, has_row: np.ndarray) -> None:
    """Refuse a repeated reading with so few rows that it may have been of only some cases."""
    if "reading" not in units:
        return
    counts = pd.Series(has_row.sum(axis=1)).groupby(units["reading"]).mean()
    gap = counts.max() - counts.min()
    if gap > max(_SHORTFALL * counts.max(), np.sqrt(counts.max() + counts.min())):
        raise InputError(
            f"{source}: a reader has rows for about {counts.max():.0f} cases in reading "
            f"'{counts.idxmax()}', and {counts.min():.0f} in reading '{counts.idxmin()}', so a "
            f"case with no row may be unmarked or unread. {_HOW_TO_SAY}"
        )
