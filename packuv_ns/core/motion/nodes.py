"""Nodes: a few hundred points that carry the dynamic Gaussians, so that neighbours move together.

A Gaussian's shift is the weighted mean of its nearest nodes' shifts. A node's gradient sums those of dozens of
Gaussians, so it is far less noisy than theirs, and it also moves the ones that no camera sees.
"""

from dataclasses import dataclass
from functools import partial

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import embedding_bag

from packuv_ns.core.motion.pooling import Pooling, neighbours
from splatcore.train.table import Betas, RowTable

GAUSSIANS_PER_NODE = 24
DAMPING = 0.05  # How much a turn that the neighbours leave open, as about a line of them, is held still.
BOUND = 4  # nodes carry each Gaussian


@dataclass(frozen=True)
class Nodes:
    places: Float[Tensor, "nodes 3"]
    nearest: Int[Tensor, "n"]
    """Each Gaussian's nearest node."""
    table: RowTable
    """Each node's shift in the last step, and its Adam state."""
    carry: Pooling
    """From the nodes to the Gaussians."""
    collect: Pooling
    """Its transpose."""

    @staticmethod
    def among(means: Float[Tensor, "n 3"]) -> Nodes:
        """Return nodes that are as dense as the Gaussians are."""
        places = means[::GAUSSIANS_PER_NODE]
        nearest, squares, closeness = neighbours(places, means, BOUND)
        weights = closeness * (-squares / squares.mean(1, keepdim=True).clamp(min=1e-30)).softmax(1)
        owners, order = nearest.flatten().sort(stable=True)
        starts = torch.searchsorted(owners, torch.arange(len(places), device=means.device))
        members, shares = order // nearest.shape[1], weights.flatten()[order]
        carry = partial(embedding_bag, nearest, per_sample_weights=weights, mode="sum")
        collect = partial(embedding_bag, members, offsets=starts, per_sample_weights=shares, mode="sum")
        return Nodes(places, nearest[:, 0], RowTable.of(torch.zeros_like(places)), carry, collect)

    def mean(self, table: Float[Tensor, "n columns"]) -> Float[Tensor, "nodes columns"]:
        """Return the weighted mean over each node's Gaussians."""
        return self.collect(table) / self.collect(torch.ones_like(table[:, :1])).clamp(min=1e-12)

    def turns(self, means: Float[Tensor, "n 3"], shifts: Float[Tensor, "n 3"], weights: Tensor) -> Float[Tensor, "n 3"]:
        """Return the small rotation ω about each Gaussian for which ω × Δx best gives its neighbours' Δshift."""
        means, weights = means - means.mean(0), weights[:, None]
        parts = torch.cat([means, shifts, means.cross(shifts, 1), (means[:, :, None] * means[:, None]).flatten(1)], 1)
        mean = self.collect(weights * parts) / self.collect(weights).clamp(min=1e-12)
        centre, shift, moment, second = mean.split([3, 3, 3, 9], 1)
        spread = second.view(-1, 3, 3) - centre[:, :, None] * centre[:, None]
        size = spread.diagonal(dim1=1, dim2=2).sum(1).clamp(min=1e-12)[:, None, None]
        inertia = (1 + DAMPING) * size * torch.eye(3, device=means.device) - spread
        return self.carry(torch.linalg.solve(inertia, moment - centre.cross(shift, 1)).nan_to_num(0, 0, 0).clamp(-1, 1))

    def step(self, gradient: Float[Tensor, "n 3"], rate: float, betas: Betas) -> Float[Tensor, "n 3"]:
        """Take an Adam step on the nodes, given the gradient of the Gaussians' means. Returns how far those move."""
        shifts, pooled = self.table.values.zero_(), self.collect(gradient.contiguous())
        self.table.adam_step(pooled, torch.full((3,), rate), (pooled != 0).any(1), betas)
        return self.carry(shifts)
