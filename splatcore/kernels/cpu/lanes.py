"""`Vector` as a Numba type, so that a kernel handles a whole tile of pixels in one expression."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from splatcore.kernels.constants import TILE
from splatcore.kernels.cpu import vector
from splatcore.kernels.cpu.vector import F32, I32, Vector

ROW = 16  # floats in a vector of `load_row`
PIXELS = TILE * TILE
LOOKAHEAD = 8  # Splats lie in memory in no useful order, so each is prefetched this many turns early.


class Lanes(types.Type):
    def __init__(self, width: int, boolean: bool = False) -> None:
        self.width, self.boolean = width, boolean
        super().__init__(f"Lanes({width}, {boolean})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.IntType(1) if kind.boolean else F32, kind.width))


def _teach(function: Callable[..., Vector], arity: int, boolean: bool = False) -> Any:
    """Let kernels call a function of `Vector`s on any mix of lanes and numbers. Narrower lanes are repeated."""

    def result(*kinds: Any) -> Lanes | None:
        widths = [kind.width for kind in kinds if isinstance(kind, Lanes)]
        return Lanes(max(widths), boolean) if widths else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        width = signature.return_type.width
        operands = [
            vector.repeated(Vector(builder, value), width)
            if isinstance(kind, Lanes)
            else vector.broadcast(builder, context.cast(builder, value, kind, types.float32), width)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return function(*operands).value

    typers = [lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c)]
    type_callable(function)(lambda context: typers[arity - 1])
    lower_builtin(function, Lanes, *[types.Any] * (arity - 1))(lower)
    if arity == 2:
        lower_builtin(function, types.Number, Lanes)(lower)
    return function


for _name in ("add", "sub", "mul", "truediv", "iadd", "isub", "imul"):
    _teach(getattr(operator, _name), 2)
for _name in ("lt", "le", "gt", "ge", "and_"):
    _teach(getattr(operator, _name), 2, boolean=True)
_teach(operator.neg, 1)
_teach(abs, 1)
bell = _teach(vector.bell, 1)
sqrt = _teach(vector.sqrt, 1)
minimum = _teach(vector.minimum, 2)
maximum = _teach(vector.maximum, 2)
where = _teach(vector.where, 3)


def _compiler_call(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn an emitter into a function for kernels. It is handed arrays as addresses, and integers as int64."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
            def convert(kind: Any, value: ir.Value) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                if isinstance(kind, Lanes):
                    return Vector(builder, value)
                return context.cast(
                    builder, value, kind, types.int64 if kind in types.integer_domain else types.float32
                )

            output = emit(builder, *map(convert, signature.args[0], cgutils.unpack_tuple(builder, values[0])))
            return output.value if isinstance(output, Vector) else output

        def typing(context: Any, *kinds: Any) -> Any:
            arrays = [kind for kind in kinds if isinstance(kind, types.Array)]
            if any(array.dtype != types.float32 or array.layout != "C" for array in arrays):
                return None
            return result(*kinds)(types.StarArgTuple([types.unliteral(kind) for kind in kinds])), lower

        return intrinsic(typing)

    return decorate


@_compiler_call(lambda value: Lanes(PIXELS))
def full_tile(builder: Any, value: ir.Value) -> Vector:
    return vector.broadcast(builder, value, PIXELS)


@_compiler_call(lambda value: Lanes(ROW))
def full_row(builder: Any, value: ir.Value) -> Vector:
    return vector.broadcast(builder, value, ROW)


@_compiler_call(lambda *_: Lanes(ROW))
def load_row(builder: Any, data: ir.Value, at: ir.Value, count: ir.Value | None = None) -> Vector:
    """The floats of an array from the flat index `at`: ROW of them, or `count` and then zeros."""
    return vector.load(builder, builder.gep(data, [at]), builder.trunc(count, I32) if count else I32(ROW), ROW)


@intrinsic(prefer_literal=True)
def load_lanes(context: Any, array: Any, at: Any, width: Any) -> Any:
    """So many floats, a constant, from the flat index `at`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        return vector.load(builder, address, I32(width.literal_value), width.literal_value).value

    return Lanes(width.literal_value)(array, types.int64, width), lower


@_compiler_call(lambda *_: types.none)
def store_row(builder: Any, lanes: Vector, data: ir.Value, at: ir.Value, count: ir.Value | None = None) -> None:
    vector.store(lanes, builder.gep(data, [at]), builder.trunc(count, I32) if count else I32(ROW))


@_compiler_call(lambda *_: types.none)
def prefetch(builder: Any, data: ir.Value, at: ir.Value) -> None:
    vector.prefetch(builder, builder.gep(data, [at]))


def _tile_rows(builder: Any, data: ir.Value, at: ir.Value, stride: ir.Value, columns: ir.Value, rows: ir.Value) -> Any:
    for row in map(at.type, range(TILE)):
        count = builder.select(builder.icmp_signed("<", row, rows), builder.trunc(columns, I32), I32(0))
        yield builder.gep(data, [builder.add(at, builder.mul(row, stride))]), count


@_compiler_call(lambda *_: Lanes(PIXELS))
def load_tile(builder: Any, *place: ir.Value) -> Vector:
    """(array, flat index of the corner, row stride, columns left, rows left); pixels past the edge are zero."""
    return vector.concatenate([vector.load(builder, at, count, TILE) for at, count in _tile_rows(builder, *place)])


@_compiler_call(lambda *_: types.none)
def store_tile(builder: Any, lanes: Vector, *place: ir.Value) -> None:
    for part, row in zip(vector.split(lanes, TILE), _tile_rows(builder, *place), strict=True):
        vector.store(part, *row)


@_compiler_call(lambda *vectors: Lanes(len(vectors)))
def sums(builder: Any, *vectors: Vector) -> Vector:
    return vector.sums(vectors)


@_compiler_call(lambda lanes, like: like)
def folded(builder: Any, lanes: Vector, like: Vector) -> Vector:
    return vector.folded(lanes, like.width)


@_compiler_call(lambda lanes: types.int64)
def lane_bits(builder: Any, lanes: Vector) -> ir.Value:
    """Bit i is set where lane i is true."""
    return builder.zext(builder.bitcast(lanes.value, ir.IntType(lanes.width)), ir.IntType(64))


@_compiler_call(lambda bits: types.int64)
def count_bits(builder: Any, bits: ir.Value) -> ir.Value:
    return builder.ctpop(bits)
