"""Each case's sampling weight, from the column that the user named."""

import numpy as np

from mcsim.studies.tables import values
from mcsim.studies.tables.cells import cell_text, first_in_group, first_row
from mcsim.studies.tables.reads import Reads


def case_weights(reads: Reads) -> np.ndarray:
    """[case]: its weight, which need be on only one of its rows. It is NaN if it has no read."""
    cells = reads.cells["weight"]
    case = reads.ids["case"]
    weights = values.plain_numbers(cells)
    is_blank = cells.map(cell_text).str.casefold().isin(values.MISSING).to_numpy()
    is_fit = np.isfinite(weights) & (weights > 0)
    if (row := first_row(~is_fit & ~is_blank)) is not None:
        written = cell_text(cells.iloc[row])[:40]
        raise reads.fault(row, f"the weight must be a number above 0, not '{written}'")
    rows = np.flatnonzero(is_fit)
    first = rows[first_in_group(case.codes[rows])]
    if (conflict := first_row(weights[rows] != weights[first])) is not None:
        row = rows[conflict]
        raise reads.fault(
            row,
            f"case '{case.at(row)}' has the weight {weights[row]:.12g} here and "
            f"{weights[first[conflict]]:.12g} on {reads.place(first[conflict])}; a sampling weight "
            "belongs to the case",
        )
    by_case = np.full(len(case.names), np.nan)
    by_case[case.codes[rows]] = weights[rows]
    if (row := first_row(np.isnan(by_case[case.codes]))) is not None:
        raise reads.fault(row, f"case '{case.at(row)}' has no weight")
    return by_case
