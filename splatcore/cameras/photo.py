"""What fitting consumes: posed pictures, and perhaps points."""

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from splatcore.cameras.camera import Camera

Image = UInt8[np.ndarray, "height width 3"]
Mask = Bool[np.ndarray, "height width"]


def size_within(size: tuple[int, int], pixels: float) -> tuple[int, int]:
    """A size of the same shape with at most about this many pixels."""
    scale = min(1.0, (pixels / (size[0] * size[1])) ** 0.5)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize_mask(mask: Bool[np.ndarray, "_ _"], width: int, height: int) -> Bool[np.ndarray, "height width"]:
    """Resize a mask, so that a pixel which was partly masked is masked."""
    return cv2.resize((~mask).astype(np.float32), (width, height), interpolation=cv2.INTER_AREA) == 0


@dataclass(frozen=True, eq=False)
class Photo:
    """One camera's RGB picture at one moment. Pixels where `mask` is False are ignored."""

    camera: Camera
    pixels: UInt8[np.ndarray, "height width 3"]
    mask: Bool[np.ndarray, "height width"] | None = None
    depth: Float[np.ndarray, "height width"] | None = None
    """Float32, as `Camera.project` measures it, in world units. It is 0 where unknown."""

    def within(self, most: float) -> Photo:
        """Return the photo shrunk to about this many pixels, if it has more."""
        whole = (self.camera.lens.width, self.camera.lens.height)
        if (size := size_within(whole, most)) == whole:
            return self
        pixels = cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA)
        mask = None if self.mask is None else resize_mask(self.mask, *size)
        depth = None if self.depth is None else cv2.resize(self.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return Photo(self.camera.resized(*size), pixels, mask, depth)


@dataclass(frozen=True, eq=False)
class Points:
    """A point cloud in the capture's world, with RGB colours from 0 to 1."""

    positions: Float[np.ndarray, "n 3"]
    colours: Float[np.ndarray, "n 3"]
