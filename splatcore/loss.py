"""The photometric loss: mean of weight · ((1 − λ) · |Î − I| + λ · (1 − SSIM(Î, I))).

SSIM uses the usual 11×11 Gaussian window, σ = 1.5. A pixel of weight zero is blacked out in both
pictures, so nothing behind a mask reaches the gradient.
"""

from typing import Any

import torch
from jaxtyping import Float, UInt8
from torch import Tensor

from splatcore.backend import backend_for, plain

SSIM_SHARE = 0.2  # λ


def photometric_loss(
    rgb: Float[Tensor, "3 height width"],
    target: UInt8[Tensor, "height width 3"],
    weight: Float[Tensor, "height width"],
    wrap: bool = False,
    ssim_share: float = SSIM_SHARE,
) -> Float[Tensor, ""]:
    """With `wrap`, the SSIM window continues across a panorama's seam."""
    if not rgb.shape == (3, *weight.shape) == (target.shape[2], *target.shape[:2]):
        raise ValueError(
            f"Shapes differ: render {tuple(rgb.shape)}, target {tuple(target.shape)}, weight {tuple(weight.shape)}."
        )
    loss: Tensor = _Loss.apply(rgb, plain(target), plain(weight.float()), wrap, ssim_share)
    return loss


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rgb: Tensor, target: Tensor, weight: Tensor, wrap: bool, share: float) -> Tensor:
        l1, ssim = (1 - share) / rgb.numel(), share / rgb.numel()
        loss, ctx.gradient = backend_for(rgb).l1_ssim(plain(rgb), target, weight, wrap, l1, ssim)
        return loss

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.gradient * upstream[0], None, None, None, None
