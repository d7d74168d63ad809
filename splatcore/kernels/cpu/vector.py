"""Arithmetic on float32 vectors that emits LLVM instructions as it runs.

LLVM splits a vector of any width over the registers that the processor has, so the kernels are
vectorized on AVX-512, AVX2 and NEON alike, without relying on the auto-vectorizer.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from splatcore.kernels.constants import MIN_ALPHA

F32, I32 = ir.FloatType(), ir.IntType(32)
_FLAGS = ("contract", "nsz")


def _arithmetic(instruction: str, swapped: bool = False) -> Callable[[Vector, Any], Vector]:
    def method(self: Vector, other: Any) -> Vector:
        operands = (self.value, self.like(other).value)
        return self.emit(instruction, *(operands[::-1] if swapped else operands), flags=_FLAGS)

    return method


def _comparison(symbol: str) -> Callable[[Vector, Any], Vector]:
    return lambda self, other: self.emit("fcmp_ordered", symbol, self.value, self.like(other).value)


@dataclass
class Vector:
    """A vector of floats, or of booleans after a comparison. Numbers mix with it freely."""

    builder: ir.IRBuilder
    value: ir.Value

    __add__ = __radd__ = _arithmetic("fadd")
    __mul__ = __rmul__ = _arithmetic("fmul")
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", swapped=True)
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")

    def __neg__(self) -> Vector:
        return self.emit("fneg", self.value)

    def __abs__(self) -> Vector:
        return self.intrinsic("fabs")

    def __and__(self, other: Vector) -> Vector:
        return self.emit("and_", self.value, other.value)

    @property
    def width(self) -> int:
        return int(self.value.type.count)

    def emit(self, instruction: str, *operands: Any, **options: Any) -> Vector:
        return Vector(self.builder, getattr(self.builder, instruction)(*operands, **options))

    def intrinsic(self, name: str) -> Vector:
        return _call(self.builder, f"llvm.{name}.v{self.width}f32", self.value.type, self.value)

    def like(self, other: Vector | ir.Value | float) -> Vector:
        return other if isinstance(other, Vector) else broadcast(self.builder, other, self.width)

    def shuffle(self, lanes: Iterable[int], other: Vector | None = None) -> Vector:
        """Pick lanes from this vector followed by `other`."""
        return self.emit("shuffle_vector", self.value, (other or self).value, _integers(lanes))


def _integers(values: Iterable[int]) -> ir.Constant:
    listed = list(values)
    return ir.VectorType(I32, len(listed))(listed)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> Vector:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return Vector(builder, builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments))


def broadcast(builder: ir.IRBuilder, scalar: ir.Value | float, width: int) -> Vector:
    value = scalar if isinstance(scalar, ir.Value) else F32(float(scalar))
    single = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, I32(0))
    return Vector(builder, single).shuffle([0] * width)


def _first(builder: ir.IRBuilder, count: ir.Value, width: int) -> ir.Value:
    return builder.icmp_signed("<", _integers(range(width)), broadcast(builder, count, width).value)


def load(builder: ir.IRBuilder, address: ir.Value, count: ir.Value, width: int) -> Vector:
    """Read up to `width` floats; lanes from the int32 `count` on are zero, and their memory is not touched."""
    kind = ir.VectorType(F32, width)
    pointer = builder.bitcast(address, kind.as_pointer())
    name = f"llvm.masked.load.v{width}f32.p0"
    return _call(builder, name, kind, pointer, I32(4), _first(builder, count, width), kind(None))


def store(vector: Vector, address: ir.Value, count: ir.Value) -> None:
    builder, width = vector.builder, vector.width
    pointer = builder.bitcast(address, vector.value.type.as_pointer())
    name = f"llvm.masked.store.v{width}f32.p0"
    _call(builder, name, ir.VoidType(), vector.value, pointer, I32(4), _first(builder, count, width))


def prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))


def concatenate(parts: Sequence[Vector]) -> Vector:
    while len(parts) > 1:
        parts = [a.shuffle(range(2 * a.width), b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def split(vector: Vector, width: int) -> list[Vector]:
    return [vector.shuffle(range(start, start + width)) for start in range(0, vector.width, width)]


def repeated(vector: Vector, width: int) -> Vector:
    return concatenate([vector] * (width // vector.width))


def folded(vector: Vector, width: int) -> Vector:
    """The sum of its parts of this width: the transpose of `repeated`."""
    first, *rest = split(vector, width)
    return sum(rest, first)


def _unzip(vectors: Sequence[Vector], parity: int) -> list[Vector]:
    return [a.shuffle(range(parity, 2 * a.width, 2), b) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]


def transpose(rows: Sequence[Vector]) -> Sequence[Vector]:
    """Transpose a square matrix whose size is a power of two."""
    for _ in range(len(rows).bit_length() - 1):
        rows = _unzip(rows, 0) + _unzip(rows, 1)
    return rows


def sums(vectors: Sequence[Vector]) -> Vector:
    """Lane i of the result is the sum of `vectors[i]`: far cheaper than summing each alone."""
    vectors = [folded(vector, len(vectors)) for vector in vectors]
    while len(vectors) > 1:
        vectors = [a + b for a, b in zip(_unzip(vectors, 0), _unzip(vectors, 1), strict=True)]
    return vectors[0]


def where(condition: Vector, a: Any, b: Any) -> Vector:
    return condition.emit("select", condition.value, condition.like(a).value, condition.like(b).value)


def minimum(a: Vector, b: Any) -> Vector:
    return where(a < b, a, b)


def maximum(a: Vector, b: Any) -> Vector:
    return where(a > b, a, b)


def sqrt(x: Vector) -> Vector:
    return x.intrinsic("sqrt")


def floor(x: Vector) -> Vector:
    return x.intrinsic("floor")


def _approximate(function: Callable[..., Any], x: Vector, degree: int, low: float, high: float) -> Vector:
    """`function` on [low, high], as its Chebyshev interpolant."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, [low, high])
    result, *rest = series.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()
    for coefficient in rest:
        result = x * result + coefficient
    return result


