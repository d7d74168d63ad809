"""Which pixels differ between two pictures."""

import cv2
import numpy as np
from jaxtyping import UInt8

from splatcore.cameras.photo import Image, Mask, Photo

MOTION_LEVELS = 12  # of 255
MOTION_MARGIN = 7  # pixels on a side


def change(a: Image, b: Image) -> UInt8[np.ndarray, "height width"]:
    """Return each pixel's greatest absolute difference in any channel."""
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return cv2.max(cv2.max(red, green), blue)


def moving_region(frame: Image, previous: Image) -> Mask:
    """Return the pixels near any that changed by more than MOTION_LEVELS in some channel."""
    changed = (change(frame, previous) > MOTION_LEVELS).astype(np.uint8)
    return cv2.dilate(changed, np.ones((MOTION_MARGIN,) * 2, np.uint8)).astype(bool)


def moved_between(previous: Photo, photo: Photo) -> Mask:
    """Return the moving region of two photos. What only the earlier one masks is not known to move."""
    before, after = previous.outlined, photo.outlined
    return moving_region(after, filled(before, newly_shown(previous, photo), after))


def newly_shown(previous: Photo, photo: Photo) -> Mask | None:
    """Return the pixels that one photo masks and the other does not, or None if there are none."""
    if previous.mask is None or previous.mask is photo.mask:
        return None
    shown = ~previous.mask if photo.mask is None else photo.mask & ~previous.mask
    return shown if shown.any() else None


def filled(picture: Image, where: Mask | None, other: Image) -> Image:
    """Return a picture with some of its pixels taken from another."""
    return picture if where is None else cv2.copyTo(other, where.view(np.uint8), picture.copy())
