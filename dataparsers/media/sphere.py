"""A cropped panorama, put back in its place on the sphere by its Photo Sphere metadata (XMP GPano)."""

import re
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, UInt8

from dataparsers.files.limits import check_pixels
from dataparsers.media.images import ImageSequence, same_aspect
from dataparsers.media.pixels import Pixels, resized
from splatcore.cameras.photo import resize_mask

# XMP writes a property either as an attribute or as an element.
PROPERTY = rb"""GPano:%b(?:\s*=\s*["']|>)\s*(-?\d{1,9})"""
PROPERTIES = (
    b"FullPanoWidthPixels",
    b"FullPanoHeightPixels",
    b"CroppedAreaLeftPixels",
    b"CroppedAreaTopPixels",
    b"CroppedAreaImageWidthPixels",
    b"CroppedAreaImageHeightPixels",
)


@dataclass(frozen=True)
class Crop:
    """Where a picture lies in the whole panorama, in the picture's own pixels."""

    whole: tuple[int, int]
    left: int
    top: int
    size: tuple[int, int]

    @staticmethod
    def of(images: ImageSequence) -> Crop | None:
        """Read the metadata. It holds for a picture that was scaled since, but not for one that was cropped again."""
        found = [re.search(PROPERTY % name, images.header.xmp) for name in PROPERTIES]
        numbers = [int(match[1]) for match in found if match]
        if len(numbers) < len(PROPERTIES):
            return None
        whole_width, whole_height, left, top, width, height = numbers
        inside = 0 < width <= whole_width and height > 0 and 0 <= top <= whole_height - height
        if not (inside and same_aspect(images.size, (width, height))):
            return None
        across, down = images.size[0] / width, images.size[1] / height
        whole = round(whole_width * across), round(whole_height * down)
        check_pixels(images.path, *whole)
        return Crop(whole, round(left * across), min(round(top * down), whole[1] - images.size[1]), images.size)

    def padded(self, part: np.ndarray) -> np.ndarray:
        """Surround an array of the picture's size with zeros. A crop may cross the seam."""
        whole = np.zeros((self.whole[1], self.whole[0], *part.shape[2:]), part.dtype)
        whole[self.top : self.top + self.size[1], : self.size[0]] = part
        return np.roll(whole, self.left, axis=1) if self.left else whole

    def mask(self, width: int, height: int) -> Bool[np.ndarray, "height width"]:
        """Return the pixels that the picture covers, in a whole panorama of this size."""
        return resize_mask(self.padded(np.ones(self.size[::-1], bool)), width, height)


class PaddedPanorama:
    """Cropped pictures as whole panoramas, which are black outside the crop."""

    def __init__(self, images: ImageSequence, crop: Crop) -> None:
        self.images, self.crop, self.size = images, crop, crop.whole
        self.path, self.files, self.frame_count, self.fps = images.path, images.files, images.frame_count, images.fps
        self.orientation, self.upright = images.orientation, images.upright

    def variants(self, stored: bool) -> list[PaddedPanorama]:
        return [self]

    def frame_name(self, frame: int) -> str:
        return self.images.frame_name(frame)

    def read(self, position: float) -> Pixels:
        return self.crop.padded(resized(self.images.read(position), self.crop.size))

    def preview(self, position: float, size: tuple[int, int]) -> UInt8[np.ndarray, "height width 3"]:
        return resized(self.crop.padded(self.images.preview(position, self.crop.size)), size)

    def close(self) -> None:
        """No file stays open."""
