"""Packing Gaussians that were fitted elsewhere. One pass measures the sequence, and a second gives it slots."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import pad

from packuv_ns.core.format.header import MAX_SIDE
from packuv_ns.core.format.texels import Texels
from packuv_ns.core.uv.atlas import Packing
from packuv_ns.core.uv.grid import UVGrid
from packuv_ns.core.uv.low_precision import BYTE_MAX, LOGIT_RANGE, UNIT_RANGE, Quantizer
from packuv_ns.core.uv.max_k import NO_SLOT, allocate
from splatcore.errors import InputError
from splatcore.kernels.constants import MIN_ALPHA
from splatcore.render.gaussians import LOG_SCALES, LOGIT, MEANS, QUATS, SH, VIEW_COLOUR, Gaussians, row_width

SAMPLE = 200_000  # rows of the whole sequence, from which the ranges are taken
OUTLIERS = 1e-4  # of them may fall outside a range at each end, so that they do not coarsen the rest
SCALE_SPAN = 14  # of log scale; a Gaussian's thinner axes look no different for being clamped
MAX_GAUSSIANS = 8_000_000  # in a frame: what the largest grid holds
NEAR = 0.01  # scene distances


def _usable(gaussians: Gaussians, width: int, lost: Counter[str]) -> Float[Tensor, "n width"]:
    """Return the rows that can be drawn, and count the others. Files may give infinite logits and log scales."""
    rows = pad(gaussians.rows.detach().float().cpu(), (0, width - gaussians.rows.shape[1]))
    rows[:, LOGIT].clamp_(max=LOGIT_RANGE[1])
    rows[:, LOG_SCALES].clamp_(min=-80)
    faint = Gaussians(rows).opacities <= MIN_ALPHA
    broken = ~faint & (rows * 0).sum(1).isnan()
    lost["were dropped as too faint to draw"] += int(faint.sum())
    lost["were dropped for values that are not numbers"] += int(broken.sum())
    return rows.index_select(0, (~faint & ~broken).nonzero()[:, 0])


@dataclass(frozen=True)
class SequenceStats:
    """What one pass over a sequence finds: a random sample of its Gaussians, and the size of its largest frame."""

    sample: Float[Tensor, "n columns"]
    capacity: int
    total: int
    extremes: Float[Tensor, "2 columns"]
    """The least and the greatest value of each column."""

    @staticmethod
    def of(frames: Iterable[Gaussians]) -> SequenceStats:
        generator, sample, seen = np.random.default_rng(0), torch.empty(0, row_width(0)), 0
        capacity, total, extremes = 0, 0, sample
        for gaussians in frames:
            if len(gaussians) > MAX_GAUSSIANS:
                raise InputError(f"A frame has {len(gaussians):,} Gaussians, and the limit is {MAX_GAUSSIANS:,}.")
            if (wider := gaussians.rows.shape[1] - sample.shape[1]) > 0:
                sample, extremes = pad(sample, (0, wider)), pad(extremes, (0, wider))
            rows = _usable(gaussians, sample.shape[1], Counter())
            capacity, total = max(capacity, len(rows)), total + len(gaussians)
            if len(rows):
                extremes = torch.stack(torch.cat([extremes, rows]).T.contiguous().aminmax(dim=1))
            # A reservoir: once it is full, the n-th row takes a random place in it, with a chance of SAMPLE / n.
            room = min(SAMPLE - len(sample), len(rows))
            sample = torch.cat([sample, rows[:room]]) if room else sample
            places = generator.integers(seen + 1 + np.arange(room, len(rows)))
            entering = np.flatnonzero(places < SAMPLE)
            sample.numpy()[places[entering]], seen = rows.numpy()[room + entering], seen + len(rows)
        if not capacity:
            raise InputError("The files hold no Gaussian that can be drawn.")
        return SequenceStats(sample, capacity, total, extremes)

    @property
    def distance(self) -> float:
        means = self.sample[:, MEANS]
        return float((means - means.median(0).values).norm(dim=1).median() + self.sample[:, LOG_SCALES].median().exp())

    @property
    def near(self) -> float:
        return NEAR * self.distance

    def _furthest(self, origin: Tensor) -> float:
        """Return a bound on the distance from `origin` to any Gaussian."""
        return float((self.extremes[:, MEANS] - origin).abs().amax(0).norm())

    def fits(self, packing: Packing) -> bool:
        """Say whether another file's ranges and grid can hold every frame, with no value clamped by over a step."""
        quantizer = packing.quantizer
        if self.extremes.shape[1] != MEANS.stop + len(quantizer.low) or self.capacity > packing.grid.pyramid.capacity:
            return False
        excess = (quantizer.confine(self.extremes)[0] - self.extremes).abs()
        excess[:, QUATS] = excess[:, LOGIT] = 0
        within = (excess[:, MEANS.stop :] <= torch.tensor(quantizer.step)).all()
        return bool(within) and self._furthest(torch.tensor(quantizer.origin)) < quantizer.reach

    def packing(self) -> Packing:
        """Return ranges and a grid that are fitted to the sequence."""
        origin, distance = self.sample[:, MEANS].median(0).values, self.distance
        reach = 1.01 * self._furthest(origin) + distance
        ranges = np.quantile(self.sample.numpy(), [OUTLIERS, 1 - OUTLIERS], 0).T
        smallest, largest = map(float, self.sample[:, LOG_SCALES].aminmax())
        ranges[LOG_SCALES] = max(smallest, largest - SCALE_SPAN), largest
        ranges[QUATS], ranges[LOGIT] = UNIT_RANGE, LOGIT_RANGE
        ranges[VIEW_COLOUR] = np.abs(ranges[VIEW_COLOUR]).max(1, keepdims=True) * UNIT_RANGE
        low, high = ranges[MEANS.stop :].T
        step = np.maximum(high - low, 1e-4) / BYTE_MAX
        quantizer = Quantizer(origin.tolist(), np.eye(3).tolist(), distance, reach, low.tolist(), step.tolist())
        grid = UVGrid.fitted(quantizer.encode(self.sample), self.capacity)
        if self.capacity > grid.pyramid.slot_count / 2:
            grid = UVGrid.fitted(quantizer.encode(self.sample), self.capacity, MAX_SIDE)
        return Packing(quantizer, grid)


