"""The UV grid: a Gaussian's direction from the origin picks its cell.

The paper's cells are equal in θ and φ. Here their edges follow the seeds' distribution, so that a
forward-facing rig does not crowd into a few cells.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from packuv_ns.core.format.layers import Corners, corners_of
from packuv_ns.core.uv.low_precision import POSITION_CODES
from packuv_ns.core.uv.pyramid import Pyramid

LAYERS = 8
CELLS_PER_GAUSSIAN = 3
SIDE_MULTIPLE, MAX_SIDE = 32, 1024
EVEN_SHARE = 0.2  # of the cells is spread evenly, for content that arrives later


@dataclass(frozen=True)
class UVGrid:
    u_edges: list[int]
    v_edges: list[int]
    """The first θ code of each column, and the first φ code of each row."""
    layers: int

    @staticmethod
    def fitted(codes: Float[Tensor, "n columns"], gaussians: int, side: int | None = None) -> UVGrid:
        """A grid with room for `gaussians` that lie about as `codes` do."""
        cells = side or min(
            math.ceil(math.sqrt(CELLS_PER_GAUSSIAN * gaussians) / SIDE_MULTIPLE) * SIDE_MULTIPLE, MAX_SIDE
        )

        def edges(angles: Tensor) -> list[int]:
            density = np.bincount(angles.long().cpu(), minlength=POSITION_CODES) / len(angles)
            below = np.cumsum((1 - EVEN_SHARE) * density + EVEN_SHARE / POSITION_CODES)
            return [int(edge) for edge in np.searchsorted(below, np.arange(cells) / cells)]

        return UVGrid(edges(codes[:, 0]), edges(codes[:, 1]), LAYERS)

    @property
    def pyramid(self) -> Pyramid:
        return Pyramid(len(self.u_edges), len(self.v_edges), self.layers)

    def cells(self, codes: Float[Tensor, "n columns"]) -> Int[Tensor, "n 2"]:
        return self._cell_of_code(codes.device).gather(1, codes[:, :2].T.long().clamp_(0, POSITION_CODES - 1)).T

    @cached_property
    def _cell_of_code(self) -> Callable[[torch.device], Int[Tensor, "2 codes"]]:
        """A table that is sent to each device once."""
        edges = (self.u_edges, self.v_edges)
        table = torch.tensor(np.array([np.searchsorted(e, np.arange(POSITION_CODES), "right") - 1 for e in edges]))
        return cache(lambda device: table.to(device))

    @cached_property
    def corners(self) -> Corners:
        return corners_of(self.u_edges, self.v_edges, self.layers)
