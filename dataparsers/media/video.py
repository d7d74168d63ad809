"""Frames straight from a video file, chosen by their timestamps: fast in order, exact in any order."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from pathlib import Path
from threading import Lock

import av
import numpy as np
from jaxtyping import UInt8

from dataparsers.files.limits import check_pixels
from dataparsers.files.paths import reading
from dataparsers.media.colour import frame_pixels
from dataparsers.media.decoder import Decoded, decode
from dataparsers.media.orientation import AS_STORED, Orientation
from dataparsers.media.pixels import AbsentPicture, Pixels, on_black
from dataparsers.media.timeline import all_stamps, is_counted, read_timeline, stated_seconds, timestamps

SEEK_BEYOND = 120  # frames; nearer ones are reached by decoding on
SNAP = 0.25  # frames; a picture this close is taken without decoding the next
TIE = 1e-3  # frames; makes a position halfway between two pictures always take the earlier
DROPOUT = 3.5  # frames between two pictures. Less is a variable rate, for which the nearest picture serves.

Timed = tuple[float, Decoded]
"""A picture and its position: the time since the first picture, in frames at the video's rate."""


@dataclass(eq=False)
class Playhead:
    """An open decoder and the last two pictures that it gave. A copy starts closed."""

    lock: Lock = field(default_factory=Lock)
    pictures: Iterator[Timed] | None = None
    held: list[Timed] = field(default_factory=list)

    def __reduce__(self) -> tuple[type[Playhead], tuple[()]]:
        return Playhead, ()


