"""Keeps nerfstudio 1.1.5 importing and running on today's PyTorch.

- PyTorch 2.16 removed `torch.jit.script`. nerfstudio and nerfacc decorate a few camera functions with it, and so fail
  as they are imported. Those functions are plain PyTorch, and give the same results uncompiled.
- It reads files in its oldest format only when told to trust them. Every stock method loads one: the LPIPS weights that
  are installed with torchmetrics.
- It warns of some calls that nerfstudio makes, so nerfstudio is given their successors.
"""

from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from wrapt import register_post_import_hook


def _torch_with(**replaced: object) -> ModuleType:
    module = ModuleType("torch")
    vars(module).update(replaced, __getattr__=partial(getattr, torch))
    return module


def _tensor(data: Any, **options: Any) -> torch.Tensor:
    return data.detach().to(copy=True, **options) if isinstance(data, torch.Tensor) else torch.tensor(data, **options)


_CURRENT: dict[str, object] = {"torch": _torch_with(cross=torch.linalg.cross, tensor=_tensor)}
STAND_INS: dict[str, dict[str, object]] = {
    "nerfstudio.cameras.camera_utils": _CURRENT,
    "nerfstudio.data.scene_box": _CURRENT,
    "nerfstudio.engine.trainer": {"torch.cuda.amp.grad_scaler": SimpleNamespace(GradScaler=torch.amp.GradScaler)},
    "nerfstudio.field_components.activations": {
        "torch.cuda.amp": SimpleNamespace(
            custom_fwd=partial(torch.amp.custom_fwd, device_type="cuda"),
            custom_bwd=partial(torch.amp.custom_bwd, device_type="cuda"),
        )
    },
}


def restore() -> None:
    vars(torch.jit).setdefault("script", lambda function: function)
    trusting = _torch_with(load=partial(torch.load, weights_only=False))
    register_post_import_hook(lambda lpips: setattr(lpips, "torch", trusting), "torchmetrics.functional.image.lpips")
