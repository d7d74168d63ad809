"""L1 + SSIM and its gradient in three passes over the rows."""

import numpy as np
from jaxtyping import Float, UInt8
from numba import prange

from splatcore.cpu.jit import inline, kernel, threads
from splatcore.cpu.lanes import ROW, full_row, load_row, store_row, where
from splatcore.ssim import C1, C2, RADIUS, TAPS, WINDOW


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
    # Zero rows above and below, and whole vectors across, so that the vertical blurs need no tests.
    scratch = np.empty((5, height + 2 * RADIUS, -(-width // ROW) * ROW), np.float32)
    scratch[:, :RADIUS] = scratch[:, -RADIUS:] = scratch[:, :, width:] = 0
    totals = np.zeros((threads(), ROW), np.float32)
    _l1_ssim(image, target, weight, wrap, l1_factor, ssim_factor, scratch, totals, gradient)
    return float(totals.sum(dtype=np.float64))


@inline
def _extend(lines: np.ndarray, count: int, width: int, wrap: bool) -> None:
    """Fill the margins of each line: with the far side for a panorama, else with zeros."""
    for line in range(count):
        for step in range(RADIUS):
            lines[line, ROW - 1 - step] = lines[line, ROW + (-1 - step) % width] if wrap else 0
            lines[line, ROW + width + step] = lines[line, ROW + step % width] if wrap else 0


@inline
def _blur(array: np.ndarray, first: int, stride: int) -> np.ndarray:
    total = WINDOW[RADIUS] * load_row(array, first + RADIUS * stride)
    for tap in range(RADIUS):
        total += WINDOW[tap] * (
            load_row(array, first + tap * stride) + load_row(array, first + (TAPS - 1 - tap) * stride)
        )
    return total


@kernel
def _l1_ssim(
    image: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    wrap: bool,
    l1_factor: float,
    ssim_factor: float,
    scratch: np.ndarray,
    totals: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """`scratch` holds one channel's x and y, then the loss's derivatives by E[x], E[x² + y²] and E[xy]."""
    _, height, width = image.shape
    stride, workers = scratch.shape[2], len(totals)
    plane, line = scratch.shape[1] * stride, stride + 2 * ROW
    for channel in range(3):
        for j in prange(height):
            bytes_, row = target[j].reshape(-1)[channel:], np.int64(j) + RADIUS
            truth = scratch[1, row]
            for i in range(width):
                truth[i] = np.float32(bytes_[np.uint64(3 * i)]) * np.float32(1 / 255)
            for i in range(0, width, ROW):
                here, spot = np.int64(j) * width + i, row * stride + i
                used = load_row(weight, here, width - i) > 0
                store_row(where(used, load_row(image, channel * height * width + here, width - i), 0), scratch, spot)
                store_row(where(used, load_row(scratch, plane + spot), 0), scratch, plane + spot)

        for worker in prange(workers):
            moments, slopes = np.zeros((4, line), np.float32), np.zeros((3, line), np.float32)
            for top in range(np.int64(worker) * height // workers, (np.int64(worker) + 1) * height // workers):
                for i in range(0, width, ROW):
                    mean_x = mean_y = squares = product = full_row(0.0)
                    for tap in range(TAPS):
                        at = (top + tap) * stride + i
                        x, y = load_row(scratch, at), load_row(scratch, plane + at)
                        x_part, y_part = WINDOW[tap] * x, WINDOW[tap] * y
                        mean_x, mean_y = mean_x + x_part, mean_y + y_part
                        squares, product = squares + (x_part * x + y_part * y), product + x_part * y
                    store_row(mean_x, moments, ROW + i)
                    store_row(mean_y, moments, line + ROW + i)
                    store_row(squares, moments, 2 * line + ROW + i)
                    store_row(product, moments, 3 * line + ROW + i)
                _extend(moments, 4, width, wrap)
                total = full_row(0.0)
                for i in range(0, width, ROW):
                    at = ROW + i - RADIUS
                    mean_x, mean_y = _blur(moments, at, 1), _blur(moments, line + at, 1)
                    both, each = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
                    light, structure = 2 * both + C1, 2 * (_blur(moments, 3 * line + at, 1) - both) + C2
                    light_norm, structure_norm = each + C1, _blur(moments, 2 * line + at, 1) - each + C2
                    inverse = 1 / (light_norm * structure_norm)
                    ssim = light * structure * inverse
                    share = load_row(weight, top * width + i, width - i) * ssim_factor
                    total += share * (1 - ssim)
                    share *= inverse
                    by_mean = mean_y * (light - structure) + mean_x * ssim * (structure_norm - light_norm)
                    store_row(2 * share * by_mean, slopes, ROW + i)
                    store_row(share * ssim * light_norm, slopes, line + ROW + i)
                    store_row(-2 * share * light, slopes, 2 * line + ROW + i)
                _extend(slopes, 3, width, wrap)
                for i in range(0, width, ROW):
                    at = (top + RADIUS) * stride + i
                    for k in range(3):
                        store_row(_blur(slopes, k * line + ROW + i - RADIUS, 1), scratch, (2 + k) * plane + at)
                    error = abs(load_row(scratch, at) - load_row(scratch, plane + at))
                    total += error * load_row(weight, top * width + i, width - i) * l1_factor
                store_row(total + load_row(totals, worker * ROW), totals, worker * ROW)

        for j in prange(height):
            for i in range(0, width, ROW):
                here, spot = np.int64(j) * width + i, np.int64(j) * stride + i
                x, y = load_row(scratch, spot + RADIUS * stride), load_row(scratch, plane + spot + RADIUS * stride)
                share = load_row(weight, here, width - i)
                slope = _blur(scratch, 2 * plane + spot, stride) + 2 * x * _blur(scratch, 3 * plane + spot, stride)
                slope += y * _blur(scratch, 4 * plane + spot, stride)
                slope += share * where(x > y, l1_factor, where(x < y, -l1_factor, 0))
                store_row(where(share > 0, slope, 0), gradient, channel * height * width + here, width - i)
