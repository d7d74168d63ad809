"""The one camera convention inside the project.

Axes are OpenCV's: x right, y down, z forward. Pixel (i, j) has its centre at (i + ½, j + ½).
A pinhole pixel's ray is ((i + ½ − cx) / fx, (j + ½ − cy) / fy, 1). A panorama's pixel lies at
longitude (i + ½ − cx) / fx and latitude (j + ½ − cy) / fy, so its focal lengths are in pixels per
radian, and its ray is (cos lat · sin lon, sin lat, cos lat · cos lon).

Two more lenses are only rendered, never captured. A hemisphere is the front half of a panorama. A
fisheye's pixel lies as many radians from the axis as it is focal lengths from the centre, up to π.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.backend import upload
from splatcore.columns import Columns, atan2, dot, map_rows
from splatcore.constants import BLUR

CameraModel = Literal["pinhole", "equirectangular", "hemisphere", "fisheye"]
FLIP_GL = np.diag([1.0, -1.0, -1.0])  # turns OpenGL's camera axes into OpenCV's, and back


@dataclass(frozen=True)
class Lens:
    """How pixels map to rays in the camera's own frame."""

    model: CameraModel
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @staticmethod
    def panorama(width: int, height: int) -> Lens:
        """The whole sphere, at any aspect ratio."""
        return Lens("equirectangular", width, height, width / math.tau, height / math.pi, width / 2, height / 2)

    @staticmethod
    def hemisphere(width: int, height: int) -> Lens:
        return replace(Lens.panorama(width, height), model="hemisphere", fx=width / math.pi)

    @property
    def planar(self) -> bool:
        return self.model == "pinhole"

    @property
    def separable(self) -> bool:
        """Whether a ray's longitude depends on its column alone."""
        return self.model != "fisheye"

    @property
    def panoramic(self) -> bool:
        return self.model == "equirectangular"

    def resized(self, width: int, height: int) -> Lens:
        """The same field of view on another pixel grid."""
        x, y = width / self.width, height / self.height
        return Lens(self.model, width, height, self.fx * x, self.fy * y, self.cx * x, self.cy * y)

    def rays(self, pixels: Float[Tensor, "... 2"]) -> Float[Tensor, "... 3"]:
        """Rays through pixel coordinates, scaled so that ray × depth is the point."""
        x, y = (pixels[..., 0] - self.cx) / self.fx, (pixels[..., 1] - self.cy) / self.fy
        if self.planar:
            return torch.stack([x, y, torch.ones_like(x)], -1)
        if self.separable:
            return torch.stack([y.cos() * x.sin(), y.sin(), y.cos() * x.cos()], -1)
        angle = torch.hypot(x, y).clamp(1e-20, math.pi)
        shrink = angle.sin() / angle
        return torch.stack([x * shrink, y * shrink, angle.cos()], -1)

    def pixel_centres(self) -> Float[Tensor, "height width 2"]:
        columns, rows = torch.arange(self.width) + 0.5, torch.arange(self.height) + 0.5
        return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)

    def area_weights(self) -> Float[Tensor, "height width"]:
        """cos(latitude) for a panorama, which is each pixel's share of the sphere, and 1 for a pinhole."""
        latitude = (torch.arange(self.height) + 0.5 - self.cy) / self.fy * self.panoramic
        return latitude.cos()[:, None].expand(self.height, self.width)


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
        """The inverse of `project`."""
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


def common_up(cameras: Sequence[Camera]) -> Float[np.ndarray, "3"]:
    """The cameras' mean up direction, or the first one's if they cancel out."""
    mean = np.mean([camera.up for camera in cameras], 0)
    length = np.linalg.norm(mean)
    return mean / length if length > 1e-3 else cameras[0].up


def upright_axes(cameras: Sequence[Camera]) -> Float[np.ndarray, "3 3"]:
    """Right-handed rows (right, ahead, up) that follow the cameras, so nothing depends on the world's own axes."""
    up = common_up(cameras)
    hints = (np.mean([camera.forward for camera in cameras], 0), cameras[0].forward, cameras[0].up)
    right = next(side for hint in hints if np.linalg.norm(side := np.cross(hint, up)) > 1e-3)
    right = right / np.linalg.norm(right)
    return np.stack([right, np.cross(up, right), up])
