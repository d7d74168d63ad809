"""Lines up the cameras' frames by the numbers in their names, since pictures have no timestamps."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dataparsers.files.tracks import DIGITS, Track

Frames = tuple[Path | None, ...]
"""A file for each frame, or None where it is missing."""


def aligned(tracks: Sequence[Track]) -> tuple[list[Frames], bool]:
    """Return each track's frames, and whether all were matched by number.

    Equal numbers are one moment. A camera with a counter of its own, far from the others', starts at its first frame.
    Numbers that no camera has are passed over, so any spacing serves. Names with no one number are taken in order.
    """
    numbered = [_numbered(track) for track in tracks]
    counts = [[*own] for own in numbered if own]
    steps = [after - before for own in counts for before, after in zip(own, own[1:], strict=False)]
    if len(counts) < len(tracks) or not steps:
        return [track.files for track in tracks], not steps
    # Counters go in whole strides, and clocks in strides that waver.
    least, usual = min(steps), sorted(steps)[(len(steps) - 1) // 2]
    stride = least if all(step % least == 0 for step in steps) and least >= usual / 2 else usual
    earliest, longest = min(own[0] for own in counts), max(map(len, counts))
    shared = all(own[0] - earliest <= stride * longest / 2 for own in counts)
    places = []
    for own in counts:
        gaps = [max(1, round((after - before) / stride)) for before, after in zip(own, own[1:], strict=False)]
        places.append(np.cumsum([round((own[0] - earliest) / stride) * shared, *gaps], dtype=float))
    moments = np.unique(np.concatenate(places))
    if len(moments) > 2 * longest:
        return [track.files for track in tracks], False
    found = []
    for files, place in zip(numbered, places, strict=True):
        frames = dict(zip(moments.searchsorted(place).tolist(), (files or {}).values(), strict=True))
        found.append(tuple(map(frames.get, range(max(frames) + 1))))
    return found, shared


def _numbered(track: Track) -> dict[int, Path] | None:
    """Return a track's files in the order of their numbers. Of two with one number, the commoner type is kept."""
    runs = [[*map(int, DIGITS.findall(label))] for label in track.labels]
    if len({*map(len, runs)}) != 1 or not runs[0]:
        return None
    varying = [column for column in zip(*runs, strict=True) if len({*column}) > 1]
    if len(varying) > 1:
        return None
    types = Counter(file.suffix.lower() for file in track.files)
    numbers = varying[0] if varying else [run[-1] for run in runs]
    pairs = zip(numbers, track.files, strict=True)
    return dict(sorted(pairs, key=lambda pair: (pair[0], types[pair[1].suffix.lower()])))
