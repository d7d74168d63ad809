"""Delays between videos, from their sound."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import av
import numpy as np
from jaxtyping import Float32
from scipy import fft
from scipy.signal.windows import tukey

from dataparsers.inspection.offsets import Delay
from dataparsers.media.source import Film

RATE = 8000  # samples a second
SECONDS = 120  # from the start of each video
FADE = 0.02  # seconds; two abrupt starts would match each other
WHITENING = 0.8  # 1 would weigh every frequency alike, empty ones too
ECHO = 0.1  # seconds around the best delay in which other peaks are the same sound
MIN_LEAD = 1.5  # of the best peak over the next
PARTNERS = (1, 2, 5)  # each video is compared with those this many places on


@dataclass(frozen=True)
class Sound:
    samples: Float32[np.ndarray, "n"]
    start: float
    """When the first sample sounds, in seconds after the first picture."""


def read_sound(video: Film) -> Sound | None:
    """The start of the sound track, as far as it can be decoded. None if it is absent or silent."""
    chunks, start = [], 0.0
    with suppress(av.FFmpegError), av.open(video.path) as container:
        resampler = av.AudioResampler("flt", "mono", RATE)
        for index, frame in enumerate(container.decode(audio=0) if container.streams.audio else ()):
            start = start if index else frame.time or 0.0
            chunks += [part.to_ndarray().ravel() for part in resampler.resample(frame)]
            if (frame.time or 0.0) > start + SECONDS:
                break
    if not chunks or not np.ptp(samples := np.concatenate(chunks, dtype=np.float32)) > 0:
        return None
    faded = (samples - samples.mean()) * tukey(len(samples), 2 * FADE * RATE / len(samples))
    return Sound(faded.astype(np.float32), start - video.start_time)


def sound_delays(videos: Sequence[Film], fps: float) -> list[Delay]:
    sounds = {index: sound for index, video in enumerate(videos) if (sound := read_sound(video))}
    heard = list(sounds)
    ring = [(i, heard[(place + step) % len(heard)]) for place, i in enumerate(heard) for step in PARTNERS]
    delays = []
    for i, j in sorted({(min(pair), max(pair)) for pair in ring if pair[0] != pair[1]}):
        if (seconds := delay_between(sounds[i], sounds[j])) is not None:
            delays.append(Delay(i, j, seconds * fps, 1.0))
    return delays


def delay_between(first: Sound, second: Sound) -> float | None:
    """Seconds by which `second` hears things later in its file, by whitened cross-correlation. None if unclear."""
    length = fft.next_fast_len(len(first.samples) + len(second.samples), real=True)
    cross = fft.rfft(second.samples, length) * np.conj(fft.rfft(first.samples, length))
    power = np.abs(cross)
    scores = np.abs(fft.irfft(cross / (power + 1e-3 * power.mean() + 1e-30) ** WHITENING, length))
    scores = np.roll(scores, len(first.samples))
    best, echo = int(scores.argmax()), round(ECHO * RATE)
    others = np.delete(scores, np.s_[max(0, best - echo) : best + echo])
    if not len(others) or scores[best] < MIN_LEAD * others.max():
        return None
    return (best - len(first.samples)) / RATE + second.start - first.start
