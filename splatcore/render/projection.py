"""The rasterizer's first stage: each Gaussian becomes a 2D Gaussian on a plane.

For a pinhole the plane is the image plane, which is classic 3DGS. For any other lens it is tangent to
the view sphere at the Gaussian, so there is no seam and no pole. `constants` has the footprint.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.kernels.backend import BackendName
from splatcore.kernels.columns import Columns, atan2, cross, dot, map_rows, normalize
from splatcore.kernels.constants import BLUR, MIN_ALPHA, VIEW_MARGIN
from splatcore.render import bounds, sh
from splatcore.render.gaussians import LOGIT, MEANS, SH, Gaussians, scaled_axes


@dataclass(frozen=True)
class Splats:
    """Gaussians as one camera sees them."""

    footprints: Float[Tensor, "n 16"]
    """The columns named in `constants`."""
    tiles: Float[Tensor, "n 4"]
    """First tile column, number of columns (they wrap), first row, number of rows. No rows if unseen."""
    rasterizer: BackendName | None = None
    """The backend that is to blend them, where that is not their device's best."""

    def __getitem__(self, rows: Tensor) -> Splats:
        return Splats(self.footprints[rows], self.tiles[rows], self.rasterizer)

    @staticmethod
    def join(parts: Sequence[Splats]) -> Splats:
        footprints, tiles = torch.cat([part.footprints for part in parts]), torch.cat([part.tiles for part in parts])
        return Splats(footprints, tiles, parts[0].rasterizer)


def project(gaussians: Gaussians, camera: Camera, near: float, rasterizer: BackendName | None = None) -> Splats:
    """Project Gaussians into a camera. Those whose depth is under `near`, in world units, get no tiles."""
    lens = camera.lens
    uniforms = [
        *camera.rotation.flat,
        *camera.centre,
        near,
        camera.blur,
        lens.width,
        lens.height,
        lens.fx,
        lens.fy,
        lens.cx,
        lens.cy,
    ]
    function, uniforms = (_stereo_panorama, [*uniforms, camera.eye]) if camera.eye else (_LENSES[lens.model], uniforms)
    footprints, tiles = map_rows(function, gaussians.rows, uniforms=uniforms)
    return Splats(footprints, tiles, rasterizer)


@dataclass(frozen=True)
class _Seen:
    """A Gaussian in the camera's frame."""

    position: Columns
    axes: list[Columns]
    opacity: Tensor
    colour: Columns
    reach: Tensor
    near: Tensor
    blur: Tensor
    viewport: bounds.Viewport

    @staticmethod
    def of(row: Columns, uniforms: Columns) -> _Seen:
        rotation, centre = [uniforms[0:3], uniforms[3:6], uniforms[6:9]], uniforms[9:12]
        offset = [mean - origin for mean, origin in zip(row[MEANS], centre, strict=True)]
        position, *axes = ([dot(r, vector) for r in rotation] for vector in (offset, *scaled_axes(row)))
        opacity = row[LOGIT].sigmoid()
        reach = 2 * (opacity.detach() / MIN_ALPHA).clamp(min=1).log()
        colour = sh.colour(row[SH:], normalize(offset)[0])
        return _Seen(
            position, [*axes], opacity, colour, reach, uniforms[12], uniforms[13], bounds.Viewport(*uniforms[14:])
        )

    def spread(self, direction: Columns, depth: Tensor) -> Columns:
        """Return how far each principal axis moves the plane coordinate that `direction` measures."""
        inverse = 1 / depth.clamp(min=self.near)
        return [dot(direction, axis) * inverse for axis in self.axes]

    def splat(self, u: Columns, v: Columns, normal: Columns, depth: Tensor, tiles: Columns) -> list[Columns]:
        drawn = (depth > self.near) & (self.reach > 0)
        footprint = [*u, *v, *normal, self.opacity, *self.colour, depth, self.reach, torch.zeros_like(depth)]
        return [footprint, [torch.where(drawn, column.detach(), 0) for column in tiles]]


def _whiten(
    across: Columns, down: Columns, x: Columns, y: Columns, blur_x: Tensor, blur_y: Tensor
) -> tuple[Columns, Columns]:
    """Return U and V: the plane's axes, times the inverse Cholesky factor of the 2D covariance of spreads x and y."""
    xx, yy, area = dot(x, x) + blur_x, dot(y, y), cross(x, y)
    # Lagrange's identity: xx·yy − xy² would cancel to noise for a needle.
    determinant = dot(area, area) + blur_x * yy + blur_y * xx
    u_scale, v_scale, shear = 1 / xx.sqrt(), (xx / determinant).sqrt(), dot(x, y) / xx
    return [u_scale * a for a in across], [v_scale * (d - shear * a) for a, d in zip(across, down, strict=True)]


