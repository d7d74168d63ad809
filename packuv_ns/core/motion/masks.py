"""A camera's motion mask: thresholded and dilated flow, checked against colour.

Flow smears onto still, plain backgrounds, and misses shadows, flames and slow creep. So colour has
a say too, against how each pixel looked when it was last fitted.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import interpolate

from packuv_ns.core.motion.flow import Estimator
from splatcore.cameras.photo import Image, Photo
from splatcore.kernels.backend import upload
from splatcore.metrics.change import change

FLOW_PIXELS = 300_000  # Larger photos are shrunk first.
MOVING = 0.5  # pixels a frame
CHANGED, CHANGED_IF_MOVING = 14, 5  # of 255, in any channel
UNMATCHED = 25  # of 255: flow has not found where such a pixel went
DENOISE = (3, 3)  # pixels
MARGIN = 2  # pixels of dilation


@dataclass(frozen=True)
class Motion:
    """What one camera saw happen. If nothing did, there is no mask and no flow."""

    colour: Float[np.ndarray, "3"]
    """The picture's mean, of 255."""
    reference: Image
    """How each pixel looked when it last counted as changed."""
    unmatched: float = 0
    """The share of the picture that flow cannot account for: content that was covered, uncovered or relit."""
    mask: Bool[Tensor, "height width"] | None = None
    flow: Float[Tensor, "2 _ _"] | None = None
    """At the size at which it was found."""

    def flow_at(self, height: int, width: int) -> Float[Tensor, "2 height width"] | None:
        if self.flow is None or self.flow.shape[1:] == (height, width):
            return self.flow
        scale = upload([width / self.flow.shape[2], height / self.flow.shape[1]], self.flow)
        return interpolate((self.flow * scale[:, None, None])[None], (height, width), mode="bilinear")[0]


class MotionDetector:
    """Makes one camera's motion masks, frame after frame."""

    def __init__(
        self, first: Photo, estimator: Estimator, device: torch.device, reference: Image | None = None
    ) -> None:
        self._estimator, self._device = estimator, device
        self._previous, self._reference = first, cv2.blur(first.pixels, DENOISE) if reference is None else reference

    def advance(self, photo: Photo) -> Motion:
        """Compare the next photo with the last one by flow, and with the reference picture by colour."""
        previous, self._previous, smooth = self._previous, photo, cv2.blur(photo.pixels, DENOISE)
        difference, colour = change(smooth, self._reference), mean_colour(photo)
        if photo.mask is not None:
            difference *= photo.mask
        if difference.max() <= CHANGED:
            return Motion(colour, self._reference)
        before, after = (picture.within(FLOW_PIXELS).pixels for picture in (previous, photo))
        flow = self._estimator(before, after)
        speed = cv2.resize(cv2.magnitude(*cv2.split(flow)), difference.shape[::-1])
        mask = (difference > CHANGED) | ((speed > MOVING) & (difference > CHANGED_IF_MOVING))
        grown = cv2.dilate(mask.astype(np.uint8), np.ones((2 * MARGIN + 1,) * 2, np.uint8))
        self._reference = cv2.copyTo(smooth, grown, self._reference.copy())
        parts = (grown > 0, np.ascontiguousarray(flow.transpose(2, 0, 1)))
        return Motion(
            colour,
            self._reference,
            _unmatched(flow, before, after),
            *(torch.from_numpy(part).to(self._device, non_blocking=True) for part in parts),
        )


def mean_colour(photo: Photo) -> Float[np.ndarray, "3"]:
    return np.array(cv2.mean(photo.pixels, None if photo.mask is None else photo.mask.view(np.uint8))[:3])


def _unmatched(flow: np.ndarray, before: Image, after: Image) -> float:
    """Return the share of the pixels that still differ once `after` is warped back by the flow."""
    across = flow[..., 0] + np.arange(flow.shape[1], dtype=np.float32)
    down = flow[..., 1] + np.arange(flow.shape[0], dtype=np.float32)[:, None]
    warped = cv2.remap(after, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    error = cv2.blur(change(warped, before), DENOISE)
    return np.count_nonzero(error > UNMATCHED) / error.size
