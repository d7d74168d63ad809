"""`packuv export`"""

from pathlib import Path
from typing import Literal

import cv2
from rich.progress import track

from packuv_ns.commands.opening import cameras_of, open_scene
from packuv_ns.core.delivery.selection import Part, Selection
from packuv_ns.core.format.forms import plain_size, to_plain
from packuv_ns.core.standing import upright_of
from splatcore.io.crop import Box
from splatcore.io.export_world import UNMOVED, World
from splatcore.io.origin import ORIGIN, origin_note, origin_text
from splatcore.io.output import refuse_existing, staged
from splatcore.io.splat_files import SUFFIXES, SplatFormat, export_splats
from splatcore.process.frame_range import select_frames, spelled

DIGITS = 5


def export(
    file: str,
    out: Path,
    /,
    format: Literal[SplatFormat, "png"] = "ply",
    frames: str = ":",
    world: World = "upright",
    only: Part | None = None,
    crop: str | None = None,
    tidy: bool = True,
) -> None:
    """Write frames as frame_00000.ply and so on.

    Args:
        file: A path or an HTTP URL, or a run's folder.
        out: A folder.
        format: png gives each frame's atlas as it is stored, with its planes tiled, and the header as atlas.json.
        frames: A:B or A:B:STEP, counted from the start of the file. B is left out.
        world: upright turns and centres the scene for splat viewers. capture keeps the capture's own world.
        only: Keep just what moves, or just the rest.
        crop: Keep what is in the box X,Y,Z,X,Y,Z, in the coordinates of that world.
        tidy: With --crop, also remove the wisps that too few cameras see as part of anything solid.
    """
    with open_scene(file) as scene:
        suffix, digits = ".png" if format == "png" else SUFFIXES[format], max(DIGITS, len(str(len(scene) - 1)))
        chosen = select_frames(frames, len(scene), file)
        names = {index: f"frame_{index:0{digits}}{suffix}" for index in chosen}
        beside = {"atlas.json": scene.header.text()} if format == "png" else {}
        if format != "png" and world == "capture" and any(scene.origin):
            beside[ORIGIN] = origin_text(scene.origin)
        # This scene's own may be there, from an export of other frames.
        refuse_existing(out / name for name in [*names.values(), *beside] if not _holds(out / name, beside.get(name)))
        placed = upright_of(scene) if world == "upright" else UNMOVED
        box = None if crop is None else Box.parse(crop, placed)
        cameras = cameras_of(scene) if only or box or (format == "sog" and scene.header.sh_degree) else []
        kept = Selection(scene, cameras, only, box, tidy).frames(chosen)
        for (index, name), texels in zip(track(names.items(), "Exporting", transient=True), kept, strict=True):
            with staged(
                out, f"export the rest, with --frames {spelled(range(index, chosen.stop, chosen.step))}."
            ) as staging:
                for other, text in beside.items():
                    (staging / other).write_text(text, "utf-8")
                if format == "png":
                    picture = to_plain(texels, scene.header).reshape(plain_size(scene.header)[::-1])
                    (staging / name).write_bytes(cv2.imencode(".png", picture)[1].data)
                else:
                    export_splats(staging / name, scene.packing.unpack(texels), placed, cameras, scene.near)
    print(f"Wrote {len(names)} files to {out}.")
    if ORIGIN in beside:
        print(origin_note(scene.origin, out / ORIGIN))


def _holds(path: Path, text: str | None) -> bool:
    return text is not None and path.is_file() and path.read_bytes() == text.encode()
