"""What fitting consumes: posed pictures, and perhaps points."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from splatcore.camera import Camera


@dataclass(frozen=True, eq=False)
class Photo:
    """One camera's RGB picture at one moment. Pixels where `mask` is False are ignored."""

    camera: Camera
    pixels: UInt8[np.ndarray, "height width 3"]
    mask: Bool[np.ndarray, "height width"] | None = None

    def shrunk(self, factor: float) -> Photo:
        """The photo with each side divided by `factor`. A pixel that was partly masked is masked."""
        if factor <= 1:
            return self
        size = (max(1, round(self.camera.lens.width / factor)), max(1, round(self.camera.lens.height / factor)))
        pixels = cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA)
        mask = None
        if self.mask is not None:
            mask = cv2.resize((~self.mask).astype(np.float32), size, interpolation=cv2.INTER_AREA) == 0
        return Photo(self.camera.resized(*size), pixels, mask)


@dataclass(frozen=True, eq=False)
class Points:
    """A point cloud in the capture's world, with RGB colours from 0 to 1."""

    positions: Float[np.ndarray, "n 3"]
    colours: Float[np.ndarray, "n 3"]
