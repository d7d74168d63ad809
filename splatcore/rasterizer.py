"""Differentiable rendering: project → bin → blend."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from splatcore.backend import Colour, backend_for, plain
from splatcore.camera import Camera, Lens
from splatcore.constants import COLOUR, COVERAGE, PULL
from splatcore.gaussians import Gaussians
from splatcore.projection import Splats, project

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
    """What a backward pass learnt about each splat."""

    coverage: Float[Tensor, "n"]
    """The pixels that the splat coloured, each counted by its blending weight."""
    pull: Float[Tensor, "n"]
    """How much the loss would change if every pixel could move the splat by one σ its own way."""
    colour: Float[Tensor, "n 3"]

    @staticmethod
    def of(gradient: Float[Tensor, "n 16"], stride: int = 1) -> Usage:
        """From the gradient of `Splats.footprints`, in a picture whose pixels lie so far apart."""
        return Usage(gradient[:, COVERAGE] * stride**2, gradient[:, PULL], gradient[:, COLOUR : COLOUR + 3])

    @cached_property
    def seen(self) -> Bool[Tensor, "n"]:
        return self.coverage > 0


def render(gaussians: Gaussians, camera: Camera, near: float, background: Colour = BLACK) -> Picture:
    return rasterize(project(gaussians, camera, near), camera.lens, background)


def rasterize(
    splats: Splats,
    lens: Lens,
    background: Colour = BLACK,
    region: Bool[Tensor, "down across"] | None = None,
    faint: float = 0,
) -> Picture:
    """Blend projected splats. Tiles outside `region` are left as background.

    The picture is exact. The backward pass may pass over a splat in a tile where its weight is nowhere above `faint`.
    """
    return Picture(*_Blend.apply(splats.footprints, splats.tiles, lens, background, region, faint))


def gather(
    splats: Splats,
    lens: Lens,
    image: Float[Tensor, "3 height width"],
    region: Bool[Tensor, "down across"] | None = None,
) -> Usage:
    """Rendering's transpose: `colour` is Σ blending weight · image over each splat's pixels."""
    footprints = splats.footprints.detach().requires_grad_()
    with torch.enable_grad():
        picture = rasterize(Splats(footprints, splats.tiles), lens, region=region)
    return Usage.of(torch.autograd.grad(picture.rgb, footprints, image)[0])


class _Blend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        footprints: Tensor,
        rectangles: Tensor,
        lens: Lens,
        background: Colour,
        region: Tensor | None,
        faint: float,
    ) -> tuple[Tensor, Tensor]:
        wanted = None if region is None else plain(region)
        images, ctx.state = backend_for(footprints).blend(
            plain(footprints), plain(rectangles), lens, background, wanted, faint
        )
        ctx.save_for_backward(footprints, *images)
        ctx.set_materialize_grads(False)
        return images

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        footprints, rgb, geometry = map(plain, ctx.saved_tensors)
        d_rgb, d_geometry = (rgb[:0] if given is None else plain(given) for given in gradients)
        result = backend_for(footprints).blend_gradients(ctx.state, footprints, (rgb, geometry), (d_rgb, d_geometry))
        return result, None, None, None, None, None
