"""The training step of both methods: project, blend, expose, take the loss, and differentiate it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import Picture
from splatcore.render.projection import Splats
from splatcore.render.rasterizer import SplatStats
from splatcore.train.exposure import expose
from splatcore.train.targets import Target


@dataclass(frozen=True)
class Step:
    """What one training step drew. A loss is a function of this, and may use any of its tensors."""

    gaussians: Gaussians
    """Those that the step may change."""
    splats: Splats
    """Their projection."""
    picture: Picture
    """The render, with the camera's exposure applied."""
    target: Target
    """The same pixels of the photo."""


Loss = Callable[[Step], Tensor]


@dataclass(frozen=True)
class StepResult:
    loss: Float[Tensor, ""]
    gradient: Float[Tensor, "n columns"]
    stats: SplatStats
    picture: Picture
    target: Target


@torch.enable_grad()
def differentiate(
    gaussians: Gaussians,
    project: Callable[[Gaussians], Splats],
    target: Target,
    loss: Loss,
    exposure: Float[Tensor, "6"] | None = None,
    draw: Callable[[Splats], Picture] | None = None,
) -> StepResult:
    """Return the loss of the Gaussians against a target, and its gradient.

    `draw` blends in place of the target's own way. Other leaves, such as `exposure`, get their gradient in `grad`.
    """
    leaves = Gaussians(gaussians.rows.detach().requires_grad_())
    splats, by_splat = project(leaves), list[Tensor]()
    splats.footprints.register_hook(by_splat.append)
    picture = (draw or target.draw)(splats)
    if exposure is not None:
        picture = replace(picture, rgb=expose(picture.rgb, exposure))
    total = loss(Step(leaves, splats, picture, target))
    total.backward()
    assert leaves.rows.grad is not None
    drawn = Picture(picture.rgb.detach(), picture.geometry.detach())
    return StepResult(total.detach(), leaves.rows.grad, SplatStats.of(by_splat[0], target.stride), drawn, target)
