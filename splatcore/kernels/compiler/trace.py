"""Records a column-wise PyTorch function, and autograd's derivative of it, as a `Program`."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from splatcore.kernels.compiler.program import Program

_ALIASES = {"detach", "alias", "expand", "view"}
_FILLS = {"zeros_like": 0.0, "zeros": 0.0, "ones_like": 1.0}


class _Recorder(TorchDispatchMode):
    """Follows values by address, since autograd hands saved tensors back as new objects."""

    def __init__(self, given: Sequence[Tensor]) -> None:
        super().__init__()
        self.values = list(given)  # Held so that no address is reused.
        self.numbers = {tensor.data_ptr(): number for number, tensor in enumerate(given)}
        self.steps: list[tuple[str, list[int | float | None]]] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise PyTorch imports its compiler, which takes over a second."""
        return False

    def operand(self, value: Any) -> Any:
        if isinstance(value, Tensor) and value.data_ptr() in self.numbers:
            return self.numbers[value.data_ptr()]
        return None if value is None else float(value)

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        name = function.overloadpacket.__name__.rstrip("_")
        if name in _ALIASES:
            return result
        if name in _FILLS or name == "scalar_tensor":
            self.steps.append(("clone", [_FILLS[name] if name in _FILLS else float(args[0])]))
        else:
            self.steps.append((name, [self.operand(arg) for arg in args]))
        self.numbers[result.data_ptr()] = len(self.values)
        self.values.append(result)
        return result


def trace(function: Callable[..., Any], widths: Sequence[int], uniforms: int, gradient_width: int = 0) -> Program:
    """Record the function itself or, given the width of its first output, the gradient of its inputs.

    The gradient's program takes the gradient of that output as one more input.
    """
    with torch.inference_mode(False), torch.enable_grad():
        inputs = [[torch.ones(1, requires_grad=True) for _ in range(width)] for width in widths]
        upstream = [torch.ones(1) for _ in range(gradient_width)]
        shared = [torch.ones(1) for _ in range(uniforms)]
        leaves = [column for columns in inputs for column in columns]
        with _Recorder(leaves + upstream + shared) as recorder:
            outputs = function(*inputs, shared)
            if upstream:
                live = [index for index, column in enumerate(outputs[0]) if column.requires_grad]
                roots, seeds = [outputs[0][index] for index in live], [upstream[index] for index in live]
                gradients = iter(torch.autograd.grad(roots, leaves, seeds, allow_unused=True))
                outputs = [[next(gradients) for _ in columns] for columns in inputs]
    numbered = [[0.0 if column is None else recorder.operand(column) for column in output] for output in outputs]
    return Program([*widths, gradient_width] if upstream else [*widths], uniforms, recorder.steps, numbered)
