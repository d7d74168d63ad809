"""The frame of the `packuv` and `padgs` commands. Only the chosen subcommand is imported, so help is instant."""

import argparse
import gc
import inspect
import pkgutil
import shlex
import signal
import sys
import warnings
from collections.abc import Mapping
from functools import partial

from splatcore.errors import plain_errors
from splatcore.process.collector import spare_loaded_objects


def dispatch(program: str, purpose: str, commands: Mapping[str, tuple[str, str]]) -> None:
    """Run the subcommand that was typed. `commands` maps a name to its function, as "module:name", and a line of help.

    A function with a `command_line` parameter is given the whole line as typed, so that it can say how to run it again.
    """
    parser = argparse.ArgumentParser(program, description=purpose)
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in commands.items():
        choices.add_parser(name, help=summary, add_help=False)
    chosen, arguments = parser.parse_known_args()

    import tyro

    with plain_errors(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *place, **details: print(f"Warning: {message}", file=sys.stderr)
        try:
            gc.disable()
            command = pkgutil.resolve_name(commands[chosen.command][0])
            if "command_line" in inspect.signature(command).parameters:
                command = partial(command, command_line=shlex.join([program, chosen.command, *arguments]))
            spare_loaded_objects()
            gc.enable()
            tyro.cli(command, prog=f"{program} {chosen.command}", args=arguments)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
