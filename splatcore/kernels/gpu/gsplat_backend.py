"""gsplat's binning and blending behind the `Backend` interface, for pinhole cameras. It needs no Triton."""

from dataclasses import dataclass

import gsplat
import torch
from torch import Tensor

from splatcore.errors import InputError
from splatcore.kernels.backend import Backend, Colour, Images, RayGrid, upload
from splatcore.kernels.constants import COLOUR, COVERAGE, DEPTH, OPACITY, REACH, SCREEN_GRADIENT, U, V
from splatcore.kernels.gpu import eager
from splatcore.kernels.tiles import tile_pixels

GSPLAT_TILE = 16  # pixels


@dataclass(frozen=True)
class _Graph:
    footprints: Tensor
    centres: Tensor
    sigmas: Tensor
    blank: Tensor
    """A channel of zeros. Its gradient under a picture of ones is the coverage."""
    outputs: list[Tensor]


@torch.enable_grad()
def _blend(
    footprints: Tensor, rectangles: Tensor, lens: RayGrid, background: Colour, region: Tensor | None, faint: float
) -> tuple[Images, _Graph]:
    if not lens.planar:
        raise InputError(
            "The gsplat rasterizer has no panoramic camera. Use --pipeline.model.rasterizer triton or numba."
        )
    leaf, seen = footprints.detach().requires_grad_(), (rectangles[:, 1] > 0) & (rectangles[:, 3] > 0)
    column = leaf.where(seen[:, None], 1).unbind(1)
    # The whitening is lower triangular: u = a·Δx and v = b·Δx + c·Δy, in pixels.
    a, b, c = column[U] / lens.fx, column[V] / lens.fx, column[V + 1] / lens.fy
    x = -column[U + 2] / column[U]
    y = -(column[V + 2] + column[V] * x) / column[V + 1]
    centres = torch.stack([x * lens.fx + lens.cx, y * lens.fy + lens.cy], 1)[None]
    conics, blank = torch.stack([a * a + b * b, b * c, c * c], 1)[None], torch.zeros_like(a).requires_grad_()
    colours = torch.stack([*column[COLOUR : COLOUR + 3], column[DEPTH], blank], 1)[None]
    sigmas = torch.stack([1 / a, torch.hypot(a, b) / (a * c)], 1).detach()

    radii = (seen * (column[REACH].detach().sqrt() * sigmas.amax(1)).ceil().clamp(max=2**30)).int()
    grid = (-(-lens.width // GSPLAT_TILE), -(-lens.height // GSPLAT_TILE))
    _, keys, splats = gsplat.isect_tiles(centres, radii[None], column[DEPTH].contiguous()[None], GSPLAT_TILE, *grid)
    lists = (GSPLAT_TILE, gsplat.isect_offset_encode(keys, 1, *grid), splats)
    drawn = gsplat.rasterize_to_pixels(
        centres, conics, colours, column[OPACITY][None], lens.width, lens.height, *lists, absgrad=True
    )
    planes = torch.cat(drawn, -1)[0].permute(2, 0, 1)
    planes = planes if region is None else planes * tile_pixels(region, lens)
    rgb = planes[:3] + (1 - planes[5]) * upload(background, planes)[:, None, None]
    outputs = [rgb.contiguous(), torch.stack([planes[3], planes[5]]), planes[4]]
    return (outputs[0].detach(), outputs[1].detach()), _Graph(leaf, centres, sigmas, blank, outputs)


def _blend_gradients(graph: _Graph, footprints: Tensor, images: Images, gradients: Images) -> Tensor:
    upstream = [
        given if len(given) else torch.zeros_like(image) for image, given in zip(images, gradients, strict=True)
    ]
    upstream.append(torch.ones_like(graph.outputs[2]))
    result, result[:, COVERAGE] = torch.autograd.grad(graph.outputs, [graph.footprints, graph.blank], upstream)
    absgrad = graph.centres.absgrad[0]  # type: ignore[attr-defined]
    result[:, SCREEN_GRADIENT] = (absgrad * graph.sigmas).nan_to_num(0).sum(1)
    return result


BACKEND = Backend(_blend, _blend_gradients, eager.l1_ssim, eager.adam_rows, None)
