"""Every second, fourth or eighth pixel of as many rows, as a picture of its own.

Unlike a shrunk picture, it holds the whole one's own values: no splat is widened to be seen. So where pixels far
outnumber Gaussians, steps on lattices that take turns learn nearly as much as steps on the whole.
"""

from dataclasses import dataclass, replace

import torch
from jaxtyping import Bool
from torch import Tensor
from torch.nn.functional import max_pool2d

from splatcore.camera import Lens
from splatcore.columns import Columns, map_rows
from splatcore.constants import TILE
from splatcore.projection import Splats
from splatcore.tiles import tile_pixels

FINAL_SHARE = 0.25  # of a fit's steps are on a lattice twice as fine
MIN_SIDE = 90  # pixels; pictures are not shrunk or thinned below this
_STRIDES = (8, 4, 2)  # They divide TILE, so that a splat's tiles follow from those in the whole picture.
_CORNERS = ((0, 0), (1, 1), (0, 1), (1, 0))


@dataclass(frozen=True)
class Lattice:
    whole: Lens
    stride: int = 1
    turn: int = 0
    """Any four in a row make up the lattice of half the stride."""

    @staticmethod
    def holding(pixels: float, lens: Lens, turn: int = 0, progress: float = 0) -> Lattice:
        """The sparsest with so many pixels, for a step this far through a fit."""
        widest = min((lens.width * lens.height / pixels) ** 0.5, min(lens.width, lens.height) / MIN_SIDE)
        widest = min(widest, TILE) / (1 if progress < 1 - FINAL_SHARE else 2)
        return Lattice(lens, next((stride for stride in _STRIDES if stride <= widest), 1), turn)

    @property
    def _corner(self) -> tuple[int, int]:
        down, across = _CORNERS[self.turn % len(_CORNERS)]
        return self.stride // 2 * down, self.stride // 2 * across

    @property
    def lens(self) -> Lens:
        lens, stride, (top, left) = self.whole, self.stride, self._corner
        width, height = len(range(left, lens.width, stride)), len(range(top, lens.height, stride))
        cx, cy = ((centre - first + (stride - 1) / 2) / stride for centre, first in ((lens.cx, left), (lens.cy, top)))
        return replace(lens, width=width, height=height, fx=lens.fx / stride, fy=lens.fy / stride, cx=cx, cy=cy)

    def pixels(self, picture: Tensor) -> Tensor:
        """Of a picture whose first axes are its rows and columns, or of a window that starts on a tile's corner."""
        top, left = self._corner
        return picture[top :: self.stride, left :: self.stride]

    def filled(self, mask: Bool[Tensor, "_ _"]) -> Bool[Tensor, "height width"]:
        """Each pixel of the first turn stands for the square whose corner it is."""
        return tile_pixels(mask, self.whole, self.stride)

    def region(self, tiles: Bool[Tensor, "down across"]) -> Bool[Tensor, "_ _"]:
        across, down = _tile_counts(self.lens)
        return max_pool2d(tiles[None].float(), self.stride, ceil_mode=True)[0, :down, :across] > 0

    def splats(self, splats: Splats) -> Splats:
        """From those of the whole picture. A footprint is a function of the ray, so only the rectangles change."""
        if self.stride == 1:
            return splats
        uniforms = [1 / self.stride, _tile_counts(self.whole)[0], *_tile_counts(self.lens)]
        return Splats(splats.footprints, map_rows(_thinned, splats.tiles.detach(), uniforms=uniforms)[0])


def _tile_counts(lens: Lens) -> tuple[int, int]:
    return -(-lens.width // TILE), -(-lens.height // TILE)


def _thinned(tiles: Columns, uniforms: Columns) -> list[Columns]:
    (left, columns, top, rows), (scale, seam, across, down) = tiles, uniforms

    def place(tile: Tensor, count: Tensor) -> Tensor:
        return torch.minimum((tile * scale).floor(), count - 1)

    right, seen = left + columns - 1, columns * rows > 0
    right = torch.where(right < seam, place(right, across), across + place(right - seam, across))
    left, top, bottom = place(left, across), place(top, down), place(top + rows - 1, down)
    rectangle = [left, torch.minimum(right + 1 - left, across), top, bottom + 1 - top]
    return [[torch.where(seen, part, 0) for part in rectangle]]