def _pinhole(row: Columns, uniforms: Columns) -> list[Columns]:
    seen = _Seen.of(row, uniforms)
    viewport, depth = seen.viewport, seen.position[2]
    zero, one = torch.zeros_like(depth), torch.ones_like(depth)
    x, y = (part / depth.clamp(min=seen.near) for part in seen.position[:2])

    def limited(slope: Tensor, size: Tensor, focal: Tensor, centre: Tensor) -> Tensor:
        low, high = (-VIEW_MARGIN * size - centre) / focal, ((1 + VIEW_MARGIN) * size - centre) / focal
        return torch.where(slope < low, low, torch.where(slope > high, high, slope))

    spread_x = seen.spread([one, zero, -limited(x, viewport.width, viewport.fx, viewport.cx)], depth)
    spread_y = seen.spread([zero, one, -limited(y, viewport.height, viewport.fy, viewport.cy)], depth)
    blur_x, blur_y = BLUR / (viewport.fx * viewport.fx), BLUR / (viewport.fy * viewport.fy)
    u, v = _whiten([one, zero, -x], [zero, one, -y], spread_x, spread_y, blur_x, blur_y)
    half_x, half_y = ((seen.reach * (dot(s, s) + blur)).sqrt() for s, blur in ((spread_x, blur_x), (spread_y, blur_y)))
    return seen.splat(u, v, [zero, zero, one], depth, viewport.box(x, y, half_x, half_y))


def _tangent(seen: _Seen, tiles: Callable[[bounds.Viewport, Columns, Columns], Columns]) -> list[Columns]:
    normal, depth = normalize(seen.position)
    x, y, z = normal
    # Any basis of the tangent plane draws the same splat. East and north spin at the poles, so take one that does not.
    sign = torch.where(z < 0, -1.0, 1.0)
    k = -1 / (sign + z)
    across, down = [1 + sign * k * x * x, sign * k * x * y, -sign * x], [k * x * y, sign + k * y * y, -y]
    blur = seen.blur / (seen.viewport.fy * seen.viewport.fy)
    u, v = _whiten(across, down, seen.spread(across, depth), seen.spread(down, depth), blur, blur)

    longitude = atan2(x, z)
    east = [longitude.cos(), torch.zeros_like(x), -longitude.sin()]
    spread_e, spread_s = seen.spread(east, depth), seen.spread(cross(normal, east), depth)
    moments = (dot(spread_e, spread_e) + blur, dot(spread_e, spread_s), dot(spread_s, spread_s) + blur)
    return seen.splat(u, v, normal, depth, tiles(seen.viewport, normal, [seen.reach * m for m in moments]))


def _panorama(row: Columns, uniforms: Columns) -> list[Columns]:
    return _tangent(_Seen.of(row, uniforms), bounds.Viewport.cone)


def _hemisphere(row: Columns, uniforms: Columns) -> list[Columns]:
    return _tangent(_Seen.of(row, uniforms), bounds.Viewport.front_cone)


def _fisheye(row: Columns, uniforms: Columns) -> list[Columns]:
    return _tangent(_Seen.of(row, uniforms), bounds.Viewport.disc)


def _stereo_panorama(row: Columns, uniforms: Columns) -> list[Columns]:
    """Each Gaussian as seen from the origin of the column that sees it: `eye` to the east of the centre.

    No column sees what is within `eye` of the vertical axis, so that goes to the pole.
    """
    seen, eye = _Seen.of(row, uniforms[:-1]), uniforms[-1]
    x, y, z = seen.position
    run = (x * x + z * z - eye * eye).clamp(min=0).sqrt()
    longitude = atan2(x, z) - atan2(eye + torch.zeros_like(run), run)
    sin, cos = longitude.sin(), longitude.cos()
    # The origin moves as the columns cross a Gaussian, which shears it. That fades where it would span the pole.
    sideways = [cos * axis[0] - sin * axis[2] for axis in seen.axes]
    shear = eye * run / (run * run + dot(sideways, sideways) + 1e-30)
    axes: list[Columns] = [
        [a + shear * east * sin, b, c + shear * east * cos] for (a, b, c), east in zip(seen.axes, sideways, strict=True)
    ]
    return _tangent(replace(seen, position=[run * sin, y, run * cos], axes=axes), bounds.Viewport.cone)


_LENSES = {"pinhole": _pinhole, "equirectangular": _panorama, "hemisphere": _hemisphere, "fisheye": _fisheye}
