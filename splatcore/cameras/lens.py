"""How pixels map to rays in a camera's own frame.

Axes are OpenCV's: x right, y down, z forward. Pixel (i, j) has its centre at (i + ½, j + ½).
A pinhole pixel's ray is ((i + ½ − cx) / fx, (j + ½ − cy) / fy, 1). A panorama's pixel lies at
longitude (i + ½ − cx) / fx and latitude (j + ½ − cy) / fy, so its focal lengths are in pixels per
radian, and its ray is (cos lat · sin lon, sin lat, cos lat · cos lon).

Two more lenses are only rendered, never captured. A hemisphere is the front half of a panorama. A
fisheye's pixel lies as many radians from the axis as it is focal lengths from the centre, up to π.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor

CameraModel = Literal["pinhole", "equirectangular", "hemisphere", "fisheye"]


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
