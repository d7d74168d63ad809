"""Which Gaussians are dynamic.

The paper calls a Gaussian dynamic if its ellipse, Mahalanobis distance² ≤ 9, holds a pixel of any
camera's motion mask. That union also takes the wall behind every performer. So by default each
camera votes with the Gaussian's blending weight over its ellipse: a hidden Gaussian has no say, and
one camera cannot outvote the many that see it stand still.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from splatcore.camera import Camera
from splatcore.constants import MIN_ALPHA, OPACITY
from splatcore.gaussians import LOGIT, Gaussians
from splatcore.lattice import Lattice
from splatcore.neighbours import nearest_points
from splatcore.projection import project
from splatcore.rasterizer import gather
from splatcore.tiles import tiles_near

ELLIPSE = 9  # Mahalanobis distance²
TRANSPARENT = 1e-9  # An opacity that hides nothing behind it.
DYNAMIC_SHARE = 0.35  # of a Gaussian's visible weight that must lie in motion masks
# A wide Gaussian that changes makes a whole wall flicker, so it needs a greater share.
WIDE_SHARE = 0.7
WIDE, WIDE_AMONG_OTHERS = 0.012, 2.0  # Its middle σ is over so many scene distances, and times the median.
WITNESSES = 3  # cameras that must agree, unless the rig is very small
NEIGHBOURS = 8


def witnesses_needed(cameras: int) -> int:
    return max(1, min(WITNESSES, cameras // 2))


def ellipse_test(gaussians: Gaussians, camera: Camera, near: float, mask: Bool[Tensor, "h w"]) -> Bool[Tensor, "n"]:
    """The paper's test for one camera, through the rasterizer: each is drawn as far as its ellipse, and see-through."""
    rows, opacity = gaussians.rows.clone(), MIN_ALPHA * math.exp(ELLIPSE / 2)
    rows[:, LOGIT] = math.log(opacity / (1 - opacity))
    splats = project(Gaussians(rows), camera, near)
    splats.footprints[:, OPACITY] = TRANSPARENT
    return gather(splats, camera.lens, mask.float().expand(3, -1, -1), tiles_near(mask)).colour[:, 0] > 0


@dataclass(frozen=True)
class Sighting:
    """What one camera saw happen to the Gaussians that show in its motion mask."""

    rows: Int[Tensor, "m"]
    coverage: Float[Tensor, "m"]
    """In the tiles near the mask."""
    moving: Float[Tensor, "m"]
    """The part of the coverage that lies in the mask."""
    flow: Float[Tensor, "m 2"]
    """The mean flow over that part, in pixels."""

    @staticmethod
    def of(
        gaussians: Gaussians,
        camera: Camera,
        near: float,
        mask: Bool[Tensor, "h w"],
        flow: Tensor | None,
        stride: int = 1,
    ) -> Sighting:
        """From the pixels that lie `stride` apart."""
        lattice = Lattice(camera.lens, stride)
        weight = stride**2 * lattice.pixels(mask).float()
        shifts = [torch.zeros_like(weight)] * 2 if flow is None else [weight * lattice.pixels(part) for part in flow]
        splats, region = lattice.splats(project(gaussians, camera, near)), lattice.region(tiles_near(mask, 4))
        usage = gather(splats, lattice.lens, torch.stack([weight, *shifts]), region)
        rows = (usage.colour[:, 0] > 0).nonzero()[:, 0]
        totals = usage.colour[rows]
        return Sighting(
            rows, stride**2 * usage.coverage[rows], totals[:, 0], totals[:, 1:] / totals[:, :1].clamp(min=1e-9)
        )


def vote(
    gaussians: Gaussians, distance: float, presence: Float[Tensor, "n"], sightings: Sequence[Sighting], needed: int
) -> Bool[Tensor, "n"]:
    """`presence` is the coverage in all cameras, as last measured. The still parts of the pictures need no drawing.

    Votes are shared among neighbours, so the plain middle of a moving object goes with its edges.
    """
    moving, coverage, witnesses = presence.new_zeros(3, len(presence))
    for seen in sightings:
        moving.index_add_(0, seen.rows, seen.moving)
        coverage.index_add_(0, seen.rows, seen.coverage)
        witnesses.index_add_(0, seen.rows, (seen.moving > DYNAMIC_SHARE * seen.coverage).float())
    means, width = gaussians.means, gaussians.log_scales.median(1).values.exp()
    wide = width > (WIDE_AMONG_OTHERS * width.median()).clamp(min=WIDE * distance)
    share = torch.where(wide, WIDE_SHARE, DYNAMIC_SHARE)
    dynamic = (moving > share * torch.maximum(coverage, presence)) & (witnesses >= needed)
    if dynamic.any() and len(means) > NEIGHBOURS:
        doubtful = ((moving > 0) & ~dynamic).nonzero()[:, 0]
        nearest = nearest_points(means, means[doubtful], NEIGHBOURS + 1)
        dynamic[doubtful] = dynamic[nearest].sum(1) >= torch.where(wide[doubtful], NEIGHBOURS - 1, NEIGHBOURS // 2)
    return dynamic
