"""Per-Gaussian maths is written once, in PyTorch, on lists of columns. This runs it on tables."""

from collections.abc import Callable, Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.cpu.fuse import Fused

Columns = Sequence[Tensor]


def map_rows(
    function: Callable[..., Sequence[Columns]], *tables: Float[Tensor, "n _"], uniforms: Sequence[float] = ()
) -> tuple[Float[Tensor, "n _"], ...]:
    """Call `function(*columns_of_each_table, uniforms)` and stack each list of columns that it returns.

    The function must be element-wise and must not branch on values. Only its first output carries
    gradients. For float32 on a CPU it becomes one fused kernel, and its derivative another.
    """
    shared = tables[0].new_tensor(uniforms)
    if shared.dtype == torch.float32 and shared.is_cpu:
        return tuple(Fused.apply(function, shared, *tables))
    outputs = function(*(table.unbind(1) for table in tables), shared.unbind())
    return tuple(torch.stack(torch.broadcast_tensors(*output), 1) for output in outputs)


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
