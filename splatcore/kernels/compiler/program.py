"""A column-wise function as a list of scalar steps, which each device turns into one kernel."""

import hashlib
import json
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Program:
    """Values are numbered: the input columns, the uniforms, then each step's result.

    An integer operand names a value and a float is a constant.
    """

    input_widths: list[int]
    uniforms: int
    steps: list[tuple[str, list[int | float | None]]]
    outputs: list[list[int | float]]

    def text(self) -> str:
        return json.dumps(vars(self))

    def digest(self) -> str:
        return hashlib.sha256(self.text().encode()).hexdigest()[:16]

    def evaluate(self, given: list[Any], constant: Callable[[float], Any], maths: Any) -> list[list[Any]]:
        """Run the steps on values that have Python's operators. `maths` has where, sqrt, exp, log, sin and floor."""
        values, table = list(given), _operations(maths)

        def value(operand: int | float | None) -> Any:
            if isinstance(operand, float):
                return constant(operand)
            return None if operand is None else values[operand]

        for name, operands in self.steps:
            values.append(table[name](*map(value, operands)))
        return [[value(operand) for operand in output] for output in self.outputs]


def _operations(maths: Any) -> dict[str, Callable[..., Any]]:
    """By their names in PyTorch."""

    def clamp(x: Any, low: Any = None, high: Any = None) -> Any:
        x = x if low is None else maths.where(x > low, x, low)
        return x if high is None else maths.where(x < high, x, high)

    return {
        **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "lt", "le", "gt", "ge")},
        **{name: getattr(maths, name) for name in ("where", "sqrt", "exp", "log", "sin", "floor")},
        "clone": lambda x: x,
        "rsub": lambda a, b: b - a,
        "div": operator.truediv,
        "reciprocal": lambda x: 1 / x,
        "eq": lambda a, b: (a <= b) & (a >= b),
        "bitwise_and": operator.and_,
        "logical_and": operator.and_,
        "masked_fill": lambda x, mask, fill: maths.where(mask, fill, x),
        "clamp": clamp,
        "maximum": clamp,
        "minimum": lambda a, b: clamp(a, None, b),
        "cos": lambda x: maths.sin(x + math.pi / 2),
        "sigmoid": lambda x: 1 / (1 + maths.exp(-x)),
        "sigmoid_backward": lambda gradient, y: gradient * y * (1 - y),
        "tanh": lambda x: 2 / (1 + maths.exp(-2 * x)) - 1,
        "tanh_backward": lambda gradient, y: gradient * (1 - y * y),
    }
