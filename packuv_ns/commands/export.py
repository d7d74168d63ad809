"""`packuv export`"""

from pathlib import Path
from typing import Literal

import cv2
from rich.progress import track

from packuv_ns.core.format.forms import plain_size, to_plain
from packuv_ns.core.scene_file import SceneFile
from splatcore.io.output import refuse_existing, staged
from splatcore.io.splat_files import SUFFIXES, write_splats
from splatcore.process.frame_range import select_frames

DIGITS = 5


def export(
    file: str, out: Path, /, format: Literal["ply", "compressed-ply", "spz", "png"] = "ply", frames: str = ":"
) -> None:
    """Write frames as frame_00000.ply and so on, in the capture's own world.

    Args:
        file: A path or an HTTP URL.
        out: A folder.
        format: png gives each frame's atlas, with its planes tiled, and the header as atlas.json.
        frames: A:B, counted from the start of the file. B is left out.
    """
    with SceneFile(file) as scene:
        suffix, digits = ".png" if format == "png" else SUFFIXES[format], max(DIGITS, len(str(len(scene) - 1)))
        names = {index: f"frame_{index:0{digits}}{suffix}" for index in select_frames(frames, len(scene), file)}
        refuse_existing(out / name for name in names.values())
        header = out / "atlas.json"  # This scene's own may be there, from an export of other frames.
        if format == "png" and not (header.is_file() and header.read_bytes() == scene.header.text().encode()):
            refuse_existing([header])
        for index, name in track(names.items(), "Exporting", transient=True):
            with staged(out) as staging:
                if format == "png":
                    picture = to_plain(scene.texels(index), scene.header).reshape(plain_size(scene.header)[::-1])
                    (staging / name).write_bytes(cv2.imencode(".png", picture)[1].data)
                    (staging / header.name).write_text(scene.header.text(), "utf-8")
                else:
                    write_splats(staging / name, scene[index])
    print(f"Wrote {len(names)} files to {out}.")
