"""L1 + SSIM and its gradient in one pass: each worker streams a band of rows through rings that stay in cache."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float, UInt8
from numba import prange

from splatcore.kernels.cpu.jit import inline, kernel, threads
from splatcore.kernels.cpu.lanes import ROW, full_row, lane_bits, load_row, store_row, where
from splatcore.kernels.ssim import C1, C2, RADIUS, WINDOW

RING = 16  # rows; a power of two that holds a window
# A ring's planes: x and y; then, blurred across, x, y, x² + y², xy and the derivatives by E[x], E[x² + y²], E[xy].
PICTURES, MOMENTS, SLOPES, PLANES = 0, 2, 6, 9
BESIDE, WEIGHED = 1, 2  # A vector of pixels is skipped unless it has weight, or lies beside one that has.


def l1_ssim(
    image: Float[np.ndarray, "3 height width"],
    target: UInt8[np.ndarray, "height width 3"],
    weight: Float[np.ndarray, "height width"],
    wrap: bool,
    l1_factor: float,
    ssim_factor: float,
    gradient: Float[np.ndarray, "3 height width"],
) -> float:
    """Σ weight · (l1_factor · |error| + ssim_factor · (1 − SSIM)), with its gradient left in `gradient`."""
    _, height, width = image.shape
    workers = max(1, min(threads(), height // RING))
    # An odd number of vectors, or the rows of a window would all compete for one set of the cache.
    stride = (-(-width // ROW) | 1) * ROW
    # PyTorch's memory is aligned to cache lines, and NumPy's is not.
    rings, lines = torch.empty(workers, RING, PLANES, stride), torch.zeros(workers, 4, stride + 2 * ROW)
    totals = np.zeros((workers, ROW), np.float32)
    _l1_ssim(image, target, weight, wrap, l1_factor, ssim_factor, rings.numpy(), lines.numpy(), totals, gradient)
    return float(totals.sum(dtype=np.float64))


@inline
def _state(live: np.ndarray, j: int, i: int) -> int:
    return live[np.uint64(j), np.uint64(i) // np.uint64(ROW)]


@inline
def _at(ring: np.ndarray, row: int, plane: int) -> int:
    return ((row & RING - 1) * PLANES + plane) * ring.shape[2]


@inline
def _blur_down(ring: np.ndarray, row: int, plane: int, i: int) -> Any:
    total = WINDOW[RADIUS] * load_row(ring, _at(ring, row, plane) + i)
    for step in range(1, RADIUS + 1):
        above, below = (
            load_row(ring, _at(ring, row - step, plane) + i),
            load_row(ring, _at(ring, row + step, plane) + i),
        )
        total += WINDOW[RADIUS + step] * (above + below)
    return total


@inline
def _blur_across(
    lines: np.ndarray, count: int, width: int, wrap: bool, live: np.ndarray, ring: np.ndarray, j: int, plane: int
) -> None:
    """Each line starts at ROW. Its margins get the far side for a panorama, and zeros otherwise."""
    for line in range(count):
        for step in range(RADIUS):
            lines[line, ROW - 1 - step] = lines[line, ROW + (-1 - step) % width] if wrap else 0
            lines[line, ROW + width + step] = lines[line, ROW + step % width] if wrap else 0
    for line in range(count):
        first, out = line * lines.shape[1] + ROW, _at(ring, j, plane + line)
        for i in range(0, width, ROW):
            total = full_row(0.0)
            if _state(live, j, i) >= BESIDE:
                total = WINDOW[RADIUS] * load_row(lines, first + i)
                for step in range(1, RADIUS + 1):
                    total += WINDOW[RADIUS + step] * (
                        load_row(lines, first + i - step) + load_row(lines, first + i + step)
                    )
            store_row(total, ring, out + i)


@inline
def _products(
    image: np.ndarray, target: np.ndarray, weight: np.ndarray, channel: int, j: int, ring: np.ndarray, lines: np.ndarray
) -> None:
    """Row j of both pictures into the ring, and of x, y, x² + y² and xy into the lines."""
    _, height, width = image.shape
    bytes_, truth, line = target[j].reshape(-1)[channel:], ring[j & RING - 1, PICTURES + 1], lines.shape[1]
    for i in range(width):
        truth[np.uint64(i)] = np.float32(bytes_[np.uint64(3 * i)]) * np.float32(1 / 255)
    for i in range(0, width, ROW):
        used = load_row(weight, j * width + i, width - i) > 0
        x = where(used, load_row(image, (channel * height + j) * width + i, width - i), 0)
        y = where(used, load_row(truth, i), 0)
        store_row(x, ring, _at(ring, j, PICTURES) + i)
        store_row(y, truth, i)
        store_row(x, lines, ROW + i)
        store_row(y, lines, line + ROW + i)
        store_row(x * x + y * y, lines, 2 * line + ROW + i)
        store_row(x * y, lines, 3 * line + ROW + i)


@inline
def _similarity(
    weight: np.ndarray, live: np.ndarray, factor: float, j: int, ring: np.ndarray, lines: np.ndarray
) -> Any:
    """Row j's share of the SSIM loss. Its three derivatives go into the lines."""
    width, line, total = weight.shape[1], lines.shape[1], full_row(0.0)
    for i in range(0, width, ROW):
        if _state(live, j, i) != WEIGHED:
            for slope in range(3):
                store_row(full_row(0.0), lines, slope * line + ROW + i)
            continue
        mean_x, mean_y = _blur_down(ring, j, MOMENTS, i), _blur_down(ring, j, MOMENTS + 1, i)
        both, each = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
        light, structure = 2 * both + C1, 2 * (_blur_down(ring, j, MOMENTS + 3, i) - both) + C2
        light_norm, structure_norm = each + C1, _blur_down(ring, j, MOMENTS + 2, i) - each + C2
        inverse = 1 / (light_norm * structure_norm)
        ssim = light * structure * inverse
        share = load_row(weight, j * width + i, width - i) * factor
        total += share * (1 - ssim)
        share *= inverse
        by_mean = mean_y * (light - structure) + mean_x * ssim * (structure_norm - light_norm)
        store_row(2 * share * by_mean, lines, ROW + i)
        store_row(share * ssim * light_norm, lines, line + ROW + i)
        store_row(-2 * share * light, lines, 2 * line + ROW + i)
    return total


