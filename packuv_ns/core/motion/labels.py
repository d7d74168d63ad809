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

from splatcore.cameras.camera import Camera
from splatcore.init.neighbours import nearest_points
from splatcore.kernels.constants import MIN_ALPHA, OPACITY
from splatcore.kernels.tiles import tiles_near
from splatcore.render.gaussians import LOGIT, Gaussians
from splatcore.render.projection import Splats, project
from splatcore.render.rasterizer import gather
from splatcore.render.subsampling import Subsampling

ELLIPSE = 9  # Mahalanobis distance²
TRANSPARENT = 1e-9  # An opacity that hides nothing behind it.
DYNAMIC_SHARE = 0.35  # of a Gaussian's visible weight that must lie in motion masks
# A wide Gaussian that changes makes a whole wall flicker, so it needs a greater share.
WIDE_SHARE = 0.7
WIDE, WIDE_AMONG_OTHERS = 0.012, 2.0  # Its middle σ is over so many scene distances, and times the median.
VOTES = 3  # cameras that must agree, unless the rig is very small
NEIGHBOURS = 8


def votes_needed(cameras: int) -> int:
    """Return how many of a rig's cameras must agree before a Gaussian is changed or pruned."""
    return max(1, min(VOTES, cameras // 2))


def ellipse_test(gaussians: Gaussians, camera: Camera, near: float, mask: Bool[Tensor, "h w"]) -> Bool[Tensor, "n"]:
    """Return which Gaussians hold a pixel of the mask within Mahalanobis distance 3, which is the paper's test.

    It uses the rasterizer: each Gaussian is drawn exactly as far as that ellipse, and so faintly that it hides nothing.
    """
    rows, opacity = gaussians.rows.clone(), MIN_ALPHA * math.exp(ELLIPSE / 2)
    rows[:, LOGIT] = math.log(opacity / (1 - opacity))
    splats = project(Gaussians(rows), camera, near)
    splats.footprints[:, OPACITY] = TRANSPARENT
    return gather(splats, camera.lens, mask.float().expand(3, -1, -1), tiles_near(mask)).colour[:, 0] > 0


@dataclass(frozen=True)
class Observation:
    """What one camera saw happen to the Gaussians that show in its motion mask."""

    rows: Int[Tensor, "m"]
    coverage: Float[Tensor, "m"]
    """Σ blending weight, in the tiles near the mask."""
    moving: Float[Tensor, "m"]
    """The part of the coverage that lies in the mask."""
    flow: Float[Tensor, "m 2"]
    """The mean flow over that part, in pixels."""

    @staticmethod
    def of(projected: Splats, subsampling: Subsampling, mask: Bool[Tensor, "h w"], flow: Tensor | None) -> Observation:
        """Sum the mask and the flow under each splat, by its blending weight, at the subsampled pixels."""
        stride = subsampling.stride
        weight = stride**2 * subsampling.pixels(mask).float()
        shifts = (
            [torch.zeros_like(weight)] * 2 if flow is None else [weight * subsampling.pixels(part) for part in flow]
        )
        splats, region = subsampling.splats(projected), subsampling.region(tiles_near(mask, 4))
        stats = gather(splats, subsampling.lens, torch.stack([weight, *shifts]), region)
        rows = (stats.colour[:, 0] > 0).nonzero()[:, 0]
        totals = stats.colour[rows]
        return Observation(
            rows, stride**2 * stats.coverage[rows], totals[:, 0], totals[:, 1:] / totals[:, :1].clamp(min=1e-9)
        )


def vote(
    gaussians: Gaussians,
    distance: float,
    importance: Float[Tensor, "n"],
    observations: Sequence[Observation],
    needed: int,
) -> Bool[Tensor, "n"]:
    """Return which Gaussians are dynamic: those with Σ coverage in the masks > share · importance, and enough votes.

    Importance is the coverage in all cameras as last measured, so the still parts of the pictures need no drawing. A
    Gaussian that falls short follows its neighbours, so the plain middle of a moving object goes with its edges.
    """
    moving, coverage, votes = importance.new_zeros(3, len(importance))
    for seen in observations:
        moving.index_add_(0, seen.rows, seen.moving)
        coverage.index_add_(0, seen.rows, seen.coverage)
        votes.index_add_(0, seen.rows, (seen.moving > DYNAMIC_SHARE * seen.coverage).float())
    means, width = gaussians.means, gaussians.widths
    wide = width > (WIDE_AMONG_OTHERS * width.median()).clamp(min=WIDE * distance)
    share = torch.where(wide, WIDE_SHARE, DYNAMIC_SHARE)
    dynamic = (moving > share * torch.maximum(coverage, importance)) & (votes >= needed)
    touched = (moving > 0).nonzero()[:, 0]
    if dynamic.any() and len(touched) > NEIGHBOURS:
        undecided = touched[~dynamic[touched]]
        nearest = touched[nearest_points(means[touched], means[undecided], NEIGHBOURS + 1)]
        dynamic[undecided] = dynamic[nearest].sum(1) >= torch.where(wide[undecided], NEIGHBOURS - 1, NEIGHBOURS // 2)
    return dynamic
