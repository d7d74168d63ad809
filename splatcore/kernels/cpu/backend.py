"""The Numba kernels behind the `Backend` interface."""

from typing import Any

import numpy as np
from torch import Tensor

from splatcore.kernels.backend import Backend, Colour, Images, RayGrid
from splatcore.kernels.cpu import adam, blend, loss
from splatcore.kernels.cpu.binning import bin_splats
from splatcore.kernels.cpu.fuse import fuse
from splatcore.kernels.cpu.jit import threads
from splatcore.kernels.cpu.lanes import PIXELS, ROW
from splatcore.kernels.tiles import tiling

MAX_BACKWARD_WORKERS = 16  # Each holds a gradient for every splat.


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.numpy() for tensor in tensors]


def _blend(
    footprints: Tensor, rectangles: Tensor, lens: RayGrid, background: Colour, region: Tensor | None, faint: float
) -> tuple[Images, Any]:
    tiles, kind = tiling(lens, footprints.device), (lens.planar, ROW if lens.separable else PIXELS)
    spans, splats = bin_splats(footprints.numpy(), rectangles.numpy(), lens, None if region is None else region.numpy())
    lists = (spans, splats, *_arrays(tiles.columns, tiles.rows))
    rgb, geometry = (footprints.new_empty(planes, lens.height, lens.width) for planes in (3, 2))
    blend.forward(*kind)(
        footprints.numpy(), *lists, np.array(background, np.float32), float(faint), *_arrays(rgb, geometry), threads()
    )
    return (rgb, geometry), (lists, kind)


def _blend_gradients(state: Any, footprints: Tensor, images: Images, gradients: Images) -> Tensor:
    lists, kind = state
    scratch = footprints.new_empty(min(threads(), MAX_BACKWARD_WORKERS), *footprints.shape)
    blend.backward(*kind, len(gradients[1]) > 0)(footprints.numpy(), *lists, *_arrays(*images, *gradients, scratch))
    return scratch[0]


def _l1_ssim(
    image: Tensor, target: Tensor, weight: Tensor, wrap: bool, l1: float, ssim: float
) -> tuple[Tensor, Tensor]:
    gradient = image.new_empty(image.shape)
    total = loss.l1_ssim(image.numpy(), target.numpy(), weight.numpy(), wrap, l1, ssim, gradient.numpy())
    return image.new_tensor(total), gradient


def _adam_rows(*arguments: Any) -> None:
    adam.adam_rows(*(value.numpy() if isinstance(value, Tensor) else value for value in arguments))


BACKEND = Backend(_blend, _blend_gradients, _l1_ssim, _adam_rows, fuse)
