"""A video's frame rate and length, from its timestamps. A long file is sampled, and never read whole."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

import av
import numpy as np
from jaxtyping import Int

PAST_THE_END, REORDERING = 10**6, 2  # seconds
WINDOWS, WINDOW = 8, 0.5  # stretches that are sampled in a file with no index of its frames, and the seconds of each
JITTER = 0.25  # of the usual interval; frames that come this close to it count as regular
RATE_TOLERANCE = 0.02
NTSC = 1.001


@dataclass(frozen=True)
class Timeline:
    fps: float
    last: int | None
    """The last frame's timestamp, or None if the end of the file is damaged."""


def is_counted(container: av.container.InputContainer) -> bool:
    """Say whether reordered pictures can only be counted from the start.

    AVI stores no presentation times, and an MPEG program stream stores them for only some pictures.
    """
    return container.format.name in ("avi", "mpeg") and bool(container.streams.video[0].cctx.has_b_frames)


def timestamps(container: av.container.InputContainer, start: int | None = None) -> Iterator[int]:
    """Yield the shown frames' timestamps in the file's order, from the keyframe before `start` up to any damage."""
    stream, counted = container.streams.video[0], is_counted(container)
    with suppress(av.FFmpegError):
        if start is not None:
            container.seek(start, stream=stream)
        for packet in container.demux(stream):
            stamp = packet.dts if counted or packet.pts is None else packet.pts
            if packet.size and not packet.is_discard and stamp is not None:
                yield stamp


def read_timeline(container: av.container.InputContainer, origin: int) -> Timeline:
    """Measure the video whose first frame has the timestamp `origin`."""
    stream = container.streams.video[0]
    tick = float(stream.time_base or 1)
    indexed = _indexed(container)
    stamps = _final_stamps(container, origin, tick)
    last = max(stamps, default=None)
    if not indexed:
        end = origin + stated_seconds(container) / tick if last is None else min(stamps)
        for start in np.linspace(origin, end, WINDOWS, endpoint=False).round().astype(int).tolist():
            stamps += takewhile((start + WINDOW / tick).__ge__, timestamps(container, start))
    stated = [float(rate) for rate in (stream.guessed_rate, stream.average_rate) if rate]
    return Timeline(usual_rate(np.unique(indexed or stamps), tick, stated), last)


def all_stamps(container: av.container.InputContainer, most_bytes: float) -> Int[np.ndarray, "frames"] | None:
    """Return every frame's timestamp in order, or None if that would take reading more than so many bytes."""
    if indexed := _indexed(container):
        return np.unique(indexed)
    return np.unique(list(timestamps(container))) if (container.size or 0) <= most_bytes else None


def _indexed(container: av.container.InputContainer) -> list[int]:
    """Return the decoding times of all frames if the file lists them, as MP4 and MOV do unless they are fragmented."""
    stream = container.streams.video[0]
    complete = "mov" in container.format.name and stream.frames > 0
    return [entry.timestamp for entry in stream.index_entries] if complete else []


def _final_stamps(container: av.container.InputContainer, origin: int, tick: float) -> list[int]:
    """Read the end of the file, since headers miscount trimmed ones."""
    # An MPEG stream has no index, so a seek past its end would land after frames that are shown later.
    unindexed = container.format.name.startswith("mpeg")
    seconds = max(0, stated_seconds(container) - REORDERING) if unindexed else PAST_THE_END
    return list(timestamps(container, origin + round(seconds / tick)))


def stated_seconds(container: av.container.InputContainer) -> float:
    """Return the video's length as its header gives it, or 0."""
    stream = container.streams.video[0]
    return stream.duration * float(stream.time_base) if stream.duration else (container.duration or 0) / av.time_base


def usual_rate(stamps: Int[np.ndarray, "frames"], tick: float, stated: list[float]) -> float:
    """Return the rate at which most frames come.

    A header's rate serves only if the timestamps bear it out: for a variable rate it is a mean or a common multiple.
    Timestamps are rounded, in Matroska to milliseconds, so the intervals are averaged and not taken singly.
    """
    intervals = np.diff(stamps)
    if not len(intervals):
        return stated[0] if stated else 1.0
    usual = np.quantile(intervals, 0.5, method="lower")
    # Where a tick is about a frame, as in AVI, an interval that is a tick longer is a dropped frame.
    regular = intervals[np.abs(intervals - usual) <= max(JITTER * usual, usual > 1)]
    measured = 1 / (tick * float(regular.mean()))
    rates = [*stated, float(round(measured)), round(measured * NTSC) / NTSC]
    near = [rate for rate in rates if math.isclose(rate, measured, rel_tol=RATE_TOLERANCE + 1 / regular.sum())]

    def on_the_beat(rate: float) -> bool:
        frames = (stamps - stamps[0]) * tick * rate
        return bool(np.abs(frames - frames.round()).max() <= tick * rate)

    def intervals_explained(rate: float) -> int:
        return int(np.sum(np.abs(intervals - 1 / (tick * rate)) <= 1))

    return next(filter(on_the_beat, near), max(near, key=intervals_explained, default=measured))
