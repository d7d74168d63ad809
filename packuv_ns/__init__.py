"""PackUV: multi-camera video to 4D Gaussians in one video file. docs/python.md describes this API."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from packuv_ns.api import (
        ArrayCapture,
        Camera,
        Gaussians,
        InputError,
        Lens,
        Options,
        Picture,
        Points,
        Progress,
        SceneFile,
        Step,
        fit,
        open,
        read_capture,
        write,
        write_splats,
    )

__all__ = [
    "ArrayCapture",
    "Camera",
    "Gaussians",
    "InputError",
    "Lens",
    "Options",
    "Picture",
    "Points",
    "Progress",
    "SceneFile",
    "Step",
    "fit",
    "open",
    "read_capture",
    "write",
    "write_splats",
]


def __getattr__(name: str) -> object:
    """Load the API on first use, so that `packuv --help` and nerfstudio's search for plugins stay quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
