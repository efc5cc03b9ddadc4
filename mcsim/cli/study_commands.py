"""The commands for real studies."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import mcsim
from mcsim.cli.flags import (
    PATH,
    comma_list,
    flag_wording,
    force_option,
    pairs,
    set_option,
    yaml_value,
)
lazy from mcsim.common.text_report import as_text
lazy from mcsim.reports.export import write_csv
lazy from mcsim.studies.prose.study_summary import summary


def _options(*options: Callable[..., Any]) -> Callable[..., Any]:
    """Several options as one decorator, which lists them in this order."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


table_options = _options(
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        callback=lambda context, option, values: pairs("--column", values),
        help="The column that holds the reader, modality, case, truth, score, reading, patient or "
        "weight; for marks, the lesion or localised. "
        "With no NAME, none does, and cases are numbered by their rows.",
    ),
    click.option("--sheet", multiple=True, help="A sheet of a workbook to read."),
    click.option("--encoding", help="The encoding of a text file.  [default: UTF-8]"),
    click.option(
        "--each",
        type=click.Choice(["reader", "modality"]),
        help="What the several files, the sheets or the columns of --scores stand for.",
    ),
    click.option(
        "--scores",
        metavar="A,B,C",
        callback=comma_list,
        help="The columns of a wide table that hold scores.",
    ),
    click.option("--truth", type=PATH, help="A table of the truth by case, or of the lesions."),
    click.option(
        "--positive", multiple=True, metavar="LABEL", help="A truth that means signal present."
    ),
    click.option(
        "--levels", metavar="A,B,C", callback=comma_list, help="Ratings in words, lowest first."
    ),
    click.option(
        "--missing",
        multiple=True,
        metavar="WORD",
        help="A word that means a missing score or truth. With '', blanks are vouched for.",
    ),
    click.option(
        "--reverse",
        multiple=True,
        metavar="WHICH",
        help="Scores in which lower means signal present: all, modality=NAME, reader=NAME, "
        "modality=NAME,reader=NAME, or none.",
    ),
    click.option("--algorithm", metavar="READER", help="Compare this reader with the others."),
)
outcome_options = _options(
    click.option(
        "--outcome",
        metavar="COLUMN",
        help="Take the mean of this column, such as seconds or correct. No truth is needed.",
    ),
    click.option(
        "--better",
        type=click.Choice(["higher", "lower"]),
        help="Which values of the outcome are better, for a margin or a goal.",
    ),
)

test_options = _options(
    click.option("--alpha", type=float, help="The two-sided level.  [default: 0.05]"),
    click.option(
        "--margin",
        metavar="NUMBER",
        help="Test non-inferiority at this margin, or with 0 superiority. For each endpoint, write "
        "sensitivity=0,specificity=0.05.",
    ),
    click.option(
        "--goal",
        metavar="NUMBER",
        help="Test that each modality exceeds this value. It too may be given for each endpoint.",
    ),
    click.option(
        "--threshold",
        metavar="SCORE",
        help="For sensitivity and specificity: the lowest positive score.",
    ),
    click.option(
        "--fixed-readers", is_flag=True, default=None, help="Conclude about these readers alone."
    ),
    click.option(
        "--fixed-cases", is_flag=True, default=None, help="Conclude about these cases alone."
    ),
    click.option(
        "--algorithm-threshold",
        metavar="SCORE",
        help="The algorithm's own, where its scale is not the readers'.",
    ),
    click.option(
        "--reference", metavar="MODALITY", help="Differences are each other one less this."
    ),
)
output_options = _options(
    click.option("--report", type=PATH, help="Write everything as one HTML page."),
    click.option("--csv", type=PATH, help="Write the numbers as a table."),
    click.option("-o", "--output", type=PATH, help="Save figures in this folder."),
    force_option,
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
)
save_option = click.option(
    "--save", type=PATH, help="Save the result, for show, plot, export and report to open."
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, so that the others keep the library's defaults."""
    return {name: value for name, value in options.items() if value not in (None, (), {})}


@click.command()
@click.argument("data", type=PATH, nargs=-1, required=True)
@table_options
@test_options
@click.option(
    "--method",
    metavar="NAME",
    help="How variances are estimated: unbiased, jackknife, delong, bootstrap or FILE.py:FUNCTION. "
    "imrmc is iMRMC's analysis, and mle that with its biased variance.",
)
@click.option(
    "--interval",
    type=click.Choice(["cautious", "hillis"]),
    help="That of one modality or reader: mcsim's own, or the published.  [default: cautious]",
)
@click.option(
    "--merit",
    metavar="SPEC",
    callback=yaml_value,
    help="In place of the AUC, as in a config: binormal, proper, afroc, "
    "'{kind: sensitivity_at, specificity: 0.8}' and others.",
)
@click.option(
    "--prevalence", type=float, help="Give predictive values at this one, and not the study's."
)
@outcome_options
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Also analyse each of its values, and test whether they differ. It may be repeated.",
)
@click.option(
    "--check",
    is_flag=True,
    help="Simulate this very study, and report how often its intervals and tests really err.",
)
@click.option("--roc", type=PATH, help="Write the ROC points and curves as CSV.")
@save_option
@output_options
def analyze(data: tuple[Path, ...], output: Path | None, as_json: bool, **options: Any) -> None:
    """Estimate and test the AUCs, sensitivities or specificities of a real study.

    DATA are CSV, TSV, xlsx, .imrmc or .lrc files.
    """
    analysis = mcsim.analyze(data, **given(options))
    if output:
        mcsim.plot(analysis, output, force=options["force"])
    click.echo(analysis.to_json() if as_json else as_text(summary(analysis, flag_wording())))


@click.command()
@click.argument("config", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The CSV file.")
@force_option
@set_option
def sample(config: Path, output: Path, force: bool, overrides: dict[str, Any]) -> None:
    """Write one simulated study as a CSV that analyze reads."""
    write_csv(mcsim.sample(config, overrides=overrides), output, "sample", force)
    click.echo(f"Wrote {output}.")


COMMANDS = analyze, sample
