"""One recording that a camera split into several files, as a GoPro does every 4 GB."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from jaxtyping import UInt8

from dataparsers.media.pixels import Pixels
from dataparsers.media.video import Video
from splatcore.errors import InputError


class Chapters:
    """Videos that play end to end. The first gives the path, the size, the rate and the start time."""

    def __init__(self, videos: Sequence[Video]) -> None:
        first = videos[0]
        for video in videos:
            if video.size != first.size or not math.isclose(video.fps, first.fps, rel_tol=1e-4):
                raise InputError(f"{video.path}: its size or frame rate differs from its chapter {first.path.name}'s")
        self.path, self.size, self.fps, self.start_time = first.path, first.size, first.fps, first.start_time
        self.orientation, self.upright = first.orientation, first.upright
        self.files = tuple(video.path for video in videos)
        *self._starts, self.frame_count = accumulate((video.frame_count for video in videos), initial=0)
        self.videos, self._playing = tuple(videos), first

    def variants(self, stored: bool) -> list[Chapters]:
        return [Chapters(videos) for videos in zip(*(video.variants(stored) for video in self.videos), strict=False)]

    def frame_name(self, frame: int) -> str:
        return self.videos[0].frame_name(frame)

    def read(self, position: float) -> Pixels:
        video, within = self._chapter(position)
        return video.read(within)

    def preview(self, position: float, size: tuple[int, int]) -> UInt8[np.ndarray, "height width 3"]:
        video, within = self._chapter(position)
        return video.preview(within, size)

    def dropouts(self, most_bytes: float) -> list[float] | None:
        found = [video.dropouts(most_bytes / len(self.videos)) for video in self.videos]
        places = [start + place for start, own in zip(self._starts, found, strict=True) for place in own or ()]
        return None if None in found else places

    def close(self) -> None:
        for video in self.videos:
            video.close()

    def _chapter(self, position: float) -> tuple[Video, float]:
        """Return the video that holds a position, and the position in it. Only one keeps its decoder open."""
        index = max(0, bisect_right(self._starts, math.ceil(position - 0.5)) - 1)
        before, self._playing = self._playing, self.videos[index]
        if before is not self.videos[index]:
            before.close()
        return self.videos[index], position - self._starts[index]
