"""What stays fixed for one camera while a later frame is fitted, so that a step costs only what changed."""

from __future__ import annotations

from dataclasses import dataclass, replace

from jaxtyping import Bool
from torch import Tensor
from torch.nn.functional import max_pool2d, pad

from splatcore.constants import TILE
from splatcore.projection import Splats
from splatcore.targets import Target
from splatcore.tiles import tile_pixels

MARGIN = 4  # pixels that Gaussians may spread beyond the active ones


@dataclass(frozen=True)
class Backdrop:
    region: Bool[Tensor, "down across"]
    """The tiles that are refitted."""
    target: Target
    """Masked to the region."""
    splats: Splats
    """The frozen splats that reach into the region."""

    @staticmethod
    def of(frozen: Splats, target: Target, active: Bool[Tensor, "height width"]) -> Backdrop:
        region = max_pool2d(active[None].float(), TILE + 2 * MARGIN, TILE, MARGIN, ceil_mode=True)[0] > 0
        mask = tile_pixels(region, target.camera.lens)

        # A summed-area table of two copies side by side, since a panorama's rectangles wrap.
        totals = pad(region.repeat(1, 2).cumsum(0).cumsum(1), (1, 0, 1, 0))
        left, columns, top, rows = frozen.tiles.long().T
        right, bottom = left + columns, top + rows
        touched = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
        masked = replace(target, mask=mask if target.mask is None else mask & target.mask)
        return Backdrop(region, masked, frozen[touched.nonzero()[:, 0]])
