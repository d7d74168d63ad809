"""The Triton kernels behind the `Backend` interface."""

from typing import Any

import torch
from torch import Tensor

from splatcore.kernels.backend import Backend, Colour, Images, RayGrid
from splatcore.kernels.gpu import blend
from splatcore.kernels.gpu.adam import adam_rows
from splatcore.kernels.gpu.binning import bin_splats
from splatcore.kernels.gpu.fuse import fuse
from splatcore.kernels.gpu.loss import l1_ssim
from splatcore.kernels.tiles import tiling


def _blend(
    footprints: Tensor, rectangles: Tensor, lens: RayGrid, background: Colour, region: Tensor | None, faint: float
) -> tuple[Images, Any]:
    tiles = tiling(lens, footprints.device)
    starts, splats = bin_splats(footprints, rectangles, tiles.boxes, region)
    lists = (starts, splats, tiles.columns, tiles.rows)
    shape = (lens.width, lens.height, lens.planar, lens.separable)
    rgb, geometry = (footprints.new_empty(planes, lens.height, lens.width) for planes in (3, 2))
    blend.forward[(len(starts) - 1,)](footprints, *lists, rgb, geometry, *map(float, background), *shape, num_warps=1)
    return (rgb, geometry), (lists, shape)


def _blend_gradients(state: Any, footprints: Tensor, images: Images, gradients: Images) -> Tensor:
    (lists, shape), (d_rgb, d_geometry), result = state, gradients, torch.zeros_like(footprints)
    upstream = (d_rgb if len(d_rgb) else torch.zeros_like(images[0]), d_geometry if len(d_geometry) else None)
    blend.backward[(len(lists[0]) - 1,)](footprints, *lists, *images, *upstream, result, *shape, num_warps=1)
    return result


BACKEND = Backend(_blend, _blend_gradients, l1_ssim, adam_rows, fuse)