@inline
def _differentiate(
    weight: np.ndarray, live: np.ndarray, factor: float, j: int, ring: np.ndarray, gradient: np.ndarray
) -> Any:
    """Row j of one channel's gradient. Returns its share of the L1 loss."""
    width, total = weight.shape[1], full_row(0.0)
    for i in range(0, width, ROW):
        if _state(live, j, i) != WEIGHED:
            store_row(full_row(0.0), gradient, j * width + i, width - i)
            continue
        x, y = load_row(ring, _at(ring, j, PICTURES) + i), load_row(ring, _at(ring, j, PICTURES + 1) + i)
        share = load_row(weight, j * width + i, width - i)
        slope = _blur_down(ring, j, SLOPES, i) + 2 * x * _blur_down(ring, j, SLOPES + 1, i)
        slope += y * _blur_down(ring, j, SLOPES + 2, i) + share * where(x > y, factor, where(x < y, -factor, 0))
        store_row(where(share > 0, slope, 0), gradient, j * width + i, width - i)
        total += abs(x - y) * share * factor
    return total


@kernel
def _l1_ssim(
    image: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    wrap: bool,
    l1_factor: float,
    ssim_factor: float,
    rings: np.ndarray,
    all_lines: np.ndarray,
    totals: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """The similarity trails the pictures by RADIUS rows, and the gradient trails that by as many."""
    _, height, width = image.shape
    live = np.zeros((height, (width + ROW - 1) // ROW), np.uint8)
    for row in prange(height):
        live[row, 0] = live[row, -1] = live[row, max(0, live.shape[1] - 2)] = BESIDE  # The seam may lie between them.
        for part in range(live.shape[1]):
            if lane_bits(load_row(weight, np.int64(row) * width + part * ROW, width - part * ROW) > 0):
                for other in range(max(part - 1, 0), min(part + 2, live.shape[1])):
                    live[row, other] = max(live[row, other], WEIGHED if other == part else BESIDE)
    for worker in prange(len(rings)):
        top, bottom = np.int64(worker) * height // len(rings), (np.int64(worker) + 1) * height // len(rings)
        ring, lines, total = rings[worker], all_lines[worker], full_row(0.0)
        for channel in range(3):
            for j in range(top - RADIUS * 2, bottom + RADIUS * 2):
                if 0 <= j < height:
                    _products(image, target, weight, channel, j, ring, lines)
                    _blur_across(lines, 4, width, wrap, live, ring, j, MOMENTS)
                else:
                    ring[j & RING - 1, MOMENTS:SLOPES] = 0
                middle = j - RADIUS
                if middle >= top - RADIUS and 0 <= middle < height:
                    share = _similarity(weight, live, ssim_factor, middle, ring, lines)
                    total = total + share * np.float32(top <= middle < bottom)
                    _blur_across(lines, 3, width, wrap, live, ring, middle, SLOPES)
                else:
                    ring[middle & RING - 1, SLOPES:] = 0
                if middle - RADIUS >= top:
                    total = total + _differentiate(weight, live, l1_factor, middle - RADIUS, ring, gradient[channel])
        store_row(total, totals, worker * ROW)
