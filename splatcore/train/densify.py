"""Densification: choosing the Gaussians that are too coarse, and splitting each in two."""

import math
from collections.abc import Callable

import torch
from jaxtyping import Float, Int
from torch import Tensor

from splatcore.render.gaussians import LOG_SCALES, LOGIT, MEANS, Gaussians
from splatcore.render.rasterizer import SplatStats
from splatcore.train.table import RowTable

OFFSET = 0.8  # of σ along the longest axis, to each side
OPACITY_KEPT = 0.8
MIN_OPACITY = 0.02  # A fainter Gaussian is pruned.
STATS = ("screen_gradient", "coverage", "views")
"""The columns in which a table sums each row's `SplatStats`."""


def accumulate_stats(table: RowTable, stats: SplatStats) -> None:
    """Add one view's statistics to the table's sums."""
    for name, found in zip(STATS, (stats.screen_gradient, stats.coverage, stats.seen), strict=True):
        table[name].add_(found)


def reset_stats(table: RowTable) -> None:
    for name in STATS:
        table[name].zero_()


def densification_score(screen_gradient: Tensor, coverage: Tensor, views: Tensor) -> Tensor:
    """Return how much splitting each Gaussian should help: g / √n / (1 + c / n)^¼.

    g is its absolute screen-space gradient and c its coverage in pixels, each summed over the n views that saw it. The
    plain sum g would favour large Gaussians, and those that many cameras see.
    """
    views = views.clamp(min=1)
    return screen_gradient / views.sqrt() / (1 + coverage / views) ** 0.25


def highest_scoring(score: Float[Tensor, "n"], count: int) -> Int[Tensor, "at_most_count"]:
    """Return the indices of up to `count` rows with the highest scores above zero."""
    return score.topk(max(0, min(count, int((score > 0).sum())))).indices


def densified(table: RowTable, count: int, halves: Callable[[Tensor, Tensor], RowTable]) -> RowTable:
    """Return the table with its `count` highest-scoring Gaussians split.

    `halves` is given the values of the new Gaussians and the indices of their parents, and makes table rows of them.
    """
    chosen = highest_scoring(densification_score(*(table[name] for name in STATS)), count)
    unsplit = torch.ones_like(table["views"], dtype=torch.bool).index_fill_(0, chosen, False)
    return table.select(unsplit).extended(halves(split(Gaussians(table.values[chosen])), chosen))


def split(parents: Gaussians) -> Float[Tensor, "twice_n columns"]:
    """Split each Gaussian along its longest axis: the halves sit at ±0.8 σ, and are √(1 − 0.8²) as long.

    Together they keep the parent's mean and covariance, so the picture barely changes.
    """
    index, longest = torch.arange(len(parents), device=parents.rows.device), parents.log_scales.argmax(1)
    shift = OFFSET * parents.axes()[index, longest]
    child = parents.rows.clone()
    child[index, LOG_SCALES.start + longest] += math.log(1 - OFFSET**2) / 2
    child[:, LOGIT] = (OPACITY_KEPT * parents.opacities).logit(1e-6)
    children = child.repeat(2, 1)
    children[:, MEANS] += torch.cat([shift, -shift])
    return children
