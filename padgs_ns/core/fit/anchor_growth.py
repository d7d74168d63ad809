"""Anchor growing and pruning, as in Scaffold-GS.

New anchors fill the empty voxels that hold the Gaussians with the highest densification scores. Anchors whose Gaussians
stay transparent or unseen are pruned.
"""

from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from padgs_ns.core.model.anchors import FEATURE, FEATURES, OFFSETS, STATISTICS, new_anchors
from padgs_ns.core.model.decoder import Decoded
from splatcore.init.neighbours import nearest_points
from splatcore.render.rasterizer import SplatStats
from splatcore.train.densify import densification_score, highest_scoring
from splatcore.train.table import RowTable

LEVELS = (4, 2, 1)  # cell sizes, in voxels
MIN_OPACITY = 0.01  # an anchor's mean sum of unmodulated opacities
MIN_COVERAGE = 0.05  # pixels a view
CANDIDATES = 6  # Gaussians considered for each new anchor


@dataclass(frozen=True)
class VoxelGrid:
    """Voxels along the cameras' own axes. Given an `angle`, they double in size with each doubling of distance."""

    axes: Float[Tensor, "3 3"]
    centres: Float[Tensor, "cameras 3"]
    voxel: float
    angle: float | None = None
    """About how many radians a voxel takes up, seen from the nearest camera."""

    def sizes(self, points: Float[Tensor, "n 3"]) -> Float[Tensor, "n"]:
        if self.angle is None:
            return points.new_full((len(points),), self.voxel)
        distance = (points - self.centres[nearest_points(self.centres, points, 1)[:, 0]]).norm(dim=1)
        return self.voxel * (self.angle * distance / self.voxel).log2().round().clamp(-3, 12).exp2()

    def cells(self, points: Float[Tensor, "n 3"], sizes: Float[Tensor, "n"]) -> Int[Tensor, "n"]:
        """A number for each point's cell."""
        places = ((points - self.centres[0]) @ self.axes.T / sizes[:, None]).round().long() % 2**19
        octave = (sizes / self.voxel).log2().round().long() % 2**5
        return octave << 57 | places[:, 0] << 38 | places[:, 1] << 19 | places[:, 2]


def observe(anchors: RowTable, decoded: Decoded, stats: SplatStats, seen: Bool[Tensor, "anchors"]) -> None:
    """Add one view to the anchors' statistics.

    The screen-space gradient is that of the area-weighted loss, in units of σ, so stretched pixels do not inflate it.
    """
    anchors["screen_gradient"].add_(stats.screen_gradient.view(-1, OFFSETS))
    anchors["coverage"].add_(stats.coverage.view(-1, OFFSETS))
    anchors["opacity"].add_(decoded.opacity.sum(1) * seen)
    anchors["views"].add_(seen)


def add_anchors(
    taken: RowTable,
    means: Float[Tensor, "n 3"],
    features: Float[Tensor, "n 32"],
    grid: VoxelGrid,
    level: int,
    room: int,
) -> RowTable:
    """Return `taken` with up to `room` more anchors, one in each empty cell that holds some of these Gaussians.

    Earlier Gaussians come first. A new anchor's feature is the element-wise maximum of theirs, and its scale is the
    cell's.
    """
    points = torch.cat([taken["position"], means])
    sizes = level * grid.sizes(points)
    occupied, wanted = grid.cells(points, sizes).split([len(taken), len(means)])
    free = (~torch.isin(wanted, occupied)).nonzero()[:, 0]
    cells, cell = wanted[free].unique(return_inverse=True)
    leader = cell.new_empty(len(cells)).scatter_reduce_(0, cell, free, "amin", include_self=False)
    inherited = features.new_empty(len(cells), FEATURES).scatter_reduce_(
        0, cell[:, None].expand(-1, FEATURES), features[free], "amax", include_self=False
    )
    best = leader.argsort()[: max(room, 0)]
    return taken.extended(new_anchors(means[leader[best]], sizes[len(taken) + leader[best]], inherited[best]))


def grow_and_prune(anchors: RowTable, means: Float[Tensor, "gaussians 3"], grid: VoxelGrid, goal: int) -> RowTable:
    """Prune, then grow toward `goal` anchors, coarse cells first."""
    score = densification_score(anchors["screen_gradient"], anchors["coverage"], anchors["views"][:, None]).flatten()
    used = anchors["coverage"].sum(1) > MIN_COVERAGE * anchors["views"]
    grown = anchors.select(used & (anchors["opacity"] > MIN_OPACITY * anchors["views"]))
    for done, level in enumerate(LEVELS):
        room = (goal - len(grown)) // (len(LEVELS) - done)
        chosen = highest_scoring(score, CANDIDATES * room)
        grown = add_anchors(grown, means[chosen], anchors.values[chosen // OFFSETS, FEATURE], grid, level, room)
    for name in STATISTICS:
        grown[name].zero_()
    return grown
