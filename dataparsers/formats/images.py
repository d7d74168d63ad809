"""Still images, and sequences of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Shaped, UInt8
from PIL import Image

from dataparsers.formats.files import reading
from splatcore.errors import InputError

# Width and height are rounded apart when pictures are reduced, so shapes agree only roughly.
ASPECT_TOLERANCE = 0.01


def image_size(path: Path) -> tuple[int, int]:
    """Width and height, from the header alone."""
    with reading(path, Image.DecompressionBombError), Image.open(path) as image:
        return image.size


def decode_image(path: Path, flags: int) -> Shaped[np.ndarray, "height width ..."]:
    # Poses describe the pixels as stored, so the EXIF orientation must not turn them.
    with reading(path, cv2.error):
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
        if pixels is None:
            raise ValueError("the image cannot be decoded")
        return pixels


def check_aspect(path: Path, size: tuple[int, int], expected: tuple[int, int], reference: str) -> None:
    """Refuse a picture that is not `expected` at another scale: it was cropped or turned."""
    if abs(size[0] * expected[1] / (size[1] * expected[0]) - 1) > max(ASPECT_TOLERANCE, 1 / min(*size, *expected)):
        raise InputError(
            f"{path}: {size[0]}×{size[1]} has another aspect ratio than {reference}, {expected[0]}×{expected[1]}"
        )


@dataclass(frozen=True)
class ImageSequence:
    """One image file for each frame. A still is a sequence of one."""

    files: tuple[Path, ...]
    fps: float | None = None

    def __post_init__(self) -> None:
        for file in self.files:
            with reading(file):
                file.stat()

    @property
    def path(self) -> Path:
        return self.files[0]

    @property
    def frame_count(self) -> int:
        return len(self.files)

    @cached_property
    def size(self) -> tuple[int, int]:
        return image_size(self.path)

    def frame_name(self, frame: int) -> str:
        return self.files[frame].stem

    def read(self, frame: int) -> UInt8[np.ndarray, "height width 3"]:
        pixels = decode_image(self.files[frame], cv2.IMREAD_COLOR)
        check_aspect(self.files[frame], (pixels.shape[1], pixels.shape[0]), self.size, "the first frame")
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
