"""The commands for simulated experiments and their results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import mcsim
from mcsim.cli.options import PATH, new_output_option, set_option
from mcsim.errors import InputError

DISAGREEMENT = 1


def _computing_options(command: Callable[..., None]) -> Callable[..., None]:
    jobs = click.option("-j", "--jobs", type=int, help="Worker processes.  [default: all cores]")
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    return set_option(jobs(scheduler(command)))


@click.command()
@click.argument("config", type=PATH)
@click.option("-o", "--output", type=PATH, help="The result.  [default: CONFIG's name, as .nc]")
@_computing_options
@click.option("--force", is_flag=True, help="Replace a different result at the output path.")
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
    written = [output or Path(config.stem + ".nc")]
    result = mcsim.run(config, written[0], force=force, **options)
    if figure:
        from mcsim import figures

        stem = str(written[0]).removesuffix(".nc")
        written += figures.save(figures.agreement(result), stem, ["png"])
    click.echo(f"Wrote {' and '.join(map(str, written))}.", err=True)
    _report(result, 100)


def _report(result: Any, rows: int | None) -> None:
    click.echo(mcsim.table(result, rows))
    if "variance" in result and not mcsim.verdict(result):
        raise click.exceptions.Exit(DISAGREEMENT)


@click.command()
@click.argument("config", type=PATH)
@new_output_option(help="Also save the predictions to this new file.")
@_computing_options
def predict(config: Path, output: Path | None, **options: Any) -> None:
    """Print coefficients and predicted variances alone."""
    result = mcsim.predict(config, **options)
    if output:
        mcsim.save(result, output)
    _report(result, None)


@click.command()
@click.argument("result", type=PATH)
@click.option("--all", "everything", is_flag=True, help="List every cell, however many.")
@click.option("--fit", is_flag=True, help="Recover the coefficients by least squares instead.")
@click.option("--config", is_flag=True, help="Print the stored config instead.")
def show(result: Path, everything: bool, fit: bool, config: bool) -> None:
    """Print a result's table and verdict."""
    loaded = mcsim.load(result)
    if config:
        click.echo(loaded.attrs["config"])
    elif fit:
        fitted = mcsim.fit_coefficients(loaded)
        click.echo(f"{fitted.to_dataframe().to_string()}\n\n{fitted.attrs['note']}")
    else:
        _report(loaded, None if everything else 100)


@click.command()
@click.argument("result", type=PATH)
@click.option("-o", "--output", type=PATH, help="The folder.  [default: RESULT-figures]")
@click.option("--format", "formats", multiple=True, type=click.Choice(["pdf", "svg", "png"]))
def plot(result: Path, output: Path | None, formats: tuple[str, ...]) -> None:
    """Draw the figures that suit a result, as PDF, SVG and PNG."""
    folder = output or result.with_name(f"{result.stem}-figures")
    drawn = mcsim.plot(result, folder, *[formats] if formats else ())
    click.echo(f"Wrote {', '.join(drawn)} to {folder}.")


@click.command()
@click.argument("result", type=PATH)
@click.option("-o", "--output", type=PATH, help="The CSV file.  [default: RESULT, as .csv]")
def export(result: Path, output: Path | None) -> None:
    """Write a result as a tidy CSV, one row a cell."""
    output = output or result.with_suffix(".csv")
    if output.suffix.lower() == ".nc" or output.resolve() == result.resolve():
        raise InputError(f"{output}: the CSV needs a name of its own, not that of a result")
    mcsim.export(mcsim.load(result), output)
    click.echo(f"Wrote {output}.")


COMMANDS = run, predict, show, plot, export
