"""The frame of the `packuv` and `padgs` commands. Only the chosen subcommand is imported, so help is instant."""

import argparse
import gc
import pkgutil
import signal
import sys
import warnings
from collections.abc import Mapping

from splatcore.collector import spare_loaded_objects
from splatcore.errors import plain_errors


def dispatch(program: str, purpose: str, commands: Mapping[str, tuple[str, str]]) -> None:
    """`commands` maps a name to its function, as "module:name", and a line of help."""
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
            spare_loaded_objects()
            gc.enable()
            tyro.cli(command, prog=f"{program} {chosen.command}", args=arguments)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
