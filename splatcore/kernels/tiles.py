"""A lens cut into tiles: the rays of each tile's pixels, and the box that holds them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import max_pool1d, pad

from splatcore.kernels.backend import RayGrid
from splatcore.kernels.constants import TILE


@dataclass(frozen=True)
class Tiling:
    """The rays of a lens, laid out by tile.

    A pixel's ray is (column[0], row, column[1]), of any length: a panorama's are on the unit cylinder. Where the lens
    is not separable, every tile has a column and a row of its own.
    """

    columns: Float[Tensor, "across_or_tiles 2 tile tile"]
    rows: Float[Tensor, "down_or_tiles tile tile"]
    boxes: Float[Tensor, "down across 6"]
    """The centre and half size of the box around each tile's rays."""


def tiling(lens: RayGrid, device: torch.device) -> Tiling:
    return (_separable if lens.separable else _tile_by_tile)(lens, device)


def _centres(size: int) -> Float[Tensor, "tiles tile"]:
    return torch.arange(-(-size // TILE) * TILE, dtype=torch.float64).clamp(max=size - 1).view(-1, TILE) + 0.5


@lru_cache(maxsize=2)  # Each is larger than a picture.
def _tile_by_tile(lens: RayGrid, device: torch.device) -> Tiling:
    x, y = (_centres(size).float().to(device) for size in (lens.width, lens.height))
    pixels = torch.stack(torch.broadcast_tensors(x[None, :, None, :], y[:, None, :, None]), -1)
    rays = lens.rays(pixels).movedim(-1, 2).contiguous()
    low, high = rays.amin((3, 4)), rays.amax((3, 4))
    x, y, z = rays.flatten(0, 1).unbind(1)
    boxes = torch.cat([high + low, high - low], -1) / 2
    return Tiling(torch.stack([x, z], 1), y.contiguous(), boxes)


@lru_cache(maxsize=512)
def _separable(lens: RayGrid, device: torch.device) -> Tiling:
    x, y = _centres(lens.width), _centres(lens.height)
    columns = lens.rays(torch.stack([x, torch.full_like(x, lens.cy)], -1))[..., [0, 2]].mT.float().numpy()
    meridian = lens.rays(torch.stack([torch.full_like(y, lens.cx), y], -1))
    rows = (meridian[..., 1] / meridian[..., 2]).float().numpy()
    sides = np.broadcast_arrays(columns[None, :, 0], rows[:, None], columns[None, :, 1])
    low, high = np.min(sides, -1), np.max(sides, -1)
    boxes = np.concatenate([high + low, high - low]).transpose(1, 2, 0) / 2
    parts = (columns[:, :, None, :].repeat(TILE, 2), rows[:, :, None].repeat(TILE, 2), boxes)
    return Tiling(*(torch.from_numpy(part).contiguous().to(device, non_blocking=True) for part in parts))


def tiles_near(mask: Bool[Tensor, "height width"], margin: int = 0) -> Bool[Tensor, "down across"]:
    """The tiles within `margin` pixels of the mask."""
    down, across = (-(-side // TILE) for side in mask.shape)
    # Rows first: that pass is over whole lines of bytes, and leaves an eighth of the picture.
    rows = pad(mask.view(torch.uint8), (0, 0, margin, down * TILE + margin - len(mask))).unfold(
        0, TILE + 2 * margin, TILE
    )
    return max_pool1d(rows.amax(2).float(), TILE + 2 * margin, TILE, margin, ceil_mode=True)[:, :across] > 0


def tile_pixels(region: Bool[Tensor, "down across"], lens: RayGrid, side: int = TILE) -> Bool[Tensor, "height width"]:
    """Enlarge a mask of tiles, or of squares of another `side`, to a mask of pixels."""
    lines = torch.stack([region] * side, 2).flatten(1)[:, : lens.width]
    return lines[:, None].expand(-1, side, -1).flatten(0, 1)[: lens.height]
