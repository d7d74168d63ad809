"""The way from one frame to the next: Gaussians move and change, and those that only one frame has fade."""

from functools import cached_property

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from packuv_ns.core.format.texels import Texels
from packuv_ns.core.uv.atlas import Packing
from packuv_ns.core.uv.low_precision import CORE
from splatcore.init.neighbours import nearest_points
from splatcore.render.gaussians import LOGIT, MEANS, QUATS, Gaussians

FARTHEST = 0.1  # scene distances. In a file with no sources, a slot whose Gaussian jumps further has a new one.
ESCORTS = 3  # A Gaussian that fades moves as so many of its nearest neighbours that go on.
FADE = 2  # A fade takes half the way, so that what leaves and what comes never both let the background through.


class Passage:
    """`rows` of the frame `after` continue the `old` rows of the frame `before`."""

    def __init__(self, packing: Packing, before: Texels, after: Texels, device: torch.device | str = "cpu") -> None:
        self.before, self.after = packing.unpack(before, device), packing.unpack(after, device)
        self.rows, self.old = (torch.from_numpy(np.array(each)).to(device) for each in after.continued(before))
        if after.sources is None:
            near = self._shifts().norm(dim=1) < FARTHEST * packing.quantizer.core / CORE
            self.rows, self.old = self.rows[near], self.old[near]
        self.ending, self.starting = _others(self.old, len(before)), _others(self.rows, len(after))

    def _shifts(self) -> Float[Tensor, "continued 3"]:
        return self.after.means[self.rows] - self.before.means[self.old]

    def _escorted(self, means: Tensor, continued: Tensor, fading: Tensor) -> Float[Tensor, "fading 3"]:
        if not (len(continued) and len(fading)):
            return means.new_zeros(len(fading), 3)
        return self._shifts()[nearest_points(means[continued], means[fading], ESCORTS)].mean(1)

    @cached_property
    def shifts(self) -> Float[Tensor, "before 3"]:
        """How far each Gaussian of the frame before moves."""
        shifts = torch.empty_like(self.before.means)
        shifts[self.old], shifts[self.ending] = self._shifts(), self._escorted(self.before.means, self.old, self.ending)
        return shifts

    @cached_property
    def _ends(self) -> tuple[Tensor, Tensor]:
        """The rows at the start and at the end of the way: those of the frame before, and then the new ones."""
        new = self.after.rows[self.starting]
        start, end = torch.cat([self.before.rows, new]), torch.cat([self.before.rows, new])
        end[self.old] = self.after.rows[self.rows]
        end[self.ending, MEANS] += self.shifts[self.ending]
        start[len(self.before) :, MEANS] -= self._escorted(self.after.means, self.rows, self.starting)
        end[:, QUATS] *= torch.where((start[:, QUATS] * end[:, QUATS]).sum(1, keepdim=True) < 0, -1, 1)
        return start, end

    def at(self, share: float) -> Gaussians:
        """Return the Gaussians when this share of the way, above 0 and below 1, is done."""
        rows = torch.lerp(*self._ends, share)
        for fading, shown in ((self.ending, 1 - share), (slice(len(self.before), None), share)):
            rows[fading, LOGIT] = (min(1, FADE * shown) * rows[fading, LOGIT].sigmoid()).logit()
        return Gaussians(rows)


def _others(rows: Int[Tensor, "m"], count: int) -> Int[Tensor, "others"]:
    return torch.ones(count, dtype=torch.bool, device=rows.device).index_fill_(0, rows, False).nonzero()[:, 0]
