"""Faults that would otherwise show only as a bad fit. Each raises ValueError or InputError."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from dataparsers.formats.capture import View
from dataparsers.formats.images import ImageSequence, check_aspect, image_size
from splatcore.errors import InputError
from splatcore.photo import Points

# In scene sizes. That far out, a step of float32 is a thousandth of the scene: about a pixel.
MAX_ORIGIN_DISTANCE = 1e4
# Cameras whose spread is below this share of their distance from the origin stand at one point.
SAME_POINT = 1e-12
# Lets 29.97 pass for 30.
FPS_TOLERANCE = 0.002


def check_view(view: View) -> None:
    lens = view.camera.lens
    numbers = (lens.fx, lens.fy, lens.cx, lens.cy, *(view.distortion.coefficients if view.distortion else ()))
    if not all(map(math.isfinite, numbers)) or min(lens.width, lens.height, lens.fx, lens.fy) <= 0:
        raise ValueError(f"the lens of {view.name} needs finite numbers, and a positive size and focal length")
    check_aspect(view.media.path, view.media.size, (lens.width, lens.height), "its calibration")
    for file in view.mask_files:
        check_aspect(file, image_size(file), view.media.size, f"the pictures of {view.name}")


def check_names(views: Sequence[View]) -> None:
    name, count = Counter(view.name for view in views).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} cameras are named {name}")


def check_synchronized(views: Sequence[View]) -> None:
    """Frames are matched by position, so rates must agree, and no folder may skip a frame that others have."""
    rates = [(view.media.fps, view.media.path) for view in views if view.media.fps]
    for fps, path in rates:
        if not math.isclose(fps, rates[0][0], rel_tol=FPS_TOLERANCE):
            raise InputError(f"{path}: {fps:g} frames a second, but {rates[0][1].name} has {rates[0][0]:g}")
    first_seen: dict[str, tuple[int, str]] = {}
    for view in views:
        files = view.media.files if isinstance(view.media, ImageSequence) else ()
        # With a folder for each moment, a file's name tells the camera and not the frame.
        for frame, file in enumerate(files if len({file.parent for file in files}) == 1 else ()):
            expected, other = first_seen.setdefault(file.stem, (frame, view.name))
            if frame != expected:
                raise InputError(f"{file}: frame {frame} of {view.name} but {expected} of {other}; one lacks a frame")


def check_origin(views: Sequence[View], points: Points | None) -> None:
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
