"""Pixel subsampling: drawing only the pixels (stride · i + left, stride · j + top), as a small picture.

Shrinking a photo would need wider splats to match it. Subsampling keeps each pixel's own value, so the scene still
comes out sharp. Where pixels far outnumber Gaussians, steps that vary the offset learn nearly as much as steps on every
pixel.
"""

from dataclasses import dataclass, replace

import torch
from jaxtyping import Bool
from torch import Tensor
from torch.nn.functional import max_pool2d

from splatcore.cameras.lens import Lens
from splatcore.kernels.columns import Columns, map_rows
from splatcore.kernels.constants import TILE
from splatcore.kernels.tiles import tile_pixels
from splatcore.render.projection import Splats

FINAL_SHARE = 0.25  # of a fit's steps are at half the stride
MIN_SIDE = 90  # pixels; pictures are not shrunk or subsampled below this
_STRIDES = (8, 4, 2)  # They divide TILE, so that a splat's tiles follow from those in the whole picture.
_CORNERS = ((0, 0), (1, 1), (0, 1), (1, 0))


@dataclass(frozen=True)
class Subsampling:
    """A stride and an offset within the picture of the lens `whole`."""

    whole: Lens
    stride: int = 1
    phase: int = 0
    """Chooses the offset. Any four phases in a row cover the pixels of half the stride."""

    @staticmethod
    def with_pixels(pixels: float, lens: Lens, phase: int = 0, progress: float = 0) -> Subsampling:
        """Return the widest stride that keeps so many pixels.

        Late in a fit, by its `progress`, the stride is halved.
        """
        widest = min((lens.width * lens.height / pixels) ** 0.5, min(lens.width, lens.height) / MIN_SIDE)
        widest = min(widest, TILE) / (1 if progress < 1 - FINAL_SHARE else 2)
        return Subsampling(lens, next((stride for stride in _STRIDES if stride <= widest), 1), phase)

    @property
    def _corner(self) -> tuple[int, int]:
        down, across = _CORNERS[self.phase % len(_CORNERS)]
        return self.stride // 2 * down, self.stride // 2 * across

    @property
    def lens(self) -> Lens:
        """The lens whose pixels are just those that are kept."""
        lens, stride, (top, left) = self.whole, self.stride, self._corner
        width, height = len(range(left, lens.width, stride)), len(range(top, lens.height, stride))
        cx, cy = ((centre - first + (stride - 1) / 2) / stride for centre, first in ((lens.cx, left), (lens.cy, top)))
        return replace(lens, width=width, height=height, fx=lens.fx / stride, fy=lens.fy / stride, cx=cx, cy=cy)

    def pixels(self, picture: Tensor) -> Tensor:
        """Subsample an array whose first axes are rows and columns. A window must start on a tile's corner."""
        top, left = self._corner
        return picture[top :: self.stride, left :: self.stride]

    def filled(self, mask: Bool[Tensor, "_ _"]) -> Bool[Tensor, "height width"]:
        """Enlarge a mask of the pixels at phase 0 to the whole picture, each pixel to a square of the stride's size."""
        return tile_pixels(mask, self.whole, self.stride)

    def region(self, tiles: Bool[Tensor, "down across"]) -> Bool[Tensor, "_ _"]:
        """Return the subsampled picture's tiles that overlap any of these tiles of the whole one."""
        across, down = _tile_counts(self.lens)
        return max_pool2d(tiles[None].float(), self.stride, ceil_mode=True)[0, :down, :across] > 0

    def splats(self, splats: Splats) -> Splats:
        """Adapt splats that were projected for the whole picture. A footprint depends on the ray alone, so only the
        rectangles of tiles change.
        """
        if self.stride == 1:
            return splats
        uniforms = [1 / self.stride, _tile_counts(self.whole)[0], *_tile_counts(self.lens)]
        return replace(splats, tiles=map_rows(_subsampled, splats.tiles.detach(), uniforms=uniforms)[0])


def _tile_counts(lens: Lens) -> tuple[int, int]:
    return -(-lens.width // TILE), -(-lens.height // TILE)


def _subsampled(tiles: Columns, uniforms: Columns) -> list[Columns]:
    (left, columns, top, rows), (scale, seam, across, down) = tiles, uniforms

    def place(tile: Tensor, count: Tensor) -> Tensor:
        return torch.minimum((tile * scale).floor(), count - 1)

    right, seen = left + columns - 1, columns * rows > 0
    right = torch.where(right < seam, place(right, across), across + place(right - seam, across))
    left, top, bottom = place(left, across), place(top, down), place(top + rows - 1, down)
    rectangle = [left, torch.minimum(right + 1 - left, across), top, bottom + 1 - top]
    return [[torch.where(seen, part, 0) for part in rectangle]]
