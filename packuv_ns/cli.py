"""The `packuv` command."""

from splatcore.process.dispatch import dispatch

COMMANDS: dict[str, tuple[str, str]] = {
    "inspect": ("dataparsers.inspection.command:inspect", "Show how a capture is read, and check it."),
    "prepare": ("dataparsers.prepare.rig:prepare_rig", "Make a capture from videos that have no poses."),
    "fit": ("packuv_ns.commands.fit:fit", "Fit a long clip in parallel, on Ray."),
    "info": ("packuv_ns.commands.info:info", "Describe a scene.mkv."),
    "play": ("packuv_ns.commands.play:play", "Play a scene.mkv in the browser."),
    "publish": ("packuv_ns.commands.publish:publish", "Write a folder that plays in any browser, from a static host."),
    "transcode": ("packuv_ns.commands.transcode:transcode", "Write a scene.mkv with another codec, or smaller."),
    "export": ("packuv_ns.commands.export:export", "Write frames as PLY, SPZ, SOG, glTF or atlas PNG files."),
    "import": ("packuv_ns.commands.pack:pack", "Pack a sequence of PLY files into a scene.mkv."),
    "tracks": ("packuv_ns.commands.tracks:tracks", "Write the paths of the scene's points as a NumPy archive."),
    "retime": ("packuv_ns.commands.retime:retime", "Play the clip along a camera path, or hold one frame."),
    "relink": ("splatcore.ns.relink:relink", "Make a moved or copied run work again."),
}


def main() -> None:
    dispatch("packuv", "Multi-camera captures, and the scene.mkv files that ns-train packuv makes of them.", COMMANDS)
