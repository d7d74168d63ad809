"""Where one camera's frames come from."""

from pathlib import Path
from typing import Protocol

import numpy as np
from jaxtyping import UInt8

from dataparsers.files.paths import entries, is_image, is_video
from dataparsers.media.images import ImageSequence
from dataparsers.media.video import Video
from splatcore.errors import InputError


class Media(Protocol):
    """A video, a sequence of images, or one image."""

    @property
    def path(self) -> Path:
        """The file that messages name."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    @property
    def frame_count(self) -> int: ...

    @property
    def fps(self) -> float | None: ...

    def frame_name(self, frame: int) -> str: ...

    def read(self, position: float) -> UInt8[np.ndarray, "height width 3"]:
        """The RGB picture that is nearest to a time, which is given in frames."""

    def preview(self, position: float, size: tuple[int, int]) -> UInt8[np.ndarray, "height width 3"]:
        """The same picture at a smaller size, quickly rather than exactly."""

    def close(self) -> None:
        """Free the decoder. Reading opens it again."""


def open_media(path: Path) -> Media:
    """Open an image, a video or a folder of frames."""
    if path.is_dir():
        frames = tuple(filter(is_image, entries(path)))
        if not frames:
            raise InputError(f"{path}: the folder holds no images")
        return ImageSequence(frames)
    if is_video(path):
        return Video(path)
    return ImageSequence((path,))
