"""The tables of a page: the readers' workloads, and wide tables in parts."""

from dataclasses import replace

import numpy as np
import pandas as pd
from support import made_up_study

import mcsim
from mcsim.common.text_report import TextTable
from mcsim.reports.page_table import page_table
from mcsim.studies.prose.workload import workload_table


def uneven_study():
    """R1 skips case 0 altogether and case 5 in B, and R0 reads A twice."""
    table = made_up_study({"A": 1, "B": 1}, readers=2, cases=4).assign(reading=1)
    is_skipped = (table.case == 0) | ((table.case == 5) & (table.modality == "B"))
    again = table[(table.reader == "R0") & (table.modality == "A")].assign(reading=2)
    table = pd.concat([table[~(is_skipped & (table.reader == "R1"))], again])
    return mcsim.analyze(table.assign(patient=table.case // 2)).study


def test_the_workload_counts_each_readers_cases_and_reads():
    assert workload_table(uneven_study()).cells.map(str.strip).to_dict("list") == {
        "reader": ["R0", "R1"],
        "cases": ["8", "7"],
        "cases without the condition": ["4", "3"],
        "cases with the condition": ["4", "4"],
        "patients": ["4", "4"],
        "cases in modality A": ["8", "7"],
        "cases in modality B": ["8", "6"],
        "reads": ["24", "13"],
    }


def test_the_workload_of_an_outcome_speaks_of_no_truth():
    study = uneven_study()
    table = workload_table(replace(study, outcome="seconds", truth=np.zeros_like(study.truth)))
    assert not [heading for heading in table.cells if "condition" in heading]


def headings_of_parts(label_columns):
    cells = pd.DataFrame({f"c{number}": ["-1.234e-05"] for number in range(12)})
    parts = page_table(TextTable("", cells, label_columns)).printed_parts
    return [[heading for (heading,) in part.headings] for part in parts]


def test_the_parts_of_a_wide_table_are_even_and_each_has_its_labels():
    assert headings_of_parts(2) == [
        ["c0", "c1", "c2", "c3", "c4", "c5", "c6"],
        ["c0", "c1", "c7", "c8", "c9", "c10", "c11"],
    ]


def test_labels_that_would_fill_the_page_give_way_to_numbers():
    first, second = headings_of_parts(10)
    assert first[0] == second[0] == "row"
    assert first[1:] + second[1:] == [f"c{number}" for number in range(12)]
