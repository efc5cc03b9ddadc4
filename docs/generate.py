"""Write docs/reference from the docstrings, the commands and the declared variables.

python docs/generate.py
"""

import inspect
import re
import textwrap
from pathlib import Path

import click

import mcsim
from mcsim import figures
from mcsim.cli import commands
from mcsim.simulation import diagnostics, performance
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.simulation.measurements.degeneracy import Degeneracy
from mcsim.simulation.predicting import predicted

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py. Edit the source, and run that again. -->"


def signature(name, function):
    given = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in given.parameters.values()]
    bare = given.replace(parameters=parameters, return_annotation=given.empty)
    return textwrap.fill(f"{name}{bare}", 96, subsequent_indent="    ")


def items(section):
    """A section of a NumPy-style docstring as a list: `name : type`, with indented text."""
    for heading, text in re.findall(r"^(\S.*)((?:\n +.*)*)", section, re.MULTILINE):
        name, _, kind = heading.partition(" : ")
        yield f"- `{name}`{f' ({kind})' * bool(kind)}{': ' * bool(text)}{' '.join(text.split())}"


def entry(name, item):
    summary, *sections = re.split(r"\n+(\w+)\n-{4,}\n", inspect.getdoc(item))
    parts = [f"### {name}", summary]
    if inspect.isfunction(item):
        parts.insert(1, f"```py\n{signature(name, item)}\n```")
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        body = f"```pycon\n{text}\n```" if title == "Examples" else "\n".join(items(text))
        parts += [f"**{title}**", body]
    return "\n\n".join(parts)


def python_page():
    public = {name: getattr(mcsim, name) for name in sorted(mcsim.__all__) if name != "figures"}
    groups = {
        "Functions": {f"mcsim.{n}": item for n, item in public.items() if inspect.isfunction(item)},
        "Classes": {f"mcsim.{n}": item for n, item in public.items() if inspect.isclass(item)},
        "Figures": {f"figures.{name}": getattr(figures, name) for name in figures.__all__},
    }
    yield (
        "# Python\n\nIn the examples, `result` is a run of `configs/roe_metz.yaml`, "
        "`analysis` is that "
        "of `examples/pilot.csv`, and `figures` is `mcsim.figures`."
    )
    for title, members in groups.items():
        yield from (f"## {title}", *(entry(name, item) for name, item in members.items()))


def commands_page():
    yield (
        "# Commands\n\nEach flag `--some-name` is the keyword `some_name=` of the function in "
        "Python."
    )
    for name, command in {
        "mcsim": commands,
        **{f"mcsim {n}": c for n, c in commands.commands.items()},
    }.items():
        context = click.Context(
            command, info_name=name, terminal_width=96, help_option_names=["-h", "--help"]
        )
        text = command.get_help(context)
        yield f"## {name}\n\n```text\n{text}\n```"


def variables_page():
    groups = {
        "Simulated": performance.VARIABLES,
        "Predicted": (
            *predicted.AUC_VARIABLES,
            predicted.IMPOSSIBLE,
            predicted.CLUSTERED,
            predicted.LINKED_MEAN,
            predicted.MERIT_MOMENTS,
        ),
        **{f"With `{measurement.key}`": measurement.variables for measurement in MEASUREMENTS},
        "With a fitted curve": Degeneracy.variables,
        "With the ideal observer": diagnostics.VARIABLES,
    }
    yield (
        "# Variables of a result\n\n[Results](../results.md#variables) explains the dimensions. "
        "A † means that `NAME_se` holds the Monte Carlo standard error."
    )
    for title, variables in groups.items():
        rows = (
            f"| `{v.name}`{'†' * v.has_se} | {', '.join(['sizes'] * v.by_cell + [*v.dims])} "
            f"| {v.meaning} |"
            for v in variables
        )
        yield "\n".join(
            [f"## {title}\n", "| variable | dimensions | meaning |", "|---|---|---|", *rows]
        )


def pages():
    made = {"python": python_page, "commands": commands_page, "variables": variables_page}
    return {
        FOLDER / f"{name}.md": "\n\n".join([*page(), NOTICE]) + "\n" for name, page in made.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, "utf-8")
