"""Choosing the rasterizer, and with it the device."""

from dataclasses import dataclass
from typing import Literal

import torch

from splatcore.errors import InputError
from splatcore.kernels.backend import BackendName
from splatcore.kernels.devices import triton_obstacle
from splatcore.process.memory import keep_freed_memory

Rasterizer = Literal["auto", "numba", "triton", "gsplat"]
PREFERENCE: tuple[BackendName, ...] = ("triton", "gsplat", "numba")


@dataclass(frozen=True)
class Choice:
    """The rasterizer that a command uses, which also decides its device."""

    name: BackendName
    passed_over: str | None = None
    """Why `auto` left a GPU unused."""

    @property
    def device(self) -> torch.device:
        return torch.device("cpu" if self.name == "numba" else "cuda")

    def describe(self) -> str:
        place = "the CPU" if self.name == "numba" else torch.cuda.get_device_name()
        unused = f" The GPU is not used: {self.passed_over}." if self.passed_over else ""
        return f"Rasterizer {self.name} on {place}.{unused}"

    def ready_device(self) -> torch.device:
        """Return the device. On a CPU, first have idle threads give way to other programs, and keep freed memory."""
        if self.name == "numba":
            from splatcore.kernels.cpu.contention import share_the_cores

            share_the_cores()
            keep_freed_memory()
        return self.device


def _gsplat_obstacle(panoramic: bool) -> str | None:
    if panoramic:
        return "it has no panoramic camera"
    try:
        from gsplat.cuda._backend import _C  # The first import builds it.
    except (ImportError, OSError, RuntimeError) as error:
        return f"its CUDA code failed to build ({type(error).__name__})"
    return None if _C else "its CUDA code is not built (put the CUDA toolkit's nvcc on PATH)"


def obstacle(name: BackendName, panoramic: bool, gpu_allowed: bool = True) -> str | None:
    """Say why a backend cannot run here, if it cannot."""
    if name == "numba":
        return None
    if not gpu_allowed:
        return "--machine.device-type is cpu"
    if not torch.cuda.is_available() or torch.version.hip:
        return "PyTorch finds no NVIDIA GPU"
    return triton_obstacle() if name == "triton" else _gsplat_obstacle(panoramic)


def choose(wanted: Rasterizer, panoramic: bool, gpu_allowed: bool = True) -> Choice:
    """Return the wanted rasterizer or, for `auto`, the best that can run. A refusal names one that can."""
    if wanted == "auto":
        name = next(name for name in PREFERENCE if obstacle(name, panoramic, gpu_allowed) is None)
        idle = name == "numba" and gpu_allowed and torch.cuda.is_available()
        return Choice(name, obstacle("triton", panoramic) if idle else None)
    if reason := obstacle(wanted, panoramic, gpu_allowed):
        way_out = choose("auto", panoramic, gpu_allowed).name
        raise InputError(f"The {wanted} rasterizer cannot run: {reason}. Use --pipeline.model.rasterizer {way_out}.")
    return Choice(wanted)
