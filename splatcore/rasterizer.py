"""Differentiable rendering: project → bin → blend."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from splatcore.camera import Camera, Lens
from splatcore.constants import COLOUR, COVERAGE, PULL
from splatcore.cpu import blend
from splatcore.cpu.binning import bin_splats
from splatcore.gaussians import Gaussians
from splatcore.projection import Splats, project
from splatcore.tiles import tiling

Colour = tuple[float, float, float]
BLACK: Colour = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Picture:
    rgb: Float[Tensor, "3 height width"]
    geometry: Float[Tensor, "2 height width"]
    """Σ weight · depth, and Σ weight."""

    @property
    def alpha(self) -> Float[Tensor, "height width"]:
        return self.geometry[1]

    @property
    def depth(self) -> Float[Tensor, "height width"]:
        """The mean depth of what is drawn (z for a pinhole, distance for a panorama), or 0 where nothing is."""
        return self.geometry[0] / self.alpha.clamp(min=1e-10)


@dataclass(frozen=True)
class Usage:
    """What a backward pass learnt about each splat, read from the gradient of `Splats.footprints`."""

    gradient: Float[Tensor, "n 16"]

    @property
    def coverage(self) -> Float[Tensor, "n"]:
        """The pixels that the splat coloured, each counted by its blending weight."""
        return self.gradient[:, COVERAGE]

    @property
    def seen(self) -> Bool[Tensor, "n"]:
        return self.coverage > 0

    @property
    def pull(self) -> Float[Tensor, "n"]:
        """How much the loss would change if every pixel could move the splat by one σ its own way."""
        return self.gradient[:, PULL]

    @property
    def colour(self) -> Float[Tensor, "n 3"]:
        return self.gradient[:, COLOUR : COLOUR + 3]


def render(gaussians: Gaussians, camera: Camera, near: float, background: Colour = BLACK) -> Picture:
    return rasterize(project(gaussians, camera, near), camera.lens, background)


def rasterize(
    splats: Splats, lens: Lens, background: Colour = BLACK, region: Bool[np.ndarray, "down across"] | None = None
) -> Picture:
    """Blend projected splats. Tiles outside `region` are left as background, and cost next to nothing."""
    return Picture(*_Blend.apply(splats.footprints, splats.tiles, lens, background, region))


def gather(splats: Splats, lens: Lens, image: Float[Tensor, "3 height width"]) -> Usage:
    """Rendering's transpose: `colour` is Σ blending weight · image over each splat's pixels."""
    footprints = splats.footprints.detach().requires_grad_()
    with torch.enable_grad():
        picture = rasterize(Splats(footprints, splats.tiles), lens)
    return Usage(torch.autograd.grad(picture.rgb, footprints, image)[0])


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _Blend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, footprints: Tensor, rectangles: Tensor, lens: Lens, background: Colour, region: np.ndarray | None
    ) -> tuple[Tensor, Tensor]:
        tiles, planar = tiling(lens), not lens.panoramic
        wanted = np.ones(tiles.boxes.shape[:2], bool) if region is None else region
        bins = bin_splats(_array(footprints), _array(rectangles), tiles.boxes, wanted, planar)
        rgb, geometry = (footprints.new_empty(planes, lens.height, lens.width) for planes in (3, 2))
        ctx.layout = (bins, tiles, planar)
        blend.blend(
            _array(footprints), bins, tiles, planar, np.array(background, np.float32), _array(rgb), _array(geometry)
        )
        ctx.save_for_backward(footprints, rgb, geometry)
        ctx.set_materialize_grads(False)
        return rgb, geometry

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        footprints, *images = ctx.saved_tensors
        upstream = [image[:0] if given is None else given for image, given in zip(images, gradients, strict=True)]
        scratch = footprints.new_empty(blend.backward_workers(), *footprints.shape)
        bins, tiles, planar = ctx.layout
        drawn, slopes = ((_array(rgb), _array(geometry)) for rgb, geometry in (images, upstream))
        blend.blend_gradients(_array(footprints), bins, tiles, planar, drawn, slopes, scratch.numpy())
        return scratch[0], None, None, None, None
