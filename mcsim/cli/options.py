"""Options that several commands share."""

import os
from pathlib import Path
from typing import Any

import click

from mcsim.errors import InputError

PATH = click.Path(path_type=Path)


def pairs(option: str, settings: tuple[str, ...]) -> dict[str, str]:
    found = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"{option} {setting}: must be KEY=VALUE")
        found[key.strip()] = value
    return found


def _new_file(context: Any, option: Any, path: Path | None) -> Path | None:
    if path and path.exists():
        raise InputError(f"{path}: exists; choose another output, or remove it")
    return path


def new_output_option(**settings: Any) -> Any:
    return click.option("-o", "--output", type=PATH, callback=_new_file, **settings)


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
