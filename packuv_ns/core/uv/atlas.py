"""Between Gaussians and the texels of an atlas, one for each occupied slot. `docs/format.md` lists the planes."""

from dataclasses import asdict, dataclass, replace

import msgspec
import numpy as np
import torch
from jaxtyping import Float, Int, UInt16
from torch import Tensor

from packuv_ns.core.format.header import VERSION, GridEdges, Header, Ranges
from packuv_ns.core.format.texels import OPACITY, Texels
from packuv_ns.core.uv.grid import UVGrid
from packuv_ns.core.uv.low_precision import Quantizer
from splatcore.render.gaussians import Gaussians


@dataclass(frozen=True)
class Packing:
    """All that is needed to turn an atlas into Gaussians. It holds for a whole file."""

    quantizer: Quantizer
    grid: UVGrid

    @staticmethod
    def of(header: Header) -> Packing:
        return Packing(Quantizer(**msgspec.to_builtins(header.quantizer)), UVGrid(**msgspec.to_builtins(header.grid)))

    def header(self, capacity: int, fps: float, first_frame: int, near: float) -> Header:
        ranges, grid = Ranges(**asdict(self.quantizer)), GridEdges(**asdict(self.grid))
        return Header(VERSION, fps, first_frame, near, ranges, grid, min(capacity, self.grid.pyramid.slot_count))

    def pack(
        self, codes: Float[Tensor, "n columns"], slots: Int[Tensor, "n"], sources: Int[Tensor, "n"] | None = None
    ) -> Texels:
        """Return the texels of Gaussians with these codes and slots. An opacity code of 0 marks an empty slot, and is
        refused.
        """
        slots, order = slots.int().sort()
        texels = self.texels(codes.index_select(0, order).cpu().numpy().astype(np.uint16), slots.cpu().numpy())
        texels = replace(texels, sources=None if sources is None else sources.int()[order].cpu().numpy())
        if not texels.codes[:, OPACITY].all() or (np.diff(texels.slots, prepend=-1) <= 0).any():
            raise ValueError("Every Gaussian needs a slot of its own and an opacity code above zero.")
        return texels

    def unpack(self, texels: Texels, device: torch.device | str = "cpu") -> Gaussians:
        """The Gaussians in the order of their slots."""
        return self.quantizer.decode(torch.from_numpy(self.codes(texels).astype(np.float32)).to(device))

    def texels(self, codes: UInt16[np.ndarray, "n columns"], slots: Int[np.ndarray, "n"]) -> Texels:
        """Return texels for codes that are in order of slot. A texel holds θ and φ from its slot's corner, modulo
        65536.
        """
        return Texels(slots, self._shifted(codes, slots, np.subtract))

    def codes(self, texels: Texels) -> UInt16[np.ndarray, "n columns"]:
        return self._shifted(texels.codes, texels.slots, np.add)

    def _shifted(self, codes: np.ndarray, slots: np.ndarray, shift: np.ufunc) -> np.ndarray:
        codes, corners = codes.copy(), self.grid.corners.take(slots, 0)
        for angle in range(2):
            codes[:, angle] = shift(codes[:, angle], corners[:, angle])
        return codes
