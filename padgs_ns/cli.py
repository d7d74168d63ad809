"""The `padgs` command."""

from splatcore.cli import dispatch

COMMANDS: dict[str, tuple[str, str]] = {
    "inspect": ("dataparsers.inspection.command:inspect_panoramas", "Show how a capture is read, and check it."),
    "prepare": ("dataparsers.prepare.panoramas:prepare_panoramas", "Make a capture from 360° photos or a video."),
}


def main() -> None:
    dispatch("padgs", "360° captures for ns-train padgs.", COMMANDS)
