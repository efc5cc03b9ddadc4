"""Options that several commands share, and keywords as flags."""

import os
import shlex
from pathlib import Path
from typing import Any

import click

from mcsim.errors import InputError

PATH = click.Path(path_type=Path)


def as_flag(command: click.Command | None, keyword: str, value: Any) -> str:
    """How a message from the library words a keyword on the command line."""
    flags = [
        param.opts[-1] for param in (command.params if command else ()) if param.name == keyword
    ]
    flag = flags[0] if flags else f"--{keyword.replace('_', '-')}"
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        return " ".join(f"{flag} {key}={item and shlex.quote(item)}" for key, item in value.items())
    return f"{flag} {shlex.quote(str(value))}"


def pairs(option: str, settings: tuple[str, ...]) -> dict[str, str]:
    found = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"{option} {setting}: must be KEY=VALUE")
        found[key.strip()] = value
    return found


def _overrides(context: Any, option: Any, settings: tuple[str, ...]) -> dict[str, Any]:
    if not settings:
        return {}
    from mcsim.config.yaml_text import parse_yaml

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
