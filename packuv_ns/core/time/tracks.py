"""Trajectories: points that start on a Gaussian and move with it.

A single Gaussian also slides and splits, so a point takes the median shift of the moving Gaussians around its own.
When a point's Gaussian is pruned, the nearest takes the point over, so a point lasts as long as its surface does.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float32, Int
from torch import Tensor

from packuv_ns.core.format.texels import Texels
from packuv_ns.core.time.passage import Passage
from packuv_ns.core.uv.atlas import Packing
from splatcore.init.neighbours import nearest_points
from splatcore.render.gaussians import Gaussians

HAND_OVER = 3.0  # σ: how near another Gaussian must be to take a point over
NEAR_ENOUGH = 0.01  # scene distances, however small the Gaussian was
COMPANIONS = 15
STILL = 1e-6  # the chance of a Gaussian that stays within its own size, against one that moves
LOST = -1


@dataclass(frozen=True)
class Tracks:
    positions: Float32[np.ndarray, "frames points 3"]
    """Where a point is not visible, it has its nearest visible position."""
    visible: Bool[np.ndarray, "frames points"]
    """Whether the scene has the point in that frame."""


def find_tracks(packing: Packing, texels: Callable[[int], Texels], frames: range, count: int) -> Tracks:
    """Follow up to `count` points through consecutive frames, which are read twice. Moving points come first."""

    def passages() -> Iterator[Passage]:
        before = texels(frames[0])
        for index in frames[1:]:
            yield Passage(packing, before, before := texels(index))

    first = packing.unpack(texels(frames[0]))
    births, rows = _choose(first, passages(), count).T
    positions, visible = torch.zeros(len(frames), len(rows), 3), torch.zeros(len(frames), len(rows), dtype=torch.bool)
    carriers, gaussians, later = torch.full_like(rows, LOST), first, passages()
    for frame in range(len(frames)):
        if frame:
            positions[frame], passage = positions[frame - 1], next(later)
            _carry(passage, positions[frame], carriers, packing.quantizer.distance)
            gaussians = passage.after
        born = births == frame
        carriers[born], positions[: frame + 1, born] = rows[born], gaussians.means[rows[born]]
        visible[frame] = carriers != LOST
    return Tracks(positions.numpy(), visible.numpy())


def _choose(first: Gaussians, passages: Iterator[Passage], count: int) -> Int[Tensor, "points 2"]:
    """Draw Gaussians by lot, favouring those that move, are opaque and last. Returns each one's first frame and row."""
    generator = torch.Generator().manual_seed(0)
    chosen, scores = torch.empty(0, 2, dtype=torch.long), torch.empty(0)

    def start(frame: int, gaussians: Gaussians, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the Gaussians' names, and for each its first position, its summed opacity and its furthest way."""
        life = torch.cat([gaussians.means[rows], gaussians.opacities[rows, None], torch.zeros(len(rows), 1)], 1)
        return torch.stack([torch.full_like(rows, frame), rows], 1), life

    def end(names: Tensor, life: Tensor) -> None:
        nonlocal chosen, scores
        lots = (
            life[:, 3]
            * torch.where(life[:, 4] > 1, 1, STILL)
            / torch.empty(len(life)).exponential_(generator=generator)
        )
        scores, best = torch.cat([scores, lots]).topk(min(count, len(scores) + len(lots)))
        chosen = torch.cat([chosen, names])[best]

    names, life = start(0, first, torch.arange(len(first)))
    for frame, passage in enumerate(passages, 1):
        end(names[passage.ending], life[passage.ending])
        now, kept = passage.after, (names[passage.old], life[passage.old])
        names, life = start(frame, now, torch.arange(len(now)))
        names[passage.rows], life[passage.rows] = kept
        life[passage.rows, 3] += now.opacities[passage.rows]
        life[:, 4] = torch.maximum(life[:, 4], (now.means - life[:, :3]).norm(dim=1) / now.log_scales.amax(1).exp())
    end(names, life)
    return chosen


def _carry(passage: Passage, positions: Tensor, carriers: Tensor, distance: float) -> None:
    """Move the points to the next frame, and name their Gaussians there, in place."""
    alive = (carriers != LOST).nonzero()[:, 0]
    old = carriers[alive]
    moving = passage.shifts.any(1)
    if (carried := moving[old]).any():
        around = nearest_points(passage.before.means[moving], passage.before.means[old[carried]], COMPANIONS)
        positions[alive[carried]] += passage.shifts[moving][around].median(1).values
    carriers[alive] = torch.full((len(passage.before),), LOST).index_copy_(0, passage.old, passage.rows)[old]
    orphaned = carriers[alive] == LOST
    if orphaned.any() and len(passage.after):
        orphans, reach = alive[orphaned], HAND_OVER * passage.before.log_scales[old[orphaned]].amax(1).exp()
        reach = reach.clamp(min=NEAR_ENOUGH * distance)
        nearest = nearest_points(passage.after.means, positions[orphans], 1)[:, 0]
        carriers[orphans] = nearest.where((passage.after.means[nearest] - positions[orphans]).norm(dim=1) < reach, LOST)
