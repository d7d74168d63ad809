"""A capture's sound, on the clock of its frames."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av

from dataparsers.capture.capture import Capture, View
from dataparsers.files.paths import child
from dataparsers.media.chapters import Chapters
from dataparsers.media.video import Video
from splatcore.errors import InputError
from splatcore.io.sound import RATE, Sound, Take

NAMES = [f"{stem}.{suffix}" for stem in ("audio", "sound") for suffix in ("wav", "flac", "m4a", "mp3", "ogg")]
LISTEN = 5  # seconds of silence, after which another camera's sound is preferred


def sound_of(capture: Capture) -> Sound | None:
    """Return a sound file beside the footage, which starts with frame 0, or else a camera's own sound."""
    for path in (path for name in NAMES if (path := child(capture.root, name)).is_file()):
        if (start := _start(path)) is None:
            raise InputError(f"{path} holds no sound that can be read: mend it, or move it away.")
        return Sound((Take(path, start),))
    silent = None
    for sound in _recorded(capture):
        if _is_heard(sound):
            return sound
        silent = silent or sound
    return silent


def _start(path: Path) -> float | None:
    """Return when a file's sound starts on its own clock, if it has any."""
    with suppress(av.FFmpegError), av.open(path) as container:
        if container.streams.audio:
            return (container.start_time or 0) / av.time_base
    return None


def _recorded(capture: Capture) -> Iterator[Sound]:
    for view in capture.views if capture.frame_count > 1 else ():
        if isinstance(view.media, Video | Chapters) and _start(view.media.path) is not None:
            yield _own(view, view.media.videos if isinstance(view.media, Chapters) else (view.media,))


def _own(view: View, videos: tuple[Video, ...]) -> Sound:
    takes, begins = [], 0.0
    for video in videos:
        ends = begins + video.frame_count / video.fps
        takes.append(Take(video.path, video.start_time - begins, math.inf if video is videos[-1] else ends))
        begins = ends
    return Sound(tuple(takes)).starting_at(view.first / videos[0].fps)


def _is_heard(sound: Sound) -> bool:
    blocks, samples = sound.blocks(), 0
    while samples < LISTEN * RATE and not (block := next(blocks)).any():
        samples += len(block)
    return samples < LISTEN * RATE
