"""The page of an analysis."""

import hashlib
from typing import Any

from mcsim.errors import worded
from mcsim.figures.study_figures import of_analysis
from mcsim.reports.page import Page, by_short_name, picture, short_name
from mcsim.stats.credits import references
from mcsim.studies.analysis import Analysis
from mcsim.studies.endpoints import endpoints
from mcsim.studies.found_design import design_sentences
from mcsim.studies.prose import study_summary
from mcsim.studies.prose.answer import answer, confidence
from mcsim.studies.prose.methods_text import methods_paragraph

_TERMS = (
    "What each term adds to the variance. α1 to α3 come from the cases, and shrink with more of "
    "them; α4 comes from the readers, and shrinks with more readers; α5 to α7 shrink with either."
)


def study_page(analysis: Analysis) -> Page:
    drawn, study, methods = (
        of_analysis(analysis, title=False, letters=False),
        analysis.study,
        methods_paragraph(analysis),
    )
    forests = [figure for name, figure in drawn.items() if name.startswith("forest")]
    intervals = f"with {confidence(analysis)} intervals"
    curves = "Each modality's mean ROC curve, with its readers' own curves drawn thin."
    if analysis.cut is not None:
        curves = f"{'' if study.is_binary else curves} Marks are operating points, {intervals}."
    sections: dict[str, list[Any]] = {
        "Design": [
            *design_sentences(analysis["design"]),
            picture(drawn["reads"], "Who read what."),
        ],
        "Results": [
            study_summary.main_table(analysis),
            study_summary.non_inferiority_table(analysis),
            study_summary.notes(analysis),
        ],
        "Subgroups": [study_summary.subgroup_table(analysis)],
        "Readers": [
            *(
                picture(figure, f"Each reader's {endpoint} and the mean over readers, {intervals}.")
                for figure, endpoint in zip(forests, endpoints(analysis), strict=True)
            ),
            study_summary.reader_table(analysis),
        ],
        "ROC curves": ["roc" in drawn and picture(drawn["roc"], curves.strip())],
        "Where the variance comes from": [
            "variance" in drawn and picture(drawn["variance"], _TERMS),
            study_summary.coefficient_table(analysis),
        ],
        "Methods": [methods, references(methods)],
    }
    return Page(
        f"Reader study: {short_name(analysis['source'])}",
        [worded(paragraph) for paragraph in answer(analysis)],
        sections,
        checksums(analysis),
    )


def checksums(analysis: Analysis) -> dict[str, str]:
    study = analysis.study
    return by_short_name(study.checksums) or {
        "the scores and truths": hashlib.sha256(
            study.scores.tobytes() + study.truth.tobytes()
        ).hexdigest()
    }
