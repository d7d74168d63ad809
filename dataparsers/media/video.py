"""Frames straight from a video file, chosen by their timestamps: fast in order, exact in any order."""

import math
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from threading import Lock

import av
import numpy as np
from jaxtyping import UInt8

from dataparsers.files.limits import check_pixels
from dataparsers.files.paths import reading

# swscale's BILINEAR | FULL_CHR_H_INT | ACCURATE_RND. Its default path darkens by a level and repeats chroma.
EXACT_COLOUR = 0x2 | 0x2000 | 0x40000
PROBED_PACKETS = 24
PAST_THE_END = 10**6  # seconds
SEEK_BEYOND = 120  # frames; nearer ones are reached by decoding on
SNAP = 0.25  # frames; a picture this close is taken without decoding the next
TIE = 1e-3  # frames; makes a position halfway between two pictures always take the earlier

Timed = tuple[float, av.VideoFrame]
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
    """A video file, upright and at a constant rate. Opening it reads only its two ends."""

    def __init__(self, path: Path) -> None:
        self.path, self._playhead = path, Playhead()
        with reading(path, av.FFmpegError), av.open(path) as container:
            if not container.streams.video or container.streams.video[0].cctx is None:
                raise ValueError("the file holds no video that can be decoded")
            stream = container.streams.video[0]
            check_pixels(path, stream.cctx.width, stream.cctx.height)
            # AVI stores no presentation times, so reordered pictures can only be counted from the start.
            self._counted = container.format.name == "avi" and bool(stream.cctx.has_b_frames)
            self._tick = float(stream.time_base or 1)
            first, stamps = self._read_start(container)
            self._origin = stamps[0] if self._counted or first.pts is None else first.pts
            self._stored_size, self._turns = (first.width, first.height), round(first.rotation / 90) % 4
            self.fps = usual_rate(float(stream.guessed_rate or 0), np.diff(np.unique(stamps)) * self._tick)
            self.frame_count = self._count_frames(container)

    @property
    def size(self) -> tuple[int, int]:
        return self._stored_size[::-1] if self._turns % 2 else self._stored_size

    @property
    def start_time(self) -> float:
        """When the first picture shows, in seconds on the clock that the file's sound shares."""
        return self._origin * self._tick

    def as_stored(self) -> Video:
        """The same video with its rotation metadata ignored."""
        stored = copy(self)
        stored._turns = 0
        return stored

    def frame_name(self, frame: int) -> str:
        return f"{frame:06d}"

    def read(self, position: float) -> UInt8[np.ndarray, "height width 3"]:
        return self._pixels(position, self.size, EXACT_COLOUR)

    def preview(self, position: float, size: tuple[int, int]) -> UInt8[np.ndarray, "height width 3"]:
        return self._pixels(position, size, "AREA")

    def close(self) -> None:
        with self._playhead.lock:
            self._playhead.pictures, self._playhead.held = None, []

    def _stamp(self, packet: av.Packet) -> int | None:
        shown = packet.size and not packet.is_discard
        return (packet.dts if self._counted else packet.pts) if shown else None

    def _position(self, stamp: int) -> float:
        return (stamp - self._origin) * self._tick * self.fps

    def _read_start(self, container: av.container.InputContainer) -> tuple[av.VideoFrame, list[int]]:
        """The first picture, which alone tells the rotation, and the first timestamps."""
        stream, first, stamps = container.streams.video[0], None, []
        stream.cctx.thread_count = 1
        for packet in container.demux(stream):
            if (stamp := self._stamp(packet)) is not None:
                stamps.append(stamp)
            first = first or next(iter(stream.decode(packet)), None)
            if first and len(stamps) >= PROBED_PACKETS:
                break
        if not (first and stamps):
            raise ValueError("the video has no frames with timestamps")
        return first, stamps

    def _count_frames(self, container: av.container.InputContainer) -> int:
        """Count the frames by the last timestamp, since headers miscount trimmed files. The header serves if the end is
        damaged.
        """
        stream, stamps = container.streams.video[0], []
        with suppress(av.FFmpegError):
            container.seek(self._origin + round(PAST_THE_END / self._tick), stream=stream)
            stamps = [stamp for packet in container.demux(stream) if (stamp := self._stamp(packet)) is not None]
        if stamps:
            return round(self._position(max(stamps))) + 1
        seconds = stream.duration * self._tick if stream.duration else (container.duration or 0) / av.time_base
        if not seconds:
            raise ValueError("the video's length cannot be read")
        return max(1, round(seconds * self.fps))

    def _pixels(self, position: float, size: tuple[int, int], method: int | str) -> UInt8[np.ndarray, "height width 3"]:
        width, height = size[::-1] if self._turns % 2 else size
        with self._playhead.lock, reading(self.path):
            try:
                picture = self._nearest(max(position, 0))
            except (av.FFmpegError, EOFError) as error:
                raise ValueError(f"frame {round(position)} cannot be decoded: the file is damaged or cut") from error
            pixels = picture.to_ndarray(format="rgb24", width=width, height=height, interpolation=method)
        return np.ascontiguousarray(np.rot90(pixels, self._turns), np.uint8)

    def _nearest(self, position: float) -> av.VideoFrame:
        head = self._playhead
        # Taken from the playhead while in use, so that a decoder that fails is not used again.
        pictures, held, head.pictures = head.pictures, head.held, None
        reach = math.inf if self._counted else SEEK_BEYOND
        if pictures is None or not held[0][0] - SNAP <= position <= held[-1][0] + reach:
            pictures, held = self._decode_from(position), []
        while not held or held[-1][0] < position - SNAP:
            if (following := next(pictures, None)) is None:
                if not held or round(held[-1][0]) < self.frame_count - 1:
                    raise EOFError
                break
            held = [*held[-1:], following]
        picture = min(held, key=lambda timed: abs(timed[0] - position + TIE))[1]
        if picture.is_corrupt:
            raise EOFError
        head.pictures, head.held = pictures, held
        return picture

    def _decode_from(self, position: float) -> Iterator[Timed]:
        """Pictures from one at or before `position`. A seek can land late, where frames are reordered."""
        margin = 0.0
        while position - margin >= 1 and not self._counted:
            pictures = decode(self.path, self._origin + round((position - margin) / self.fps / self._tick))
            first = next(pictures, None)
            if first and self._position(first.pts or 0) <= position + SNAP:
                break
            margin = max(8, 4 * margin)
        else:
            pictures, first = decode(self.path, None), None
        # The generator must not refer to this video: a cycle would keep a dropped video's decoder open.
        origin, step, counted = self._origin, self._tick * self.fps, self._counted
        return (
            (index if counted else ((picture.pts or 0) - origin) * step, picture)
            for index, picture in enumerate(chain([first] if first else [], pictures))
        )


def usual_rate(stated: float, intervals: np.ndarray) -> float:
    """The stated rate, unless most frames come at another: for a variable rate, headers give a common multiple."""
    measured = 1 / float(np.median(intervals)) if len(intervals) else stated or 1
    return stated if math.isclose(stated, measured, rel_tol=0.15) else measured


def decode(path: Path, stamp: int | None) -> Iterator[av.VideoFrame]:
    with av.open(path) as container:
        stream = container.streams.video[0]
        # A rig keeps dozens of decoders open, and every decoder thread would hold frames of its own.
        stream.cctx.thread_count = 1
        if stamp is not None:
            container.seek(stamp, stream=stream)
        yield from container.decode(stream)
