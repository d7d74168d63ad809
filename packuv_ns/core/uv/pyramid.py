"""The pyramid of UV layers and where each lies in the atlas.

Deeper layers are emptier, so each has half the slots of the one before: odd layers halve the rows
and even layers halve the columns. Each takes half of the atlas that is still free.
"""

from dataclasses import dataclass

import torch
from jaxtyping import Int
from torch import Tensor


@dataclass(frozen=True)
class Layer:
    x: int
    y: int
    width: int
    height: int
    cell_columns: int
    cell_rows: int
    """How many cells of the UV grid share one slot."""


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
        layers, x, y = [], 0, 0
        for k in range(self.depth):
            across, down = 2 ** (k // 2), 2 ** ((k + 1) // 2)
            layers.append(Layer(x, y, self.columns // across, self.rows // down, across, down))
            x, y = (x, y + layers[-1].height) if k % 2 else (x + layers[-1].width, y)
        return layers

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
