"""The page of an analysis."""

import hashlib
from typing import Any

from matplotlib.figure import Figure

from mcsim.errors import worded
from mcsim.figures.fitted_curves import MOST_READERS
from mcsim.figures.reads_map import reads_by_page
from mcsim.figures.study_figures import forest_names, has_curves, has_points, of_estimates
from mcsim.reports.page import Page, Picture, by_short_name, picture, short_name
from mcsim.stats.credits import references
from mcsim.studies.analysis import Analysis
from mcsim.studies.found_design import design_sentences
from mcsim.studies.prose import study_summary
from mcsim.studies.prose.answer import answer
from mcsim.studies.prose.check_text import NOT_CAPTURED, check_table
from mcsim.studies.prose.fits import fit_table
from mcsim.studies.prose.methods_text import methods_paragraph
from mcsim.studies.prose.workload import workload_table

_FROC = (
    "Each modality's mean FROC curve, with its readers' own drawn thin. The mean is taken at each "
    "threshold, and false marks are counted on all cases."
)
_TERMS = (
    "What each term adds to the variance. α1 to α3 come from the cases, and shrink with more of "
    "them; α4 comes from the readers, and shrinks with more readers; α5 to α7 shrink with either."
)


def study_page(analysis: Analysis) -> Page:
    drawn = of_estimates(analysis, title=False, letters=False)
    methods = methods_paragraph(analysis)
    sections: dict[str, list[Any]] = {
        "Design": design_sentences(analysis.design),
        "Results": [
            *study_summary.result_tables(analysis),
            study_summary.notes(analysis),
        ],
        "Check by simulation": _check(analysis),
        "Subgroups": study_summary.subgroup_tables(analysis),
        "Methods": [methods, references(methods)],
        "Readers": [*_forests(analysis, drawn), study_summary.reader_table(analysis)],
    }
    curves: list[Any] = []
    if "roc" in drawn:
        curves.append(picture(drawn["roc"], _roc_caption(analysis)))
    if "froc" in drawn:
        curves.append(picture(drawn["froc"], _FROC))
    if "fits" in drawn:
        curves += [picture(drawn["fits"], _fits_caption(analysis)), fit_table(analysis)]
    sections["Curves" if analysis.study.marks else "ROC curves"] = curves
    if "variance" in drawn:
        sections["Where the variance comes from"] = [
            picture(drawn["variance"], _terms_caption(analysis)),
            study_summary.coefficient_table(analysis),
        ]
    sections["Who read what"] = [*_reads_maps(analysis), workload_table(analysis.study)]
    return Page(
        f"Reader study: {short_name(analysis.study.name)}",
        [worded(paragraph) for paragraph in answer(analysis)],
        sections,
        _checksums(analysis),
    )


def _check(analysis: Analysis) -> list[Any]:
    if analysis.check is None:
        return []
    check = analysis.check
    limits = [NOT_CAPTURED, check.not_captured] if check.not_captured else []
    return [check_table(analysis), *check.model, *limits, *check.unchecked]


def _reads_maps(analysis: Analysis) -> list[Picture]:
    order = "so that those with the same readers lie together"
    if analysis.study.outcome is None:
        order = f"by their truth, and then {order}"
    caption = (
        "Who read what. Each modality has a block, with a row for each of its readers and a column "
        f"for each case. The cases are not in the order of the data: they are sorted {order}."
    )
    first, *others = reads_by_page(analysis.study)
    continued = "Who read what, continued, with the cases in the same order."
    return [picture(first, caption), *(picture(figure, continued) for figure in others)]


def _terms_caption(analysis: Analysis) -> str:
    if not analysis.has_own_estimate:
        return _TERMS
    return f"{_TERMS} This is the variance of the readers' mean, and not of the method's estimate."


def _forests(analysis: Analysis, drawn: dict[str, Figure]) -> list[Picture]:
    intervals = f"with {analysis.request.confidence} intervals"
    overall = "the method's estimate" if analysis.has_own_estimate else "the mean over readers"
    panels = ""
    if len(analysis.study.modalities) > 1:
        panels = " The left panel has the modalities, and the right one their differences."
    return [
        picture(drawn[name], f"Each reader's {label} and {overall}, {intervals}.{panels}")
        for label, name in forest_names(analysis).items()
    ]


def _fits_caption(analysis: Analysis) -> str:
    caption = (
        f"Each reader's {analysis.estimand.curve_name} in each modality, with the operating points "
        "that it was fitted to."
    )
    if len({reading.reader for reading in analysis.readings}) > MOST_READERS:
        caption += f" Only the first {MOST_READERS} readers are drawn."
    return caption


def _roc_caption(analysis: Analysis) -> str:
    estimand = analysis.estimand
    sentences = []
    if has_curves(analysis):
        sentences.append(
            f"Each modality's mean {estimand.curve_name}, with its readers' own curves drawn thin."
        )
        low, high = estimand.fpf_range
        if low == high:
            sentences.append(f"The {estimand.label} is read at the vertical line.")
        elif (low, high) != (0, 1):
            sentences.append(
                f"The {estimand.label} is for the shaded false-positive fractions, from {low:g} to "
                f"{high:g}."
            )
    if has_points(analysis):
        confidence = analysis.request.confidence
        sentences.append(f"Marks are operating points, with {confidence} intervals.")
    if analysis.is_pooled:
        sentences.append("Busy readers weigh more in a modality's mean, as in its estimate.")
    return " ".join(sentences)


def _checksums(analysis: Analysis) -> dict[str, str]:
    """The checksums of its files, or that of its numbers if it came from none."""
    study = analysis.study
    if study.checksums:
        return by_short_name(study.checksums)
    numbers = study.scores.tobytes() + study.truth.tobytes()
    if study.marks:
        numbers += study.marks.lesion_scores.tobytes() + study.marks.false_scores.tobytes()
    name = "the scores and truths" if study.outcome is None else "the data"
    return {name: hashlib.sha256(numbers).hexdigest()}
