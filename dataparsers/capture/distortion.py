"""Lens distortion, removed as pictures load so that everything later sees a pinhole."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from jaxtyping import Bool, Float32, UInt8
from numpy.typing import ArrayLike

from splatcore.cameras.lens import Lens

# The order in which OpenCV takes each model's coefficients.
RADIAL_TANGENTIAL = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
FISHEYE = ("k1", "k2", "k3", "k4")


@dataclass(frozen=True)
class Distortion:
    """OpenCV's radial and tangential model, or its equidistant fisheye."""

    fisheye: bool
    coefficients: tuple[float, ...]

    @staticmethod
    def named(values: Mapping[str, float], *, fisheye: bool) -> Distortion | None:
        """Read coefficients that are named as in OpenCV, where absent ones are zero.

        Returns None for a true pinhole.
        """
        coefficients = tuple(float(values.get(name, 0)) for name in (FISHEYE if fisheye else RADIAL_TANGENTIAL))
        return Distortion(fisheye, coefficients) if fisheye or any(coefficients) else None

    @staticmethod
    def listed(values: ArrayLike, *, fisheye: bool = False) -> Distortion | None:
        """Read coefficients that are in OpenCV's order."""
        numbers, names = np.ravel(np.array(values, float)), FISHEYE if fisheye else RADIAL_TANGENTIAL
        if numbers[len(names) :].any():
            raise ValueError(f"only the distortion terms {', '.join(names)} are supported")
        return Distortion.named(dict(zip(names, numbers, strict=False)), fisheye=fisheye)

    def remover(self, lens: Lens) -> Callable[[np.ndarray], np.ndarray]:
        """A function that undistorts pictures. It holds its tables in fixed point, at 6 bytes a pixel."""
        whole, fraction = cv2.convertMaps(*self._sources(lens), cv2.CV_16SC2)
        return partial(_remap, whole, fraction)

    def undistort_depth(self, depth: Float32[np.ndarray, "height width"], lens: Lens) -> np.ndarray:
        """Undistort by the nearest pixel, since blending would invent surfaces across edges. Pixels with no source get
        0.
        """
        return cv2.remap(depth, *self._sources(lens), cv2.INTER_NEAREST)

    def undistort_mask(self, mask: Bool[np.ndarray, "height width"], lens: Lens) -> Bool[np.ndarray, "height width"]:
        """The pinhole pixels whose source lies inside the picture and is not masked."""
        x, y = self._sources(lens)
        hidden = cv2.remap((~mask).astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) > 0
        inside = (x >= -0.5) & (x <= lens.width - 0.5) & (y >= -0.5) & (y <= lens.height - 0.5)
        # Beyond the field that it was fitted to, the polynomial folds back and shows the picture a second time.
        folded = (np.diff(x, axis=1, append=np.inf) <= 0) | (np.diff(y, axis=0, append=np.inf) <= 0)
        radius = lens.rays(lens.pixel_centres()).norm(dim=-1).numpy()
        return inside & ~hidden & (radius < radius[folded].min(initial=np.inf))

    def _sources(self, lens: Lens) -> tuple[Float32[np.ndarray, "height width"], Float32[np.ndarray, "height width"]]:
        """The column and row of the distorted picture that each pinhole pixel shows."""
        # OpenCV puts pixel centres at whole numbers.
        matrix = np.array([[lens.fx, 0, lens.cx - 0.5], [0, lens.fy, lens.cy - 0.5], [0, 0, 1]])
        build = cv2.fisheye.initUndistortRectifyMap if self.fisheye else cv2.initUndistortRectifyMap
        return build(matrix, np.array(self.coefficients), np.eye(3), matrix, (lens.width, lens.height), cv2.CV_32FC1)


def _remap(whole: np.ndarray, fraction: np.ndarray, pixels: UInt8[np.ndarray, "height width 3"]) -> np.ndarray:
    return cv2.remap(pixels, whole, fraction, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
