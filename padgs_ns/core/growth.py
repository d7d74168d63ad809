"""Growing anchors where the loss pulls hardest on their Gaussians, and pruning those that stay closed."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from padgs_ns.core.anchors import FEATURE, FEATURES, OFFSETS, STATISTICS, new_anchors
from padgs_ns.core.decoder import Decoded
from splatcore.densify import urgency
from splatcore.rasterizer import Usage
from splatcore.table import RowTable

LEVELS = (4, 2, 1)  # cell sizes, in voxels
MIN_OPACITY = 0.01  # an anchor's mean sum of unmodulated opacities
MIN_COVERAGE = 0.05  # pixels a view
CANDIDATES = 6  # Gaussians considered for each new anchor


def observe(anchors: RowTable, decoded: Decoded, usage: Usage, seen: Bool[Tensor, "anchors"]) -> None:
    """The pull is that of the area-weighted loss in units of σ, so stretched pixels do not inflate it."""
    anchors["pull"].add_(usage.pull.view(-1, OFFSETS))
    anchors["coverage"].add_(usage.coverage.view(-1, OFFSETS))
    anchors["opacity"].add_(decoded.opacity.sum(1) * seen)
    anchors["views"].add_(seen)


def _free_cells(
    taken: Float[Tensor, "m 3"], wanted: Float[Tensor, "n 3"], size: float
) -> tuple[Bool[Tensor, "n"], Int[Tensor, "n"]]:
    """Whether each wanted point's cell is empty, and a number for that cell."""
    cells = (torch.cat([taken, wanted]) / size).round().long() % 2**21
    numbers = (cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]).unique(return_inverse=True)[1]
    return ~torch.isin(numbers[len(taken) :], numbers[: len(taken)]), numbers[len(taken) :]


def regrow(anchors: RowTable, means: Float[Tensor, "gaussians 3"], voxel: float, goal: int) -> RowTable:
    """Prune, then grow toward `goal` anchors, coarse cells first.

    A new anchor goes in an empty cell that holds hard-pulled Gaussians. It takes the element-wise
    maximum of their anchors' features, and the cell's size as its scale.
    """
    score = urgency(anchors["pull"], anchors["coverage"], anchors["views"][:, None]).flatten()
    features = anchors.values[:, FEATURE]
    used = anchors["coverage"].sum(1) > MIN_COVERAGE * anchors["views"]
    grown = anchors.select(used & (anchors["opacity"] > MIN_OPACITY * anchors["views"]))
    for level, cells in enumerate(LEVELS):
        room = (goal - len(grown)) // (len(LEVELS) - level)
        if room <= 0:
            break
        candidates = score.topk(min(CANDIDATES * room, int((score > 0).sum()))).indices
        free, numbers = _free_cells(grown["position"], means[candidates], cells * voxel)
        candidates, cell = candidates[free], numbers[free].unique(return_inverse=True)[1]
        count = int(cell.max()) + 1 if len(cell) else 0
        leader = cell.new_empty(count).scatter_reduce_(
            0, cell, torch.arange(len(cell), device=cell.device), "amin", include_self=False
        )
        inherited = features.new_empty(count, FEATURES).scatter_reduce_(
            0, cell[:, None].expand(-1, FEATURES), features[candidates // OFFSETS], "amax", include_self=False
        )
        best = leader.argsort()[:room]
        size = means.new_full((len(best),), cells * voxel)
        grown = grown.extended(new_anchors(means[candidates[leader[best]]], size, inherited[best]))
    for name in STATISTICS:
        grown[name].zero_()
    return grown
