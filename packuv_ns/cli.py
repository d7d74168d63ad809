"""The `packuv` command."""

from splatcore.cli import dispatch

COMMANDS: dict[str, tuple[str, str]] = {
    "inspect": ("dataparsers.inspection.command:inspect", "Show how a capture is read, and check it."),
    "prepare": ("dataparsers.prepare.rig:prepare_rig", "Make a capture from videos that have no poses."),
}


def main() -> None:
    dispatch("packuv", "Multi-camera captures, and the scene.mkv files that ns-train packuv makes of them.", COMMANDS)
