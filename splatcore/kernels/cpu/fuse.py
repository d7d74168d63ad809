"""Compiles a traced `Program` into one vectorized pass over the rows.

It does for the CPU what `torch.compile` would, without a C++ compiler and with no start-up to
speak of once Numba has cached the kernel.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from splatcore.kernels.compiler.program import Program
from splatcore.kernels.cpu import vector as v
from splatcore.kernels.cpu.jit import kernel
from splatcore.kernels.cpu.vector import I32, Vector

BLOCK = 16  # rows at a time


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

    values: list[Vector] = []
    for table, width in zip(tables, program.input_widths, strict=False):
        for start in range(0, width, BLOCK):
            values += v.transpose([v.load(builder, *piece, BLOCK) for piece in pieces(table, width, start)])[
                : width - start
            ]
    for number in range(program.uniforms):
        values.append(v.broadcast(builder, builder.load(builder.gep(uniforms, [index(number)])), BLOCK))
    outputs = program.evaluate(values, partial(v.broadcast, builder, width=BLOCK), v)
    for table, output in zip(tables[len(program.input_widths) :], outputs, strict=True):
        for start in range(0, len(output), BLOCK):
            columns = (output + [v.broadcast(builder, 0.0, BLOCK)] * BLOCK)[start : start + BLOCK]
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


def fuse(name: str, program: Program) -> Callable[[list[float], list[Tensor], list[Tensor]], None]:
    """Compile a program to a function of its uniforms, its input tables and its output tables."""
    text = program.text()

    def blocks(rows: int, addresses: Any) -> None:
        for block in numba.prange((rows + BLOCK - 1) // BLOCK):
            _run_block(text, block, rows, addresses)

    blocks.__qualname__ = name
    compiled = kernel(blocks)

    def run(uniforms: list[float], inputs: list[Tensor], outputs: list[Tensor]) -> None:
        shared = np.array(uniforms, np.float32)
        compiled(len(inputs[0]), np.array([shared.ctypes.data, *(table.data_ptr() for table in inputs + outputs)]))

    return run
