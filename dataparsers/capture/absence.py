"""Pictures that a fit does without: those that are missing, damaged, or black while other cameras see light."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from dataparsers.media.pixels import AbsentPicture, Pixels

# Of 255, in the brightest part of a picture. The gap between them lets cameras fade out at different rates.
BLACK, LIT = 8, 48
PARTS = 32  # along each side. Their means even out noise and hot pixels.
SAMPLES = 4  # along each side of a part
CONSEQUENCE = "Fitting and scoring go on without what is lost."


def brightest(pixels: Pixels) -> int:
    """Return the greatest mean level of any part of a picture, in any channel."""
    down, across = (max(1, side // (PARTS * SAMPLES)) for side in pixels.shape[:2])
    sampled = np.ascontiguousarray(pixels[::down, ::across, :3])
    return int(cv2.resize(sampled, (PARTS, PARTS), interpolation=cv2.INTER_AREA).max())


def is_blacked_out(pixels: Pixels, others: Iterable[Pixels]) -> bool:
    """Say whether an opaque picture is black though another of the same moment is lit. `others` is read only then."""
    return pixels.shape[2] == 3 and brightest(pixels) <= BLACK and any(brightest(other) > LIT for other in others)


def tell(absence: AbsentPicture) -> None:
    if absence.summary:
        _print_once(f"Warning: {absence.summary}. {CONSEQUENCE}")


@cache
def _print_once(line: str) -> None:
    print(line, flush=True)
