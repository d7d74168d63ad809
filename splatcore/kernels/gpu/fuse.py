"""Writes a `Program` as the source of one Triton kernel, with a thread for each row."""

import linecache
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from splatcore.kernels.compiler.program import Program

BLOCK = 128  # rows; one for each thread of the default four warps


def _operator(template: str) -> Callable[..., _Value]:
    return lambda *operands: _assign(operands[0].lines, template, *operands)


@dataclass
class _Value:
    """A variable of the kernel. Arithmetic on it appends lines."""

    lines: list[str]
    name: str

    __add__ = __radd__ = _operator("{0} + {1}")
    __mul__ = __rmul__ = _operator("{0} * {1}")
    __sub__, __rsub__ = _operator("{0} - {1}"), _operator("{1} - {0}")
    __truediv__, __rtruediv__ = _operator("{0} / {1}"), _operator("{1} / {0}")
    __lt__, __le__, __gt__, __ge__ = (_operator(f"{{0}} {sign} {{1}}") for sign in ("<", "<=", ">", ">="))
    __neg__, __abs__, __and__ = _operator("-{0}"), _operator("tl.abs({0})"), _operator("{0} & {1}")

    def __str__(self) -> str:
        return self.name


def _assign(lines: list[str], template: str, *operands: Any) -> _Value:
    lines.append(f"v{len(lines)} = {template.format(*operands)}")
    return _Value(lines, f"v{len(lines) - 1}")


_MATHS = SimpleNamespace(
    where=_operator("tl.where({0}, {1}, {2})"),
    **{name: _operator(f"tl.{name}({{0}})") for name in ("sqrt", "exp", "log", "sin", "floor")},
)


def _source(name: str, program: Program) -> str:
    lines = [f"row = tl.program_id(0).to(tl.int64) * {BLOCK} + tl.arange(0, {BLOCK})", "live = row < rows"]
    full = partial(_assign, lines, f"tl.full([{BLOCK}], {{0}}, tl.float32)")
    given = [
        _assign(lines, f"tl.load(in{table} + row * {width} + {column}, live, 1.0)")
        for table, width in enumerate(program.input_widths)
        for column in range(width)
    ]
    uniforms = [f"u{number}" for number in range(program.uniforms)]
    outputs = program.evaluate(given + [full(uniform) for uniform in uniforms], full, _MATHS)
    for table, output in enumerate(outputs):
        lines += [
            f"tl.store(out{table} + row * {len(output)} + {at}, {value}, live)" for at, value in enumerate(output)
        ]
    tables = [f"in{table}" for table in range(len(program.input_widths))] + [f"out{n}" for n in range(len(outputs))]
    return f"def {name}({', '.join(['rows', *tables, *uniforms])}):\n" + "".join(f"    {line}\n" for line in lines)


def fuse(name: str, program: Program) -> Callable[[list[float], list[Tensor], list[Tensor]], None]:
    """Compile a program to a function of its uniforms, its input tables and its output tables."""
    name = f"rows{name}_{program.digest()}"
    source, filename, scope = _source(name, program), f"<{name}>", {"tl": tl, "__name__": __name__}
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)  # Triton reads it back.
    exec(compile(source, filename, "exec"), scope)
    kernel = triton.jit(scope[name], do_not_specialize=["rows"])

    def run(uniforms: list[float], inputs: list[Tensor], outputs: list[Tensor]) -> None:
        if rows := len(inputs[0]):
            kernel[(triton.cdiv(rows, BLOCK),)](rows, *inputs, *outputs, *uniforms)

    return run
