"""The kernels that a device must supply, and what they need to know of a lens."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import torch
from torch import Tensor

from splatcore.kernels.compiler.program import Program

BackendName = Literal["numba", "triton", "gsplat"]
Colour = tuple[float, float, float]
Images = tuple[Tensor, Tensor]
"""A picture's RGB planes, and its two planes of geometry: Σ weight · depth, and Σ weight."""


class RayGrid(Protocol):
    """The part of a `Lens` that kernels use. It must be hashable."""

    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def fx(self) -> float: ...
    @property
    def fy(self) -> float: ...
    @property
    def cx(self) -> float: ...
    @property
    def cy(self) -> float: ...
    @property
    def planar(self) -> bool: ...
    @property
    def separable(self) -> bool: ...
    def rays(self, pixels: Tensor) -> Tensor: ...
    def __hash__(self) -> int: ...


@dataclass(frozen=True)
class Backend:
    """One set of kernels. Every tensor that is given to them is contiguous, detached, and on their device."""

    blend: Callable[..., tuple[Images, Any]]
    """(footprints, rectangles, lens, background, region or None, faint) → the images, and a state."""
    blend_gradients: Callable[[Any, Tensor, Images, Images], Tensor]
    """(that state, footprints, images, their gradients) → the footprints' gradient and statistics.

    A gradient with no planes stands for zeros.
    """
    l1_ssim: Callable[[Tensor, Tensor, Tensor, bool, float, float], tuple[Tensor, Tensor]]
    """(image, target, weight, wrap, a, b) → Σ weight · (a · |error| + b · (1 − SSIM)), and its gradient."""
    adam_rows: Callable[..., None]
    """(values, gradient, first moment, second moment, bias correction, chosen, rates, β₁, β₂, ε), in place."""
    fuse: Callable[[str, Program], Callable[..., None]] | None
    """Compiles a program to a function of (uniforms, inputs, outputs). Without it, PyTorch runs the columns."""


def plain(tensor: Tensor) -> Tensor:
    return tensor.detach().contiguous()


def upload(data: Any, like: Tensor) -> Tensor:
    """Return host numbers with the type and device of `like`. Unlike `new_tensor`, this does not wait for a GPU."""
    return torch.as_tensor(data, dtype=like.dtype).to(like.device, non_blocking=True)
