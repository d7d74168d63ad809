"""`padgs export`"""

from pathlib import Path

from padgs_ns.commands.baked import Baked
from splatcore.errors import InputError
from splatcore.io.export_world import UNMOVED, World
from splatcore.io.origin import ORIGIN, origin_note, origin_text
from splatcore.io.output import refuse_existing, staged
from splatcore.io.splat_files import SUFFIXES, SplatFormat, export_splats, format_of


def export(
    run: Path,
    out: Path,
    /,
    format: SplatFormat | None = None,
    world: World = "upright",
    crop: str | None = None,
    tidy: bool = True,
) -> None:
    """Write the baked Gaussians.

    Args:
        run: The run's folder, or its config.yml.
        out: A file whose name ends in .ply, .compressed.ply, .spz, .sog or .glb, or else a folder.
        format: For a folder. The default is ply.
        world: upright turns the scene for splat viewers, about the middle of the cameras. capture keeps its own world.
        crop: Keep what is in the box X,Y,Z,X,Y,Z, in the coordinates of that world.
        tidy: With --crop, also remove the wisps that too few cameras see as part of anything solid.
    """
    named = format_of(out)
    if named and format not in (None, named):
        raise InputError(f"A file in the format {format} must have a name that ends in {SUFFIXES[format]}.")
    path = out if named else out / f"scene{SUFFIXES[format or 'ply']}"
    refuse_existing([path])
    baked = Baked.of(run)
    placed, record, beside = baked.upright if world == "upright" else UNMOVED, baked.record, None
    gaussians = baked.cropped(crop, placed, tidy)
    if world == "capture" and any(record.origin):
        refuse_existing([beside := path.with_name(f"{path.name}.{ORIGIN}")])
    with staged(path.parent) as staging:
        export_splats(staging / path.name, gaussians, placed, baked.cameras, baked.near)
        if beside:
            (staging / beside.name).write_text(origin_text(record.origin), "utf-8")
    print(f"Wrote {len(gaussians):,} Gaussians to {path}.")
    if beside:
        print(origin_note(record.origin, beside))
