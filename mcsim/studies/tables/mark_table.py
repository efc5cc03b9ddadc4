"""A list of marks and its table of lesions, as an ordinary table with one row a read.

A read's score there is that of its highest mark, so every check of a study applies to it.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.errors import InputError, keyword
from mcsim.stats.marks import UNMARKED
from mcsim.studies.tables import values
from mcsim.studies.tables.cells import Labels, first_in_group, first_row, in_natural_order, labels
from mcsim.studies.tables.lesion_table import Lesions, lesion_labels, names_no_lesion
from mcsim.studies.tables.lookalikes import plain_id
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.scales import Scores, levels_of, refuse_codes
from mcsim.studies.tables.table_options import TableOptions
from mcsim.studies.tables.who_read import (
    Evidence,
    as_listed,
    as_shown,
    lists_of,
    refuse_partial_readings,
)

_UNREAD = frozenset({"unread", "not read"})
_NO_MARK = values.NOTHING | {"", "unmarked", "no mark"}
_FEWEST_PLACEHOLDERS = 10
_UNIT_ROLES = "reader", "modality", "reading"


class MarkList(NamedTuple):
    read: np.ndarray
    """[mark]: its row in the table of reads."""
    lesion: np.ndarray
    """[mark]: its place among the `Lesions`, or −1."""
    scores: Scores


@dataclass
class ReadsOfMarks(Table):
    """A message about one of its rows points at that case in the table of lesions."""

    lesions: Lesions = field(kw_only=True)
    marks: MarkList = field(kw_only=True)
    case_of_read: np.ndarray = field(kw_only=True)
    notes: list[str] = field(kw_only=True)

    def place(self, row: Any, whole: bool = False) -> str:
        key = self.lesions.table
        listed_in = self.lesions.first_rows[self.case_of_read[row]]
        return key.place(key.cells.index[listed_in], whole=True)


class _Rows:
    """The rows of a table of marks, with the unit, the case and the lesion of each."""

    def __init__(self, table: Table, lesions: Lesions, options: TableOptions) -> None:
        self.table = table
        self.lesions = lesions
        self.ids = {role: self._ids(role) for role in _UNIT_ROLES if role in table.cells}
        self.lists = {role: lists_of(lesions, role) for role in ("reader", "modality")}
        self.lists = {role: own for role, own in self.lists.items() if own and role in self.ids}
        self.case = self._cases()
        self.lesion = self._lesions()
        self.units, self.unit = self._units()
        self.scores, self.is_unread = self._scores(options)
        self.is_mark = ~np.isnan(self.scores.values)

    def fault(self, row: int, message: str) -> InputError:
        return self.table.fault(self.table.cells.index[row], message)

    def _ids(self, role: str) -> Labels:
        """Two spellings of one reader would each seem to have left the other's cases unmarked."""
        found = in_natural_order(labels(self.table.cells[role]))
        if (row := first_row(found.blank)) is not None:
            raise self.fault(row, f"the {role} is blank; each row must be one mark")
        plain = pd.Index([plain_id(name) for name in found.names])
        if (code := first_row(plain.duplicated())) is not None:
            other = found.names[np.argmax(plain == plain[code])]
            cause = f"the {role} '{found.names[code]}' looks like '{other}'; write them alike"
            raise self.fault(found.first_row_with(code), f"{cause}, or tell them apart")
        return found

    def _cases(self) -> np.ndarray:
        found = labels(self.table.cells["case"])
        known = self.lesions.case.names
        cases = pd.Index(known).get_indexer(found.names)[found.codes]
        if (row := first_row(cases < 0)) is not None:
            name = found.at(row)
            cause = f"case '{name}' is not in {self.lesions.table.name}"
            alike = [other for other in known if plain_id(other) == plain_id(name)]
            if not name:
                cause = "the case is blank; each row must be one mark"
            elif alike:
                cause += f"; it has '{alike[0]}', so write them alike"
            else:
                cause += ", which must list every case, with or without lesions"
            raise self.fault(row, cause)
        return cases

    def _lesions(self) -> np.ndarray:
        found = lesion_labels(self.table.cells["lesion"])
        lesions = self.lesions
        size = len(found.names) + 1
        as_found = pd.Index(found.names).get_indexer(lesions.names) + 1
        listed = lesions.case_of * size + as_found
        listed[as_found == 0] = -1 - np.arange(np.sum(as_found == 0))  # names that no mark has
        places = pd.Index(listed).get_indexer(self.case * size + found.codes + 1)
        is_false = names_no_lesion(found, zero_is_none=True) & (places < 0)
        if (row := first_row((places < 0) & ~is_false)) is not None:
            case = self.case[row]
            own = lesions.names[lesions.case_of == case]
            raise self.fault(
                row,
                f"case '{lesions.case.names[case]}' has no lesion '{found.at(row)}' in "
                f"{lesions.table.name}, which lists {values.quoted(own) if len(own) else 'none'}; "
                "a false mark has a blank lesion",
            )
        return places

    def _units(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The IDs of each unit, and each row's. The lists may add some that made no mark."""
        shape = [len(own.names) for own in self.ids.values()]
        keys = np.ravel_multi_index([own.codes for own in self.ids.values()], shape)
        unit, distinct = pd.factorize(keys, sort=True)
        codes = np.unravel_index(distinct, shape)
        names = {r: own.names[at] for (r, own), at in zip(self.ids.items(), codes, strict=True)}
        units = pd.DataFrame(names, dtype=object)
        if self.lists.keys() == self.ids.keys():
            by_case = set(zip(*self.lists.values(), strict=True))
            listed = {ids for own in by_case for ids in itertools.product(*own)}
            more = pd.DataFrame(sorted(listed), columns=list(self.lists), dtype=object)
            units = pd.concat([units, more]).drop_duplicates(ignore_index=True)
        reads = len(units) * len(self.lesions.case.names)
        if fault := limits.excess(
            (len(units), "readings (of a reader in a modality)", limits.PAIRED_ROWS),
            (reads, "readings × cases", limits.HELD_VALUES),
        ):
            raise InputError(f"{self.table.name}: {fault}")
        return units, unit

    def _scores(self, options: TableOptions) -> tuple[Scores, np.ndarray]:
        """The scores, with NaN for a row that is no mark; and which rows say "not read"."""
        column = self.table.cells["score"]
        levels = levels_of(column, options)
        unread = _UNREAD | set(map(values.plain_word, options.missing or ()))
        if "" in unread:
            unread |= values.MISSING
        no_score = (_NO_MARK | unread) - set(map(values.plain_word, levels[1:]))
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        is_plain = np.isfinite(numbers) & (not levels and not options.missing)
        words = labels(column[~is_plain])
        unclear = words.where(lambda name: values.plain_word(name) in values.MISSING - no_score)
        if (at := first_row(unclear)) is not None:
            raise self.fault(
                np.flatnonzero(~is_plain)[at],
                f"the score '{words.at(at)}' may mean unmarked or unread; for unmarked, write "
                f"'none' or leave it blank, and for unread give {keyword('missing', words.at(at))}",
            )
        is_unread = np.zeros(len(column), bool)
        is_unread[~is_plain] = words.where(lambda name: values.plain_word(name) in unread)
        has_score = is_plain.copy()
        has_score[~is_plain] = ~words.where(lambda name: values.plain_word(name) in no_score)
        scored = column[has_score]
        scores = np.full(len(column), np.nan)
        if levels:
            scores[has_score] = values.ratings(self.table, scored, levels, frozenset())
        else:
            scores[has_score] = values.scores(self.table, scored, values.MISSING)
            refuse_codes(self.table, scored, scores[has_score])
        scores[scores == UNMARKED] = np.nan
        is_percent = not levels and values.are_percentages(scored)
        return Scores(scores, levels, is_percent=is_percent), is_unread

    def describe(self, unit: int) -> str:
        return " in ".join(f"{role} '{self.units[role][unit]}'" for role in self.ids)

    def by_read(self, rows: np.ndarray) -> np.ndarray:
        """[unit, case]: whether the read has one of these rows."""
        found = np.zeros((len(self.units), len(self.lesions.case.names)), bool)
        found[self.unit[rows], self.case[rows]] = True
        return found

    def refuse_repeats(self, rows: np.ndarray, keys: np.ndarray, what: str, advice: str) -> None:
        """Refuse two of these rows that have one unit and one key."""
        places = np.flatnonzero(rows)
        pairs = self.unit[places] * (keys.max(initial=0) + 1) + keys[places]
        if (at := first_row(pd.Index(pairs).duplicated())) is None:
            return
        row = places[at]
        earlier = self.table.place(self.table.cells.index[places[np.argmax(pairs == pairs[at])]])
        case = self.lesions.case.names[self.case[row]]
        what = what.format(lesion=self.lesions.names[self.lesion[row]], case=case)
        who = self.describe(self.unit[row])
        raise self.fault(row, f"{who} marked {what} twice, here and on {earlier}; {advice}")


def reads_of_marks(
    table: Table, key: Table, options: TableOptions, by: Sequence[str]
) -> ReadsOfMarks:
    """`table` has a row for each mark, and `key` one for each lesion. Both have a lesion column."""
    if options.positive:
        raise InputError(
            f"{key.name}: says by its lesions which cases are present, so leave "
            f"{keyword('positive')} out"
        )
    lesions = Lesions.of(key)
    table = table.rows(~_is_blank(table))
    if table.cells.empty:
        raise InputError(f"{table.name}: holds no marks")
    rows = _Rows(table, lesions, options)
    advice = "keep the higher mark, or if these are two readings, add a column `reading`"
    is_hit = rows.is_mark & (rows.lesion >= 0)
    rows.refuse_repeats(is_hit, rows.lesion, "lesion '{lesion}' of case '{case}'", advice)
    _refuse_words_as_lesions(rows)
    _refuse_placeholders(rows)
    read, notes = _reads(rows)
    if table.has_forced_marks:
        _refuse_unforced(rows, read)

    unit, case = np.nonzero(read)
    number = read.cumsum().reshape(read.shape) - 1
    of_mark = number[rows.unit, rows.case][rows.is_mark]
    scores = rows.scores._replace(values=rows.scores.values[rows.is_mark])
    highest = np.full(len(case), UNMARKED)
    np.maximum.at(highest, of_mark, scores.values)
    cells = {role: _spread(rows.units[role].to_numpy(), unit) for role in rows.ids}
    cells["case"] = _spread(lesions.case.names, case)
    if "patient" in table.cells and "patient" not in key.cells:
        raise InputError(f"{table.header.place}: name the patients in {key.name}, for every case")
    if "patient" in key.cells:
        patients = lesions.of_each_case(lesions.table.cells["patient"], "patient")
        cells["patient"] = _spread(patients, case)
    unused, not_used = _other_columns(rows, by, unit, case)
    return ReadsOfMarks(
        table.name,
        pd.DataFrame(cells | {"truth": lesions.truth[case], "score": highest}),
        header=table.header,
        unused=unused,
        passed_over=[*not_used, *table.passed_over],
        unread_cases=lesions.case.names[~read.any(axis=0)].tolist(),
        guessed=table.guessed,
        absent_roles=table.absent_roles,
        has_forced_marks=table.has_forced_marks,
        lesions=lesions,
        marks=MarkList(of_mark, rows.lesion[rows.is_mark], scores),
        case_of_read=case,
        notes=notes,
    )


def _is_blank(table: Table) -> np.ndarray:
    """[row]: whether it has neither a case nor a score."""
    is_blank = labels(table.cells["case"]).blank
    is_blank[is_blank] = labels(table.cells["score"][is_blank]).blank
    return is_blank


def _spread(texts: np.ndarray, places: np.ndarray) -> pd.Series:
    codes, names = pd.factorize(texts)
    return pd.Series(pd.Categorical.from_codes(codes[places], names))


def _refuse_words_as_lesions(rows: _Rows) -> None:
    """Refuse a name, such as "benign", that many cases have alone and that nobody ever marked."""
    lesions = rows.lesions
    is_alone = np.bincount(lesions.case_of)[lesions.case_of] == 1
    marked = set(lesions.names[np.unique(rows.lesion[rows.lesion >= 0])])
    for name, cases in Counter(lesions.names[is_alone]).items():
        if cases >= _FEWEST_PLACEHOLDERS // 2 and name not in marked:
            raise lesions.fault(
                lesions.rows[np.argmax(lesions.names == name)],
                f"{cases:,} cases have only the lesion '{name}', which nobody marked in any of "
                "them; if it means that they have none, leave it blank",
            )


def _refuse_placeholders(rows: _Rows) -> None:
    """Refuse a score of 0 that gives each read without a mark a row, and never joins another."""
    scores = rows.scores.values
    is_zero = (scores == 0) & (rows.lesion < 0)
    if is_zero.sum() < _FEWEST_PLACEHOLDERS or (scores < 0).any() or rows.table.has_forced_marks:
        return
    is_marked = rows.by_read(rows.is_mark)
    has_other = rows.by_read((scores > 0) & (rows.lesion < 0))
    has_several = rows.is_mark.sum() > is_marked.sum()
    if is_marked.all() and has_several and not (rows.by_read(is_zero) & has_other).any():
        raise rows.fault(
            int(np.argmax(is_zero)),
            "the score 0 would be a false mark, but it seems to say that nothing was marked. If "
            f"so, write 'none'; if not, list all the ratings as {keyword('levels')}",
        )


def _reads(rows: _Rows) -> tuple[np.ndarray, list[str]]:
    """[unit, case]: what was read; and sentences on what that assumes."""
    evidence = Evidence(
        has_row=rows.by_read(np.ones(len(rows.case), bool)),
        is_marked=rows.by_read(rows.is_mark),
        said_unmarked=rows.by_read(~rows.is_mark & ~rows.is_unread & (rows.lesion < 0)),
        said_unread=rows.by_read(rows.is_unread),
    )

    def refuse(is_wrong: np.ndarray, cause: str) -> None:
        if (row := first_row(is_wrong[rows.unit, rows.case] & rows.is_mark)) is not None:
            case = rows.lesions.case.names[rows.case[row]]
            raise rows.fault(row, f"{rows.describe(rows.unit[row])} marks case '{case}', {cause}")

    refuse(evidence.said_unread, "but another row says that it was not read")
    if rows.lists:
        listed = as_listed(rows.units, rows.lists)
        refuse(~listed, f"but is not listed for it in {rows.lesions.table.name}")
        return listed & ~evidence.said_unread, []
    names = [rows.describe(unit) for unit in range(len(rows.units))]
    read, notes = as_shown(rows.table.name, evidence, names, rows.lesions.truth)
    if (read & ~evidence.has_row).any() and not evidence.said_unread.any():
        refuse_partial_readings(rows.table.name, rows.units, evidence.has_row)
    arms = rows.units.filter(["reader", "modality"])
    if notes and len(arms.drop_duplicates()) < arms.nunique().prod():
        notes.append("A reader with no row at all in a modality was taken not to have read in it.")
    return read, notes


def _refuse_unforced(rows: _Rows, read: np.ndarray) -> None:
    rule = "an LROC study has one mark for each read"
    rows.refuse_repeats(rows.is_mark, rows.case, "case '{case}'", rule)
    for unit, case in np.argwhere(read & ~rows.by_read(rows.is_mark))[:1]:
        raise rows.lesions.fault(
            rows.lesions.first_rows[case],
            f"{rows.describe(unit)} has no mark on case '{rows.lesions.case.names[case]}', but "
            f"{rule}; add it, with the lowest score if nothing was seen",
        )


def _other_columns(
    rows: _Rows, by: Sequence[str], unit: np.ndarray, case: np.ndarray
) -> tuple[dict[str, pd.Series], list[str]]:
    """For each read, the columns that describe its case or its reader; and a note on the rest."""
    lesions = rows.lesions
    wanted = {name.strip().casefold() for name in by}
    columns = {}
    for name, column in lesions.table.unused.items():
        texts = labels(column).texts[lesions.first_rows]
        if name.casefold() in wanted:
            texts = lesions.of_each_case(column, name)
        columns[name] = _spread(texts, case)
    others = []
    for name, column in rows.table.unused.items():
        if name in columns or name.casefold() not in wanted:
            others.append(name)
            continue
        found = labels(column)
        row = first_row(found.codes != found.codes[first_in_group(rows.unit)])
        if row is not None:
            raise rows.fault(
                row,
                f"{keyword('by', name)}: the column changes among a reader's marks. What describes "
                f"a case must stand in {lesions.table.name}, since unmarked cases need it too",
            )
        texts = np.full(len(rows.units), "", object)
        texts[rows.unit] = found.texts
        columns[name] = _spread(texts, unit)
    notes = [f"Columns of the marks that were not used: {', '.join(others)}."] if others else []
    return columns, notes
