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
from splatcore.metrics.change import change, filled, newly_shown

FLOW_PIXELS = 300_000  # Larger photos are shrunk first.
MOVING = 0.5  # pixels a frame
CHANGED, CHANGED_IF_MOVING = 14, 5  # of 255, in any channel
UNMATCHED = 25  # of 255: flow has not found where such a pixel went
SMALL = 300  # rows
DENOISE = (3, 3)  # pixels
MARGIN = 2  # pixels of dilation


@dataclass(frozen=True)
class Motion:
    """What one camera saw happen. If nothing did, there is no mask and no flow."""

    colour: Float[np.ndarray, "channels"]
    """The picture's mean, of 255. It has no elements if the photo is absent."""
    reference: Image
    """How each pixel looked when it last counted as changed."""
    unmatched: float = 0
    """The share of the picture that flow cannot account for: content that was covered, uncovered or relit."""
    mask: Bool[Tensor, "height width"] | None = None
    flow: Float[Tensor, "2 _ _"] | None = None
    """At the size at which it was found."""
    interrupted: bool = False
    """Whether one of the two photos is absent and the other is not. There is then no flow."""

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
        self._previous, self._reference = first, cv2.blur(first.outlined, DENOISE) if reference is None else reference

    def advance(self, photo: Photo) -> Motion:
        """Compare the next photo with the last one by flow, and with the reference picture by colour."""
        previous, self._previous, smooth = self._previous, photo, cv2.blur(photo.outlined, DENOISE)
        difference, colour = change(smooth, self._reference), mean_colour(photo)
        interrupted, counted = previous.absent != photo.absent, photo.mask
        if moving_mask := counted is not None and _masks_differ(previous, photo):
            # The blur spreads what the mask hides over its edge.
            counted = cv2.erode(np.asarray(counted, np.uint8), np.ones(DENOISE, np.uint8)) > 0
        if counted is not None:
            difference *= counted
        if difference.max() <= CHANGED:
            return Motion(colour, self._reference, interrupted=interrupted)
        before, after = comparable(previous.within(FLOW_PIXELS), photo.within(FLOW_PIXELS))
        flow = np.zeros((*after.shape[:2], 2), np.float32) if interrupted else self._estimator(before, after)
        speed = cv2.resize(
            cv2.magnitude(*(planes := np.ascontiguousarray(flow.transpose(2, 0, 1)))), difference.shape[::-1]
        )
        mask = (difference > CHANGED) | ((speed > MOVING) & (difference > CHANGED_IF_MOVING))
        grown = cv2.dilate(mask.astype(np.uint8), np.ones((2 * MARGIN + 1,) * 2, np.uint8))
        if moving_mask:
            grown *= np.asarray(counted)
        self._reference = cv2.copyTo(smooth, grown, self._reference.copy())
        parts = (grown > 0, planes)
        pixels, shifts = (torch.from_numpy(part).to(self._device, non_blocking=True) for part in parts)
        return Motion(
            colour,
            self._reference,
            _unmatched(flow, before, after),
            pixels,
            shifts,
            interrupted,
        )


def comparable(previous: Photo, photo: Photo) -> tuple[Image, Image]:
    """Return two photos' pictures for flow.

    If their masks differ, both show the same wherever either is masked, so that nothing seems to move there.
    """
    before, after = previous.outlined, photo.outlined
    if not _masks_differ(previous, photo):
        return before, after
    before = filled(before, newly_shown(previous, photo), after)
    return before, after if photo.mask is None else filled(after, ~photo.mask, before)


def _masks_differ(previous: Photo, photo: Photo) -> bool:
    return newly_shown(previous, photo) is not None or newly_shown(photo, previous) is not None


def mean_colour(photo: Photo) -> Float[np.ndarray, "channels"]:
    """Return the mean colour of what the photo shows, however much of it that fills, or no numbers if there is none."""
    mask = None if photo.mask is None else photo.mask.view(np.uint8)
    cover = 1 if photo.alpha is None else cv2.mean(photo.alpha, mask)[0] / 255
    return np.empty(0) if photo.absent or not cover else np.array(cv2.mean(photo.pixels, mask)[:3]) / cover


def _unmatched(flow: np.ndarray, before: Image, after: Image) -> float:
    """Return the share of the pixels that still differ once `after` is warped back by the flow.

    Of a large picture, every second row is enough.
    """
    rows = slice(None, None, 2 if len(flow) > SMALL else 1)
    across = flow[rows, :, 0] + np.arange(flow.shape[1], dtype=np.float32)
    down = flow[rows, :, 1] + np.arange(flow.shape[0], dtype=np.float32)[rows, None]
    warped = cv2.remap(after, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    error = cv2.blur(change(warped, before[rows]), DENOISE)
    return np.count_nonzero(error > UNMATCHED) / error.size
