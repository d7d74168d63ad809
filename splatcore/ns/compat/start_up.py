"""Spares every command the work that nerfstudio does, as it is imported, for methods and options that are not in use.

Nothing is taken away: a deferred library loads when nerfstudio first uses it.
"""

import sys
import traceback
from collections.abc import Callable
from functools import cache, wraps
from types import SimpleNamespace
from typing import Any

from torch import Tensor
from torch.nn.functional import interpolate
from wrapt import lazy_import


def _names(module: str, *names: str) -> dict[str, object]:
    """For `from module import names`."""
    return {module: SimpleNamespace(**{name: lazy_import(module, name) for name in names})}


def _submodule(package: str, name: str) -> object:
    return SimpleNamespace(**{name: lazy_import(f"{package}.{name}")})


def _modules(*names: str) -> dict[str, object]:
    """For `import name`."""
    return {name: lazy_import(name) for name in names}


def _compiled_on_first_call() -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`torch.compile` imports PyTorch's compiler and Triton as soon as it decorates a function."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @cache
        def compiled() -> Any:
            from nerfstudio.utils.misc import torch_compile

            return torch_compile()(function)

        return wraps(function)(lambda *arguments: compiled()(*arguments))

    return decorate


def _callers() -> list[SimpleNamespace]:
    """The names in `inspect.stack`. That also finds each frame's source, by searching every module, 26 times over."""
    return [SimpleNamespace(function=frame.f_code.co_name) for frame, _ in traceback.walk_stack(sys._getframe(1))]


def _resize(image: Tensor, shorter_side: int, antialias: None) -> Tensor:
    """For the viewer's thumbnails. torchvision, which it asks, imports PyTorch's compiler and Triton."""
    size = [side * shorter_side // min(image.shape[1:]) for side in image.shape[1:]]
    return interpolate(image[None].float(), size, mode="bilinear")[0].round().to(image.dtype)


_BILATERAL_GRID = ("BilateralGrid", "color_correct", "slice", "total_variation_loss")
STAND_INS: dict[str, dict[str, object]] = {
    "nerfstudio.configs.external_methods": {"inspect": SimpleNamespace(stack=_callers)},
    "nerfstudio.exporter.exporter_utils": _modules("pymeshlab"),
    "nerfstudio.exporter.texture_utils": _modules("mediapy", "xatlas"),
    "nerfstudio.exporter.tsdf_utils": {**_modules("pymeshlab"), "skimage": _submodule("skimage", "measure")},
    "nerfstudio.models.splatfacto": {
        "nerfstudio.utils.misc": SimpleNamespace(torch_compile=_compiled_on_first_call),
        **_names("nerfstudio.model_components.lib_bilagrid", *_BILATERAL_GRID),
    },
    "nerfstudio.pipelines.base_pipeline": {"torchvision.utils": _submodule("torchvision", "utils")},
    "nerfstudio.process_data.colmap_utils": _modules("requests"),
    "nerfstudio.scripts.exporter": {
        **_modules("open3d"),
        **_names("nerfstudio.exporter.marching_cubes", "generate_mesh_with_multires_marching_cubes"),
    },
    "nerfstudio.utils.colormaps": _modules("matplotlib"),
    "nerfstudio.utils.writer": _names("torch.utils.tensorboard", "SummaryWriter"),
    "nerfstudio.viewer.render_panel": {"scipy": _submodule("scipy", "interpolate")},
    "nerfstudio.viewer.viewer": {
        "torchvision": SimpleNamespace(transforms=SimpleNamespace(functional=SimpleNamespace(resize=_resize)))
    },
}
