"""Adam on chosen rows, in one pass over memory."""

import numpy as np
from numba import prange

from splatcore.kernels.cpu.jit import kernel
from splatcore.kernels.cpu.lanes import ROW, load_row, sqrt, store_row, where

TINY = 1e-36  # Moments below this become zero: subnormal floats are slow on many processors.


@kernel
def adam_rows(
    values: np.ndarray,
    gradient: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    correction: np.ndarray,
    chosen: np.ndarray,
    rates: np.ndarray,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> None:
    """Take an Adam step on the chosen rows. `correction` holds each row's own 1 − βᵗ, for both moments."""
    width = values.shape[1]
    for row in prange(len(values)):
        if not chosen[row]:
            continue
        correction[row, 0] = beta1 * correction[row, 0] + (1 - beta1)
        correction[row, 1] = beta2 * correction[row, 1] + (1 - beta2)
        unbias1, unbias2 = np.float32(1) / correction[row, 0], np.float32(1) / correction[row, 1]
        for column in range(0, width, ROW):
            at, count = np.int64(row) * width + column, width - column
            g = load_row(gradient, at, count)
            mean = beta1 * load_row(first, at, count) + (1 - beta1) * g
            square = beta2 * load_row(second, at, count) + (1 - beta2) * g * g
            step = load_row(rates, column, count) * unbias1 * mean / (sqrt(square * unbias2) + epsilon)
            store_row(where(abs(mean) > TINY, mean, 0), first, at, count)
            store_row(where(square > TINY, square, 0), second, at, count)
            store_row(load_row(values, at, count) - step, values, at, count)
