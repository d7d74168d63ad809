"""The photometric loss: mean of weight · ((1 − λ) · |Î − I| + λ · (1 − SSIM(Î, I))).

SSIM uses the usual 11×11 Gaussian window, σ = 1.5. A pixel of weight zero is blacked out in both
pictures, so nothing behind a mask reaches the gradient.
"""

from typing import Any

import torch
from jaxtyping import Float, UInt8
from torch import Tensor

from splatcore.kernels.backend import plain
from splatcore.kernels.devices import backend_for
from splatcore.train.options import PhotometricWeights


def photometric_loss(
    rgb: Float[Tensor, "3 height width"],
    target: UInt8[Tensor, "height width 3"],
    weight: Float[Tensor, "height width"],
    wrap: bool = False,
    ssim_weight: float = PhotometricWeights.ssim_weight,
) -> Float[Tensor, ""]:
    """Return the loss of a render against 8-bit pixels. With `wrap`, the SSIM window crosses a panorama's seam."""
    if not rgb.shape == (3, *weight.shape) == (target.shape[2], *target.shape[:2]):
        raise ValueError(
            f"Shapes differ: render {tuple(rgb.shape)}, target {tuple(target.shape)}, weight {tuple(weight.shape)}."
        )
    loss: Tensor = _Loss.apply(rgb, plain(target), plain(weight.float()), wrap, ssim_weight)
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
