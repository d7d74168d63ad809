"""Which pixels differ between two pictures."""

import cv2
import numpy as np
from jaxtyping import UInt8

from splatcore.cameras.photo import Image, Mask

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
