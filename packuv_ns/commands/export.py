"""`packuv export`"""

from pathlib import Path
from typing import Literal

import cv2
from rich.progress import track

from packuv_ns.commands.levelling import level_by_run
from packuv_ns.core.format.forms import plain_size, to_plain
from packuv_ns.core.scene_file import SceneFile
from packuv_ns.core.standing import upright_of
from splatcore.io.export_world import World
from splatcore.io.origin import ORIGIN, origin_note, origin_text
from splatcore.io.output import refuse_existing, staged
from splatcore.io.splat_files import SUFFIXES, encode_splats
from splatcore.process.frame_range import select_frames, spelled

DIGITS = 5


def export(
    file: str,
    out: Path,
    /,
    format: Literal["ply", "compressed-ply", "spz", "png"] = "ply",
    frames: str = ":",
    world: World = "upright",
) -> None:
    """Write frames as frame_00000.ply and so on.

    Args:
        file: A path or an HTTP URL.
        out: A folder.
        format: png gives each frame's atlas as it is stored, with its planes tiled, and the header as atlas.json.
        frames: A:B or A:B:STEP, counted from the start of the file. B is left out.
        world: upright turns and centres the scene for splat viewers. capture keeps the capture's own world.
    """
    with SceneFile(file) as scene:
        suffix, digits = ".png" if format == "png" else SUFFIXES[format], max(DIGITS, len(str(len(scene) - 1)))
        chosen = select_frames(frames, len(scene), file)
        names = {index: f"frame_{index:0{digits}}{suffix}" for index in chosen}
        beside = {"atlas.json": scene.header.text()} if format == "png" else {}
        if format != "png" and world == "capture" and any(scene.origin):
            beside[ORIGIN] = origin_text(scene.origin)
        # This scene's own may be there, from an export of other frames.
        refuse_existing(out / name for name in [*names.values(), *beside] if not _holds(out / name, beside.get(name)))
        level_by_run(scene)
        upright = upright_of(scene) if world == "upright" and format != "png" else None
        for index, name in track(names.items(), "Exporting", transient=True):
            with staged(
                out, f"export the rest, with --frames {spelled(range(index, chosen.stop, chosen.step))}."
            ) as staging:
                for other, text in beside.items():
                    (staging / other).write_text(text, "utf-8")
                if format == "png":
                    picture = to_plain(scene.texels(index), scene.header).reshape(plain_size(scene.header)[::-1])
                    (staging / name).write_bytes(cv2.imencode(".png", picture)[1].data)
                else:
                    encode_splats(staging / name, upright.applied(scene[index]) if upright else scene[index])
    print(f"Wrote {len(names)} files to {out}.")
    if ORIGIN in beside:
        print(origin_note(scene.origin, out / ORIGIN))


def _holds(path: Path, text: str | None) -> bool:
    return text is not None and path.is_file() and path.read_bytes() == text.encode()
