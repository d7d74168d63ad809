"""The loss and Adam in plain PyTorch, for a GPU on which Triton cannot run."""

import torch
from torch import Tensor
from torch.nn.functional import conv2d

from splatcore.kernels.backend import upload
from splatcore.kernels.ssim import C1, C2, RADIUS, WINDOW


@torch.enable_grad()
def l1_ssim(
    image: Tensor, target: Tensor, weight: Tensor, wrap: bool, l1: float, similarity: float
) -> tuple[Tensor, Tensor]:
    image = image.detach().requires_grad_()
    x, y = image * (weight > 0), target.permute(2, 0, 1) / 255 * (weight > 0)
    maps, window, width = torch.cat([x, y, x * x + y * y, x * y]), upload(WINDOW, image).repeat(12, 1, 1, 1), x.shape[2]
    if wrap:
        maps = maps.index_select(2, torch.arange(-RADIUS, width + RADIUS, device=x.device) % width)
    maps = conv2d(maps[None], window, padding=(0, 0 if wrap else RADIUS), groups=12)
    mean_x, mean_y, squares, product = conv2d(maps, window.mT, padding=(RADIUS, 0), groups=12)[0].chunk(4)
    both, each = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
    score = (2 * both + C1) * (2 * (product - both) + C2) / ((each + C1) * (squares - each + C2))
    total = (weight * (l1 * (x - y).abs() + similarity * (1 - score))).sum()
    return total.detach(), torch.autograd.grad(total, image)[0]


def adam_rows(
    values: Tensor, gradient: Tensor, first: Tensor, second: Tensor, correction: Tensor, chosen: Tensor, rates: Tensor,
    beta1: float, beta2: float, epsilon: float,
) -> None:  # fmt: skip
    chosen = chosen[:, None]
    gradient, shares = gradient.where(chosen, 0), chosen * upload([1 - beta1, 1 - beta2], values)
    correction += shares * (1 - correction)
    first.lerp_(gradient, shares[:, :1])
    second.lerp_(gradient.square(), shares[:, 1:])
    values -= (rates * first / correction[:, :1] / ((second / correction[:, 1:]).sqrt() + epsilon)).where(chosen, 0)
