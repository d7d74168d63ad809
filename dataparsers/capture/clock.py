"""One clock for all cameras, whatever their rates, lengths and starts.

A camera's frame n shows the time n / fps − offset. `sync.json` gives the offsets in seconds.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from dataparsers.capture.capture import View
from dataparsers.capture.splits import name_finder
from dataparsers.files.paths import child, reading
from dataparsers.files.records import converted, read_json
from splatcore.errors import InputError

DEFAULT_FPS = 30.0
SYNC_FILE = "sync.json"
HALF = 0.499  # of a frame: how far from its own time a picture still serves


def apply_sync_file(folders: Sequence[Path], views: list[View]) -> list[View]:
    """Take offsets from the first of `folders` that has a `sync.json`."""
    path = next(filter(Path.is_file, (child(folder, SYNC_FILE) for folder in folders)), None)
    if path is None:
        return views
    content, find = read_json(path, dict), name_finder(view.name for view in views)
    with reading(path):
        offsets = {find(entry): converted(seconds, float, entry) for entry, seconds in content.items()}
        if not all(map(math.isfinite, offsets.values())):
            raise ValueError("an offset is NaN or infinite")
        # An extra name is a camera that was taken away, unless some camera lacks its entry.
        unlisted = [view.name for view in views if view.name not in offsets]
        if unlisted and None in offsets:
            unknown = next(entry for entry in content if find(entry) is None)
            raise ValueError(f"{unknown!r} matches no camera; cameras have names such as {unlisted[0]!r}")
    return [replace(view, offset=offsets.get(view.name, 0.0)) for view in views]


def synchronize(views: Sequence[View]) -> tuple[list[View], int, float]:
    """The views on one clock, its number of frames, and its rate.

    It runs at the lowest rate, so that no camera repeats a picture, for as long as every camera films.
    """
    fps = min((view.media.fps for view in views if view.media.fps), default=DEFAULT_FPS)
    steps = np.array([(view.media.fps or fps) / fps for view in views])
    starts = np.array([-view.offset * fps for view in views])
    ends = starts + (np.array([view.media.frame_count for view in views]) - 1 + HALF) / steps
    # Tick when most cameras expose.
    phase = np.angle(np.exp(1j * math.tau * starts).sum()) / math.tau
    start = phase + math.ceil((starts - HALF / steps).max() - phase)
    count = math.floor(ends.min() - start) + 1
    if count < 1:
        early, late = views[int(ends.argmin())], views[int(starts.argmax())]
        raise InputError(f"{early.media.path}: it ends before {late.name} starts; offsets in {SYNC_FILE} are seconds")
    timed = [
        replace(view, first=float((start - own) * step), step=float(step))
        for view, own, step in zip(views, starts, steps, strict=True)
    ]
    return timed, count, fps
