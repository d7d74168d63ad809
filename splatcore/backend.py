"""The kernels that a device must supply, and which set is in use."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor

from splatcore.program import Program

BackendName = Literal["numba", "triton", "gsplat"]
Colour = tuple[float, float, float]
Images = tuple[Tensor, Tensor]
"""RGB, and geometry: Σ weight · depth, and Σ weight."""


@dataclass(frozen=True)
class Backend:
    """Every tensor given to a kernel is contiguous, detached, and on the backend's device."""

    blend: Callable[..., tuple[Images, Any]]
    """(footprints, rectangles, lens, background, region or None, faint) → the images, and a state."""
    blend_gradients: Callable[[Any, Tensor, Images, Images], Tensor]
    """(that state, footprints, images, their gradients) → the footprints' gradient with PULL and COVERAGE.

    A gradient with no planes stands for zeros.
    """
    l1_ssim: Callable[[Tensor, Tensor, Tensor, bool, float, float], tuple[Tensor, Tensor]]
    """(image, target, weight, wrap, a, b) → Σ weight · (a · |error| + b · (1 − SSIM)), and its gradient."""
    adam_rows: Callable[..., None]
    """(values, gradient, first moment, second moment, warmth, chosen, rates, β₁, β₂, ε), in place."""
    fuse: Callable[[str, Program], Callable[..., None]] | None
    """Compiles a program to a function of (uniforms, inputs, outputs). Without it, PyTorch runs the columns."""


_MODULES = {
    "numba": "splatcore.cpu.backend",
    "triton": "splatcore.gpu.backend",
    "gsplat": "splatcore.gpu.gsplat_backend",
}
ACTIVE: dict[str, BackendName] = {"cpu": "numba", "cuda": "triton"}
"""For each type of device, in this process."""


@cache
def _load(name: BackendName) -> Backend:
    backend: Backend = importlib.import_module(_MODULES[name]).BACKEND
    return backend


def backend_for(tensor: Tensor) -> Backend:
    return _load(ACTIVE[tensor.device.type])


def plain(tensor: Tensor) -> Tensor:
    return tensor.detach().contiguous()


def upload(data: Any, like: Tensor) -> Tensor:
    """Host numbers with the type and device of `like`. Unlike `new_tensor`, this does not wait for a GPU's queue."""
    return torch.as_tensor(data, dtype=like.dtype).to(like.device, non_blocking=True)
