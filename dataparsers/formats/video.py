"""Frames straight from a video file: fast in order, exact in any order."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

import av
import numpy as np
from jaxtyping import UInt8

from dataparsers.formats.files import reading

# swscale's BILINEAR | FULL_CHR_H_INT | ACCURATE_RND. Its default path darkens by a level and repeats chroma.
EXACT_COLOUR = 0x2 | 0x2000 | 0x40000


@dataclass(eq=False)
class Playhead:
    """An open decoder and the last frame that it gave. A copy starts closed."""

    lock: Lock = field(default_factory=Lock)
    frames: Iterator[tuple[int, av.VideoFrame]] | None = None
    index: int = -1
    frame: av.VideoFrame | None = None

    def __reduce__(self) -> tuple[type[Playhead], tuple[()]]:
        return Playhead, ()


class Video:
    """A video file. Opening it lists the packets, as headers miscount trimmed files, but decodes nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, av.FFmpegError), av.open(path) as container:
            if not container.streams.video:
                raise ValueError("the file holds no video")
            stream = container.streams.video[0]
            self.size = (stream.width, stream.height)
            self.fps = float(stream.guessed_rate) if stream.guessed_rate else None
            packets = [(p.pts, p.is_keyframe) for p in container.demux(stream) if p.size and not p.is_discard]
            if not packets:
                raise ValueError("the video has no frames")
            # AVI stores no presentation times, so a seek there cannot tell which frame it reached.
            timed = container.format.name != "avi"
        self.frame_count = len(packets)
        times = sorted(time for time, _ in packets if time is not None and timed)
        seekable = len(times) == len(packets)
        self._key_times = sorted(time for time, key in packets if key and time is not None and seekable)
        self._key_frames = [bisect_left(times, time) for time in self._key_times]
        self._playhead = Playhead()

    def frame_name(self, frame: int) -> str:
        return f"{frame:06d}"

    def read(self, frame: int) -> UInt8[np.ndarray, "height width 3"]:
        head = self._playhead
        key = bisect_right(self._key_frames, frame) - 1
        start, time = (self._key_frames[key], self._key_times[key]) if key >= 0 else (0, 0)
        with head.lock, reading(self.path, av.FFmpegError):
            if frame != head.index or head.frame is None:
                # Taken from the playhead while in use, so that a decoder that fails is not used again.
                frames, head.frames = head.frames, None
                if frames is None or not start - 1 <= head.index < frame:
                    frames = decode_from(self.path, start, time)
                found = next((picture for index, picture in frames if index == frame), None)
                if found is None:
                    raise ValueError(f"frame {frame} cannot be decoded")
                head.frames, head.index, head.frame = frames, frame, found
            return np.asarray(head.frame.to_ndarray(format="rgb24", interpolation=EXACT_COLOUR), np.uint8)


def decode_from(path: Path, start: int, time: int) -> Iterator[tuple[int, av.VideoFrame]]:
    """Numbered frames from the keyframe `start`, which is shown at `time`."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        # A rig keeps dozens of decoders open, and every decoder thread would hold frames of its own.
        stream.thread_count = 1
        if start:
            container.seek(time, stream=stream)
        index = start
        for picture in container.decode(stream):
            if start and index == start and picture.pts != time:
                continue
            yield index, picture
            index += 1
