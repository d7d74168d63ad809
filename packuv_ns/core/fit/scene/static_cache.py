"""A camera's projection of the static Gaussians, kept for all the steps of a later frame.

Only the splats that reach the changed tiles are kept, and only those tiles are blended. So a step costs what changed.
The static splats are still sorted among the dynamic ones, so either may hide the other.
"""

from dataclasses import dataclass, replace

from jaxtyping import Bool
from torch import Tensor
from torch.nn.functional import pad

from splatcore.cameras.camera import Camera
from splatcore.kernels.constants import FAINT, TILE
from splatcore.kernels.tiles import tile_pixels, tiles_near
from splatcore.render.picture import Picture
from splatcore.render.projection import Splats
from splatcore.render.rasterizer import rasterize
from splatcore.render.subsampling import Subsampling
from splatcore.train.targets import Target

MARGIN = 4  # pixels that Gaussians may spread beyond the active ones


@dataclass(frozen=True)
class StaticCache:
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
    def of(frozen: Splats, target: Target, active: Bool[Tensor, "height width"]) -> StaticCache | None:
        """Cache the frozen splats near the active pixels. Returns None if there are no such pixels."""
        region, lens = tiles_near(active, MARGIN), target.camera.lens
        tiles = region.nonzero().cpu()
        if not len(tiles):
            return None
        (top, left), (bottom, right) = (TILE * tiles.amin(0)).tolist(), (TILE * (tiles.amax(0) + 1)).tolist()
        rows, columns = slice(top, bottom), slice(0, lens.width) if lens.panoramic else slice(left, right)
        mask = tile_pixels(region, lens)
        masked = replace(target, mask=mask if target.mask is None else mask & target.mask)
        return StaticCache(target.camera, region, rows, columns, masked.cut(rows, columns), _reaching(frozen, region))

    @property
    def share(self) -> float:
        """The share of the picture that the window covers."""
        window, lens = self.target.camera.lens, self.camera.lens
        return window.width * window.height / (lens.width * lens.height)

    def subsampled(self, subsampling: Subsampling) -> StaticCache:
        return replace(self, target=self.target.subsampled(subsampling))

    @property
    def _subsampling(self) -> Subsampling:
        return replace(self.target.subsampling, whole=self.camera.lens)

    @property
    def _window(self) -> tuple[slice, slice]:
        """The window's rows and columns in the subsampled picture."""
        (height, width, _), stride = self.target.pixels.shape, self.target.stride
        top, left = self.rows.start // stride, self.columns.start // stride
        return slice(top, top + height), slice(left, left + width)

    def draw(self, dynamic: Splats | None) -> Picture:
        """Blend the dynamic splats, if any, with the static ones, and return the window."""
        splats = self.splats if dynamic is None else Splats.join([dynamic, self.splats])
        subsampling, (rows, columns) = self._subsampling, self._window
        picture = rasterize(
            subsampling.splats(splats), subsampling.lens, region=subsampling.region(self.region), faint=FAINT
        )
        return Picture(picture.rgb[:, rows, columns], picture.geometry[:, rows, columns])

    def whole(self, mask: Bool[Tensor, "rows columns"]) -> Bool[Tensor, "height width"]:
        """Place a mask of the window in the whole picture, without the pixels that the target masks."""
        subsampling = self._subsampling
        placed = mask.new_zeros(subsampling.lens.height, subsampling.lens.width)
        placed[self._window] = mask & (self.target.weights() > 0)
        return subsampling.filled(placed)


def _reaching(splats: Splats, region: Bool[Tensor, "down across"]) -> Splats:
    """Return the splats whose rectangles hold any tile of the region."""
    # A summed-area table of two copies side by side, since a panorama's rectangles wrap.
    totals = pad(region.repeat(1, 2).cumsum(0).cumsum(1), (1, 0, 1, 0))
    seen = (splats.tiles[:, 3] > 0).nonzero()[:, 0]
    left, columns, top, rows = splats.tiles.index_select(0, seen).long().T
    right, bottom = left + columns, top + rows
    touched = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
    return splats[seen[touched > 0]]
