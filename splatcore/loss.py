"""The photometric loss: mean of weight · ((1 − λ) · |Î − I| + λ · (1 − SSIM(Î, I))).

SSIM uses the usual 11×11 Gaussian window, σ = 1.5. A pixel of weight zero is blacked out in both
pictures, so nothing behind a mask reaches the gradient.
"""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch import Tensor

from splatcore.cpu.loss import l1_ssim

SSIM_SHARE = 0.2  # λ


def photometric_loss(
    rgb: Float[Tensor, "3 height width"],
    target: UInt8[np.ndarray, "height width 3"],
    weight: Float[np.ndarray, "height width"],
    wrap: bool = False,
    ssim_share: float = SSIM_SHARE,
) -> Float[Tensor, ""]:
    """With `wrap`, the SSIM window continues across a panorama's seam."""
    if not rgb.shape == (3, *weight.shape) == (target.shape[2], *target.shape[:2]):
        raise ValueError(f"Shapes differ: render {tuple(rgb.shape)}, target {target.shape}, weight {weight.shape}.")
    loss: Tensor = _Loss.apply(
        rgb, np.ascontiguousarray(target), np.ascontiguousarray(weight, np.float32), wrap, ssim_share
    )
    return loss


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rgb: Tensor, target: np.ndarray, weight: np.ndarray, wrap: bool, share: float) -> Tensor:
        ctx.gradient = rgb.new_empty(rgb.shape)
        factors = ((1 - share) / rgb.numel(), share / rgb.numel())
        return rgb.new_tensor(
            l1_ssim(rgb.detach().contiguous().numpy(), target, weight, wrap, *factors, ctx.gradient.numpy())
        )

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.gradient if upstream[0] == 1 else ctx.gradient * upstream[0], None, None, None, None
