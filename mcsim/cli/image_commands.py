"""The command for a user's stacks of images."""

from pathlib import Path
from typing import Any

import click

import mcsim
from mcsim.cli.flags import PATH, force_option, set_option
from mcsim.common.files import claim
lazy from mcsim.reports.export import write_csv


@click.command()
@click.argument("config", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The CSV file.")
@click.option(
    "--readers",
    type=int,
    help="Trainings or perturbations of each observer.  [default: the sweep's n_readers, or 1]",
)
@force_option
@set_option
def score(
    config: Path, output: Path, readers: int | None, force: bool, overrides: dict[str, Any]
) -> None:
    """Score every test image of some stacks, as a CSV that analyze reads."""
    claim(output, "scores", force)  # now, and not once the observers are trained
    table = mcsim.score(config, readers, overrides=overrides)
    write_csv(table, output, "scores", force)
    images = table["case"].nunique()
    click.echo(f"Wrote {output}: {images:,} test images, with the seed {table.attrs['seed']}.")


COMMANDS = (score,)
