"""What each camera still sees wrong, once the dynamic Gaussians have been moved."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Bool
from torch import Tensor

from packuv_ns.core.backdrop import Backdrop
from packuv_ns.core.scene import Scene
from splatcore.projection import project
from splatcore.rasterizer import rasterize
from splatcore.targets import Target

Mask = Bool[Tensor, "height width"]
DRAWN = 0.05  # the least alpha of the dynamic Gaussians for which a tile is refitted
UNEXPLAINED = 0.1  # colour error, of 1
MATCHED, HARM = 0.06, 0.05  # the static scene's error where it is right, and what a trail adds to it


@dataclass(frozen=True)
class Survey:
    backdrops: dict[int, Backdrop]
    """By camera, for those that see anything change."""
    unexplained: list[Mask]
    clear: list[Mask]
    """Where the static Gaussians alone are right, and the dynamic ones spoil it."""

    @staticmethod
    def of(scene: Scene, photos: Sequence[Target], masks: Sequence[Mask | None]) -> Survey:
        frozen, moved, survey = scene.cloud.gaussians(scene.frozen), scene.cloud.gaussians(), Survey({}, [], [])
        for index, (photo, mask) in enumerate(zip(photos, masks, strict=True)):
            dynamic, lattice = project(moved, photo.camera, scene.near), scene.to_survey(photo.camera)
            active = lattice.filled(rasterize(lattice.splats(dynamic), lattice.lens).alpha > DRAWN)
            active = active if mask is None else active | mask
            backdrop = Backdrop.of(project(frozen, photo.camera, scene.near), photo, active)
            unexplained = clear = torch.zeros_like(active)
            if backdrop is not None:
                survey.backdrops[index], backdrop = backdrop, backdrop.thinned(lattice)
                truth = backdrop.target.rgb()
                error, without = (
                    scene.exposed(backdrop.draw(splats).rgb, index).sub_(truth).abs_().amax(0)
                    for splats in (dynamic, None)
                )
                unexplained = backdrop.whole(error > UNEXPLAINED)
                clear = backdrop.whole((without < MATCHED) & (error > without + HARM))
            survey.unexplained.append(unexplained)
            survey.clear.append(clear)
        return survey