def packed(frames: Iterable[Gaussians], packing: Packing, lost: Counter[str]) -> Iterator[Texels]:
    """Yield each frame's texels.

    A Gaussian that Max-K would prune takes a free slot elsewhere, so none is lost to it.
    """
    quantizer, grid = packing.quantizer, packing.grid
    before, slots = torch.empty(0, MEANS.stop + len(quantizer.low)), torch.empty(0, dtype=torch.long)
    for gaussians in frames:
        rows = _usable(gaussians, before.shape[1], lost)
        confined, codes = quantizer.confine(rows)
        codes[:, QUATS] = _rotation_codes(rows[:, QUATS], codes[:, QUATS])
        clamped = (confined[:, SH:] - rows[:, SH:]).abs() > torch.tensor(quantizer.step[SH - MEANS.stop :])
        oversized = rows[:, LOG_SCALES].amax(1) > confined[:, LOG_SCALES].amax(1) + quantizer.step[0]
        lost["had a colour or a size clamped"] += int((clamped.any(1) | oversized).sum())
        held = _inherited(before, slots, codes)
        slots = allocate(grid.pyramid, grid.cells(codes), codes[:, LOGIT], held, reassign=False)
        if (homeless := slots == NO_SLOT).any():
            slots[homeless] = grid.pyramid.free_slots(slots[~homeless])[: int(homeless.sum())]
        before = codes
        yield packing.pack(codes, slots)


def _rotation_codes(quats: Float[Tensor, "n 4"], rounded: Float[Tensor, "n 4"]) -> Float[Tensor, "n 4"]:
    """Keep the codes of a quaternion that was read from a scene file. Normalizing it again could change them."""
    low, high = UNIT_RANGE
    own = (quats - low) * (BYTE_MAX / (high - low))
    stored = ((own - own.round()).abs().amax(1) < 1e-3) & ((quats.norm(dim=1) - 1).abs() < 0.5)
    return torch.where((stored & (own == own.clamp(-0.5, BYTE_MAX + 0.5)).all(1))[:, None], own.round(), rounded)


def _inherited(before: Float[Tensor, "m c"], slots: Int[Tensor, "m"], codes: Float[Tensor, "n c"]) -> Int[Tensor, "n"]:
    """An unchanged Gaussian keeps its slot. If the count is unchanged, rows are taken as tracked, and keep theirs."""
    held, same_count = torch.full((len(codes),), NO_SLOT), len(before) == len(codes)
    old, new = torch.arange(len(before)), torch.arange(len(codes))
    if same_count:
        old = new = (before - codes).abs_().sum(1).nonzero()[:, 0]
        held = slots.index_fill(0, new, NO_SLOT)
    weights = torch.randint(2**62, (codes.shape[1],), generator=torch.Generator().manual_seed(0))
    # A collision only costs bytes.
    old_hashes, new_hashes = ((table.long() * weights).sum(1).numpy() for table in (before[old], codes[new]))
    _, old_rows, new_rows = np.intersect1d(old_hashes, new_hashes, return_indices=True)
    held[new[new_rows]] = slots[old[old_rows]]
    if same_count:
        tracked = (held == NO_SLOT).index_fill_(0, old[old_rows], False)
        held[tracked] = slots[tracked]
    return held
