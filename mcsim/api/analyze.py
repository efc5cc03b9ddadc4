"""`mcsim.analyze`"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from mcsim.api.outputs import Outputs
from mcsim.common.files import PathLike
from mcsim.common.problems import picked
from mcsim.studies.analysing import analyse_tables
from mcsim.studies.analysis import Analysis
from mcsim.studies.analysis_request import Request
from mcsim.studies.tables.table_options import TableOptions
lazy from mcsim.planning.study_check.checked_study import checked

type TableSource = PathLike | pd.DataFrame
type StudySource = TableSource | Sequence[TableSource] | Mapping[str, TableSource]


def analyze(
    data: StudySource,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | Sequence[str] | None = None,
    encoding: str = "utf-8-sig",
    each: Literal["reader", "modality"] | None = None,
    scores: Sequence[str] | None = None,
    truth: TableSource | None = None,
    positive: str | Sequence[str] | None = None,
    levels: Sequence[str] | None = None,
    missing: str | Sequence[str] | None = None,
    reverse: str | Sequence[str] | None = None,
    alpha: float = 0.05,
    margin: float | Mapping[str, float] | None = None,
    goal: float | Mapping[str, float] | None = None,
    threshold: float | str | None = None,
    prevalence: float | None = None,
    outcome: str | None = None,
    better: Literal["higher", "lower"] | None = None,
    fixed_readers: bool = False,
    fixed_cases: bool = False,
    algorithm: str | None = None,
    algorithm_threshold: float | str | None = None,
    method: str | Callable[..., Any] | None = None,
    interval: Literal["cautious", "hillis"] | None = None,
    merit: str | Mapping[str, Any] | Callable[..., Any] | None = None,
    reference: str | None = None,
    by: str | Sequence[str] | None = None,
    check: bool = False,
    report: PathLike | None = None,
    csv: PathLike | None = None,
    roc: PathLike | None = None,
    save: PathLike | None = None,
    force: bool = False,
) -> Analysis:
    """Estimate and test the AUCs, sensitivities or specificities of a real study, complete or not.

    Parameters
    ----------
    data : path or pandas.DataFrame, or a list or dict of them
        CSV, TSV, xlsx, .imrmc or .lrc files, or tables. A dict gives each its name for `each`.
    columns : dict, optional
        Column names by role: reader, modality, case, truth, score, reading, patient or weight, and
        for marks lesion or localised. An empty name says that no column has that role; for the
        case, rows are then numbered. Sampling weights are used only if they are named here.
    sheet : str or sequence of str, optional
        The sheets of a workbook to read. By default those that are shown and hold reads.
    encoding : str
        That of a text file.
    each : "reader" or "modality", optional
        What the several files, the sheets or the columns of `scores` stand for.
    scores : sequence of str, optional
        For a wide table: the columns that hold scores, by default of one reader each.
    truth : path or pandas.DataFrame, optional
        A table of the truth by case, or for a list of marks that of the lesions. Its other
        columns, such as the patient, are used too.
    positive : str or sequence of str, optional
        The truths that mean signal present. All others mean absent.
    levels : sequence of str, optional
        Ratings in words, lowest first. An ordered Categorical needs none.
    missing : str or sequence of str, optional
        Words that mean a missing score or truth, as a blank and NA do. An empty one vouches that
        blanks are missing, where they could be an answer.
    reverse : str or sequence of str, optional
        The scores in which lower means signal present: "all", "modality=NAME", "reader=NAME" or
        "modality=NAME,reader=NAME". With "none", scores are as written even if they look reversed.
    alpha : float
        The two-sided significance level of tests and intervals.
    margin : float or dict, optional
        Also test non-inferiority at this margin, or with 0 superiority: of each modality to the
        `reference`, or without one, of each to each other. A dict gives each endpoint its own, as
        in ``{"sensitivity": 0, "specificity": 0.05}``, and makes those endpoints co-primary.
    goal : float or dict, optional
        Test that each modality exceeds this performance goal. It may be a dict, as `margin` may.
    threshold : float or str, optional
        Also estimate sensitivity, specificity, predictive values and accuracy, with scores that
        reach this score or level as positive. Yes-or-no reads need none.
    prevalence : float, optional
        Give the predictive values and the accuracy at this prevalence, and not at the study's.
    outcome : str, optional
        A column that holds a number for each read, such as its time, or whether it was correct.
        Its mean is analysed in place of the AUC, and no truth or score is needed.
    better : "higher" or "lower", optional
        Which values of the `outcome` are better. It is needed for a `margin` or a `goal`.
    fixed_readers : bool
        Conclude about these readers alone, and not about others like them.
    fixed_cases : bool
        Conclude about these cases alone, by a t test of the readers' values.
    algorithm : str, optional
        The ID of one reader to set apart, and to compare with the others.
    algorithm_threshold : float or str, optional
        The algorithm's own `threshold`, where its scale is not the readers'.
    method : str or callable, optional
        How variances are estimated: "unbiased", "jackknife", "delong", "bootstrap" or your own
        function. By default the first of these that suits the figure of merit. "imrmc" gives
        iMRMC's estimates and test, in which busy readers weigh more, and "mle" its biased variance.
    interval : "cautious" or "hillis", optional
        The interval and test of one modality or one reader. By default mcsim's own cautious ones,
        and with "hillis" the published t interval. It changes no difference.
    merit : str, dict or callable, optional
        A figure of merit in place of the AUC, as in a config, such as "binormal" or "proper".
        For marks it is "wafroc" by default, and for an LROC study "lroc".
    reference : str, optional
        A modality. The differences are then each other one less this one.
    by : str or sequence of str, optional
        A column that describes the case or the reader. For each of its values there is a further
        analysis under ``groups``, and ``interactions`` tests whether they differ. With several
        columns, the keys of ``groups`` are ``COLUMN=VALUE``.
    check : bool
        Fit a model to the study, simulate its very design through this analysis, and add the
        error rates that were found as ``check``. It takes some seconds.
    report, csv : str or path, optional
        Where to write the whole analysis as one HTML page, and its estimates as a table.
    roc : str or path, optional
        Where to write each reader's operating points and ROC curve, as CSV.
    save : str or path, optional
        Where to save the analysis with its study's scores, as `save` does.
    force : bool
        Let these replace files that mcsim did not write.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> analysis = mcsim.analyze("examples/pilot.csv")
    >>> round(analysis["modalities"]["new"]["auc"], 3), round(analysis.differences[0]["p_value"], 2)
    (0.931, 0.49)
    """
    arguments = locals()
    options = picked(TableOptions, arguments)
    request = picked(Request, arguments)
    outputs = Outputs.claimed(report, csv, force, "analysis", save, roc)
    analysis = analyse_tables(data, options, request)
    if check:
        analysis = replace(analysis, check=checked(analysis))
    outputs.write(analysis)
    return analysis
