"""`padgs export`"""

from pathlib import Path

from padgs_ns.commands.pipeline import load_pipeline
from splatcore.errors import InputError
from splatcore.io.output import refuse_existing, staged
from splatcore.io.splat_files import SUFFIXES, SplatFormat, write_splats


def export(run: Path, out: Path, /, format: SplatFormat | None = None) -> None:
    """Write the baked Gaussians, in the capture's own world.

    Args:
        run: The run's folder, or its config.yml.
        out: A file whose name ends in .ply, .compressed.ply or .spz, or else a folder for scene.ply or its like.
        format: For a folder. The default is ply.
    """
    named = next((kind for kind, suffix in reversed(SUFFIXES.items()) if out.name.lower().endswith(suffix)), None)
    if named and format not in (None, named):
        raise InputError(f"A file in the format {format} must have a name that ends in {SUFFIXES[format]}.")
    path, suffix = out if named else out / f"scene{SUFFIXES[format or 'ply']}", SUFFIXES[named or format or "ply"]
    refuse_existing([path])
    gaussians = load_pipeline(run).model.baked()
    with staged(path.parent) as staging:
        write_splats(written := staging / f"scene{suffix}", gaussians)
        written.rename(staging / path.name)
    print(f"Wrote {len(gaussians):,} Gaussians to {path}.")
