"""L1 + SSIM and its gradient on a GPU: each of the two separable blurs is two passes, with the algebra fused in."""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from splatcore.kernels import ssim

BLOCK = tl.constexpr(512)  # values
RADIUS, C1, C2 = tl.constexpr(ssim.RADIUS), tl.constexpr(ssim.C1), tl.constexpr(ssim.C2)
PEAK, FALLOFF = tl.constexpr(float(ssim.WINDOW.max())), tl.constexpr(math.exp(-0.5 / ssim.SIGMA**2))
_SIZES = ["width", "height"]


def l1_ssim(
    image: Tensor, target: Tensor, weight: Tensor, wrap: bool, l1: float, similarity: float
) -> tuple[Tensor, Tensor]:
    _, height, width = image.shape
    grid = (triton.cdiv(image.numel(), BLOCK.value),)
    moments, slopes = image.new_empty(4, *image.shape), image.new_empty(3, *image.shape)
    totals, gradient = image.new_empty(grid), torch.empty_like(image)
    _moments_across[grid](image, target, weight, moments, width, height, wrap)
    _similarity[grid](image, target, weight, moments, slopes, totals, l1, similarity, width, height)
    _slopes_across[grid](slopes, moments, width, height, wrap)
    _gradient[grid](image, target, weight, moments, gradient, l1, width, height)
    return totals.sum(), gradient


@triton.jit
def _place(width: int, height: int) -> tl.tensor:
    """Each thread's index in a channel-first image, its column and row, and whether it exists."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    return at, at % width, at // width % height, at < 3 * width * height


@triton.jit
def _window(offset: tl.constexpr) -> float:
    return PEAK * FALLOFF ** (offset * offset)


@triton.jit
def _sideways(i: tl.tensor, offset: tl.constexpr, width: int, wrap: tl.constexpr) -> tl.tensor:
    """The step to the pixel `offset` columns on, and whether there is one."""
    other = (i + offset + RADIUS * width) % width if wrap else i + offset
    return other - i, (other >= 0) & (other < width)


@triton.jit
def _pair(
    image: tl.tensor,
    target: tl.tensor,
    weight: tl.tensor,
    pixel: tl.tensor,
    channel: tl.tensor,
    plane: int,
    live: tl.tensor,
) -> tl.tensor:
    """Both pictures, black where the weight is zero, and the weight."""
    share = tl.load(weight + pixel, live, 0.0)
    y = tl.load(target + pixel * 3 + channel, share > 0, 0).to(tl.float32) * (1 / 255)
    return tl.load(image + channel * plane + pixel, share > 0, 0.0), y, share


@triton.jit
def _blur_down(planes: tl.tensor, j: tl.tensor, live: tl.tensor, width: int, height: int) -> tl.tensor:
    total = tl.zeros([BLOCK], tl.float32)
    for offset in tl.static_range(-RADIUS, RADIUS + 1):
        total += _window(offset) * tl.load(
            planes + offset * width, live & (j + offset >= 0) & (j + offset < height), 0.0
        )
    return total


@triton.jit(do_not_specialize=_SIZES)
def _moments_across(
    image: tl.tensor,
    target: tl.tensor,
    weight: tl.tensor,
    moments: tl.tensor,
    width: int,
    height: int,
    wrap: tl.constexpr,
) -> None:
    at, i, _, live = _place(width, height)
    plane, zero = width * height, tl.zeros([BLOCK], tl.float32)
    pixel, channel = at % plane, at // plane
    mean_x, mean_y, squares, product = zero, zero, zero, zero
    for offset in tl.static_range(-RADIUS, RADIUS + 1):
        step, there = _sideways(i, offset, width, wrap)
        x, y, _ = _pair(image, target, weight, pixel + step, channel, plane, live & there)
        mean_x, mean_y = mean_x + _window(offset) * x, mean_y + _window(offset) * y
        squares, product = squares + _window(offset) * (x * x + y * y), product + _window(offset) * x * y
    tl.store(moments + at, mean_x, live)
    tl.store(moments + 3 * plane + at, mean_y, live)
    tl.store(moments + 6 * plane + at, squares, live)
    tl.store(moments + 9 * plane + at, product, live)


@triton.jit(do_not_specialize=_SIZES)
def _similarity(
    image: tl.tensor, target: tl.tensor, weight: tl.tensor, moments: tl.tensor, slopes: tl.tensor, totals: tl.tensor,
    l1_factor: float, ssim_factor: float, width: int, height: int,
) -> None:  # fmt: skip
    """The loss, and its derivatives by E[x], E[x² + y²] and E[xy]."""
    at, _, j, live = _place(width, height)
    plane = width * height
    mean_x = _blur_down(moments + at, j, live, width, height)
    mean_y = _blur_down(moments + 3 * plane + at, j, live, width, height)
    both, each = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
    light, structure = 2 * both + C1, 2 * (_blur_down(moments + 9 * plane + at, j, live, width, height) - both) + C2
    light_norm, structure_norm = each + C1, _blur_down(moments + 6 * plane + at, j, live, width, height) - each + C2
    inverse = 1 / (light_norm * structure_norm)
    score = light * structure * inverse
    x, y, share = _pair(image, target, weight, at % plane, at // plane, plane, live)
    tl.store(totals + tl.program_id(0), tl.sum(share * (l1_factor * tl.abs(x - y) + ssim_factor * (1 - score))))
    share *= ssim_factor * inverse
    by_mean = mean_y * (light - structure) + mean_x * score * (structure_norm - light_norm)
    tl.store(slopes + at, 2 * share * by_mean, live)
    tl.store(slopes + 3 * plane + at, share * score * light_norm, live)
    tl.store(slopes + 6 * plane + at, -2 * share * light, live)


@triton.jit(do_not_specialize=_SIZES)
def _slopes_across(slopes: tl.tensor, blurred: tl.tensor, width: int, height: int, wrap: tl.constexpr) -> None:
    at, i, _, live = _place(width, height)
    for kind in tl.static_range(3):
        here, total = at + kind * 3 * width * height, tl.zeros([BLOCK], tl.float32)
        for offset in tl.static_range(-RADIUS, RADIUS + 1):
            step, there = _sideways(i, offset, width, wrap)
            total += _window(offset) * tl.load(slopes + here + step, live & there, 0.0)
        tl.store(blurred + here, total, live)


@triton.jit(do_not_specialize=_SIZES)
def _gradient(
    image: tl.tensor, target: tl.tensor, weight: tl.tensor, slopes: tl.tensor, gradient: tl.tensor,
    l1_factor: float, width: int, height: int,
) -> None:  # fmt: skip
    at, _, j, live = _place(width, height)
    plane = width * height
    x, y, share = _pair(image, target, weight, at % plane, at // plane, plane, live)
    slope = _blur_down(slopes + at, j, live, width, height)
    slope += 2 * x * _blur_down(slopes + 3 * plane + at, j, live, width, height)
    slope += y * _blur_down(slopes + 6 * plane + at, j, live, width, height)
    slope += share * l1_factor * ((x > y).to(tl.float32) - (x < y).to(tl.float32))
    tl.store(gradient + at, tl.where(share > 0, slope, 0.0), live)
