"""The commands for real studies."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import mcsim
from mcsim.cli.options import PATH, force_option, pairs, set_option


def _table_options(command: Callable[..., None]) -> Callable[..., None]:
    columns = click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        callback=lambda context, option, values: pairs("--column", values),
        help="The column that holds the reader, modality, case, truth, score, reading or patient. "
        "With no NAME, none does.",
    )
    sheet = click.option("--sheet", help="The sheet of a workbook.")
    encoding = click.option("--encoding", help="That of a text file.  [default: UTF-8]")
    alpha = click.option("--alpha", type=float, help="The two-sided level.  [default: 0.05]")
    folder = click.option("-o", "--output", type=PATH, help="Save figures in this folder.")
    as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    return columns(sheet(encoding(alpha(folder(force_option(as_json(command)))))))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, (), {})}


@click.command()
@click.argument("data", type=PATH)
@_table_options
@click.option("--margin", type=float, help="Test non-inferiority at this margin of AUC.")
@click.option("--threshold", type=float, help="Add sensitivity and specificity at this score.")
@click.option("--fixed-readers", is_flag=True, help="Conclude about these readers alone.")
@click.option("--algorithm", metavar="READER", help="Compare this reader with the others.")
@click.option("--method", metavar="NAME", help="How variances are estimated.  [default: unbiased]")
def analyze(data: Path, output: Path | None, force: bool, as_json: bool, **options: Any) -> None:
    """Estimate and test the AUCs of a real study.

    DATA is a CSV, TSV, xlsx or .imrmc file with one row a read.
    """
    analysis = mcsim.analyze(data, **_given(options))
    if output:
        mcsim.plot(analysis, output, force=force)
    click.echo(analysis.to_json() if as_json else analysis)


def _sizes(context: Any, option: Any, text: str | None) -> list[int] | None:
    try:
        spans = [[int(end) for end in part.split("-")] for part in text.split(",")] if text else []
    except ValueError:
        spans = [[]]
    if not all(len(ends) in (1, 2) and 0 <= ends[-1] - ends[0] < 1000 for ends in spans):
        raise click.BadParameter("must be a list such as 5,10,20 or a range such as 5-10")
    return [size for ends in spans for size in range(ends[0], ends[-1] + 1)] or None


@click.command()
@click.argument("source", type=PATH)
@click.option("--effect", type=float, help="The difference to detect.  [default: a model's own]")
@click.option("--power", default=0.8, show_default=True, help="The power to reach.")
@click.option("--width", type=float, help="Reach this full interval width instead.")
@click.option("--prevalence", type=float, help="Share of present cases.  [default: the source's]")
@click.option("--readings", type=int, help="Readings of each case.  [default: the source's]")
@click.option("--margin", type=float, help="Show non-inferiority at this margin of AUC.")
@click.option(
    "--fixed-readers", is_flag=True, default=None, help="Conclude about the readers alone."
)
@click.option("--readers", callback=_sizes, help="Numbers of readers, as in 5-10,15.")
@click.option("--cases", callback=_sizes, help="Total cases for the table, as in 100,200.")
@click.option("--modality", "modalities", multiple=True, help="One to size for, or two to compare.")
@_table_options
@set_option
def size(source: Path, output: Path | None, force: bool, as_json: bool, **options: Any) -> None:
    """Tabulate power, and find the cases that a study needs.

    SOURCE is a pilot study, a config or a result.
    """
    sizing = mcsim.size(source, **_given(options))
    if output:
        mcsim.plot(sizing, output, force=force)
    click.echo(sizing.to_json() if as_json else sizing)


@click.command()
@click.argument("config", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The CSV file.")
@force_option
@set_option
def sample(config: Path, output: Path, force: bool, overrides: dict[str, Any]) -> None:
    """Write one simulated study as a CSV that analyze reads."""
    from mcsim.reporting.export import write_csv

    write_csv(mcsim.sample(config, overrides=overrides), output, "sample", force)
    click.echo(f"Wrote {output}.")


COMMANDS = analyze, size, sample
