"""One frame's Gaussians as planes of bytes, a texel for each slot. `docs/format.md` lists the planes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int, UInt8
from torch import Tensor

from packuv_ns.core.quantizer import POSITION_CODES, Quantizer
from packuv_ns.core.uv_grid import UVGrid
from splatcore.gaussians import LOGIT, Gaussians

Atlas = UInt8[np.ndarray, "planes rows columns"]
OPACITY_PLANE = LOGIT + 3  # Position takes three more planes than columns.


@dataclass(frozen=True)
class Packing:
    """All that is needed to turn an atlas into Gaussians. It holds for a whole file."""

    quantizer: Quantizer
    grid: UVGrid

    @property
    def shape(self) -> tuple[int, int, int]:
        return 6 + len(self.quantizer.low), self.grid.pyramid.rows, self.grid.pyramid.atlas_width

    def pack(self, codes: Float[Tensor, "n columns"], slots: Int[Tensor, "n"]) -> Atlas:
        """An opacity code of 0 marks an empty slot. Such a Gaussian is too faint to draw, and must be pruned first."""
        codes, slots = codes.cpu(), slots.cpu()
        if not (codes[:, LOGIT] > 0).all() or (slots < 0).any() or len(slots.unique()) < len(slots):
            raise ValueError("Every Gaussian needs a slot of its own and an opacity code above zero.")
        position = codes[:, :3].int()
        position[:, :2] = (position[:, :2] - self.grid.corners[slots]) % POSITION_CODES
        texels = torch.cat([(position >> 8).byte(), position.byte(), codes[:, 3:].byte()], 1)
        atlas = np.zeros(self.shape, np.uint8)
        atlas.reshape(len(atlas), -1)[:, slots.numpy()] = texels.T.numpy()
        return atlas

    def unpack(self, atlas: Atlas, device: torch.device | str) -> Gaussians:
        """The Gaussians in the order of their slots."""
        slots = np.flatnonzero(atlas[OPACITY_PLANE])
        texels = torch.from_numpy(atlas.reshape(len(atlas), -1).take(slots, 1)).T.int()
        position = texels[:, :3] << 8 | texels[:, 3:6]
        position[:, :2] = (position[:, :2] + self.grid.corners[slots]) % POSITION_CODES
        return self.quantizer.decode(torch.cat([position, texels[:, 6:]], 1).to(device).float())
