"""What fitting consumes: posed pictures, and perhaps points."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from splatcore.cameras.camera import Camera
from splatcore.errors import InputError

Image = UInt8[np.ndarray, "height width 3"]
Mask = Bool[np.ndarray, "height width"]

SOLID, EMPTY = 128, 8  # alpha, of 255: from which a pixel shows a surface, and up to which it shows nothing
OUTLINE = 0.25  # of white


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
    alpha: UInt8[np.ndarray, "height width"] | None = None
    """Where it is 0, the scene is empty. `pixels` are multiplied by it already, so they show the scene on black."""
    loose: bool = False
    """Whether `alpha` is only the most that it can be."""

    @staticmethod
    def blank(camera: Camera) -> Photo:
        """Return the absent photo that stands for a picture that is missing or unusable."""
        shape = camera.lens.height, camera.lens.width
        return Photo(camera, np.zeros((*shape, 3), np.uint8), np.zeros(shape, bool))

    @cached_property
    def absent(self) -> bool:
        """Whether no pixel counts."""
        return self.mask is not None and not self.mask.any()

    @property
    def surfaces(self) -> Mask | None:
        """The pixels that count and that show something, or None if all do."""
        if self.alpha is None:
            return self.mask
        return self.alpha > EMPTY if self.mask is None else self.mask & (self.alpha > EMPTY)

    @property
    def empty(self) -> Mask | None:
        """The pixels that count and that show nothing, or None if there is no alpha."""
        if self.alpha is None:
            return None
        return self.alpha <= EMPTY if self.mask is None else self.mask & (self.alpha <= EMPTY)

    @property
    def outlined(self) -> Image:
        """The pixels for comparing pictures with each other: lifted by alpha, so that black differs from empty."""
        if self.alpha is None:
            return self.pixels
        return cv2.addWeighted(self.pixels, 1 - OUTLINE, cv2.cvtColor(self.alpha, cv2.COLOR_GRAY2RGB), OUTLINE, 0)

    def within(self, most: float) -> Photo:
        """Return the photo shrunk to about this many pixels, if it has more."""
        whole = (self.camera.lens.width, self.camera.lens.height)
        if (size := size_within(whole, most)) == whole:
            return self
        pixels = cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA)
        mask = None if self.mask is None else resize_mask(self.mask, *size)
        depth = None if self.depth is None else cv2.resize(self.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        alpha = None if self.alpha is None else cv2.resize(self.alpha, size, interpolation=cv2.INTER_AREA)
        return Photo(self.camera.resized(*size), pixels, mask, depth, alpha, self.loose)


def present(photos: Sequence[Photo]) -> list[int]:
    """Return the numbers of the photos that are not absent. A fit cannot start without any."""
    if numbers := [index for index, photo in enumerate(photos) if not photo.absent]:
        return numbers
    raise InputError("Every training picture of the first frame is missing, damaged or wholly masked.")


@dataclass(frozen=True, eq=False)
class Points:
    """A point cloud in the capture's world, with RGB colours from 0 to 1."""

    positions: Float[np.ndarray, "n 3"]
    colours: Float[np.ndarray, "n 3"]
