"""Still images, and sequences of them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from dataparsers.files.paths import reading
from dataparsers.media.header import Header, read_header
from dataparsers.media.orientation import AS_STORED, Orientation
from dataparsers.media.pixels import AbsentPicture, Pixels, on_black, resized
from dataparsers.media.stills import decode_image as decode_image
from dataparsers.media.stills import is_damaged, read_still
from splatcore.errors import InputError

# Width and height are rounded apart when pictures are reduced, so shapes agree only roughly.
ASPECT_TOLERANCE = 0.01


def image_size(path: Path) -> tuple[int, int]:
    """Width and height as stored, from the header alone."""
    return read_header(path).size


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

    files: tuple[Path | None, ...]
    """None stands for a frame whose file is missing. At least one must be a file."""
    fps: float | None = None
    upright: bool = True

    def __post_init__(self) -> None:
        for file in filter(None, self.files):
            with reading(file):
                file.stat()

    @property
    def path(self) -> Path:
        return next(filter(None, self.files))

    @property
    def frame_count(self) -> int:
        return len(self.files)

    @cached_property
    def header(self) -> Header:
        """That of the first file that has one."""
        for file in filter(None, self.files):
            with suppress(InputError):
                return read_header(file)
        return read_header(self.path)

    @property
    def orientation(self) -> Orientation:
        return self.header.orientation

    @property
    def size(self) -> tuple[int, int]:
        return self._turn(self.header).size(self.header.size)

    def variants(self, stored: bool) -> list[ImageSequence]:
        if self.orientation == AS_STORED and self.frame_count == 1:
            return [self]
        return [self if upright == self.upright else replace(self, upright=upright) for upright in (not stored, stored)]

    def frame_name(self, frame: int) -> str:
        """A frame that has no file is named after the nearest that has, as in `0002+1`."""
        nearest, file = self._nearest(frame)
        return file.stem if nearest == frame else f"{file.stem}{frame - nearest:+d}"

    def read(self, position: float) -> Pixels:
        if (file := self.files[round(position)]) is None:
            raise AbsentPicture(f"{self.path.parent}: frame {round(position)} has no file", summary="")
        pixels = self._decode(file)
        check_aspect(file, (pixels.shape[1], pixels.shape[0]), self.size, "the first frame")
        return pixels

    def preview(self, position: float, size: tuple[int, int]) -> UInt8[np.ndarray, "height width 3"]:
        try:
            return on_black(resized(self._decode(self._nearest(round(position))[1], size), size))
        except AbsentPicture:
            return np.zeros((size[1], size[0], 3), np.uint8)

    def close(self) -> None:
        """No file stays open."""

    def _nearest(self, frame: int) -> tuple[int, Path]:
        if file := self.files[frame]:
            return frame, file
        return min(((index, file) for index, file in enumerate(self.files) if file), key=lambda at: abs(at[0] - frame))

    def _turn(self, header: Header) -> Orientation:
        if not self.upright:
            return AS_STORED
        # A camera that looks straight down cannot tell which way up it is, and changes its mind between frames.
        wavers = header.size == self.header.size and header.orientation.transposed != self.orientation.transposed
        return self.orientation if wavers else header.orientation

    def _decode(self, file: Path, size: tuple[int, int] | None = None) -> Pixels:
        with reading(file):
            file.open("rb").close()  # A file that has gone, or may not be read, is not a damaged picture.
        try:
            header = read_header(file)
            if is_damaged(file, header):
                raise InputError(f"{file}: the image is damaged")
            turn = self._turn(header)
            return turn.apply(read_still(file, header, size and turn.size(size)[0]))
        except InputError as error:
            raise AbsentPicture(str(error)) from error
