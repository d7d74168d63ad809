"""The Gaussians being fitted: float32 masters that always have a quantized form and a slot in the UV pyramid."""

import torch
from jaxtyping import Float
from torch import Tensor

from packuv_ns.core.atlas import Packing
from packuv_ns.core.max_k import NO_SLOT, allocate
from packuv_ns.core.quantizer import POSITION_CODES
from splatcore.densify import MIN_OPACITY, USAGE, add_usage, forget_usage, grown
from splatcore.gaussians import MEANS, Gaussians
from splatcore.rasterizer import Usage
from splatcore.sh import SH_0
from splatcore.table import RowTable

MIN_PRESENCE = 0.3  # pixels, summed over the cameras


class Cloud:
    """A `RowTable` whose columns are `codes`, `slot`, `presence`, `added`, and the `USAGE` since the last growth.

    Presence is a Gaussian's coverage summed over the cameras, as of the last frame that fitted it.
    The added ones were made after the first frame.
    """

    def __init__(self, packing: Packing, table: RowTable, lpo: bool = True) -> None:
        self.packing, self.table, self.lpo = packing, table, lpo
        self.steps = 0  # that the usage columns cover

    @staticmethod
    def rows(packing: Packing, masters: Float[Tensor, "n columns"]) -> RowTable:
        """Table rows for Gaussians that have no slots yet."""
        masters, codes = packing.quantizer.confine(masters)
        statistics = {name: masters.new_zeros(len(masters)) for name in (*USAGE, "presence")}
        slots = torch.full((len(masters),), NO_SLOT, device=masters.device)
        return RowTable.of(masters, codes=codes, slot=slots, added=slots == NO_SLOT, **statistics)

    def __len__(self) -> int:
        return len(self.table)

    def gaussians(self, table: RowTable | None = None) -> Gaussians:
        """What the renderer sees of these rows, or another table's. With LPO, it is what the file will hold."""
        table = self.table if table is None else table
        return self.packing.quantizer.decode(table["codes"]) if self.lpo else Gaussians(table.values.detach())

    def add(self, masters: Float[Tensor, "n columns"]) -> None:
        self.table = self.table.extended(self.rows(self.packing, masters))

    def learn(self, gradient: Float[Tensor, "n columns"], usage: Usage, rates: Float[Tensor, "columns"]) -> None:
        """One step for the Gaussians that the view showed, from the gradient at `gaussians()`."""
        self.table.adam_step(gradient, rates, usage.seen)
        self._quantize()
        add_usage(self.table, usage)
        self.steps += 1

    def grow(self, count: int) -> None:
        """Split the `count` Gaussians that the loss pulls hardest. One half inherits the parent's slot."""

        def halves(masters: Tensor, parents: Tensor) -> RowTable:
            rows = self.rows(self.packing, masters)
            rows["slot"][: len(parents)] = self.table["slot"][parents]
            return rows

        self.table = grown(self.table, count, halves)
        self.forget_usage()

    def measure_presence(self, cameras: int) -> None:
        if self.steps >= cameras > 0:
            self.table.columns["presence"] = self.table["coverage"] * (cameras / self.steps)

    def forget_usage(self) -> None:
        self.steps = 0
        forget_usage(self.table)

    def move(self, shift: Float[Tensor, "n 3"]) -> None:
        self.table.values[:, MEANS] += shift
        self._quantize()

    def scale_colours(self, gains: Float[Tensor, "n 3"]) -> None:
        """From every direction. A colour is ½ + SH_0 · its first coefficient, plus the view-dependent terms."""
        sh = Gaussians(self.table.values).sh
        sh *= gains[:, None]
        sh[:, 0] += (gains - 1) * 0.5 / SH_0
        self._quantize()

    def _quantize(self) -> None:
        self.table.columns["values"], self.table.columns["codes"] = self.packing.quantizer.confine(self.table.values)

    def prune_unused(self, cameras: int, least: float = MIN_PRESENCE) -> None:
        """Also drop those that all but never showed, which needs each of the `cameras` to have had a step."""
        self.table = self.table.select(self.table["coverage"] > least * self.steps / cameras)
        self.prune()

    def prune(self) -> None:
        """Drop the faint and, as the paper's valid-UV pruning, those whose position has no code."""
        masters = self.table.values
        keep = (Gaussians(masters).opacities > MIN_OPACITY) & masters.sum(1).isfinite()
        keep &= self.table["codes"][:, 2] < POSITION_CODES - 1
        self.table = self.table.select(keep)

    def settle(self, reserved: Tensor | None = None, rehome: bool = False) -> int:
        """Max-K pruning, around the `reserved` slots of other Gaussians. Returns how many it removed."""
        grid, table = self.packing.grid, self.table
        opacity = Gaussians(table.values).logits
        cells = grid.cells(table["codes"])
        table.columns["slot"] = allocate(grid.pyramid, cells, opacity, table["slot"], reserved, rehome)
        self.table = table.select(table["slot"] != NO_SLOT)
        return len(table) - len(self.table)
