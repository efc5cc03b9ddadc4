"""The tables of a study's calls: predictive values, counts, and what changed."""

from mcsim.common.text_report import TextTable, labelled
from mcsim.common.wording import named
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.calls import Counts
from mcsim.studies.long_table import MERIT
from mcsim.studies.prose.phrases import prevalence_in_words
from mcsim.studies.prose.result_cells import result_table

_CHANGES = {
    ("present", "to_positive"): "missed, then found",
    ("present", "to_negative"): "found, then missed",
    ("absent", "to_negative"): "false alarm removed",
    ("absent", "to_positive"): "false alarm added",
}


def predictive_table(analysis: AnalysedStudy) -> TextTable | None:
    if not analysis.measures_of_calls:
        return None
    title = f"Predictive values (PPV, NPV) and accuracy, at {prevalence_in_words(analysis)}"
    return result_table(analysis, title, analysis.measures_of_calls)


def _unweighted(analysis: AnalysedStudy) -> str:
    return "" if analysis.study.weights is None else ", with no weights"


def count_table(analysis: AnalysedStudy) -> TextTable | None:
    if analysis.calls is None:
        return None
    modalities = analysis.study.modalities
    by_kind = zip(Counts._fields, *map(analysis.calls.counts, modalities), strict=True)
    columns = {
        kind.replace("_", " "): [f"{count:,}" for count in counts] for kind, *counts in by_kind
    }
    title = f"The numbers of calls, summed over readers{_unweighted(analysis)}"
    return labelled(title, map(named, modalities), columns, heading="modality")


def change_table(analysis: AnalysedStudy) -> TextTable | None:
    if analysis.calls is None:
        return None
    labels = []
    columns: dict[str, list[str]] = {heading: [] for heading in _CHANGES.values()}
    for row in analysis.table.differences(MERIT):
        after, before = row.modalities
        by_truth = analysis.calls.changes(after, before)
        if not any(changes.pairs for changes in by_truth.values()):
            continue
        labels.append(f"from {named(before)} to {named(after)}")
        for (truth, direction), heading in _CHANGES.items():
            changes = by_truth[truth]
            columns[heading].append(f"{getattr(changes, direction):,} of {changes.pairs:,}")
    if not labels:
        return None
    title = (
        f"Calls that changed where a reader read a case in both modalities{_unweighted(analysis)}, "
        "out of all such pairs of reads of that truth"
    )
    return labelled(title, labels, columns, heading="change")
