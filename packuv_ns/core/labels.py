"""Which Gaussians are dynamic.

The paper calls a Gaussian dynamic if its ellipse touches the motion mask of any camera, which also
takes the wall behind every performer. Here each camera votes with the Gaussian's blending weight,
so a hidden Gaussian has no say, and one camera cannot outvote the many that see it stand still.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from packuv_ns.core.flow import Motion
from splatcore.camera import Camera
from splatcore.gaussians import Gaussians
from splatcore.neighbours import nearest_points
from splatcore.projection import project
from splatcore.rasterizer import gather

DYNAMIC_SHARE = 0.35  # of a Gaussian's visible weight that must lie in motion masks
WITNESSES = 3  # cameras that must agree, unless the rig is very small
NEIGHBOURS = 8


@dataclass(frozen=True)
class Sightings:
    """What each camera saw happen where each Gaussian shows."""

    coverage: Float[Tensor, "cameras n"]
    moving: Float[Tensor, "cameras n"]
    """The part of the coverage that lies in the motion mask."""
    flow: Float[Tensor, "cameras n 2"]
    """The mean flow over that part, in pixels."""

    @staticmethod
    def of(gaussians: Gaussians, cameras: Sequence[Camera], motions: Sequence[Motion], near: float) -> "Sightings":
        coverage = gaussians.rows.new_empty(len(cameras), len(gaussians))
        totals = coverage.new_empty(*coverage.shape, 3)
        for index, (camera, motion) in enumerate(zip(cameras, motions, strict=True)):
            image = torch.stack([motion.mask, motion.mask * motion.flow[..., 0], motion.mask * motion.flow[..., 1]])
            usage = gather(project(gaussians, camera, near), camera.lens, image)
            coverage[index], totals[index] = usage.coverage, usage.colour
        return Sightings(coverage, totals[..., 0], totals[..., 1:] / totals[..., :1].clamp(min=1e-9))


def dynamic_labels(means: Float[Tensor, "n 3"], sightings: Sightings) -> Bool[Tensor, "n"]:
    """Votes are shared among neighbours, so the plain middle of a moving object goes with its edges."""
    share = sightings.moving.sum(0) / sightings.coverage.sum(0).clamp(min=1e-9)
    witnesses = (sightings.moving > DYNAMIC_SHARE * sightings.coverage).sum(0)
    dynamic = (share > DYNAMIC_SHARE) & (witnesses >= min(WITNESSES, len(sightings.moving) // 2))
    if dynamic.any() and len(means) > NEIGHBOURS:
        doubtful = ((share > 0) & ~dynamic).nonzero()[:, 0]
        nearest = nearest_points(means, means[doubtful], NEIGHBOURS + 1)
        dynamic[doubtful] = dynamic[nearest].sum(1) >= NEIGHBOURS // 2
    return dynamic
