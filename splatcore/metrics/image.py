"""Scores of a render against a photo. Both are 8-bit, and masked pixels do not count."""

import math

import cv2
import numpy as np
import torch
from jaxtyping import Float

from splatcore.cameras.photo import Image, Mask
from splatcore.kernels.ssim import RADIUS
from splatcore.train.loss import photometric_loss

Weights = Mask | Float[np.ndarray, "height width"]

PERFECT = 100.0  # dB, for identical pictures


def psnr(render: Image, truth: Image, weights: Weights | None = None) -> float:
    """Return −10 · log₁₀ of the weighted mean squared error, or NaN if the weights leave no pixel."""
    if weights is not None and not weights.any():
        return math.nan
    errors = np.square(cv2.absdiff(render, truth), dtype=np.float64) @ np.full(3, 1 / 3)
    return -10 * math.log10(max(np.average(errors, weights=weights) / 255**2, 10 ** (-PERFECT / 10)))


def ssim(render: Image, truth: Image, weights: Weights | None = None, wrap: bool = False) -> float:
    """Return the mean SSIM over the windows that lie wholly on pixels that count, or NaN if there are none."""
    weights = np.ones(truth.shape[:2], bool) if weights is None else weights
    usable = np.pad(weights > 0, ((0, 0), (RADIUS, RADIUS)), "wrap" if wrap else "constant").astype(np.uint8)
    window = np.ones((2 * RADIUS + 1,) * 2, np.uint8)
    whole = weights * cv2.erode(usable, window, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))[:, RADIUS:-RADIUS]
    # The windows still need the pixels on which none is centred.
    return padded_ssim(render, truth, np.maximum(whole, 1e-20, dtype=np.float32), wrap) if whole.any() else math.nan


def padded_ssim(render: Image, truth: Image, weights: Weights, wrap: bool = False) -> float:
    """Return SSIM as 3DGS scores it: over every window, with black beyond the picture and where the weight is zero."""
    if not weights.any():
        return math.nan
    rgb = torch.tensor(render).permute(2, 0, 1) / 255
    loss = photometric_loss(rgb, torch.tensor(truth), torch.tensor(weights), wrap, ssim_weight=1)
    return 1 - float(loss) / float(weights.mean())
