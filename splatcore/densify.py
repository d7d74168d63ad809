"""Where to add Gaussians, and how to split one in two."""

import math
from collections.abc import Callable

import torch
from jaxtyping import Float, Int
from torch import Tensor

from splatcore.gaussians import LOG_SCALES, LOGIT, MEANS, Gaussians
from splatcore.rasterizer import Usage
from splatcore.table import RowTable

OFFSET = 0.8  # of σ along the longest axis, to each side
OPACITY_KEPT = 0.8
MIN_OPACITY = 0.02  # A fainter Gaussian is pruned.
USAGE = ("pull", "coverage", "views")
"""The columns in which a table sums each row's `Usage`."""


def add_usage(table: RowTable, usage: Usage) -> None:
    for name, found in zip(USAGE, (usage.pull, usage.coverage, usage.seen), strict=True):
        table[name].add_(found)


def forget_usage(table: RowTable) -> None:
    for name in USAGE:
        table[name].zero_()


def urgency(pull: Tensor, coverage: Tensor, views: Tensor) -> Tensor:
    """How much a Gaussian needs company, from its `Usage` summed over so many views.

    The powers are a compromise: the plain sum would favour what many cameras see, and large Gaussians.
    """
    views = views.clamp(min=1)
    return pull / views.sqrt() / (1 + coverage / views) ** 0.25


def most_urgent(score: Float[Tensor, "n"], count: int) -> Int[Tensor, "at_most_count"]:
    return score.topk(max(0, min(count, int((score > 0).sum())))).indices


def grown(table: RowTable, count: int, halves: Callable[[Tensor, Tensor], RowTable]) -> RowTable:
    """With the `count` most urgent split. `halves` makes new rows of the values that it is given, and their parents."""
    chosen = most_urgent(urgency(*(table[name] for name in USAGE)), count)
    unsplit = torch.ones_like(table["views"], dtype=torch.bool).index_fill_(0, chosen, False)
    return table.select(unsplit).extended(halves(split(Gaussians(table.values[chosen])), chosen))


def split(parents: Gaussians) -> Float[Tensor, "twice_n columns"]:
    """Two halves along the longest axis that keep the parent's mean and covariance, so the picture barely changes."""
    index, longest = torch.arange(len(parents), device=parents.rows.device), parents.log_scales.argmax(1)
    shift = OFFSET * parents.axes()[index, longest]
    child = parents.rows.clone()
    child[index, LOG_SCALES.start + longest] += math.log(1 - OFFSET**2) / 2
    child[:, LOGIT] = (OPACITY_KEPT * parents.opacities).logit(1e-6)
    children = child.repeat(2, 1)
    children[:, MEANS] += torch.cat([shift, -shift])
    return children
