"""Which kernels serve a tensor. That follows from its device and from what is installed, and never changes."""

import importlib
import importlib.util
import os
import shutil
import sysconfig
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from splatcore.kernels.backend import Backend, BackendName

MIN_CAPABILITY = (8, 0)
_MODULES = {"numba": "cpu.backend", "triton": "gpu.backend", "gsplat": "gpu.gsplat_backend"}


def backend_for(tensor: Tensor, name: BackendName | None = None) -> Backend:
    """Return the named kernels or, by default, the best for the tensor's device."""
    return load(name or best_backend(tensor.device.type))


@cache
def best_backend(device_type: str) -> BackendName:
    return "numba" if device_type == "cpu" else "gsplat" if triton_obstacle() else "triton"


@cache
def load(name: BackendName) -> Backend:
    """Import a backend on first use, since Numba, Triton and gsplat are each slow to load."""
    backend: Backend = importlib.import_module(f"splatcore.kernels.{_MODULES[name]}").BACKEND
    return backend


def triton_obstacle() -> str | None:
    """Say why Triton cannot run on this machine's GPU, if it cannot."""
    if importlib.util.find_spec("triton") is None:
        return "Triton is not installed (it comes with PyTorch on Linux)"
    if torch.cuda.get_device_capability() < MIN_CAPABILITY:
        return "this GPU is older than compute capability 8.0"
    if not any(map(shutil.which, [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"])):
        return "Triton needs a C compiler (install gcc)"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Triton needs Python's headers (install python3-dev)"
    return None