class Video:
    """A video file, upright and at a constant rate. Opening it decodes only its start."""

    def __init__(self, path: Path) -> None:
        self.path, self.files, self.upright, self._playhead = path, (path,), True, Playhead()
        with reading(path, av.FFmpegError), av.open(path) as container:
            if not container.streams.video or container.streams.video[0].cctx is None:
                raise ValueError("the file holds no video that can be decoded")
            stream = container.streams.video[0]
            check_pixels(path, stream.cctx.width, stream.cctx.height)
            self._counted, self._tick = is_counted(container), float(stream.time_base or 1)
            first, stamp = next(decode(path, None), None), next(timestamps(container), None)
            if first is None or stamp is None:
                raise ValueError("the video has no frames with timestamps")
            self._origin = stamp if self._counted or first.frame.pts is None or first.spoilt else first.frame.pts
            self._stored_size = (first.frame.width, first.frame.height)
            self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
            matrix = first.frame.side_data.get("DISPLAYMATRIX")
            self.orientation = Orientation.of_matrix(np.frombuffer(matrix, np.int32).tolist()) if matrix else AS_STORED
            self._interlaced = stream.cctx.field_order > 1
            self._read_times(container)

    def _read_times(self, container: av.container.InputContainer) -> None:
        timeline = read_timeline(container, self._origin)
        self.fps = timeline.fps
        if self._interlaced and not self._counted:
            # AVCHD gives each field a packet and a timestamp of its own.
            steps = np.diff([self._position(picture.frame.pts or 0) for picture in islice(decode(self.path, None), 4)])
            self.fps /= 2 if len(steps) and round(steps.min()) == 2 else 1
        if timeline.last is not None:
            self.frame_count = math.floor(self._position(timeline.last) + 0.5 - TIE) + 1
        elif seconds := stated_seconds(container):
            self.frame_count = max(1, round(seconds * self.fps))
        else:
            raise ValueError("the video's length cannot be read")

    @property
    def size(self) -> tuple[int, int]:
        return self._turn.size(self._stored_size)

    @property
    def start_time(self) -> float:
        """When the first picture shows, in seconds on the clock that the file's sound shares."""
        return self._origin * self._tick

    def variants(self, stored: bool) -> list[Video]:
        """Upright comes first whatever `stored` says, since tools are given frames that FFmpeg has turned. Pixels that
        are not square may also have been stretched.
        """
        width, height = self._stored_size
        found = []
        for size in dict.fromkeys([(width, height), (round(width * self._pixel_aspect), height)]):
            for upright in (True, False):
                found.append(variant := copy(self))
                variant.upright, variant._stored_size = upright, size
                variant._pixel_aspect = self._pixel_aspect if size[0] == width else 1
        return found

    def frame_name(self, frame: int) -> str:
        return f"{frame:06d}"

    def read(self, position: float) -> Pixels:
        return self._pixels(position, self.size, exact=True)

    def preview(self, position: float, size: tuple[int, int]) -> UInt8[np.ndarray, "height width 3"]:
        return on_black(self._pixels(position, size, exact=False))

    def dropouts(self, most_bytes: float) -> list[float] | None:
        """Return a position in each gap of the timestamps, or None if finding them takes more than so many bytes."""
        with reading(self.path, av.FFmpegError), av.open(self.path) as container:
            if (stamps := all_stamps(container, most_bytes)) is None:
                return None
        return [(a + b) / 2 for a, b in pairwise(map(self._position, stamps.tolist())) if b - a > DROPOUT]

    def close(self) -> None:
        with self._playhead.lock:
            self._playhead.pictures, self._playhead.held = None, []

    @property
    def _turn(self) -> Orientation:
        return self.orientation if self.upright else AS_STORED

    def _position(self, stamp: int) -> float:
        return (stamp - self._origin) * self._tick * self.fps

    def _pixels(self, position: float, size: tuple[int, int], exact: bool) -> Pixels:
        position = max(position, 0)
        failure = f"frame {round(position)} cannot be decoded: the file is damaged or cut"
        with self._playhead.lock, reading(self.path):
            try:
                held = self._around(position)
            except (av.FFmpegError, EOFError) as error:
                raise ValueError(failure) from error
            time, picture = min(held, key=lambda timed: abs(timed[0] - position + TIE))
            between = abs(time - position) > 0.5 + TIE
            if exact and between and held[-1][0] - held[0][0] > DROPOUT:
                lost = f"frames {round(held[0][0]) + 1} to {round(held[-1][0]) - 1}"
                raise AbsentPicture(f"{self.path}: {lost} are missing or damaged")
            if exact and (picture.spoilt or (between and held[-1][1].spoilt)):
                raise AbsentPicture(f"{self.path}: {failure}", f"{self.path}: some frames are damaged")
            return self._turn.apply(frame_pixels(picture.frame, self._turn.size(size), exact))

    def _around(self, position: float) -> list[Timed]:
        """Return the pictures on either side of a position, or the one that is at it."""
        head = self._playhead
        # Taken from the playhead while in use, so that a decoder that fails is not used again.
        pictures, held, head.pictures = head.pictures, head.held, None
        reach = math.inf if self._counted else SEEK_BEYOND
        if pictures is None or not held[0][0] - SNAP <= position <= held[-1][0] + reach:
            # Deinterlacing takes lines from the frame before.
            pictures, held = self._decode_from(position - 2 * self._interlaced), []
        while not held or held[-1][0] < position - SNAP:
            if (following := next(pictures, None)) is None:
                if not held or round(held[-1][0]) < self.frame_count - 1:
                    raise EOFError
                break
            held = [*held[-1:], following]
        head.pictures, head.held = pictures, held
        return held

    def _decode_from(self, position: float) -> Iterator[Timed]:
        """Pictures from one at or before `position`. A seek can land late, where frames are reordered."""
        margin = 0.0
        while position - margin >= 1 and not self._counted:
            pictures = decode(self.path, self._origin + round((position - margin) / self.fps / self._tick))
            first = next(pictures, None)
            if first and self._position(first.frame.pts or 0) <= position + SNAP:
                break
            margin = max(8, 4 * margin)
        else:
            pictures, first = decode(self.path, None), None
        # The generator must not refer to this video: a cycle would keep a dropped video's decoder open.
        origin, step, counted = self._origin, self._tick * self.fps, self._counted
        return (
            (index if counted else ((picture.frame.pts or 0) - origin) * step, picture)
            for index, picture in enumerate(chain([first] if first else [], pictures))
        )
