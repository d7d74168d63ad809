"""What one picture says about a set of Gaussians."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.camera import Camera
from splatcore.constants import DEPTH, FAINT
from splatcore.gaussians import Gaussians
from splatcore.lattice import Lattice
from splatcore.projection import project
from splatcore.rasterizer import Usage, rasterize
from splatcore.targets import Target


def draw(
    gaussians: Gaussians, camera: Camera, near: float, order: Float[Tensor, "n"] | None, lattice: Lattice
) -> tuple[Float[Tensor, "n 16"], Float[Tensor, "3 height width"]]:
    """The footprints and the picture. `order` stands in for the depths."""
    splats = project(gaussians, camera, near)
    if order is not None:
        splats.footprints.detach()[:, DEPTH] = order
    return splats.footprints, rasterize(lattice.splats(splats), lattice.lens, faint=FAINT).rgb


@dataclass(frozen=True)
class Feedback:
    loss: Float[Tensor, ""]
    gradient: Float[Tensor, "n columns"]
    usage: Usage

    @staticmethod
    def of(
        gaussians: Gaussians,
        target: Target,
        near: float,
        loss_of: Callable[[Tensor], Tensor],
        order: Float[Tensor, "n"] | None = None,
    ) -> Feedback:
        """Any leaves that `loss_of` uses get their `grad` too."""
        rows = gaussians.rows.detach().requires_grad_()
        with torch.enable_grad():
            footprints, rgb = draw(Gaussians(rows), target.camera, near, order, target.lattice)
            found: list[Tensor] = []
            footprints.register_hook(found.append)
            loss = loss_of(rgb)
            loss.backward()
        assert rows.grad is not None
        return Feedback(loss.detach(), rows.grad, Usage.of(found[0], target.stride))
