"""Still images, and sequences of them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Shaped, UInt8
from PIL import Image

from dataparsers.files.limits import MAX_PIXELS, check_pixels
from dataparsers.files.paths import reading
from splatcore.errors import InputError

# Width and height are rounded apart when pictures are reduced, so shapes agree only roughly.
ASPECT_TOLERANCE = 0.01
REDUCTIONS = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


def image_size(path: Path) -> tuple[int, int]:
    """Width and height, from the header alone."""
    # Pillow warns of sizes that are within our own limit.
    quietly = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
    with reading(path), quietly:
        try:
            with Image.open(path) as image:
                check_pixels(path, *image.size)
                return image.size
        except Image.DecompressionBombError as error:
            raise ValueError(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels") from error


def decode_image(path: Path, flags: int) -> Shaped[np.ndarray, "height width ..."]:
    # Poses describe the pixels as stored, so the EXIF orientation must not turn them.
    with reading(path, cv2.error):
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
        if pixels is None:
            raise ValueError("the image cannot be decoded")
        return pixels


def same_aspect(size: tuple[int, int], other: tuple[int, int]) -> bool:
    tolerance = max(ASPECT_TOLERANCE, 1 / max(1, min(*size, *other)))
    return abs(size[0] * other[1] - size[1] * other[0]) <= tolerance * size[1] * other[0]


def check_aspect(path: Path, size: tuple[int, int], expected: tuple[int, int], reference: str) -> None:
    """Refuse a picture that is not `expected` at another scale: it was cropped or turned."""
    if not same_aspect(size, expected):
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

    def read(self, position: float) -> UInt8[np.ndarray, "height width 3"]:
        file = self.files[round(position)]
        pixels = decode_image(file, cv2.IMREAD_COLOR)
        check_aspect(file, (pixels.shape[1], pixels.shape[0]), self.size, "the first frame")
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)

    def preview(self, position: float, size: tuple[int, int]) -> UInt8[np.ndarray, "height width 3"]:
        file = self.files[round(position)]
        # JPEG decodes much faster at a fraction of its size.
        fractions = REDUCTIONS if file.suffix.lower() in (".jpg", ".jpeg") else {}
        flags = next((flag for by, flag in fractions.items() if by * size[0] <= self.size[0]), cv2.IMREAD_COLOR)
        return cv2.cvtColor(
            cv2.resize(decode_image(file, flags), size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB
        )

    def close(self) -> None:
        """No file stays open."""
