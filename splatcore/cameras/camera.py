"""A lens with a pose. Cameras have OpenCV's axes throughout the project: x right, y down, z forward."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float
from torch import Tensor

from splatcore.cameras.lens import Lens
from splatcore.kernels.backend import upload
from splatcore.kernels.columns import Columns, atan2, dot, map_rows
from splatcore.kernels.constants import BLUR

FLIP_GL = np.diag([1.0, -1.0, -1.0])  # turns OpenGL's camera axes into OpenCV's, and back


@dataclass(frozen=True, eq=False)
class Camera:
    """A lens with a pose: x_camera = rotation · x_world + translation."""

    lens: Lens
    rotation: Float[np.ndarray, "3 3"]
    translation: Float[np.ndarray, "3"]
    eye: float = 0.0
    """For rendering a stereo panorama: how far to the right of the centre each column's rays start."""
    blur: float = BLUR
    """For any lens but the pinhole, which always has 3DGS's own."""

    @property
    def centre(self) -> Float[np.ndarray, "3"]:
        return -self.rotation.T @ self.translation

    @property
    def forward(self) -> Float[np.ndarray, "3"]:
        return self.rotation[2]

    @property
    def up(self) -> Float[np.ndarray, "3"]:
        return -self.rotation[1]

    def resized(self, width: int, height: int) -> Camera:
        return replace(self, lens=self.lens.resized(width, height))

    def project(self, points: Float[Tensor, "... 3"]) -> tuple[Float[Tensor, "... 2"], Float[Tensor, "..."]]:
        """Pixel coordinates and depth: z for a pinhole (negative behind it), distance for the others."""
        lens = self.lens
        uniforms = [*self.rotation.flat, *self.translation, lens.fx, lens.fy, lens.cx, lens.cy]
        function = _pinhole_pixels if lens.planar else _panorama_pixels if lens.separable else _fisheye_pixels
        pixels, depth = map_rows(function, points.reshape(-1, 3), uniforms=uniforms)
        return pixels.view(*points.shape[:-1], 2), depth.view(points.shape[:-1])

    def unproject(self, pixels: Float[Tensor, "... 2"], depth: Float[Tensor, "..."]) -> Float[Tensor, "... 3"]:
        """Return the points in the world at these pixels and depths. It is the inverse of `project`."""
        rays = self.lens.rays(pixels) @ upload(self.rotation, pixels)
        return rays * depth[..., None] + upload(self.centre, pixels)


def _local(point: Columns, uniforms: Columns) -> Columns:
    return [dot(uniforms[3 * axis : 3 * axis + 3], point) + uniforms[9 + axis] for axis in range(3)]


def _on_grid(u: Tensor, v: Tensor, depth: Tensor, uniforms: Columns) -> list[Columns]:
    fx, fy, cx, cy = uniforms[12:]
    return [[u * fx + cx, v * fy + cy], [depth]]


def _pinhole_pixels(point: Columns, uniforms: Columns) -> list[Columns]:
    x, y, z = _local(point, uniforms)
    ahead = z.clamp(min=1e-20)
    return _on_grid(x / ahead, y / ahead, z, uniforms)


def _panorama_pixels(point: Columns, uniforms: Columns) -> list[Columns]:
    x, y, z = _local(point, uniforms)
    level = x * x + z * z
    return _on_grid(atan2(x, z), atan2(y, level.sqrt()), (level + y * y).sqrt(), uniforms)


def _fisheye_pixels(point: Columns, uniforms: Columns) -> list[Columns]:
    x, y, z = _local(point, uniforms)
    side = (x * x + y * y + 1e-30).sqrt()
    stretch = atan2(side, z) / side
    return _on_grid(x * stretch, y * stretch, (side * side + z * z).sqrt(), uniforms)
