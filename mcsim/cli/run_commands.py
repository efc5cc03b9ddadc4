"""The commands for runs, and those that take a saved result of any kind."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import mcsim
from mcsim.cli.flags import PATH, flag_wording, force_option, names_option, set_option, where_option
from mcsim.common.files import claim, real_path, writable
from mcsim.errors import InputError
lazy from mcsim.common.text_report import as_text
lazy from mcsim.reports.chosen_table import Choice
lazy from mcsim.reports.result_text import is_list_of_cells, run_text
lazy from mcsim.runs.results import kinds
lazy from mcsim.runs.results.selection import selected
lazy from mcsim.studies.prose.study_summary import summary

DISAGREEMENT = 1
_MOST_CELLS = 100
_THE_REST = (
    "These are the main measures. `mcsim show --measures` chooses others, and `--all` lists all."
)


def _computing_options(command: Callable[..., None]) -> Callable[..., None]:
    jobs = click.option("-j", "--jobs", type=int, help="Worker processes.  [default: all cores]")
    scheduler = click.option(
        "--scheduler", metavar="ADDRESS|FILE", help="Run on this Dask cluster."
    )
    return set_option(jobs(scheduler(command)))


def _table_options(command: Callable[..., None]) -> Callable[..., None]:
    measures = names_option("--measures", "NAME", "A run's variables.  [default: the main ones]")
    rows = names_option("--rows", "AXIS", "The axes along the rows, outermost first.")
    columns = names_option(
        "--columns", "AXIS", "The axes along the columns.  [default: estimator,measure]"
    )
    errors = click.option("--errors", is_flag=True, help="Give each value's standard error.")
    return measures(rows(columns(where_option(errors(command)))))


@click.command()
@click.argument("config", type=PATH)
@click.option("-o", "--output", type=PATH, help="The result.  [default: CONFIG's name, as .nc]")
@_computing_options
@click.option("--force", is_flag=True, help="Compute afresh, and replace what is there.")
@click.option("--dry-run", is_flag=True, help="Only estimate the time and memory.")
@click.option("--figure/--no-figure", default=True, help="Draw a PNG beside the result.")
def run(
    config: Path, output: Path | None, force: bool, dry_run: bool, figure: bool, **options: Any
) -> None:
    """Simulate a sweep and judge it against the theory.

    CONFIG is a YAML or .irm file, or a result to run again. The same command resumes a broken
    run, and extends a finished one to more replicates or sweep values.
    """
    if dry_run:
        click.echo(mcsim.estimate_cost(config, **options))
        return
    overrides = options.pop("overrides")
    experiment = mcsim.load_config(config, overrides)
    output = output or Path(config.stem + ".nc")
    png = str(output).removesuffix(".nc") + ".png"
    if figure:
        writable(output)
        claim(png, "figure", force)  # now, and not once the work is done
    result = mcsim.run(experiment, output, force=force, **options)
    written = [output]
    if figure:
        written += mcsim.figures.save(mcsim.figures.agreement(result), png, force=force)
    click.echo(f"Wrote {' and '.join(map(str, written))}.", err=True)
    _show_run(result, Choice())


def _show_run(result: Any, choice: Choice, everything: bool = False) -> None:
    if everything:
        click.echo(mcsim.table(result, None, where=choice.where))
    else:
        click.echo(run_text(result, choice, _THE_REST))
        cells = selected(result, choice.where)["ten_term"].size
        if is_list_of_cells(result, choice) and cells > _MOST_CELLS:
            click.echo("`mcsim show --all` lists every cell.", err=True)
    if kinds.kind_of(result) is kinds.EXPERIMENT and not mcsim.verdict(result):
        raise click.exceptions.Exit(DISAGREEMENT)


@click.command()
@click.argument("config", type=PATH)
@click.option("-o", "--output", type=PATH, help="Also save the predictions to this file.")
@force_option
@_computing_options
def predict(config: Path, output: Path | None, force: bool, **options: Any) -> None:
    """Print coefficients and predicted variances alone."""
    if output:
        claim(output, "prediction", force)
    result = mcsim.predict(config, **options)
    if output:
        mcsim.save(result, output, force=force)
    _show_run(result, Choice(), everything=True)


@click.command()
@click.argument("result", type=PATH)
@_table_options
@click.option("--all", "everything", is_flag=True, help="List every measure of every cell.")
@click.option("--fit", is_flag=True, help="Recover the coefficients by least squares instead.")
@click.option("--config", is_flag=True, help="Print the stored config instead.")
def show(result: Path, everything: bool, fit: bool, config: bool, **options: Any) -> None:
    """Print a saved run, prediction, analysis or sizing."""
    if everything + fit + config > 1:
        raise InputError("--all, --fit and --config each print something else; give one")
    loaded = mcsim.load(result)
    kind = kinds.kind_of(loaded)
    choice = Choice.checked(loaded, **options)
    if (fit or config) and any(choice):
        raise InputError("--fit and --config print no table of measures, and take no choice of one")
    if everything and any(choice._replace(where=None)):
        raise InputError("--all lists every measure in a layout of its own, and takes only --where")
    if config:
        kinds.require(loaded, *kinds.RESULTS)
        click.echo(loaded.attrs["config"])
    elif fit:
        fitted = mcsim.fit_coefficients(loaded)
        click.echo(f"{fitted.to_dataframe().to_string()}\n\n{fitted.attrs['note']}")
    elif kind is kinds.ANALYSIS:
        click.echo(as_text(summary(loaded, flag_wording())))
    elif kind is kinds.SIZING:
        click.echo(mcsim.table(loaded))
    else:
        _show_run(loaded, choice, everything)


@click.command()
@click.argument("result", type=PATH)
@click.option("-o", "--output", type=PATH, help="The folder.  [default: RESULT-figures]")
@click.option("--format", "formats", multiple=True, type=click.Choice(["pdf", "svg", "png"]))
@names_option("--only", "FIGURE", "Draw only these, such as calibration.")
@names_option("--panels", "AXIS", "One or two axes of a run, with a panel for each value.")
@click.option("--along", metavar="AXIS", help="The axis to draw along.  [default: the longest]")
@names_option("--measures", "NAME", "The variables that calibration draws.")
@where_option
@click.option("--title", help="The title of a run's figures, or '' for none.")
@force_option
def plot(result: Path, output: Path | None, formats: tuple[str, ...], **options: Any) -> None:
    """Draw the figures that suit a saved result, as PDF, SVG and PNG.

    A figure of a run shows one slice of its sweep, unless --panels lays out the others.
    """
    folder = output or result.with_name(f"{result.stem}-figures")
    drawn = mcsim.plot(result, folder, formats or None, **options)
    click.echo(f"Wrote {', '.join(drawn)} to {folder}.")


@click.command()
@click.argument("result", type=PATH)
@click.option(
    "-o", "--output", type=PATH, help="A .csv, .tex or .md file.  [default: RESULT, as .csv]"
)
@_table_options
@click.option("--roc", is_flag=True, help="Write an analysis's ROC points and curves, as CSV.")
@force_option
def export(result: Path, output: Path | None, **options: Any) -> None:
    """Write a saved result as a table: CSV, or LaTeX or Markdown for a paper.

    A run's CSV has all its measures, unless measures, rows or columns are chosen. Its LaTeX and
    Markdown have the main ones, rounded to their Monte Carlo errors.
    """
    output = output or result.with_suffix(".csv")
    _refuse_same_file(result, output, "table")
    mcsim.export(mcsim.load(result), output, **options)
    click.echo(f"Wrote {output}.")


@click.command()
@click.argument("result", type=PATH)
@click.option("-o", "--output", type=PATH, help="The page.  [default: RESULT, as .html]")
@force_option
def report(result: Path, output: Path | None, force: bool) -> None:
    """Write a saved result as one HTML page."""
    output = output or result.with_suffix(".html")
    _refuse_same_file(result, output, "page")
    mcsim.report(mcsim.load(result), output, force=force)
    click.echo(f"Wrote {output}.")


def _refuse_same_file(result: Path, output: Path, noun: str) -> None:
    if real_path(output) == real_path(result):
        raise InputError(f"{output}: the {noun} needs a name of its own, not that of a result")


COMMANDS = run, predict, show, plot, export, report
