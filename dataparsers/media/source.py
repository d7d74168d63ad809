"""Where one camera's frames come from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from jaxtyping import UInt8

from dataparsers.files.paths import is_video
from dataparsers.media.chapters import Chapters
from dataparsers.media.images import ImageSequence
from dataparsers.media.orientation import Orientation
from dataparsers.media.pixels import Pixels
from dataparsers.media.video import Video

Film = Video | Chapters


class Media(Protocol):
    """A video, a sequence of images, or one image."""

    @property
    def path(self) -> Path:
        """The file that messages name."""

    @property
    def files(self) -> tuple[Path | None, ...]:
        """Every file that is read: a video, its chapters, or each frame's image, with None where one is missing."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    @property
    def frame_count(self) -> int: ...

    @property
    def fps(self) -> float | None: ...

    @property
    def orientation(self) -> Orientation:
        """How the metadata says to turn the stored picture."""

    @property
    def upright(self) -> bool:
        """Whether that is done."""

    def variants(self, stored: bool) -> Sequence[Media]:
        """The forms that a calibration may describe, likeliest first. `stored` says that its tool ignores EXIF."""

    def frame_name(self, frame: int) -> str: ...

    def read(self, position: float) -> Pixels:
        """The picture that is nearest to a time, which is given in frames. Raises AbsentPicture if that is lost."""

    def preview(self, position: float, size: tuple[int, int]) -> UInt8[np.ndarray, "height width 3"]:
        """The same picture on black and at a smaller size, quickly. For a lost one it is a neighbour, or black."""

    def close(self) -> None:
        """Free the decoder. Reading opens it again."""


def open_media(path: Path) -> Media:
    """Open an image or a video."""
    return Video(path) if is_video(path) else ImageSequence((path,))


def open_chapters(paths: Sequence[Path]) -> Film:
    """Open the video files of one recording, in the order in which they play."""
    videos = [Video(path) for path in paths]
    return Chapters(videos) if len(videos) > 1 else videos[0]
