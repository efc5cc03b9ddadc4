"""Options that several commands share, and keywords as flags."""

import csv
import io
import os
import shlex
from functools import partial
from pathlib import Path
from typing import Any

import click

from mcsim.cli.repeats import refuse_several
from mcsim.errors import InputError, Wording
lazy from mcsim.runs.config.yaml_text import parse_yaml

PATH = click.Path(path_type=Path)


def as_flag(command: click.Command | None, typed: list[str], keyword: str, value: Any) -> str:
    """How a message from the library words a keyword, on a command line that had `typed` words."""
    if not keyword:
        return _command_again(command, typed, value)
    options = command.params if command else []
    option = next((option for option in options if option.name == keyword), None)
    flag = option.opts[-1] if option else f"--{keyword.replace('_', '-')}"
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        quoted = {key: shlex.quote(item) if item else item for key, item in value.items()}
        return " ".join(f"{flag} {key}={item}" for key, item in quoted.items())
    if isinstance(value, list) and option and option.multiple:
        return " ".join(f"{flag} {shlex.quote(item)}" for item in value)
    if isinstance(value, list):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(value)
        value = line.getvalue()
    return f"{flag} {shlex.quote(str(value))}"


def _command_again(
    command: click.Command | None, typed: list[str], settings: dict[str, Any]
) -> str:
    """The whole command line that was `typed`, with more settings, for `errors.again_with`."""
    kept = typed
    added = []
    for keyword, value in settings.items():
        flag = as_flag(command, typed, keyword, None)
        kept = _without(kept, flag, value)
        added.append(as_flag(command, typed, keyword, value))
    return " ".join(["mcsim", shlex.join(kept), *added])


def flag_wording() -> Wording:
    """`as_flag`, for the command that is running."""
    context = click.get_current_context()
    return partial(as_flag, context.command, context.meta["typed"])


def _without(typed: list[str], flag: str, setting: Any) -> list[str]:
    """Drop the words that a new setting of a flag replaces, since a repeat would be refused."""
    if setting is True:
        return typed
    kept = []
    words = iter(typed)
    for word in words:
        name, equals, value = word.partition("=")
        if name != flag:
            kept.append(word)
            continue
        if not equals:
            value = next(words, "")
        key = value.partition("=")[0].strip()
        if isinstance(setting, dict) and key not in setting:
            kept += [flag, value]
    return kept


def comma_list(context: Any, option: Any, text: str | None) -> list[str] | None:
    """Split an option's value at its commas. An item that holds one stands in double quotes."""
    if not text:
        return None
    items = next(csv.reader([text], skipinitialspace=True))
    return [item.strip() for item in items]


def yaml_value(context: Any, option: Any, text: str | None) -> Any:
    if text is None:
        return None
    return parse_yaml(os.fsencode(text), option.opts[-1]).data


def pairs(option: str, settings: tuple[str, ...]) -> dict[str, str]:
    """The KEY=VALUE settings of a repeated option, as a dict. A key may have only one value."""
    found: dict[str, str] = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"{option} {setting}: must be KEY=VALUE")
        key = key.strip()
        first = found.setdefault(key, value)
        refuse_several(f"{option} {key}", [first, value])
    return found


def _overrides(context: Any, option: Any, settings: tuple[str, ...]) -> dict[str, Any]:
    if not settings:
        return {}
    return {
        key: value if key == "name" else parse_yaml(os.fsencode(value), f"--set {key}").data
        for key, value in pairs("--set", settings).items()
    }


def _where(context: Any, option: Any, settings: tuple[str, ...]) -> dict[str, list[str]] | None:
    by_axis = pairs("--where", settings)
    return {axis: comma_list(context, option, text) or [] for axis, text in by_axis.items()} or None


def names_option(flag: str, metavar: str, explanation: str) -> Any:
    return click.option(flag, metavar=f"{metavar},...", callback=comma_list, help=explanation)


where_option = click.option(
    "--where",
    multiple=True,
    metavar="AXIS=VALUE,...",
    callback=_where,
    help="Keep only these values of a run's axis, as in n_readers=5,10 or 'modality=A - B'.",
)
set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_overrides,
    help="Override the config, as in model.noise.variance=1 or 'sweep.n0=[10, 20]'.",
)
force_option = click.option("--force", is_flag=True, help="Replace files that mcsim did not write.")
