"""Optical flow between a camera's consecutive frames, and the motion mask that it gives."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from splatcore.photo import Photo

FLOW_PIXELS = 300_000  # Larger photos are shrunk first.
MOVING = 0.5  # pixels a frame
CHANGED, CHANGED_IF_MOVING = 14, 5  # of 255, in any channel
DENOISE = (3, 3)  # pixels
MARGIN = 2  # pixels of dilation


def _grey(photo: Photo) -> np.ndarray:
    return cv2.cvtColor(photo.within(FLOW_PIXELS).pixels, cv2.COLOR_RGB2GRAY)


def optical_flow(before: Photo, after: Photo) -> Float[np.ndarray, "height width 2"]:
    """Where each pixel of `before` went, in pixels, by DIS."""
    first, second = _grey(before), _grey(after)
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = dis.calc(first, second, None)  # type: ignore[call-overload]
    size = before.pixels.shape[1::-1]
    return cv2.resize(flow, size) * np.float32(size[0] / first.shape[1])


def _change(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return cv2.max(cv2.max(red, green), blue)


@dataclass(frozen=True)
class Motion:
    flow: Float[Tensor, "height width 2"]
    mask: Bool[Tensor, "height width"]


class MotionDetector:
    """Watches one camera.

    Flow smears onto still, plain backgrounds, and misses shadows and slow creep. So colour has a say
    too, against how each pixel looked when it last counted as moving.
    """

    def __init__(self, first: Photo, device: torch.device) -> None:
        self._device = device
        self._previous, self._settled = first, cv2.blur(first.pixels, DENOISE)

    def advance(self, photo: Photo) -> Motion:
        flow, smooth = optical_flow(self._previous, photo), cv2.blur(photo.pixels, DENOISE)
        change = _change(smooth, self._settled)
        mask = (change > CHANGED) | ((cv2.magnitude(*cv2.split(flow)) > MOVING) & (change > CHANGED_IF_MOVING))
        if photo.mask is not None:
            mask &= photo.mask
        grown = cv2.dilate(mask.astype(np.uint8), np.ones((2 * MARGIN + 1,) * 2, np.uint8))
        self._previous = photo
        cv2.copyTo(smooth, grown, self._settled)
        return Motion(*(torch.from_numpy(part).to(self._device, non_blocking=True) for part in (flow, grown > 0)))
