"""Sound from any media files, as one steady stream of samples on a clip's clock."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Any

import av
import numpy as np
from jaxtyping import Int16

RATE, LAYOUT, CHANNELS = 48_000, "stereo", 2
WAVER = 0.005  # seconds by which timestamps may stray from the count of samples, before that is taken for a gap
LEAD = 0.5  # seconds that are decoded before the start, for the decoder to settle
BIT_RATE = 160_000  # of the lossy codecs

Samples = Int16[np.ndarray, "samples channels"]


def _open_file(source: str | Path) -> Any:
    return Path(source).open("rb")


@dataclass(frozen=True)
class Take:
    """A file's part in a sound."""

    source: str | Path
    zero: float
    """The file's own time, in seconds, when the clock reads 0."""
    until: float = math.inf
    """When the next file takes over, on the clock."""


@dataclass(frozen=True)
class Sound:
    takes: tuple[Take, ...]
    opener: Callable[[str | Path], Any] = _open_file

    def starting_at(self, seconds: float) -> Sound:
        takes = (Take(take.source, take.zero + seconds, take.until - seconds) for take in self.takes)
        return replace(self, takes=tuple(take for take in takes if take.until > 0))

    def blocks(self) -> Iterator[Samples]:
        """Yield the samples from time 0 on, without end. Whatever is missing or damaged is silence."""
        done = 0
        for take in self.takes:
            for number, (time, block) in enumerate(self._decoded(take)):
                if time >= take.until:
                    break
                gap = round(time * RATE) - done
                gap *= not (number and done) or abs(gap) > WAVER * RATE
                for start in range(0, gap, RATE):
                    yield np.zeros((min(RATE, gap - start), CHANNELS), np.int16)
                yield (block := block[max(0, -gap) :])
                done += max(0, gap) + len(block)
        yield from repeat(np.zeros((RATE, CHANNELS), np.int16))

    def _decoded(self, take: Take) -> Iterator[tuple[float, Samples]]:
        with suppress(av.FFmpegError, OSError), closing(self.opener(take.source)) as file, av.open(file) as container:
            resampler = av.AudioResampler("s16", LAYOUT, RATE)
            if take.zero > LEAD:
                container.seek(round((take.zero - LEAD) * av.time_base))
            for packet in container.demux(audio=0) if container.streams.audio else ():
                with suppress(av.FFmpegError, ValueError):
                    for frame in (part for each in packet.decode() for part in resampler.resample(each)):
                        yield (frame.time or 0) - take.zero, frame.to_ndarray().reshape(-1, CHANNELS)


class SoundTrack:
    """Codes a sound into a file that is being written, as far as it is told to."""

    def __init__(self, container: av.container.OutputContainer, sound: Sound, codec: str, **options: str) -> None:
        self._container, self._blocks = container, sound.blocks()
        self._stream: Any = container.add_stream(codec, RATE, options, layout=LAYOUT, bit_rate=BIT_RATE)
        self._done, self._held = 0, np.zeros((0, CHANNELS), np.int16)

    def write_until(self, seconds: float) -> None:
        while (wanted := round(seconds * RATE) - self._done) > 0:
            while not len(self._held):
                self._held = next(self._blocks)
            block, self._held = self._held[:wanted], self._held[wanted:]
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "s16", LAYOUT)
            frame.rate, frame.pts = RATE, self._done
            self._container.mux(self._stream.encode(frame))
            self._done += len(block)

    def close(self) -> None:
        if self._done:
            self._container.mux(self._stream.encode(None))


def m4a_bytes(sound: Sound, seconds: float) -> bytes:
    """Return the sound's start as AAC in MP4, which every browser plays."""
    with av.open(content := io.BytesIO(), "w", "mp4") as file, closing(SoundTrack(file, sound, "aac")) as track:
        track.write_until(seconds)
    return content.getvalue()
