"""A table that is read for a number that needs no truth, such as the reading time."""

from dataclasses import replace

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.studies.tables import values
from mcsim.studies.tables.cells import cell_text, first_row, labels
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.reads import Reads, states_truth
from mcsim.studies.tables.scales import Scores, parsed_scores, refuse_codes
from mcsim.studies.tables.table_options import TableOptions

_WORDS = {"correct": 1, "right": 1, "incorrect": 0, "wrong": 0}
"""Those that count besides the usual words for yes and no."""
_READS_FOR_AN_OUTLIER = 30
_IF_REAL = "if it is real, change it in a late decimal"


def for_outcome(options: TableOptions, outcome: str) -> TableOptions:
    """The options that take the outcome's column for the score. A wide table has several."""
    columns = dict(options.columns or {})
    for name in ("positive", "reverse"):
        if getattr(options, name):
            raise InputError(f"{keyword('outcome')} needs no truth, so leave {keyword(name)} out")
    if str(columns.get("score", outcome)).casefold() != outcome.casefold():
        raise InputError(
            f"{keyword('outcome')} takes the place of the score, so leave "
            f"{keyword('columns', {'score': columns['score']})} out"
        )
    if not options.scores:
        columns["score"] = outcome
    if options.truth is None:
        columns["truth"] = ""
    return options.model_copy(update={"columns": columns})


def without_truths(table: Table) -> Table:
    """All cases count as absent. Any truth becomes a column by which subgroups can be chosen."""
    table = table.rows(~states_truth(labels(table.cells["reader"])))
    unused = dict(table.unused)
    if "truth" in table.cells:
        unused["truth"] = table.cells["truth"]
    truth = np.where(labels(table.cells["case"]).blank, "", "0")  # an empty row must stay empty
    return replace(table.with_columns(truth=truth), unused=unused, truth_in_rows=False)


def parsed_outcomes(reads: Reads, options: TableOptions) -> Scores:
    """Levels, words for yes and no, or else finite numbers."""
    column = reads.cells["score"]
    missing = values.missing_words(options.missing)
    if options.levels:
        return parsed_scores(reads, options)
    if (calls := values.calls(column, _WORDS, missing)) is not None:
        return Scores(calls, is_calls=True)
    is_missing = labels(column).where(lambda name: values.plain_word(name) in missing)
    is_number = np.isfinite(values.plain_numbers(column, missing))
    if (row := first_row(~is_number & ~is_missing)) is not None:
        written = cell_text(column.iloc[row])[:40]
        advice = "write a time as its number of seconds"
        if ":" not in written:
            advice = f"write one, or if it is missing, give {keyword('missing', written)}"
        raise reads.fault(row, f"the outcome '{written}' is not a plain number; {advice}")
    numbers = values.scores(reads.table, column, missing)
    refuse_codes(reads.table, column, numbers, _IF_REAL)
    others = numbers[numbers != -1]
    if (row := first_row(numbers == -1)) is not None and np.nanmin(others, initial=np.inf) > 1:
        cause = "the outcome is -1, and all others are above 1. If it marks a missing read, give "
        raise reads.fault(row, f"{cause}{keyword('missing', '-1')}; {_IF_REAL}")
    return Scores(numbers, is_percent=values.are_percentages(column))


def outlier_notes(reads: Reads, outcomes: np.ndarray) -> list[str]:
    """A sentence on a read that varies more than all the others, as a forgotten timer's does."""
    squares = (outcomes - outcomes.mean()) ** 2
    row = int(squares.argmax())
    is_share = len(np.unique(outcomes)) <= 2
    if is_share or len(outcomes) < _READS_FOR_AN_OUTLIER or 2 * squares[row] <= squares.sum():
        return []
    return [
        f"The value {outcomes[row]:g} on {reads.place(row)} lies far from all others, whose median "
        f"is {np.median(outcomes):g}. It was used, and sways the mean and its test."
    ]
