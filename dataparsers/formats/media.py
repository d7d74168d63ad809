"""Where one camera's frames come from."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

import numpy as np
from jaxtyping import UInt8

from dataparsers.formats.files import entries, is_image, is_video
from dataparsers.formats.images import ImageSequence
from splatcore.errors import InputError


class Media(Protocol):
    """A video, a sequence of images, or one image."""

    @property
    def path(self) -> Path:
        """The file that messages name."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as stored."""

    @property
    def frame_count(self) -> int: ...

    @property
    def fps(self) -> float | None: ...

    def frame_name(self, frame: int) -> str: ...

    def read(self, frame: int) -> UInt8[np.ndarray, "height width 3"]:
        """RGB pixels as stored."""


def open_media(path: Path) -> Media:
    """Open an image, a video or a folder of frames."""
    if path.is_dir():
        frames = tuple(filter(is_image, entries(path)))
        if not frames:
            raise InputError(f"{path}: the folder holds no images")
        return ImageSequence(frames)
    if is_video(path):
        from dataparsers.formats.video import Video

        return Video(path)
    return ImageSequence((path,))
