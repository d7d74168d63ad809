"""A scene as tensors and plain values, from which its fit can go on."""

from dataclasses import asdict
from typing import Any

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.uv_gaussians import UVGaussians
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.runtime import Runtime
from packuv_ns.core.uv.atlas import Packing
from packuv_ns.core.uv.grid import UVGrid
from packuv_ns.core.uv.low_precision import Quantizer
from splatcore.io.storage import require_finite
from splatcore.train.exposure import Exposure
from splatcore.train.table import RowTable

NUMBERS = ("distance", "near", "budget", "removed_by_max_k", "seeds", "steps")


def scene_state(scene: VideoScene) -> dict[str, Any]:
    """Return the state of a scene in which nothing is frozen. It shares the scene's tensors."""
    require_finite(scene.total_loss)
    return {
        "packing": asdict(scene.dynamic.packing),
        "table": dict(scene.dynamic.table.columns),
        "steps": scene.dynamic.steps,
        "exposure": dict(scene.exposure.table.columns),
        "maps": {"best_errors": dict(scene.best_errors), "residual_masks": dict(scene.residual_masks)},
        "numbers": {name: getattr(scene, name) for name in NUMBERS},
    }


def restore_scene(state: dict[str, Any], plan: VideoPlan, runtime: Runtime) -> VideoScene:
    device = runtime.device
    packing = Packing(Quantizer(**state["packing"]["quantizer"]), UVGrid(**state["packing"]["grid"]))
    dynamic, exposure = UVGaussians(packing, RowTable(state["table"]).to(device), plan.lpo), Exposure(0, device)
    dynamic.steps, exposure.table = state["steps"], RowTable(state["exposure"]).to(device)
    scene = VideoScene(plan, runtime, dynamic, exposure, **state["numbers"])
    for name, maps in state["maps"].items():
        setattr(scene, name, {camera: part.to(device) for camera, part in maps.items()})
    return scene
