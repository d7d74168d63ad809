"""What every decoder gives: 8-bit sRGB, with premultiplied alpha where a picture has any transparency."""

import cv2
import numpy as np
from jaxtyping import UInt8

from splatcore.errors import InputError

Pixels = UInt8[np.ndarray, "height width channels"]
"""RGB, or RGBA whose colours are multiplied by alpha, so that nothing is left of what lay under the transparency."""

OPAQUE = 250  # of 255. Lossy codecs store a solid alpha channel a few levels off.


class AbsentPicture(InputError):
    """One frame's picture is missing or damaged, though other frames can be read."""

    def __init__(self, message: str, summary: str | None = None) -> None:
        super().__init__(message)
        self.summary = message if summary is None else summary
        """What to tell the user. It is the same for all frames that share the fault, and empty if it is known."""


def premultiplied(pixels: Pixels) -> Pixels:
    """Multiply straight RGBA by its alpha. An alpha channel that is opaque throughout is dropped."""
    if pixels.shape[2] == 3:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB if pixels[..., 3].min() >= OPAQUE else cv2.COLOR_RGBA2mRGBA)


def resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def on_black(pixels: Pixels) -> UInt8[np.ndarray, "height width 3"]:
    return np.ascontiguousarray(pixels[..., :3])
