"""The commands for simulated experiments and their results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import mcsim
from mcsim.cli.flags import PATH, force_option, set_option
from mcsim.common.files import claim, real_path, writable
from mcsim.errors import InputError

DISAGREEMENT = 1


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
    written = [output or Path(config.stem + ".nc")]
    png = f"{written[0]}".removesuffix(".nc") + ".png"
    if figure:
        writable(written[0])
        claim(png, "figure", force)  # now, and not once the work is done
    result = mcsim.run(experiment, written[0], force=force, **options)
    if figure:
        written += mcsim.figures.save(mcsim.figures.agreement(result), png, force=force)
    click.echo(f"Wrote {' and '.join(map(str, written))}.", err=True)
    _report(result, 100)


def _report(result: Any, rows: int | None) -> None:
    click.echo(mcsim.table(result, rows))
    if rows is not None and result["ten_term"].size > rows:
        click.echo("`mcsim show --all` lists every cell.", err=True)
    if "variance" in result and not mcsim.verdict(result):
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
    _report(result, None)


@click.command()
@click.argument("result", type=PATH)
@click.option("--all", "everything", is_flag=True, help="List every cell, however many.")
@click.option("--fit", is_flag=True, help="Recover the coefficients by least squares instead.")
@click.option("--config", is_flag=True, help="Print the stored config instead.")
def show(result: Path, everything: bool, fit: bool, config: bool) -> None:
    """Print a result's table and verdict."""
    if everything + fit + config > 1:
        raise InputError("--all, --fit and --config each print something else; give one")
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
@force_option
def plot(result: Path, output: Path | None, formats: tuple[str, ...], force: bool) -> None:
    """Draw the figures that suit a result, as PDF, SVG and PNG."""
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
    """Write a result as a tidy table, one row a cell."""
    output = output or result.with_suffix(".csv")
    if real_path(output) == real_path(result):
        raise InputError(f"{output}: the table needs a name of its own, not that of a result")
    mcsim.export(mcsim.load(result), output, force=force)
    click.echo(f"Wrote {output}.")


COMMANDS = run, predict, show, plot, export
