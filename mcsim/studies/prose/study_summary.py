"""An analysis as sentences and tables."""

from mcsim.common.text_report import Report, TextTable, formatted, labelled
from mcsim.errors import Wording, in_python, worded
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.theory.terms import REPORTED
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.found_design import design_sentences
from mcsim.studies.long_table import MERIT, Row
from mcsim.studies.prose.answer import answer
from mcsim.studies.prose.call_tables import change_table, count_table, predictive_table
from mcsim.studies.prose.check_text import check_report
from mcsim.studies.prose.fits import fit_table
from mcsim.studies.prose.gaps import all_notes
from mcsim.studies.prose.phrases import decimals, labelled_by, positive_scores, reader_name
from mcsim.studies.prose.result_cells import result_table
from mcsim.studies.prose.subgroup_text import interaction_table, subgroup_table
from mcsim.studies.prose.verdicts import goal_table, margin_table


def _variances(test: HypothesisTest) -> str:
    method = test.built_in
    return (method and method.variances) or f"variances from the method '{test.method_label}'"


def main_table(analysis: AnalysedStudy) -> TextTable:
    test = analysis.test
    title = "Random readers and fixed cases"
    if not test.fixed_cases:
        title = (
            "Fixed readers and random cases" if test.fixed_readers else "Random readers and cases"
        )
        title += f", with {_variances(test)}"
    if test.is_for_differences_only:
        default = _variances(test.of_single_modalities(analysis.estimand))
        title += f" for differences, and {default} for single modalities"
    if analysis.study.weights is not None:
        title += "; cases have sampling weights"
    if positive := positive_scores(analysis):
        title += f"; {positive} are positive"
    return result_table(analysis, title, analysis.endpoints)


def reader_table(analysis: AnalysedStudy) -> TextTable:
    style = f"z.{decimals(analysis, MERIT)}f"

    def reader_rows(endpoint: str) -> list[Row]:
        means = analysis.table.contrasts(endpoint)
        return [row for mean in means for row in analysis.table.readers(mean).values()]

    def cell(row: Row) -> str:
        text = formatted(row.estimate, style)
        if not analysis.request.fixed_cases:
            text += f" ({formatted(row.ci, style)})"
        is_degenerate = any(fit.degenerate for fit in analysis.fits_of(row))
        return f"degenerate: {text}" if is_degenerate else text

    columns = {
        label: [cell(row) for row in reader_rows(endpoint)]
        for label, endpoint in analysis.endpoints.items()
    }
    labels = [
        labelled_by(analysis, reader_name(row.reader or ""), row.modalities, ", ")
        for row in reader_rows(MERIT)
    ]
    title = "Each reader"
    if not analysis.request.fixed_cases:
        title += f", with a {analysis.request.confidence} interval over cases"
        if analysis.test.has_published_interval:
            title += ", by the normal approximation for one modality"
    return labelled(title, labels, columns, heading="reader")


def coefficient_table(analysis: AnalysedStudy) -> TextTable | None:
    if not analysis.shows_expansion:
        return None
    rows = analysis.table.contrasts(MERIT)
    names = list(REPORTED["alpha"].names)
    for terms in (REPORTED["beta"], REPORTED["delta"]):  # which need repeated readings
        if any(row.coefficients[name] is not None for row in rows for name in terms.names):
            names += terms.names
    columns = {}
    for row in rows:
        values = [*(row.coefficients[name] for name in names), row.variance]
        columns[row.contrast] = [formatted(value, ".3e") for value in values]
    sampled = "patient" if analysis.has_patients else "case"
    title = (
        f"One-shot coefficients of the {analysis.estimand.label}, with the {sampled} as the unit"
    )
    variance = "variance"
    if analysis.is_pooled:
        title += ", and with readers weighed equally"
        variance = "pooled variance"
    return labelled(title, [*names, variance], columns, heading="term")


def notes(analysis: AnalysedStudy) -> list[str]:
    """The notes that the design has not given already, and those of the subgroups."""
    found = [note for note in all_notes(analysis) if note not in analysis.design["left_out"]]
    for name, group in analysis.named_groups.items():
        found += [f"In {name}: {note}" for note in all_notes(group)]
    return found


def result_tables(analysis: AnalysedStudy) -> list[TextTable | None]:
    tables = main_table, margin_table, goal_table, predictive_table, count_table, change_table
    return [table(analysis) for table in tables]


def subgroup_tables(analysis: AnalysedStudy) -> list[TextTable | None]:
    return [subgroup_table(analysis), interaction_table(analysis)]


def summary(analysis: AnalysedStudy, wording: Wording = in_python) -> Report:
    tables = [
        *result_tables(analysis),
        *subgroup_tables(analysis),
        reader_table(analysis),
        fit_table(analysis),
        coefficient_table(analysis),
    ]
    return [
        "\n".join([analysis.study.name, *design_sentences(analysis.design)]),
        worded("\n".join(answer(analysis)), wording),
        *filter(None, tables),
        "\n".join(f"Note: {note}" for note in notes(analysis)),
        *check_report(analysis),
    ]
