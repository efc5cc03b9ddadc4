"""How much each reader of a real study read."""

import numpy as np

from mcsim.common.text_report import TextTable, labelled
from mcsim.studies.study import Study


def workload_table(study: Study) -> TextTable:
    """A row for each reader who read anything."""
    read = ~np.isnan(study.scores)  # [row, case]
    readers = np.unique(study.reader)

    def cases_read(rows: np.ndarray | bool = True) -> np.ndarray:
        """[reader, case]: what each read in a mask of the rows."""
        return np.array([read[rows & (study.reader == own)].any(axis=0) for own in readers])

    cases = cases_read()
    counts = {"cases": cases.sum(axis=1)}
    if study.outcome is None:
        counts["cases without the condition"] = cases[:, study.truth == 0].sum(axis=1)
        counts["cases with the condition"] = cases[:, study.truth == 1].sum(axis=1)
    if study.batch.n_patients < cases.any(axis=0).sum():
        counts["patients"] = study.patients_among(cases)
    if len(study.modalities) > 1:
        for index, modality in enumerate(study.modalities):
            in_modality = cases_read(study.modality == index)
            counts[f"cases in modality {modality}"] = in_modality.sum(axis=1)
    counts["reads"] = np.array([read[study.reader == own].sum() for own in readers])
    return labelled(
        "Each reader's workload. A case counts once among the cases, and once among the reads for "
        "each time that it was read.",
        [study.readers[own] for own in readers],
        {heading: [f"{count:,}" for count in column] for heading, column in counts.items()},
        heading="reader",
    )
