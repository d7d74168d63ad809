"""PaD-GS: 360° panoramas to Gaussians. docs/python.md describes this API."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from padgs_ns.api import (
        ArrayCapture,
        Camera,
        Gaussians,
        InputError,
        Lens,
        Options,
        PanoramaScene,
        Picture,
        Points,
        Progress,
        Step,
        fit,
        open,
        read_capture,
        write_splats,
    )

__all__ = [
    "ArrayCapture",
    "Camera",
    "Gaussians",
    "InputError",
    "Lens",
    "Options",
    "PanoramaScene",
    "Picture",
    "Points",
    "Progress",
    "Step",
    "fit",
    "open",
    "read_capture",
    "write_splats",
]


def __getattr__(name: str) -> object:
    """Load the API on first use, so that `padgs --help` and nerfstudio's search for plugins stay quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
