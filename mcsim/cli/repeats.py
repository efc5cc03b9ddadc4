"""A flag or a key that is given twice. Click would keep the last in silence."""

from collections.abc import Hashable, Sequence

import click

from mcsim.errors import InputError


def refuse_several(what: str, values: Sequence[Hashable]) -> None:
    """Refuse different values for something that takes one."""
    distinct = list(dict.fromkeys(values))
    if len(distinct) > 1:
        raise InputError(f"{what} is given as '{distinct[0]}' and as '{distinct[1]}'; give it once")


def refuse_repeated_flags(command: click.Command, arguments: list[str]) -> None:
    """Refuse different values for any option of the command that takes one."""
    options = [param for param in command.params if isinstance(param, click.Option)]
    typed = _every_value(options, arguments)
    for option in options:
        found = typed[option.opts[0]]
        if option.secondary_opts:
            if found and typed[option.secondary_opts[0]]:
                raise InputError(f"give {option.opts[0]} or {option.secondary_opts[0]}, not both")
        elif not (option.multiple or option.is_flag) and len(found) > 1:
            refuse_several(option.opts[-1], [option.type(value, option) for value in found])


def _every_value(options: list[click.Option], arguments: list[str]) -> dict[str, tuple[str, ...]]:
    """Parse the arguments as if each option could be repeated.

    Returns the values by each option's first spelling. A switch's negative form counts apart.
    """
    repeatable = [
        click.Option([*spellings, f"_{index}_{side}"], multiple=True, is_flag=option.is_flag)
        for index, option in enumerate(options)
        for side, spellings in enumerate([option.opts, option.secondary_opts])
        if spellings
    ]
    lenient = click.Command(None, params=list(repeatable), add_help_option=False)
    context = lenient.make_context(None, list(arguments), resilient_parsing=True)
    return {option.opts[0]: context.params.get(str(option.name)) or () for option in repeatable}
