"""The commands for runs, and those that take a saved result of any kind."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import mcsim
from mcsim.cli.flags import PATH, flag_wording, force_option, set_option
from mcsim.common.files import claim, real_path, writable
from mcsim.errors import InputError
lazy from mcsim.common.text_report import as_text
lazy from mcsim.runs.results import kinds
lazy from mcsim.studies.prose.study_summary import summary

DISAGREEMENT = 1
_MOST_CELLS = 100


def _computing_options(command: Callable[..., None]) -> Callable[..., None]:
    jobs = click.option("-j", "--jobs", type=int, help="Worker processes.  [default: all cores]")
    scheduler = click.option(
        "--scheduler", metavar="ADDRESS|FILE", help="Run on this Dask cluster."
    )
    return set_option(jobs(scheduler(command)))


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
    _show_run(result, _MOST_CELLS)


def _show_run(result: Any, rows: int | None) -> None:
    click.echo(mcsim.table(result, rows))
    if rows is not None and result["ten_term"].size > rows:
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
    _show_run(result, None)


@click.command()
@click.argument("result", type=PATH)
@click.option("--all", "everything", is_flag=True, help="List every cell, however many.")
@click.option("--fit", is_flag=True, help="Recover the coefficients by least squares instead.")
@click.option("--config", is_flag=True, help="Print the stored config instead.")
def show(result: Path, everything: bool, fit: bool, config: bool) -> None:
    """Print a saved run, prediction, analysis or sizing."""
    if everything + fit + config > 1:
        raise InputError("--all, --fit and --config each print something else; give one")
    loaded = mcsim.load(result)
    kind = kinds.kind_of(loaded)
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
        _show_run(loaded, None if everything else _MOST_CELLS)


@click.command()
@click.argument("result", type=PATH)
@click.option("-o", "--output", type=PATH, help="The folder.  [default: RESULT-figures]")
@click.option("--format", "formats", multiple=True, type=click.Choice(["pdf", "svg", "png"]))
@force_option
def plot(result: Path, output: Path | None, formats: tuple[str, ...], force: bool) -> None:
    """Draw the figures that suit a saved result, as PDF, SVG and PNG."""
    folder = output or result.with_name(f"{result.stem}-figures")
    drawn = mcsim.plot(result, folder, formats or None, force=force)
    click.echo(f"Wrote {', '.join(drawn)} to {folder}.")


@click.command()
@click.argument("result", type=PATH)
@click.option(
    "-o", "--output", type=PATH, help="A .csv, .tex or .md file.  [default: RESULT, as .csv]"
)
@force_option
def export(result: Path, output: Path | None, force: bool) -> None:
    """Write a saved result as a tidy table."""
    output = output or result.with_suffix(".csv")
    _refuse_same_file(result, output, "table")
    mcsim.export(mcsim.load(result), output, force=force)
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
