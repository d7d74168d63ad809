"""The pyramid of UV layers, and the slots that it offers to each cell."""

from dataclasses import dataclass

import torch
from jaxtyping import Int
from torch import Tensor

from packuv_ns.core.format.layers import Layer, layers_of


@dataclass(frozen=True)
class Pyramid:
    columns: int
    rows: int
    depth: int
    """The paper's M, N and K."""

    @property
    def atlas_width(self) -> int:
        return 2 * self.columns

    @property
    def slot_count(self) -> int:
        """The number of texels in the atlas. A slot's number is its texel's, row by row."""
        return self.atlas_width * self.rows

    @property
    def capacity(self) -> int:
        """How many slots the layers have."""
        return sum(layer.width * layer.height for layer in self.layers)

    @property
    def layers(self) -> list[Layer]:
        return layers_of(self.columns, self.rows, self.depth)

    def free_slots(self, taken: Int[Tensor, "n"]) -> Int[Tensor, "free"]:
        """Return the slots that are not taken, in rising order. The atlas's last corner belongs to no layer."""
        free = taken.new_zeros(self.rows, self.atlas_width, dtype=torch.bool)
        for layer in self.layers:
            free[layer.y : layer.y + layer.height, layer.x : layer.x + layer.width] = True
        return free.flatten().index_fill_(0, taken, False).nonzero()[:, 0]

    def slots(self, layer: Layer, cells: Int[Tensor, "n 2"]) -> Int[Tensor, "n"]:
        """The slot of one layer that lies over each (u, v) cell."""
        return (
            (layer.y + cells[:, 1] // layer.cell_rows) * self.atlas_width + layer.x + cells[:, 0] // layer.cell_columns
        )
