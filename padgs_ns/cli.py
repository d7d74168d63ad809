"""The `padgs` command."""

from splatcore.process.dispatch import dispatch

COMMANDS: dict[str, tuple[str, str]] = {
    "inspect": ("dataparsers.inspection.command:inspect_panoramas", "Show how a capture is read, and check it."),
    "prepare": ("dataparsers.prepare.panoramas:prepare_panoramas", "Make a capture from 360° photos or a video."),
    "play": ("padgs_ns.commands.play:play", "Walk through a run's scene in the browser."),
    "publish": ("padgs_ns.commands.publish:publish", "Write a tour that plays in any browser, from a static host."),
    "export": ("padgs_ns.commands.export:export", "Write a run's baked Gaussians as PLY, SPZ, SOG or glTF."),
    "eval": ("padgs_ns.commands.evaluate:evaluate", "Score a run or its baked Gaussians, with LPIPS on request."),
    "relink": ("splatcore.ns.relink:relink", "Make a moved or copied run work again."),
}


def main() -> None:
    dispatch("padgs", "360° captures, and the runs that ns-train padgs makes of them.", COMMANDS)
