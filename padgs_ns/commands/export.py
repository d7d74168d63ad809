"""`padgs export`"""

from pathlib import Path

import numpy as np

from padgs_ns.commands.pipeline import load_pipeline
from splatcore.cameras.upright import level_axes
from splatcore.errors import InputError
from splatcore.io.export_world import Upright, World
from splatcore.io.origin import ORIGIN, origin_note, origin_text
from splatcore.io.output import refuse_existing, staged
from splatcore.io.splat_files import SUFFIXES, SplatFormat, encode_splats, format_of


def export(run: Path, out: Path, /, format: SplatFormat | None = None, world: World = "upright") -> None:
    """Write the baked Gaussians.

    Args:
        run: The run's folder, or its config.yml.
        out: A file whose name ends in .ply, .compressed.ply or .spz, or else a folder for scene.ply or its like.
        format: For a folder. The default is ply.
        world: upright turns the scene for splat viewers, about the middle of the cameras. capture keeps its own world.
    """
    named = format_of(out)
    if named and format not in (None, named):
        raise InputError(f"A file in the format {format} must have a name that ends in {SUFFIXES[format]}.")
    path = out if named else out / f"scene{SUFFIXES[format or 'ply']}"
    refuse_existing([path])
    pipeline = load_pipeline(run)
    gaussians, record, beside = pipeline.model.baked(), pipeline.datamanager.record, None
    if world == "upright":
        cameras = [view.camera for view in record.views("train")]
        gaussians = Upright(level_axes(cameras), np.mean([camera.centre for camera in cameras], 0)).applied(gaussians)
    elif any(record.origin):
        refuse_existing([beside := path.with_name(f"{path.name}.{ORIGIN}")])
    with staged(path.parent) as staging:
        encode_splats(staging / path.name, gaussians)
        if beside:
            (staging / beside.name).write_text(origin_text(record.origin), "utf-8")
    print(f"Wrote {len(gaussians):,} Gaussians to {path}.")
    if beside:
        print(origin_note(record.origin, beside))
