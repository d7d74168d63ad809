"""Adam on chosen rows, on a GPU. Rows that are not chosen are not read."""

import triton
import triton.language as tl
from torch import Tensor

VALUES = 1024  # for each program


def adam_rows(
    values: Tensor, gradient: Tensor, first: Tensor, second: Tensor, correction: Tensor, chosen: Tensor, rates: Tensor,
    beta1: float, beta2: float, epsilon: float,
) -> None:  # fmt: skip
    count, width = values.shape
    padded = triton.next_power_of_2(width)
    rows = max(1, VALUES // padded)
    # Apart from the kernel, where one warp could overwrite a row's correction before another had read it.
    for column, beta in enumerate((beta1, beta2)):
        correction[:, column].addcmul_(1 - correction[:, column], chosen, value=1 - beta)
    if count:
        tables = (values, gradient, first, second, correction, chosen, rates)
        _step[(triton.cdiv(count, rows),)](*tables, beta1, beta2, epsilon, count, width, rows, padded)


@triton.jit(do_not_specialize=["count"])
def _step(
    values: tl.tensor, gradient: tl.tensor, first: tl.tensor, second: tl.tensor, correction: tl.tensor,
    chosen: tl.tensor, rates: tl.tensor, beta1: float, beta2: float, epsilon: float, count: int,
    width: tl.constexpr, rows: tl.constexpr, padded: tl.constexpr,
) -> None:  # fmt: skip
    row, column = tl.program_id(0).to(tl.int64) * rows + tl.arange(0, rows)[:, None], tl.arange(0, padded)[None, :]
    stepping = tl.load(chosen + row, row < count, 0) != 0
    at, live = row * width + column, stepping & (column < width)
    g = tl.load(gradient + at, live, 0.0)
    mean = beta1 * tl.load(first + at, live, 0.0) + (1 - beta1) * g
    square = beta2 * tl.load(second + at, live, 0.0) + (1 - beta2) * g * g
    spread = tl.sqrt(square / tl.load(correction + 2 * row + 1, stepping, 1.0)) + epsilon
    step = tl.load(rates + column, column < width, 0.0) * mean / tl.load(correction + 2 * row, stepping, 1.0) / spread
    tl.store(first + at, mean, live)
    tl.store(second + at, square, live)
    tl.store(values + at, tl.load(values + at, live, 0.0) - step, live)
