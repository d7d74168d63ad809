"""Differentiable rendering: project → bin → blend."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.kernels.backend import Backend, Colour, plain
from splatcore.kernels.constants import COLOUR, COVERAGE, SCREEN_GRADIENT
from splatcore.kernels.devices import backend_for
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import Picture
from splatcore.render.projection import Splats, project

BLACK: Colour = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class SplatStats:
    """What a backward pass measured for each splat, from which densification and labelling decide."""

    coverage: Float[Tensor, "n"]
    """The pixels that the splat coloured, each counted by its blending weight."""
    screen_gradient: Float[Tensor, "n"]
    """Σ over pixels of |∂loss/∂position|, in units of the splat's own σ. It is gsplat's `absgrad`, made scale-free."""
    colour: Float[Tensor, "n 3"]

    @staticmethod
    def of(gradient: Float[Tensor, "n 16"], stride: int = 1) -> SplatStats:
        """Read them from the gradient of `Splats.footprints`, in a picture that was subsampled by `stride`."""
        return SplatStats(
            gradient[:, COVERAGE] * stride**2, gradient[:, SCREEN_GRADIENT], gradient[:, COLOUR : COLOUR + 3]
        )

    @cached_property
    def seen(self) -> Bool[Tensor, "n"]:
        return self.coverage > 0


def render(gaussians: Gaussians, camera: Camera, near: float, background: Colour = BLACK) -> Picture:
    """Draw Gaussians as a camera sees them. Those nearer than `near`, in world units, are left out."""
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
    backend = backend_for(splats.footprints, splats.rasterizer)
    return Picture(*_Blend.apply(splats.footprints, splats.tiles, backend, lens, background, region, faint))


def gather(
    splats: Splats,
    lens: Lens,
    image: Float[Tensor, "3 height width"],
    region: Bool[Tensor, "down across"] | None = None,
) -> SplatStats:
    """Sum an image under each splat: the result's `colour` is Σ blending weight · image over the splat's pixels.

    This is the transpose of rendering, so a splat gets nothing from the pixels at which it is hidden.
    """
    footprints = splats.footprints.detach().requires_grad_()
    with torch.enable_grad():
        picture = rasterize(replace(splats, footprints=footprints), lens, region=region)
    return SplatStats.of(torch.autograd.grad(picture.rgb, footprints, image)[0])


class _Blend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        footprints: Tensor,
        rectangles: Tensor,
        backend: Backend,
        lens: Lens,
        background: Colour,
        region: Tensor | None,
        faint: float,
    ) -> tuple[Tensor, Tensor]:
        wanted = None if region is None else plain(region)
        ctx.backend = backend
        images, ctx.state = backend.blend(plain(footprints), plain(rectangles), lens, background, wanted, faint)
        ctx.save_for_backward(footprints, *images)
        ctx.set_materialize_grads(False)
        return images

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        footprints, rgb, geometry = map(plain, ctx.saved_tensors)
        d_rgb, d_geometry = (rgb[:0] if given is None else plain(given) for given in gradients)
        result = ctx.backend.blend_gradients(ctx.state, footprints, (rgb, geometry), (d_rgb, d_geometry))
        return result, None, None, None, None, None, None
