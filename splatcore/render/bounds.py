"""The rectangle of tiles that holds a splat: first column, columns, first row, rows."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from splatcore.kernels.columns import Columns, atan2
from splatcore.kernels.constants import TILE

SLACK = 0.02  # pixels, against rounding


def _pixels(low: Tensor, high: Tensor, focal: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
    """The first and last pixel whose centre lies between two slopes or angles."""
    return (low * focal + centre + (0.5 - SLACK)).floor(), (high * focal + centre - (0.5 - SLACK)).floor()


def _tile(pixel: Tensor) -> Tensor:
    return (pixel * (1 / TILE)).floor()


def _clipped(first: Tensor, last: Tensor, size: Tensor) -> Columns:
    inside = (first <= last) & (last >= 0) & (first < size)  # False for NaN too.
    first, last = _tile(first.clamp(min=0)), _tile(torch.minimum(last, size - 1))
    return [torch.where(inside, first, 0), torch.where(inside, last - first + 1, 0)]


@dataclass(frozen=True)
class Viewport:
    """A lens's size and intrinsics, as the uniforms of a kernel."""

    width: Tensor
    height: Tensor
    fx: Tensor
    fy: Tensor
    cx: Tensor
    cy: Tensor

    def _rows(self, top: Tensor, bottom: Tensor) -> Columns:
        return _clipped(*_pixels(top, bottom, self.fy, self.cy), self.height)

    def box(self, x: Tensor, y: Tensor, half_x: Tensor, half_y: Tensor) -> Columns:
        """The tiles of a rectangle on the image, in focal lengths."""
        columns = _clipped(*_pixels(x - half_x, x + half_x, self.fx, self.cx), self.width)
        return [*columns, *self._rows(y - half_y, y + half_y)]

    def cone(self, direction: Columns, ellipse: Columns) -> Columns:
        """The tiles of a panorama under an ellipse on the tangent plane, given by its (east², east·south, south²)."""
        first, last, misses_poles, rows = self._graticule(direction, ellipse)
        turns = ((first + 0.5) / self.width).floor() * self.width
        first, last = _tile(first - turns), last - turns
        across = _tile(self.width - 1) + 1
        count = torch.where(last >= self.width, across + _tile(last - self.width), _tile(last)) - first + 1
        partial = misses_poles & (count < across)
        return [torch.where(partial, first, 0), torch.where(partial, count, across), *rows]

    def front_cone(self, direction: Columns, ellipse: Columns) -> Columns:
        """The same for a hemisphere, whose columns do not wrap."""
        first, last, misses_poles, rows = self._graticule(direction, ellipse)
        first, last = torch.where(misses_poles, first, 0), torch.where(misses_poles, last, self.width)
        return [*_clipped(first, last, self.width), *rows]

    def disc(self, direction: Columns, ellipse: Columns) -> Columns:
        """The same for a fisheye, which stretches nothing within θ of its axis by more than θ / sin θ."""
        (x, y, z), (ee, es, ss) = direction, ellipse
        longest = ((ee + ss) / 2 + ((ee - ss) * (ee - ss) / 4 + es * es).sqrt()).sqrt()
        side = (x * x + y * y + 1e-30).sqrt()
        angle, radius = atan2(side, z), atan2(longest, torch.ones_like(z))
        farthest = (angle + radius).clamp(max=math.pi)
        half = radius * farthest / farthest.sin().clamp(min=1e-9)
        return self.box(x / side * angle, y / side * angle, half, half)

    def _graticule(self, direction: Columns, ellipse: Columns) -> tuple[Tensor, Tensor, Tensor, Columns]:
        """The first and last pixel column, which hold only if the ellipse misses the poles; and the rows of tiles."""
        (x, y, z), (ee, es, ss) = direction, ellipse
        longitude, latitude = atan2(x, z), atan2(y, (x * x + z * z).sqrt())
        sin, cos, half = latitude.sin(), latitude.cos(), ss.sqrt()

        def extreme(sin: Tensor) -> Tensor:
            """The greatest latitude. Before the equator is crossed, the sides may come further than the tip."""
            rise, run = sin + half * cos, cos - half * sin
            return atan2(rise, torch.where(rise < 0, (run * run + ee).sqrt(), run))

        # The meridians at longitude ± atan(t) touch the ellipse where lead·t² − 2·tilt·t − ee = 0.
        lead, tilt = cos * cos - sin * sin * ss, sin * es
        root = (tilt * tilt + lead * ee).clamp(min=0).sqrt()
        west, east = (longitude + atan2(tilt + side, lead) for side in (-root, root))
        return *_pixels(west, east, self.fx, self.cx), lead > 1e-9, self._rows(-extreme(-sin), extreme(sin))
