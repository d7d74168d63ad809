"""A black or a green stage: telling that there is one, and keying it out of the photos.

A plain backdrop looks the same at every depth. Left to itself, a fit paints a sheet for each camera, and hides it from
the others behind Gaussians of the backdrop's colour. Keying says that such pixels are empty.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from splatcore.cameras.photo import Image, Photo
from splatcore.kernels.backend import Colour

PIXELS = 60_000  # of the thumbnails that are judged
MIN_SHARE = 0.5  # of every picture is backdrop
SUBJECT, MIN_SUBJECT = (
    0.25,
    0.003,
)  # A channel differs from the backdrop by so much, in this share of the median picture.
DARK = 16 / 255  # No channel of a black stage is brighter.
NOISE = 3 / 255  # above a black stage's own level
SOLID_LIGHT = 0.12  # above a black stage's level: from here on, a pixel may be opaque at no cost
GAP = 0.01  # of a picture's height: half the widest black patch that is taken for part of the subject
SCREEN = 0.12  # A green or blue screen exceeds its other channels by this much.
KEY = (0.25, 0.8)  # of the screen's own excess: up to which a pixel is opaque, and from which it is empty
SMOOTH = 0.012  # A screen's neighbouring pixels differ by less, at the median. A lawn's differ by more.


def find_backdrop(photos: Iterable[Photo]) -> Colour | None:
    """Return the backdrop's colour, if most of every picture is one black, green or blue with something before it.

    It asks for no more photos after one that has no such backdrop.
    """
    colours, subjects = [], []
    for photo in (photo.within(PIXELS) for photo in photos if not photo.absent):
        if photo.alpha is not None or photo.camera.lens.panoramic:
            return None
        counted = np.ones(photo.pixels.shape[:2], bool) if photo.mask is None else photo.mask
        levels = photo.pixels[counted] / 255
        colours.append(colour := np.median(levels, 0).tolist())
        if max(colour) <= DARK:
            plain = np.abs(levels - colour).max(1) <= NOISE
        elif _excess(colour) >= SCREEN and np.median(np.abs(np.diff(levels, axis=0)).max(1)) <= SMOOTH:
            plain = _key(photo.pixels, colour)[counted] == 0
        else:
            return None
        if plain.mean() < MIN_SHARE:
            return None
        subjects.append(np.mean(np.abs(levels - colour).max(1) > SUBJECT))
    if not colours or np.median(subjects) < MIN_SUBJECT or np.ptp(colours, 0).max() > SUBJECT:
        return None
    red, green, blue = np.median(colours, 0).tolist()
    return red, green, blue


def keyed(photo: Photo, backdrop: Colour) -> Photo:
    """Return the photo with alpha, and with the backdrop's light taken out of its pixels.

    On black, a dim pixel may be a dark surface or thin smoke, so there the alpha is only the most that it can be.
    """
    alpha, black = _key(photo.pixels, backdrop), max(backdrop) <= DARK
    alpha = cv2.min(alpha, cv2.dilate(cv2.erode(alpha, np.ones((2, 2))), np.ones((4, 4))))  # Specks are noise.
    if black:
        alpha = cv2.morphologyEx(alpha, cv2.MORPH_CLOSE, np.ones((2 * round(GAP * len(alpha)) + 1,) * 2))
    covered = cv2.merge([alpha] * 3)
    behind = cv2.LUT(covered, np.outer(255 - np.arange(256), backdrop).round().astype(np.uint8)[None])
    own = cv2.min(cv2.subtract(photo.pixels, behind), covered)
    return replace(photo, pixels=np.asarray(own), alpha=np.asarray(alpha), loose=black)


def _excess(colour: Sequence[float]) -> float:
    """Return by how much green or blue exceeds both other channels."""
    return max(colour[1:]) - max(colour[0], min(colour[1:]))


def _key(pixels: Image, backdrop: Sequence[float]) -> Any:
    """Return 8-bit alpha."""
    (red, green, blue), levels = cv2.split(pixels), np.arange(256) / 255
    if max(backdrop) <= DARK:
        measure, alpha = cv2.max(red, cv2.max(green, blue)), (levels - 1.5 * max(backdrop) - NOISE) / SOLID_LIGHT
    else:
        own, other = (green, blue) if backdrop[1] > backdrop[2] else (blue, green)
        measure, alpha = cv2.subtract(own, cv2.max(red, other)), (KEY[1] - levels / _excess(backdrop)) / np.ptp(KEY)
    return cv2.LUT(measure, (255 * alpha.clip(0, 1)).round().astype(np.uint8))
