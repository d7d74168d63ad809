"""Where each layer of the UV pyramid lies in the atlas.

Deeper layers are emptier, so each has half the slots of the one before: odd layers halve the rows
and even layers halve the columns. Each takes half of the atlas that is still free.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import UInt16

Corners = UInt16[np.ndarray, "slots 2"]


@dataclass(frozen=True)
class Layer:
    x: int
    y: int
    width: int
    height: int
    cell_columns: int
    cell_rows: int
    """How many cells of the UV grid share one slot."""


def layers_of(columns: int, rows: int, depth: int) -> list[Layer]:
    layers, x, y = [], 0, 0
    for k in range(depth):
        across, down = 2 ** (k // 2), 2 ** ((k + 1) // 2)
        layers.append(Layer(x, y, columns // across, rows // down, across, down))
        x, y = (x, y + layers[-1].height) if k % 2 else (x + layers[-1].width, y)
    return layers


def corners_of(u_edges: Sequence[int], v_edges: Sequence[int], depth: int) -> Corners:
    """Return the θ and φ codes at which each slot's first cell begins."""
    corners = np.zeros((len(v_edges), 2 * len(u_edges), 2), np.uint16)
    for layer in layers_of(len(u_edges), len(v_edges), depth):
        area = corners[layer.y : layer.y + layer.height, layer.x : layer.x + layer.width]
        area[..., 0] = u_edges[:: layer.cell_columns]
        area[..., 1] = np.array(v_edges[:: layer.cell_rows])[:, None]
    return corners.reshape(-1, 2)
