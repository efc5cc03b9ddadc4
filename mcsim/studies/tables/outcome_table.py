"""A table that is read for a number that needs no truth, such as the reading time."""

from dataclasses import replace

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.studies.tables.cells import first_row, labels
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.reads import Reads, states_truth
from mcsim.studies.tables.table_options import TableOptions

OUTCOME_WORDS = {"correct": 1, "right": 1, "incorrect": 0, "wrong": 0}
"""Those that count besides the usual words for yes and no."""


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
    return replace(table.with_columns(truth=0), unused=unused, truth_in_rows=False)


def refuse_infinite(reads: Reads, outcomes: np.ndarray) -> None:
    if (row := first_row(np.isinf(outcomes))) is not None:
        raise reads.fault(row, "the outcome is infinite, so there is no mean")
