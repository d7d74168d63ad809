"""What stays fixed for one camera while a later frame is fitted, so that a step costs only what changed."""

from __future__ import annotations

from dataclasses import dataclass, replace

from jaxtyping import Bool
from torch import Tensor
from torch.nn.functional import pad

from splatcore.camera import Camera
from splatcore.constants import FAINT, TILE
from splatcore.projection import Splats
from splatcore.rasterizer import Picture, rasterize
from splatcore.targets import Target
from splatcore.tiles import tile_pixels, tiles_near

MARGIN = 4  # pixels that Gaussians may spread beyond the active ones


@dataclass(frozen=True)
class Backdrop:
    camera: Camera
    region: Bool[Tensor, "down across"]
    """The tiles that are refitted."""
    rows: slice
    columns: slice
    """The window of pixels that holds them."""
    target: Target
    """Cut to the window, and masked to the region."""
    splats: Splats
    """The frozen splats that reach into the region."""

    @staticmethod
    def of(frozen: Splats, target: Target, active: Bool[Tensor, "height width"]) -> Backdrop | None:
        """None if the camera sees nothing active."""
        region, lens = tiles_near(active, MARGIN), target.camera.lens
        tiles = region.nonzero().cpu()
        if not len(tiles):
            return None
        (top, left), (bottom, right) = (TILE * tiles.amin(0)).tolist(), (TILE * (tiles.amax(0) + 1)).tolist()
        rows, columns = slice(top, bottom), slice(0, lens.width) if lens.panoramic else slice(left, right)
        mask = tile_pixels(region, lens)
        masked = replace(target, mask=mask if target.mask is None else mask & target.mask)
        return Backdrop(target.camera, region, rows, columns, masked.cut(rows, columns), _reaching(frozen, region))

    @property
    def share(self) -> float:
        """Of the picture that the window covers."""
        return self.target.pixels.numel() / (3 * self.camera.lens.width * self.camera.lens.height)

    def draw(self, dynamic: Splats | None) -> Picture:
        """The window."""
        splats = self.splats if dynamic is None else Splats.join([dynamic, self.splats])
        picture = rasterize(splats, self.camera.lens, region=self.region, faint=FAINT)
        return Picture(picture.rgb[:, self.rows, self.columns], picture.geometry[:, self.rows, self.columns])

    def whole(self, mask: Bool[Tensor, "rows columns"]) -> Bool[Tensor, "height width"]:
        """A mask of the window's usable pixels, in its place in the picture."""
        placed = mask.new_zeros(self.camera.lens.height, self.camera.lens.width)
        placed[self.rows, self.columns] = mask & (self.target.weights() > 0)
        return placed


def _reaching(splats: Splats, region: Bool[Tensor, "down across"]) -> Splats:
    # A summed-area table of two copies side by side, since a panorama's rectangles wrap.
    totals = pad(region.repeat(1, 2).cumsum(0).cumsum(1), (1, 0, 1, 0))
    seen = (splats.tiles[:, 3] > 0).nonzero()[:, 0]
    left, columns, top, rows = splats.tiles.index_select(0, seen).long().T
    right, bottom = left + columns, top + rows
    touched = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
    return splats[seen[touched > 0]]
