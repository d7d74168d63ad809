"""UV fitting: Gaussians that keep a quantized form and a slot in the UV pyramid while they are optimized."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from packuv_ns.core.uv.atlas import Packing
from packuv_ns.core.uv.low_precision import POSITION_CODES
from packuv_ns.core.uv.max_k import NO_SLOT, allocate
from packuv_ns.core.uv.rounding import attribute_steps, position_steps, rounded
from splatcore.render.gaussians import MEANS, QUATS, Gaussians
from splatcore.render.sh import SH_0
from splatcore.train.densify import MIN_OPACITY, STATS, accumulate_stats, densified, reset_stats
from splatcore.train.step import StepResult
from splatcore.train.table import BETAS, Betas, RowTable

WITHIN_FRAME = ("before", "grain", "pace")  # the columns that a finished frame does without
MIN_IMPORTANCE = 0.3  # pixels, summed over the cameras


class UVGaussians:
    """Float32 master values in a `RowTable`, with these columns beside them.

    `codes` are the quantized values, and `slot` is the place in the atlas. `importance` is the Gaussian's coverage in
    pixels, summed over the cameras, as of the last frame that fitted it. `added` marks those made after the first
    frame. The `STATS` are sums since the last densification.

    After the first frame there are more, which are zero for a new Gaussian. `source` is one more than its slot in the
    frame before, and `velocity` is how far it moved into that frame. While a frame is fitted, `before` has its codes
    there, `grain` has its position's steps, and `pace` chooses its rates.
    """

    def __init__(self, packing: Packing, table: RowTable, lpo: bool = True) -> None:
        self.packing, self.table, self.lpo = packing, table, lpo
        self.steps = 0  # that the stats columns cover
        self.settling = True
        """While it is False, steps neither see the codes nor keep them up to date, which is quicker."""
        self._attribute_steps: list[float] | None = None

    @staticmethod
    def rows(packing: Packing, masters: Float[Tensor, "n columns"]) -> RowTable:
        """Return table rows for new Gaussians, which have no slots yet."""
        masters, codes = packing.quantizer.confine(masters)
        statistics = {name: masters.new_zeros(len(masters)) for name in (*STATS, "importance")}
        slots = torch.full((len(masters),), NO_SLOT, device=masters.device)
        return RowTable.of(masters, codes=codes, slot=slots, added=slots == NO_SLOT, **statistics)

    def __len__(self) -> int:
        return len(self.table)

    def gaussians(self, table: RowTable | None = None) -> Gaussians:
        """Return what the renderer sees of these rows, or of another table's. With LPO, that is what the file will
        hold.
        """
        table = self.table if table is None else table
        return (
            self.packing.quantizer.decode(table["codes"])
            if self.lpo and self.settling
            else Gaussians(table.values.detach())
        )

    def add(self, masters: Float[Tensor, "n columns"]) -> None:
        self.table = self.table.extended(self._new_rows(masters))

    def _new_rows(self, masters: Float[Tensor, "n columns"]) -> RowTable:
        blank = {name: part.new_zeros(len(masters), *part.shape[1:]) for name, part in self.table.columns.items()}
        return RowTable(blank | self.rows(self.packing, masters).columns)

    def begin_frame(self) -> None:
        """Note where each Gaussian is, as that from which the next frame's changes count."""
        columns = self.table.columns
        columns["source"], columns["before"] = columns["slot"] - NO_SLOT, columns["codes"].clone()
        columns["grain"] = torch.zeros_like(columns["codes"][:, MEANS])
        columns["pace"] = torch.zeros_like(columns["slot"])
        columns.setdefault("velocity", torch.zeros_like(columns["grain"]))

    def round_changes(self, coarseness: float) -> None:
        """Let these Gaussians change only by whole steps, until the frame ends."""
        if coarseness:
            quantizer = self.packing.quantizer
            self.table.columns["grain"] = position_steps(quantizer, self.table["before"], coarseness)
            self._attribute_steps = attribute_steps(quantizer, coarseness)

    def end_changes(self) -> None:
        """Stop rounding, and measure the velocities."""
        columns, self._attribute_steps = self.table.columns, None
        columns["velocity"] = self.shifts() * (columns["source"] > 0)[:, None]

    def learn(
        self, result: StepResult, *paces: Float[Tensor, "columns"], betas: Betas = BETAS, least: float = 0
    ) -> None:
        """Take an Adam step on the Gaussians that coloured over `least` pixels, with the gradient at `gaussians()`.

        If several sets of rates are given, each Gaussian takes the one that its `pace` names.
        """
        stats, shown = result.stats, result.stats.coverage > least
        for pace, rates in enumerate(paces):
            chosen = shown if len(paces) == 1 else shown & (self.table["pace"] == pace)
            self.table.adam_step(result.gradient, rates, chosen, betas)
        if self.settling:
            self.quantize()
        accumulate_stats(self.table, stats)
        self.steps += 1

    def densify(self, count: int, among: Bool[Tensor, "n"] | None = None) -> None:
        """Split the `count` Gaussians with the highest densification score. One half goes on as the parent."""
        if among is not None:
            self.table["screen_gradient"].mul_(among)

        def halves(masters: Tensor, parents: Tensor) -> RowTable:
            rows = self._new_rows(masters)
            for name in rows.columns.keys() & {"slot", "source", "velocity", *WITHIN_FRAME}:
                rows[name][: len(parents)] = self.table[name][parents]
            return rows

        self.table = densified(self.table, count, halves)
        self.quantize()
        self.reset_stats()

    def measure_importance(self, cameras: int) -> None:
        """Set each importance from the coverage of the recent steps, if every camera has had one."""
        if self.steps >= cameras > 0:
            self.table.columns["importance"] = self.table["coverage"] * (cameras / self.steps)

    def reset_stats(self) -> None:
        self.steps = 0
        reset_stats(self.table)

    def move(self, shift: Float[Tensor, "n 3"]) -> None:
        self.table.values[:, MEANS] += shift
        self.quantize()

    def turn(self, rotations: Float[Tensor, "n 3"]) -> None:
        """Turn each Gaussian about its own centre, by a small rotation vector."""
        quats = self.table.values[:, QUATS]
        w, xyz, half = quats[:, :1], quats[:, 1:], rotations / 2
        quats += torch.cat([-(half * xyz).sum(1, keepdim=True), w * half + half.cross(xyz, 1)], 1)
        self.quantize()

    def shifts(self) -> Float[Tensor, "n 3"]:
        """Return how far each Gaussian has moved in this frame. That of a new one means nothing."""
        return self.table.values[:, MEANS] - self.packing.quantizer.decode(self.table["before"]).means

    def scale_colours(self, gains: Float[Tensor, "n 3"]) -> None:
        """Multiply the colours, as seen from every direction. A colour is ½ + Σ coefficient · harmonic."""
        sh = Gaussians(self.table.values).sh
        sh *= gains[:, None]
        sh[:, 0] += (gains - 1) * 0.5 / SH_0
        self.quantize()

    def quantize(self) -> None:
        """Bring the codes up to date with the master values."""
        columns = self.table.columns
        columns["values"], columns["codes"] = self.packing.quantizer.confine(self.table.values)
        if self._attribute_steps is not None:
            columns["codes"] = rounded(columns["codes"], columns["before"], columns["grain"], self._attribute_steps)

    def prune_unused(self, cameras: int, least: float = MIN_IMPORTANCE) -> None:
        """Prune as usual, and also those whose importance is under `least`. Every camera must have had a step."""
        self.table = self.table.select(self.table["coverage"] > least * self.steps / cameras)
        self.prune()

    def prune(self) -> None:
        """Drop the faint and, as the paper's valid-UV pruning, those whose position has no code."""
        masters = self.table.values
        keep = (Gaussians(masters).opacities > MIN_OPACITY) & masters.sum(1).isfinite()
        keep &= self.table["codes"][:, 2] < POSITION_CODES - 1
        self.table = self.table.select(keep)

    def assign_slots(self, reserved: Tensor | None = None, reassign: bool = False) -> int:
        """Give each Gaussian a slot that is not `reserved`, and prune by Max-K those that get none.

        Returns how many.
        """
        grid, table = self.packing.grid, self.table
        opacity = Gaussians(table.values).logits
        cells = grid.cells(table["codes"])
        table.columns["slot"] = allocate(grid.pyramid, cells, opacity, table["slot"], reserved, reassign)
        self.table = table.select(table["slot"] != NO_SLOT)
        return len(table) - len(self.table)
