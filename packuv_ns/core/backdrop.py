"""What stays fixed for one camera while a later frame is fitted, so that a step costs only what changed."""

from dataclasses import dataclass, replace

from jaxtyping import Bool
from torch import Tensor
from torch.nn.functional import pad

from splatcore.camera import Camera
from splatcore.constants import FAINT, TILE
from splatcore.lattice import Lattice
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
        window, lens = self.target.camera.lens, self.camera.lens
        return window.width * window.height / (lens.width * lens.height)

    def thinned(self, lattice: Lattice) -> Backdrop:
        return replace(self, target=self.target.thinned(lattice))

    @property
    def _lattice(self) -> Lattice:
        return replace(self.target.lattice, whole=self.camera.lens)

    @property
    def _window(self) -> tuple[slice, slice]:
        """Among the lattice's pixels."""
        (height, width, _), stride = self.target.pixels.shape, self.target.stride
        top, left = self.rows.start // stride, self.columns.start // stride
        return slice(top, top + height), slice(left, left + width)

    def draw(self, dynamic: Splats | None) -> Picture:
        """The window."""
        splats = self.splats if dynamic is None else Splats.join([dynamic, self.splats])
        lattice, (rows, columns) = self._lattice, self._window
        picture = rasterize(lattice.splats(splats), lattice.lens, region=lattice.region(self.region), faint=FAINT)
        return Picture(picture.rgb[:, rows, columns], picture.geometry[:, rows, columns])

    def whole(self, mask: Bool[Tensor, "rows columns"]) -> Bool[Tensor, "height width"]:
        """A mask of the window's usable pixels, in its place in the picture."""
        lattice = self._lattice
        placed = mask.new_zeros(lattice.lens.height, lattice.lens.width)
        placed[self._window] = mask & (self.target.weights() > 0)
        return lattice.filled(placed)


def _reaching(splats: Splats, region: Bool[Tensor, "down across"]) -> Splats:
    # A summed-area table of two copies side by side, since a panorama's rectangles wrap.
    totals = pad(region.repeat(1, 2).cumsum(0).cumsum(1), (1, 0, 1, 0))
    seen = (splats.tiles[:, 3] > 0).nonzero()[:, 0]
    left, columns, top, rows = splats.tiles.index_select(0, seen).long().T
    right, bottom = left + columns, top + rows
    touched = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
    return splats[seen[touched > 0]]
