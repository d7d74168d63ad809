"""Faults that would otherwise show only as a bad fit. Checks raise ValueError or InputError; notes only tell."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dataparsers.capture.capture import View
from dataparsers.capture.companions import aligned_size
from dataparsers.files.matching import listing
from dataparsers.media.images import ImageSequence, check_aspect
from dataparsers.media.source import Media
from splatcore.cameras.photo import Points
from splatcore.errors import InputError

# In scene sizes. That far out, a step of float32 is a thousandth of the scene: about a pixel.
MAX_ORIGIN_DISTANCE = 1e4
# Cameras whose spread is below this share of their distance from the origin stand at one point.
SAME_POINT = 1e-12
# In pixels. Rounding the two sides of a resized picture explains less.
NOTABLE_STRETCH = 2


def check_view(view: View) -> None:
    lens = view.camera.lens
    numbers = (lens.fx, lens.fy, lens.cx, lens.cy, *(view.distortion.coefficients if view.distortion else ()))
    if not all(map(math.isfinite, numbers)) or min(lens.width, lens.height, lens.fx, lens.fy) <= 0:
        raise ValueError(f"the lens of {view.name} needs finite numbers, and a positive size and focal length")
    check_aspect(view.media.path, view.media.size, (lens.width, lens.height), "its calibration")
    check_masks(view.mask_files, view.media, view.name)


def check_masks(files: Sequence[Path], media: Media, name: str) -> None:
    for file in files:
        check_aspect(file, aligned_size(file, media), media.size, f"the pictures of {name}")


def check_names(views: Sequence[View]) -> None:
    name, count = Counter(view.name for view in views).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} cameras are named {name}")


def check_no_gaps(views: Sequence[View]) -> None:
    """Images have no timestamps, so no folder may skip a frame that others on the same clock have."""
    first_seen: dict[tuple[str, float | None, float], tuple[int, str]] = {}
    for view in views:
        files = [*filter(None, view.media.files)] if isinstance(view.media, ImageSequence) else []
        # With a folder for each moment, a file's name tells the camera and not the frame.
        for frame, file in enumerate(files if len({file.parent for file in files}) == 1 else ()):
            expected, other = first_seen.setdefault((file.stem, view.media.fps, view.offset), (frame, view.name))
            if frame != expected:
                raise InputError(f"{file}: frame {frame} of {view.name} but {expected} of {other}; one lacks a frame")


def check_origin(views: Sequence[View], points: Points | None) -> None:
    """Refuse a capture that lies so far from its world's origin that single precision cannot resolve it."""
    centres = np.array([view.camera.centre for view in views])
    middle = centres.mean(0)
    distance, size = np.linalg.norm(middle), np.linalg.norm(centres - middle, axis=1).max()
    if points is not None:
        size = max(size, np.median(np.linalg.norm(points.positions - middle, axis=1)))
    if SAME_POINT * distance < size < distance / MAX_ORIGIN_DISTANCE:
        raise ValueError(
            f"the world origin is {distance:.3g} from a scene of size {size:.3g}, too far for float32; "
            "move the origin near the cameras"
        )


def stretch_notes(views: Sequence[View]) -> list[str]:
    """Name the pictures whose shape is nearly, but not quite, their calibration's."""
    groups = defaultdict(list)
    for view in views:
        lens, (width, height) = view.camera.lens, view.media.size
        error = min(abs(width - lens.width * height / lens.height), abs(height - lens.height * width / lens.width))
        if error > NOTABLE_STRETCH and not lens.panoramic:
            groups[f"{width}×{height}", f"{lens.width}×{lens.height}", round(error)].append(view.name)
    return [
        f"The size of {listing(names)} is {size}, but the calibration says {stated}. It is stretched to fit; "
        f"if the pictures were cropped instead, it is up to {error} pixels off."
        for (size, stated, error), names in groups.items()
    ]


def timing_notes(views: Sequence[View], frame_count: int, fps: float) -> list[str]:
    notes = []
    if faster := [view.name for view in views if not math.isclose(view.step, 1, rel_tol=1e-4)]:
        notes.append(f"Frames are matched by time at {fps:.5g} a second; these film faster: {listing(faster)}.")
    left = [(view.media.frame_count - view.first) / view.step for view in views]
    if max(left) > min(left) + max(2, frame_count / 20):
        shortest = views[left.index(min(left))].media.path
        notes.append(f"The capture ends with {shortest} after {frame_count} frames; others last {max(left):.0f}.")
    return notes
