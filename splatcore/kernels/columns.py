"""Per-Gaussian maths is written once, in PyTorch, on lists of columns. This runs it on tables."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.kernels.backend import plain, upload
from splatcore.kernels.compiler.trace import trace
from splatcore.kernels.devices import backend_for

Columns = Sequence[Tensor]
_TRACING = Lock()  # PyTorch keeps part of a dispatch mode's state in globals.

# arctan(r) / r as a polynomial in r² on [0, 1], highest power first.
_ARCTAN = np.polynomial.Chebyshev.interpolate(lambda t: np.arctan(t**0.5) / t**0.5, 8, [0, 1])
_ARCTAN_TERMS = _ARCTAN.convert(kind=np.polynomial.Polynomial).coef[::-1].round(10).tolist()


def map_rows(
    function: Callable[..., Sequence[Columns]], *tables: Float[Tensor, "n _"], uniforms: Sequence[float] = ()
) -> tuple[Float[Tensor, "n _"], ...]:
    """Call `function(*columns_of_each_table, uniforms)` and stack each list of columns that it returns.

    The function must be element-wise and must not branch on values. Only its first output carries
    gradients. In float32 it becomes one fused kernel, and its derivative another.
    """
    if tables[0].dtype == torch.float32 and backend_for(tables[0]).fuse:
        return tuple(_Fused.apply(function, [float(value) for value in uniforms], *tables))
    first, *others = function(*(table.unbind(1) for table in tables), upload(uniforms, tables[0]).unbind())
    return torch.stack(list(first), 1), *(torch.stack(list(output), 1).detach() for output in others)


@cache
def _compiled(fuse: Any, function: Callable[..., Any], *shape: Any) -> tuple[Callable[..., None], list[int]]:
    with _TRACING:
        program = trace(function, *shape)
    return fuse(function.__name__, program), [len(output) for output in program.outputs]


def _launch(function: Any, uniforms: list[float], tables: Sequence[Tensor], *gradient: Tensor) -> list[Tensor]:
    first, inputs = tables[0], [plain(table) for table in (*tables, *gradient)]
    if any((len(table), table.dtype, table.device) != (len(first), first.dtype, first.device) for table in inputs):
        raise ValueError("The tables must agree in length, type and device.")
    shape = (tuple(table.shape[1] for table in tables), len(uniforms), *(table.shape[1] for table in gradient))
    run, widths = _compiled(backend_for(first).fuse, function, *shape)
    outputs = [first.new_empty(len(first), width) for width in widths]
    run(uniforms, inputs, outputs)
    return outputs


class _Fused(torch.autograd.Function):
    """The backward pass recomputes rather than stores."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], uniforms: list[float], *tables: Tensor) -> tuple[Tensor, ...]:
        ctx.function, ctx.uniforms = function, uniforms
        ctx.save_for_backward(*tables)
        outputs = _launch(function, uniforms, tables)
        ctx.mark_non_differentiable(*outputs[1:])
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *_launch(ctx.function, ctx.uniforms, ctx.saved_tensors, gradients[0])


def atan2(y: Tensor, x: Tensor) -> Tensor:
    """`torch.atan2` to float32 precision, from operations that every kernel compiler has."""
    across, up = torch.where(x < 0, -x, x), torch.where(y < 0, -y, y)
    steep = up > across
    ratio = torch.where(steep, across, up) / torch.where(steep, up, across).clamp(min=1e-30)
    series, square = _ARCTAN_TERMS[0], ratio * ratio
    for term in _ARCTAN_TERMS[1:]:
        series = square * series + term
    angle = torch.where(steep, math.pi / 2 - ratio * series, ratio * series)
    angle = torch.where(x < 0, math.pi - angle, angle)
    return torch.where(y < 0, -angle, angle)


def dot(a: Columns, b: Columns) -> Tensor:
    first, *rest = (x * y for x, y in zip(a, b, strict=True))
    return sum(rest, first)


def cross(a: Columns, b: Columns) -> Columns:
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def normalize(a: Columns) -> tuple[Columns, Tensor]:
    """The unit vector and the length. The zero vector stays zero."""
    length = (dot(a, a) + 1e-30).sqrt()
    inverse = 1 / length
    return [x * inverse for x in a], length
