"""The `packuv` command."""

from splatcore.cli import dispatch

COMMANDS: dict[str, tuple[str, str]] = {}


def main() -> None:
    dispatch("packuv", "Multi-camera captures, and the scene.mkv files that ns-train packuv makes of them.", COMMANDS)
