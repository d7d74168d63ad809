"""Gaussians in the files that other tools use: PLY, compressed PLY and SPZ. No axis is flipped."""

import math
from pathlib import Path
from typing import Literal

import gsply
import numpy as np
import torch

from splatcore.errors import InputError
from splatcore.render.gaussians import Gaussians

SplatFormat = Literal["ply", "compressed-ply", "spz"]
SUFFIXES: dict[SplatFormat, str] = {"ply": ".ply", "compressed-ply": ".compressed.ply", "spz": ".spz"}
SPZ_BITS, SPZ_LOG_SCALES = 23, (-10.0, 5.94)  # of a position's magnitude; the sizes that it can store
SPZ_CLIPPED = 0.01  # the greatest share of Gaussians whose size SPZ may change


def write_splats(path: str | Path, gaussians: Gaussians) -> None:
    """Write Gaussians as PLY, compressed PLY or SPZ, by the ending of the file's name."""
    path, quats = Path(path), torch.nn.functional.normalize(gaussians.quats)
    parts = (gaussians.means, gaussians.log_scales, quats, gaussians.logits, gaussians.sh[:, 0], gaussians.sh[:, 1:])
    # Left to guess, gsply takes the log scales of a world in millimetres for plain ones.
    means, scales, turns, logits, base, rest = (part.detach().cpu().contiguous().numpy() for part in parts)
    data = gsply.GSData.from_arrays(means, scales, turns, logits, base, rest, format="ply")
    if path.suffix != ".spz":
        gsply.plywrite(path, data)
        return
    longest, bits = data.scales.max(1), SPZ_BITS - math.frexp(np.abs(data.means).max(initial=1))[1]
    if bits < 1 or np.count_nonzero(longest != longest.clip(*SPZ_LOG_SCALES)) > SPZ_CLIPPED * len(longest):
        raise InputError("SPZ cannot hold a scene in these units: it is made for metres. Export PLY instead.")
    gsply.write_spz(path, data, fractional_bits=bits)


def read_splats(path: Path) -> Gaussians:
    try:
        data = gsply.read_spz(path) if path.suffix.lower() == ".spz" else gsply.plyread(path)
    except OSError, ValueError, EOFError, MemoryError:
        raise InputError(f"{path} is not a whole binary PLY, compressed PLY or SPZ file of 3D Gaussians.") from None
    parts = [data.means, data.scales, data.quats, data.opacities, data.sh0]
    if data.shN is not None:
        parts.append(data.shN.reshape(len(data.means), math.prod(data.shN.shape[1:])))
    return Gaussians(torch.column_stack([torch.from_numpy(part) for part in parts]).float())
