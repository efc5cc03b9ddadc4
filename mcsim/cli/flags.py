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
        more = [as_flag(command, typed, *setting) for setting in value.items()]
        for name, setting in value.items():
            typed = _without(typed, as_flag(command, typed, name, None), setting)
        return " ".join(["mcsim", shlex.join(typed), *more])
    params = [param for param in (command.params if command else ()) if param.name == keyword]
    flag = params[0].opts[-1] if params else f"--{keyword.replace('_', '-')}"
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        return " ".join(f"{flag} {key}={item and shlex.quote(item)}" for key, item in value.items())
    if isinstance(value, list) and params and params[0].multiple:
        return " ".join(f"{flag} {shlex.quote(item)}" for item in value)
    if isinstance(value, list):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(value)
        value = line.getvalue()
    return f"{flag} {shlex.quote(str(value))}"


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
        if isinstance(setting, dict) and value.partition("=")[0].strip() not in setting:
            kept += [flag, value]
    return kept


def comma_list(context: Any, option: Any, text: str | None) -> list[str] | None:
    """An item that holds a comma stands in double quotes."""
    return (
        [item.strip() for item in next(csv.reader([text], skipinitialspace=True))] if text else None
    )


def yaml_value(context: Any, option: Any, text: str | None) -> Any:
    if text is None:
        return None
    return parse_yaml(os.fsencode(text), option.opts[-1]).data


def pairs(option: str, settings: tuple[str, ...]) -> dict[str, str]:
    found: dict[str, str] = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"{option} {setting}: must be KEY=VALUE")
        key = key.strip()
        refuse_several(f"{option} {key}", [found.setdefault(key, value), value])
    return found


def _overrides(context: Any, option: Any, settings: tuple[str, ...]) -> dict[str, Any]:
    if not settings:
        return {}
    return {
        key: value if key == "name" else parse_yaml(os.fsencode(value), f"--set {key}").data
        for key, value in pairs("--set", settings).items()
    }


set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_overrides,
    help="Override the config, as in model.noise.variance=1 or 'sweep.n0=[10, 20]'.",
)
force_option = click.option("--force", is_flag=True, help="Replace files that mcsim did not write.")
