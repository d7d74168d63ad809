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
Weights = Mask | Float[np.ndarray, "height width"]

MOTION_LEVELS = 12  # of 255
MOTION_MARGIN = 7  # pixels on a side
PERFECT = 100.0  # dB, for identical pictures


def to_bytes(rgb: Float[Tensor, "height width 3"]) -> Image:
    return (rgb.detach().clamp(0, 1) * 255).round().byte().contiguous().cpu().numpy()


def psnr(render: Image, truth: Image, weights: Weights | None = None) -> float:
    """NaN if the weights leave nothing."""
    if weights is not None and not weights.any():
        return math.nan
    errors = np.square(cv2.absdiff(render, truth), dtype=np.float64) @ np.full(3, 1 / 3)
    return -10 * math.log10(max(np.average(errors, weights=weights) / 255**2, 10 ** (-PERFECT / 10)))


def ssim(render: Image, truth: Image, weights: Weights | None = None, wrap: bool = False) -> float:
    """The mean over the windows that lie wholly on pixels that count; NaN if there are none."""
    weights = np.ones(truth.shape[:2], bool) if weights is None else weights
    usable = np.pad(weights > 0, ((0, 0), (RADIUS, RADIUS)), "wrap" if wrap else "constant").astype(np.uint8)
    window = np.ones((2 * RADIUS + 1,) * 2, np.uint8)
    whole = weights * cv2.erode(usable, window, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))[:, RADIUS:-RADIUS]
    # The windows still need the pixels on which none is centred.
    return padded_ssim(render, truth, np.maximum(whole, 1e-20, dtype=np.float32), wrap) if whole.any() else math.nan


def padded_ssim(render: Image, truth: Image, weights: Weights, wrap: bool = False) -> float:
    """As 3DGS scores it: over every window, with black beyond the picture and where the weight is zero."""
    rgb = torch.tensor(render).permute(2, 0, 1) / 255
    loss = photometric_loss(rgb, torch.tensor(truth), torch.tensor(weights), wrap, ssim_share=1)
    return 1 - float(loss) / float(weights.mean())


def change(a: Image, b: Image) -> UInt8[np.ndarray, "height width"]:
    """The greatest difference in any channel."""
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return cv2.max(cv2.max(red, green), blue)


def moving_region(frame: Image, previous: Image) -> Mask:
    """Pixels near any that changed by more than MOTION_LEVELS in some channel."""
    changed = (change(frame, previous) > MOTION_LEVELS).astype(np.uint8)
    return cv2.dilate(changed, np.ones((MOTION_MARGIN,) * 2, np.uint8)).astype(bool)
