"""A palette of view-dependent colours, for files that store only an index for each Gaussian."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from splatcore.render.gaussians import Gaussians
from splatcore.render.sh import harmonics
from splatcore.render.sightings import Sightings

SHARED_BY, LARGEST = 8, 2**16  # Gaussians for each entry, and entries
BRANCHES = 32
ROUNDS = 4
CHUNK = 2**24  # distances that are held at once


def with_palette(
    gaussians: Gaussians, sightings: Sightings | None
) -> tuple[Float[Tensor, "n 3"], Float[Tensor, "entries terms 3"], Int[Tensor, "n"]]:
    """Return the base colours' coefficients, a palette of the other terms, and each Gaussian's entry.

    With `sightings`, those that show most get the closest entries, and each base colour makes up for what its entry
    gets wrong on average from where it is seen.
    """
    base, rest = gaussians.sh[:, 0], gaussians.sh[:, 1:]
    weights = gaussians.opacities if sightings is None else sightings.coverage.sum(0)
    size = min(LARGEST, -(-len(gaussians) // SHARED_BY))
    palette, labels = clusters(rest.flatten(1), weights + 1e-3 * weights.mean() + 1e-12, size)
    palette = palette.unflatten(1, (-1, 3))
    if sightings is not None:
        typical = torch.zeros(rest.shape[:2])
        for centre, coverage in zip(sightings.centres, sightings.coverage, strict=True):
            direction = torch.nn.functional.normalize(gaussians.means - centre).unbind(1)
            typical += coverage[:, None] * torch.stack(harmonics(direction, gaussians.sh.shape[1]), 1)
        base = base + torch.einsum("nt,ntc->nc", typical / weights.clamp(min=1e-12)[:, None], rest - palette[labels])
    return base, palette, labels


def clusters(
    points: Float[Tensor, "n width"], weights: Float[Tensor, "n"], count: int
) -> tuple[Float[Tensor, "clusters width"], Int[Tensor, "n"]]:
    """Return up to `count` centres by weighted k-means, and each point's. Many are found within a few, for speed."""
    if count <= BRANCHES**2 // 2:
        return _k_means(points, weights, count)
    coarse, labels = _k_means(points, weights, BRANCHES)
    spreads = torch.bincount(labels, _errors(points, weights, coarse[labels]))
    centres: list[Tensor] = []
    found, used = torch.empty_like(labels), 0
    for branch, share in enumerate((spreads / spreads.sum().clamp(min=1e-30)).tolist()):
        if len(rows := (labels == branch).nonzero()[:, 0]):
            own, within = _k_means(points[rows], weights[rows], 1 + int(share * (count - BRANCHES)))
            centres, found[rows], used = [*centres, own], used + within, used + len(own)
    return torch.cat(centres), found


def _errors(points: Tensor, weights: Tensor, centres: Tensor) -> Tensor:
    return weights * (points - centres).square().sum(1)


def _means(points: Tensor, weights: Tensor, labels: Tensor) -> Tensor:
    totals = torch.bincount(labels, weights)
    return (
        points.new_zeros(len(totals), points.shape[1]).index_add_(0, labels, weights[:, None] * points)
        / totals[:, None]
    )


def _k_means(points: Tensor, weights: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each round draws any centres that are lacking from the points that are served worst."""
    centres, random = points.mean(0, keepdim=True), torch.Generator().manual_seed(0)
    labels = torch.zeros(len(points), dtype=torch.long)
    for _ in range(ROUNDS):
        odds = _errors(points, weights, centres[labels]) / torch.empty_like(weights).exponential_(generator=random)
        centres = torch.cat([centres, points[odds.topk(min(count, len(points)) - len(centres)).indices]])
        lengths, parts = centres.square().sum(1), points.split(CHUNK // len(centres))
        nearest = torch.cat([torch.addmm(lengths, part, centres.T, alpha=-2).min(1).indices for part in parts])
        labels = nearest.unique(return_inverse=True)[1]
        centres = _means(points, weights, labels)
    return centres, labels
