"""Faults that would otherwise show only as a bad fit. Checks raise ValueError or InputError; notes only tell."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from dataparsers.capture.capture import View
from dataparsers.capture.companions import aligned_size
from dataparsers.files.matching import listing
from dataparsers.media.images import check_aspect
from dataparsers.media.source import Media

# In lengths of the picture's longer side. No pinhole is this wide, at 153°, and no fisheye's circle is this small.
SHORTEST_FOCAL = 0.12
FOCAL_ADVICE = (
    "it must be in pixels: multiply millimetres by the picture's width over the sensor's, or a fraction by the width"
)
# In pixels. Rounding the two sides of a resized picture explains less.
NOTABLE_STRETCH = 2


def check_view(view: View) -> None:
    lens = view.camera.lens
    numbers = (lens.fx, lens.fy, lens.cx, lens.cy, *(view.distortion.coefficients if view.distortion else ()))
    if not all(map(math.isfinite, numbers)) or min(lens.width, lens.height, lens.fx, lens.fy) <= 0:
        raise ValueError(f"the lens of {view.name} needs finite numbers, and a positive size and focal length")
    if not lens.panoramic and max(lens.fx, lens.fy) < SHORTEST_FOCAL * max(lens.width, lens.height):
        raise ValueError(f"the focal length of {view.name}, {lens.fx:g}, is too short for its picture; {FOCAL_ADVICE}")
    if not lens.panoramic and max(abs(lens.cx), abs(lens.cy)) <= 1.5:
        raise ValueError(f"the principal point of {view.name} is at the picture's corner; give it in pixels from there")
    check_aspect(view.media.path, view.media.size, (lens.width, lens.height), "its calibration")


def check_masks(files: Sequence[Path], media: Media, name: str) -> None:
    for file in files:
        check_aspect(file, aligned_size(file, media), media.size, f"the pictures of {name}")


def check_names(views: Sequence[View]) -> None:
    name, count = Counter(view.name for view in views).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} cameras are named {name}")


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
    # Videos always differ by a few frames, but each picture is a file that its maker expects to be used.
    slack = 0.5 if all(len(view.media.files) > 1 for view in views) else max(2, frame_count / 20)
    if max(left) > min(left) + slack:
        shortest = views[left.index(min(left))].media.path
        notes.append(f"The capture ends with {shortest} after {frame_count} frames; others last {max(left):.0f}.")
    return notes
