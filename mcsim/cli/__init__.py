"""The command line. Commands import what they need when they run, so that --help is instant."""

import atexit
import gc
import os
import signal
from functools import partial
from typing import Any

import click

from mcsim import __version__
from mcsim.cli import image_commands, plan_commands, run_commands, study_commands
from mcsim.cli.console import prepare_console
from mcsim.cli.flags import as_flag
from mcsim.cli.repeats import refuse_repeated_flags
from mcsim.errors import InputError, RunError

BAD_INPUT = 2
FAILED = 3
INTERRUPTED = 130


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = list(args)
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            refuse_repeated_flags(command, arguments)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit:
            raise
        except KeyboardInterrupt:
            message = "Interrupted."
            if ctx.invoked_subcommand == "run":
                message += " The same command resumes the run."
            status = INTERRUPTED
        except Exception as error:
            if os.environ.get("MCSIM_DEBUG"):
                raise
            status = BAD_INPUT if isinstance(error, InputError) else FAILED
            if isinstance(error, InputError | RunError):
                command = self.commands.get(ctx.invoked_subcommand or "")
                in_flags = partial(as_flag, command, ctx.meta["typed"])
                message = f"Error: {error.worded(in_flags)}"
            else:
                message = f"Error: {error!r}. Set MCSIM_DEBUG=1 to see where it arose."
        click.echo(message, err=True)
        raise click.exceptions.Exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mcsim")
def commands() -> None:
    """Simulate, analyse and size multi-reader, multi-case ROC studies.

    Exit status: 0 done, 1 simulation and theory disagree, 2 bad input, 3 a run failed,
    130 interrupted.
    """


for _module in (run_commands, study_commands, plan_commands, image_commands):
    for _command in _module.COMMANDS:
        commands.add_command(_command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a batch job checkpoints
    prepare_console()
    # Importing the libraries makes many objects and no garbage; collecting costs half a second.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    commands(prog_name="mcsim")
