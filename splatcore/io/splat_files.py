"""Gaussians in the files that other tools use: PLY, compressed PLY and SPZ, and, to write only, SOG and glTF.

In memory, Gaussians are in a PLY's axes. They are turned into a format's own as it is written, and back as it is read.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import gsply
import numpy as np
import torch

from splatcore.cameras.camera import Camera
from splatcore.errors import InputError
from splatcore.io.export_world import Upright
from splatcore.io.gltf import glb_bytes
from splatcore.io.output import earlier_name, staged
from splatcore.io.sog import sog_bytes
from splatcore.io.spz import read_spz, to_ply_axes, write_spz
from splatcore.render.gaussians import Gaussians
from splatcore.render.rigid import in_axes
from splatcore.render.sightings import Sightings

SplatFormat = Literal["ply", "compressed-ply", "spz", "sog", "glb"]
SUFFIXES: dict[SplatFormat, str] = {kind: f".{kind.replace('-', '.')}" for kind in get_args(SplatFormat)}


def format_of(path: Path) -> SplatFormat | None:
    return next((kind for kind, suffix in reversed(SUFFIXES.items()) if path.name.lower().endswith(suffix)), None)


def write_splats(path: str | Path, gaussians: Gaussians) -> None:
    """Write Gaussians as PLY, compressed PLY, SPZ, SOG or binary glTF, by the ending of the file's name.

    A file that is already there is kept under another name, with a warning.
    """
    path = Path(path).expanduser()
    with staged(path.parent) as staging:
        encode_splats(staging / path.name, gaussians)
        if path.is_file():
            warnings.warn(f"The earlier {path} is kept as {path.rename(earlier_name(path)).name}.", stacklevel=2)


def export_splats(path: Path, gaussians: Gaussians, world: Upright, cameras: Sequence[Camera], near: float) -> None:
    """Write Gaussians in another world, to a file that the caller has staged. Any cameras are in their own."""
    sightings = None
    if format_of(path) == "sog" and cameras and len(gaussians) and gaussians.sh.shape[1] > 1:
        sightings = Sightings.of(gaussians, cameras, near)
        sightings = replace(sightings, centres=torch.from_numpy(world.placed(sightings.centres)).float())
    encode_splats(path, world.applied(gaussians), sightings)


def encode_splats(path: Path, gaussians: Gaussians, sightings: Sightings | None = None) -> None:
    """Write a file that the caller has staged. SOG is closer to the Gaussians if it has their `sightings`.

    gsply's own PLY writers go through NumPy's `tofile`, which gives no cause for a full disk and may not notice one.
    """
    if (kind := format_of(path)) in ("sog", "glb"):
        # Neither format can be empty.
        shown = (
            gaussians
            if len(gaussians)
            else Gaussians.spheres(torch.zeros(1, 3), torch.ones(1), torch.zeros(1, 3), 1e-9, 0)
        )
        path.write_bytes(sog_bytes(shown, sightings) if kind == "sog" else glb_bytes(shown))
        return
    if kind == "spz":
        gaussians = in_axes(gaussians, to_ply_axes())
    quats = torch.nn.functional.normalize(gaussians.quats)
    parts = (gaussians.means, gaussians.log_scales, quats, gaussians.logits, gaussians.sh[:, 0], gaussians.sh[:, 1:])
    means, scales, turns, logits, base, rest = (part.detach().cpu().contiguous().numpy() for part in parts)
    # Left to guess, gsply takes the log scales of a world in millimetres for plain ones.
    data = gsply.GSData.from_arrays(means, scales, turns, logits, base, rest, format="ply")
    if kind == "spz":
        write_spz(path, data)
    elif kind == "compressed-ply":
        path.write_bytes(gsply.compress_to_bytes(data))
    else:
        rest = rest.swapaxes(1, 2).reshape(len(means), 3 * rest.shape[1])
        names = [*"xyz", *_numbered("f_dc", 3), *_numbered("f_rest", rest.shape[1]), "opacity"]
        lines = [f"property float {name}" for name in names + _numbered("scale", 3) + _numbered("rot", 4)]
        header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(means)}", *lines, "end_header\n"]
        table = np.column_stack([means, base, rest, logits, scales, turns]).astype("<f4", copy=False)
        path.write_bytes("\n".join(header).encode() + table.tobytes())


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{number}" for number in range(count)]


def read_splats(path: Path) -> Gaussians:
    try:
        data, axes = read_spz(path) if format_of(path) == "spz" else (gsply.plyread(path), None)
    except OSError, ValueError, EOFError, MemoryError:
        raise InputError(f"{path} is not a whole binary PLY, compressed PLY or SPZ file of 3D Gaussians.") from None
    parts = [data.means, data.scales, data.quats, data.opacities, data.sh0]
    if data.shN is not None:
        parts.append(data.shN.reshape(len(data.means), math.prod(data.shN.shape[1:])))
    gaussians = Gaussians(torch.column_stack([torch.from_numpy(part) for part in parts]).float())
    return gaussians if axes is None else in_axes(gaussians, axes)