def _on_bits(instruction: str, x: Vector, operand: int) -> Vector:
    operands = _integers([operand] * x.width)
    return x.emit(instruction, x.builder.bitcast(x.value, operands.type), operands)


def exp2(x: Vector) -> Vector:
    """2^x for |x| ≤ 126, and nonsense beyond."""
    # Adding 1.5·2²³ rounds x to an integer and leaves that, plus the exponent's bias, in the low bits.
    rounder = 1.5 * 2**23 + 127
    shifted = x + rounder
    power = x.emit("bitcast", _on_bits("shl", shifted, 23).value, x.value.type)
    return _approximate(np.exp2, x - (shifted - rounder), 5, -0.5, 0.5) * power


def exp(x: Vector) -> Vector:
    return exp2(minimum(maximum(x * math.log2(math.e), -126), 126))


def bell(square: Vector) -> Vector:
    """exp(−square / 2) to within 2e-5, as far out as a splat can reach, in half the steps of `exp`."""
    root = 1 + square * _approximate(lambda t: np.expm1(-t / 16) / t, square, 3, 0, -2 * math.log(MIN_ALPHA))
    for _ in range(3):
        root = root * root
    return root


def log(x: Vector) -> Vector:
    """The logarithm of a positive number."""
    exponent = x.emit("sitofp", _on_bits("lshr", x * math.sqrt(2), 23).value, x.value.type) - 127
    mantissa = x * x.emit("bitcast", _on_bits("shl", 1.5 * 2**23 + 127 - exponent, 23).value, x.value.type)
    s = (mantissa - 1) / (mantissa + 1)
    return exponent * math.log(2) + s * _approximate(lambda t: 2 * np.arctanh(t**0.5) / t**0.5, s * s, 3, 0, 0.03)


def sin(x: Vector) -> Vector:
    """The sine of an angle within a few turns of zero."""
    x = x - floor(x * (1 / math.tau) + 0.5) * math.tau
    x = minimum(maximum(x, -math.pi - x), math.pi - x)
    return x * _approximate(lambda t: np.sin(t**0.5) / t**0.5, x * x, 5, 0, math.pi**2 / 4)
