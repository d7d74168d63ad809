"""The `padgs` command."""

from splatcore.cli import dispatch

COMMANDS: dict[str, tuple[str, str]] = {}


def main() -> None:
    dispatch("padgs", "360° captures for ns-train padgs.", COMMANDS)
