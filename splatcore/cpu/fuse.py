"""Compiles a traced `Program` into one vectorized pass over the rows.

It does for the CPU what `torch.compile` would, without a C++ compiler and with no start-up to
speak of once Numba has cached the kernel.
"""

import hashlib
import json
import math
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from splatcore.cpu import vector as v
from splatcore.cpu.jit import kernel
from splatcore.cpu.trace import Program, trace
from splatcore.cpu.vector import I32, Vector

BLOCK = 16  # rows at a time


def _clamp(x: Vector, low: Vector | None = None, high: Vector | None = None) -> Vector:
    x = x if low is None else v.maximum(x, low)
    return x if high is None else v.minimum(x, high)


_STEPS: dict[str, Callable[..., Vector]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "lt", "le", "gt", "ge")},
    **{name: getattr(v, name) for name in ("where", "minimum", "maximum", "sqrt", "exp", "log", "atan2", "sin")},
    "clone": lambda x: x,
    "eq": lambda a, b: (a <= b) & (a >= b),
    "masked_fill": lambda x, mask, fill: v.where(mask, fill, x),
    "rsub": lambda a, b: b - a,
    "div": operator.truediv,
    "reciprocal": lambda x: 1 / x,
    "bitwise_and": operator.and_,
    "logical_and": operator.and_,
    "clamp": _clamp,
    "floor": lambda x: x.intrinsic("floor"),
    "round": lambda x: x.intrinsic("rint"),
    "cos": lambda x: v.sin(x + math.pi / 2),
    "sigmoid": lambda x: 1 / (1 + v.exp(-x)),
    "sigmoid_backward": lambda gradient, y: gradient * y * (1 - y),
    "tanh": lambda x: 2 / (1 + v.exp(-2 * x)) - 1,
    "tanh_backward": lambda gradient, y: gradient * (1 - y * y),
}


def _emit(program: Program, builder: Any, block: ir.Value, rows: ir.Value, arrays: list[ir.Value]) -> None:
    """Transpose BLOCK rows into one vector a column, run the steps, and transpose back."""
    uniforms, *tables = arrays
    index, last = block.type, builder.sub(rows, rows.type(1))
    # A block that overhangs the end repeats the last row, and stores the same result again.
    wanted = [builder.add(builder.mul(block, index(BLOCK)), index(lane)) for lane in range(BLOCK)]
    lanes = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in wanted]

    def pieces(table: ir.Value, width: int, start: int) -> list[tuple[ir.Value, ir.Value]]:
        offsets = [builder.add(builder.mul(row, index(width)), index(start)) for row in lanes]
        return [(builder.gep(table, [offset]), I32(width - start)) for offset in offsets]

    def value(operand: int | float | None) -> Any:
        if isinstance(operand, float):
            return v.broadcast(builder, operand, BLOCK)
        return None if operand is None else values[operand]

    values: list[Vector] = []
    for table, width in zip(tables, program.input_widths, strict=False):
        for start in range(0, width, BLOCK):
            values += v.transpose([v.load(builder, *piece, BLOCK) for piece in pieces(table, width, start)])[
                : width - start
            ]
    for number in range(program.uniforms):
        values.append(v.broadcast(builder, builder.load(builder.gep(uniforms, [index(number)])), BLOCK))
    for name, operands in program.steps:
        values.append(_STEPS[name](*map(value, operands)))
    for table, output in zip(tables[len(program.input_widths) :], program.outputs, strict=True):
        for start in range(0, len(output), BLOCK):
            columns = [value(operand) for operand in (output + [0.0] * BLOCK)[start : start + BLOCK]]
            for row, piece in zip(v.transpose(columns), pieces(table, len(output), start), strict=True):
                v.store(row, *piece)


@intrinsic(prefer_literal=True)
def _run_block(context: Any, text: Any, block: Any, rows: Any, addresses: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(addresses)(context, builder, values[3]).data
        program = Program(**json.loads(text.literal_value))
        count = 1 + len(program.input_widths) + len(program.outputs)
        numbers = [builder.load(cgutils.gep(builder, data, number)) for number in range(count)]
        _emit(program, builder, values[1], values[2], [builder.inttoptr(n, v.F32.as_pointer()) for n in numbers])

    return types.none(text, types.int64, types.int64, addresses), lower


@cache
def _compiled(*key: Any) -> tuple[Any, list[int]]:
    program = trace(*key)
    text = program.text()

    def run(rows: int, addresses: Any) -> None:
        for block in numba.prange((rows + BLOCK - 1) // BLOCK):
            _run_block(text, block, rows, addresses)

    run.__qualname__ = f"{key[0].__name__}_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return kernel(run), [len(output) for output in program.outputs]


def _launch(
    function: Callable[..., Any], uniforms: Tensor, tables: Sequence[Tensor], *gradient: Tensor
) -> list[Tensor]:
    widths = tuple(table.shape[1] for table in tables)
    run, output_widths = _compiled(function, widths, len(uniforms), *(g.shape[1] for g in gradient))
    rows = len(tables[0])
    inputs = [table.contiguous() for table in (*tables, *gradient)]
    if any(len(table) != rows or table.dtype != torch.float32 for table in inputs):
        raise ValueError("The tables must be float32 and equally long.")
    outputs = [torch.empty(rows, width, dtype=torch.float32) for width in output_widths]
    run(rows, torch.tensor([tensor.data_ptr() for tensor in (uniforms, *inputs, *outputs)]).numpy())
    return outputs


class Fused(torch.autograd.Function):
    """`Fused.apply(function, uniforms, *tables)`. The backward pass recomputes rather than stores."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], uniforms: Tensor, *tables: Tensor) -> tuple[Tensor, ...]:
        ctx.function = function
        ctx.save_for_backward(uniforms, *tables)
        outputs = _launch(function, uniforms, tables)
        ctx.mark_non_differentiable(*outputs[1:])
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        uniforms, *tables = ctx.saved_tensors
        return None, None, *_launch(ctx.function, uniforms, tables, gradients[0])
