"""A search in 3D for each node's shift, by how well its pixels are found again in the new photos.

Optical flow loses whatever moves by about its own width. So flow, rest and the last velocity are only first guesses.
Each round tries the neighbours' shifts and random ones around the best so far, as PatchMatch does.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor

from packuv_ns.core.motion.nodes import Nodes
from splatcore.init.neighbours import nearest_points
from splatcore.init.stereo import pixel_under
from splatcore.train.targets import Target

MISMATCH = 90  # of 3 · 255. A greater difference counts no more, since the point may have become hidden.
PATCH, LOOKS = 48, 2  # So many Gaussians around a node are sampled, each in so many of the cameras that saw it.
UNSEEN = 0.7  # of MISMATCH, for a place outside the picture
NEIGHBOURS, TRIALS = 5, 9  # shifts in a round
WIDE_RADII, FINE_RADII = (0.04, 0.03, 0.02, 0.01, 0.005), (0.003, 0.0012)  # scene distances, for each round
ASTRAY = 0.35  # of MISMATCH: only nodes that match worse than this get the wide rounds
SMOOTH = 7  # Each node ends with the median shift of so many.
HANDICAP = 0.01  # of MISMATCH, by which a trial must win
WIDE_HANDICAP = 0.25  # In a wide round. A node that has just been hidden matches badly everywhere, and must not leap.


def mismatch(
    places: Float[Tensor, "options n 3"], colours: Float[Tensor, "n 3"], photo: Target
) -> Float[Tensor, "options n"]:
    """Return how far the photo's pixel at each place is from a colour, as a share of MISMATCH."""
    index, inside = pixel_under(photo.camera, places)
    found = photo.pixels.flatten(0, 1).index_select(0, index.flatten()).view(*index.shape, 3)
    return ((found - colours).abs_() @ places.new_full((3,), 1 / MISMATCH)).clamp_(max=1).where(inside, UNSEEN)


def colours_under(means: Float[Tensor, "n 3"], photo: Target) -> Float[Tensor, "n 3"]:
    return photo.pixels.flatten(0, 1).index_select(0, pixel_under(photo.camera, means)[0]).float()


class Samples:
    """Each node's points, with the colours that they had in the photos before."""

    def __init__(
        self,
        nodes: Nodes,
        means: Float[Tensor, "n 3"],
        seen: Float[Tensor, "cameras n"],
        photos: Sequence[tuple[Target, Target]],
        generator: torch.Generator,
    ) -> None:
        """`seen` is each Gaussian's coverage in the camera of each pair of photos, the earlier and the new."""
        points = nearest_points(means, nodes.places, PATCH).repeat(1, LOOKS)
        cumulative = (seen.T.sqrt() + 1e-9).cumsum(1)[points.flatten()]
        lots = torch.rand(len(cumulative), 1, generator=generator).to(means.device) * cumulative[:, -1:]
        cameras = torch.searchsorted(cumulative, lots)[:, 0].clamp_(max=len(photos) - 1)
        weights = seen.sum(0).sqrt()[points] + 1e-9
        weights, order = (weights / weights.sum(1, keepdim=True)).flatten(), cameras.argsort(stable=True)
        groups = order.split(torch.bincount(cameras, minlength=len(photos)).cpu().tolist())
        self._groups = []
        for group, (then, now) in zip(groups, photos, strict=True):
            places = means[points.flatten()[group]]
            self._groups.append((group // points.shape[1], places, colours_under(places, then), weights[group], now))

    def costs(self, shifts: Float[Tensor, "options nodes 3"], chosen: Int[Tensor, "m"] | None) -> Tensor:
        """Return the mean mismatch of each option. That of a node which is not chosen is infinite."""
        costs = shifts.new_zeros(shifts.shape[:2])
        if chosen is not None:
            costs.fill_(torch.inf).index_fill_(1, chosen, 0)
        for *parts, photo in self._groups:
            if chosen is not None:
                kept = costs[0, parts[0]].isfinite().nonzero()[:, 0]
                parts = [part[kept] for part in parts]
            owners, places, colours, weights = parts
            costs.index_add_(1, owners, weights * mismatch(shifts.index_select(1, owners) + places, colours, photo))
        return costs


def search_shifts(
    nodes: Nodes,
    samples: Samples,
    guesses: Float[Tensor, "options nodes 3"],
    distance: float,
    generator: torch.Generator,
) -> Float[Tensor, "nodes 3"]:
    """Return each node's best shift. A tie goes to the earliest guess."""
    around = nearest_points(nodes.places, nodes.places, 3 * NEIGHBOURS).T

    def best(options: Tensor, costs: Tensor, handicap: float = HANDICAP) -> tuple[Tensor, Tensor]:
        first = (costs + handicap * (torch.arange(len(costs), device=costs.device) > 0)[:, None]).argmin(0)[None]
        return options.take_along_dim(first[..., None], 0)[0], costs.take_along_dim(first, 0)[0]

    shift, cost = best(guesses, samples.costs(guesses, None))
    for radius in (*WIDE_RADII, *FINE_RADII):
        chosen = (cost > ASTRAY).nonzero()[:, 0] if radius in WIDE_RADII else None
        if chosen is None or len(chosen):
            noise = radius * distance * torch.randn(TRIALS, *shift.shape, generator=generator).to(shift.device)
            others = shift[around[torch.randperm(len(around), generator=generator)[:NEIGHBOURS].to(shift.device)]]
            trials = torch.cat([others, others.median(0, keepdim=True).values, shift + noise])
            shift, cost = best(
                torch.cat([shift[None], trials]),
                torch.cat([cost[None], samples.costs(trials, chosen)]),
                HANDICAP if chosen is None else WIDE_HANDICAP,
            )
    return shift[around[:SMOOTH]].median(0).values
