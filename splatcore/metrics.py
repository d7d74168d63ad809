"""Scores of a render against a photo. Both are 8-bit, and masked pixels do not count."""

import math

import cv2
import numpy as np
import torch
from jaxtyping import Bool, Float, UInt8
from torch import Tensor

from splatcore.loss import photometric_loss
from splatcore.ssim import RADIUS

Image = UInt8[np.ndarray, "height width 3"]
Mask = Bool[np.ndarray, "height width"]

MOTION_LEVELS = 12  # of 255
MOTION_MARGIN = 7  # pixels on a side
PERFECT = 100.0  # dB, for identical pictures


def to_bytes(rgb: Float[Tensor, "height width 3"]) -> Image:
    return (rgb.detach().clamp(0, 1) * 255).round().byte().contiguous().cpu().numpy()


def psnr(render: Image, truth: Image, mask: Mask | None = None) -> float:
    """NaN if the mask leaves nothing."""
    errors = np.square(render.astype(np.float32) - truth)
    errors = errors if mask is None else errors[mask]
    if not errors.size:
        return math.nan
    return -10 * math.log10(max(errors.mean(dtype=np.float64) / 255**2, 10 ** (-PERFECT / 10)))


def ssim(render: Image, truth: Image, mask: Mask | None = None) -> float:
    """The mean over the windows that lie wholly inside the picture and the mask; NaN if there are none."""
    usable = np.ones(truth.shape[:2], np.uint8) if mask is None else mask.astype(np.uint8)
    window = np.ones((2 * RADIUS + 1,) * 2, np.uint8)
    whole = cv2.erode(usable, window, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    if not whole.any():
        return math.nan
    # The loss blacks out pixels of weight zero, and the windows still need them.
    weight = np.maximum(whole, 1e-20, dtype=np.float32)
    loss = photometric_loss(
        torch.tensor(render).permute(2, 0, 1) / 255, torch.tensor(truth), torch.tensor(weight), ssim_share=1
    )
    return 1 - float(loss) / float(whole.mean())


def moving_region(frame: Image, previous: Image) -> Mask:
    """Pixels near any that changed by more than MOTION_LEVELS in some channel."""
    changed = (cv2.absdiff(frame, previous).max(2) > MOTION_LEVELS).astype(np.uint8)
    return cv2.dilate(changed, np.ones((MOTION_MARGIN,) * 2, np.uint8)).astype(bool)
