"""The commands for planning a study."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import mcsim
from mcsim.cli.flags import PATH, force_option, pairs, set_option, yaml_value
from mcsim.cli.study_commands import (
    given,
    outcome_options,
    output_options,
    save_option,
    table_options,
    test_options,
)

_LONGEST_RANGE = 1000


def _sizes(context: Any, option: Any, text: str | None) -> list[int] | None:
    """The numbers that a list of numbers and ranges stands for."""
    if not text:
        return None
    refusal = click.BadParameter("must be a list such as 5,10,20 or a range such as 5-10")
    sizes: list[int] = []
    for part in text.split(","):
        first, dash, last = part.partition("-")
        try:
            span = range(int(first), int(last if dash else first) + 1)
        except ValueError:
            raise refusal from None
        if not 0 < span.stop - span.start <= _LONGEST_RANGE:
            raise refusal
        sizes += span
    return sizes


def _share_or_word(text: str) -> float | str:
    """A number stays the word that it was typed as, unless it could be a share."""
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    return text


def _named_numbers(context: Any, option: Any, texts: tuple[str, ...]) -> dict[str, str]:
    return pairs(option.opts[-1], tuple(part for text in texts for part in text.split(",")))


@click.command()
@click.argument("source", type=PATH, nargs=-1)
@click.option(
    "--effect",
    metavar="NUMBER",
    help="The true difference, or the distance above --goal. For each endpoint, write "
    "sensitivity=0.08,specificity=0.  [default: a model's own]",
)
@click.option("--power", type=float, help="The power to reach.  [default: 0.8]")
@click.option("--width", type=float, help="Reach this full interval width instead.")
@click.option(
    "--endpoint",
    type=click.Choice(["auc", "sensitivity", "specificity", "both", "ppv", "npv", "accuracy"]),
    help="What is tested.",
)
@click.option(
    "--merit", metavar="SPEC", callback=yaml_value, help="In place of an endpoint, as in analyze."
)
@outcome_options
@test_options
@click.option("--modality", "modalities", multiple=True, help="One to size for, or two to compare.")
@click.option(
    "--design",
    type=click.Choice(["crossed", "crossover", "unpaired-cases", "unpaired-readers", "unpaired"]),
    help="Who reads what in the planned study.  [default: a config's own; for a pilot, crossed "
    "unless its modalities did not share their readers or cases]",
)
@click.option("--groups", type=int, help="Groups of readers, each with its own cases.")
@click.option("--like", type=PATH, help="Plan for who read what in this real study.")
@click.option("--readings", type=int, help="Readings of each case.  [default: the source's]")
@click.option("--per-patient", type=int, help="Plan for so many cases a patient.")
@click.option(
    "--correlation", type=float, help="Of the case effects within a patient.  [default: 0.5]"
)
@click.option("--prevalence", type=float, help="Share of present cases.  [default: the source's]")
@click.option("--readers", callback=_sizes, help="Numbers of readers, as in 5-10,15.")
@click.option("--cases", callback=_sizes, help="Total cases for the table, as in 100,200.")
@click.option("--auc", type=float, help="With no SOURCE: the AUC expected of the standard.")
@click.option(
    "--variability",
    type=click.Choice(["low", "moderate", "high"]),
    help="With no SOURCE.  [default: moderate]",
)
@click.option(
    "--assume",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_named_numbers,
    help="With no SOURCE: set an assumption.",
)
@click.option("--simulate", is_flag=True, help="Check each size by simulation.")
@click.option(
    "--cost",
    multiple=True,
    metavar="reader=R,case=C,read=X",
    callback=_named_numbers,
    help="Find the cheapest design at these prices of a reader, a case and a read.",
)
@click.option("-j", "--jobs", type=int, help="Worker processes.  [default: all cores]")
@table_options
@set_option
@save_option
@output_options
def size(source: tuple[Path, ...], output: Path | None, as_json: bool, **options: Any) -> None:
    """Tabulate power, and find the cases that a study needs.

    SOURCE is a pilot study, a config or a result. Without one, give --auc.
    With --readers and --cases and no --effect, it gives the smallest detectable effect.
    With --fixed-cases, it gives the readers that the pilot's own cases need.
    Here --missing also takes a share, such as 0.2: the chance that a planned read is missing.
    """
    options["missing"] = tuple(map(_share_or_word, options["missing"]))
    if len(source) == 1:
        sizing = mcsim.size(source[0], **given(options))
    else:
        sizing = mcsim.size(source or None, **given(options))
    if output:
        mcsim.plot(sizing, output, force=options["force"])
    click.echo(sizing.to_json() if as_json else sizing)


@click.command()
@click.argument("pilot", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, help="The YAML file.  [default: print it]")
@click.option("--modality", "modalities", multiple=True, help="Fit only these.")
@table_options
@force_option
def calibrate(pilot: tuple[Path, ...], output: Path | None, **options: Any) -> None:
    """Fit a model to a pilot study, and write it as a config."""
    config = mcsim.calibrate(pilot, output, **given(options))
    click.echo(config if output else config.to_yaml().rstrip())
    if output:
        click.echo(f"Wrote {output}.", err=True)


COMMANDS = size, calibrate
