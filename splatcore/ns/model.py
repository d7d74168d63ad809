"""The model that both methods extend.

It is a `SplatfactoModel` because the viewer and the exporter test for one, but it has none of its
state: a subclass says which Gaussians a camera sees, and the fitting happens elsewhere.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Any

import torch
from nerfstudio.cameras.camera_optimizers import CameraOptimizerConfig
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.cameras.rays import RayBundle
from nerfstudio.data.scene_box import OrientedBox
from nerfstudio.model_components import renderers
from nerfstudio.models.base_model import ModelConfig
from nerfstudio.models.splatfacto import SplatfactoModel
from torch import Tensor
from tyro.conf import Suppress

from splatcore.cameras.camera import Camera
from splatcore.errors import InputError, plain_errors
from splatcore.kernels.choice import Rasterizer
from splatcore.kernels.devices import best_backend
from splatcore.metrics.image import psnr, ssim
from splatcore.ns.compat.export_tab import ExportTab
from splatcore.ns.world import ViewerWorld
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import to_bytes
from splatcore.render.rasterizer import render

if TYPE_CHECKING:
    from splatcore.ns.panel import Panel


@dataclass
class SplatModelConfig(ModelConfig):
    rasterizer: Rasterizer = "auto"
    """numba runs on the CPU, triton and gsplat on an NVIDIA GPU. auto prefers triton, then gsplat."""

    # Inherited options that would do nothing.
    enable_collider: Suppress[bool] = False
    collider_params: Suppress[None] = None
    loss_coefficients: Suppress[None] = None
    eval_num_rays_per_chunk: Suppress[int] = 4096
    prompt: Suppress[None] = None


class SplatModel(SplatfactoModel):
    panel: Panel

    def populate_modules(self) -> None:
        self.world: ViewerWorld = self.kwargs["metadata"]["world"]
        self.camera_optimizer = CameraOptimizerConfig(mode="off").setup(num_cameras=self.num_train_data, device="cpu")
        self.background_color = torch.zeros(3)
        self.crop_box = None
        self.step = 0
        self.frame = 0
        """The capture's frame that was shown last."""
        self.export_tab = ExportTab(self.world)
        self.sight_depths: Iterator[float] = repeat(torch.inf)
        """The answers to `--render-nearest-camera`, which asks if each training camera is hidden."""

    @abstractmethod
    def gaussians(self, camera: Cameras | None) -> Gaussians:
        """What a camera sees or, without one, what is exported."""

    def camera_of(self, camera: Cameras) -> Camera:
        return self.world.from_nerfstudio(camera)

    @abstractmethod
    def near_plane(self) -> float: ...

    @abstractmethod
    def load_state(self, state: dict[str, Tensor]) -> None:
        """Show the scene that a `Fit.checkpoint` holds."""

    def load_state_dict(self, state: dict[str, Tensor], **options: Any) -> None:
        self.load_state(state)

    @property
    def gauss_params(self) -> dict[str, Tensor]:
        gaussians = self.gaussians(None)
        return {
            "means": gaussians.means,
            "scales": gaussians.log_scales,
            "quats": torch.nn.functional.normalize(gaussians.quats),
            "opacities": gaussians.logits[:, None],
            "features_dc": gaussians.sh[:, 0],
            "features_rest": gaussians.sh[:, 1:],
        }

    @property
    def shs_0(self) -> Tensor:
        return self.gauss_params["features_dc"]

    @property
    def colors(self) -> Tensor:
        return self.gaussians(None).colours

    def get_param_groups(self) -> dict[str, list[torch.nn.Parameter]]:
        return {}

    def get_training_callbacks(self, training_callback_attributes: Any) -> list[Any]:
        return []

    def get_outputs_for_camera_ray_bundle(self, camera_ray_bundle: Any) -> dict[str, Tensor]:
        with plain_errors():
            raise InputError("Gaussians are rendered for whole cameras, not for single rays.")

    @torch.no_grad()
    def get_outputs_for_camera(self, camera: Cameras, obb_box: OrientedBox | None = None) -> dict[str, Tensor]:
        self.set_crop(obb_box)
        return self.get_outputs(camera)

    def get_outputs(self, camera: Cameras | RayBundle) -> dict[str, Tensor]:
        if isinstance(camera, RayBundle):
            if len(camera) > 1:
                return self.get_outputs_for_camera_ray_bundle(camera)
            return {"depth": torch.full((1, 1), next(self.sight_depths))}  # See `compat/occlusions`.
        with plain_errors():
            return self.draw(self.gaussians(camera), camera)

    @plain_errors()
    def draw(self, gaussians: Gaussians, camera: Cameras) -> dict[str, Tensor]:
        """`rgb`, `depth` and `accumulation` of those in the crop box, for one camera of any type."""
        ours, override = self.camera_of(camera), renderers.BACKGROUND_COLOR_OVERRIDE
        if self.crop_box is not None:
            inside = self.crop_box.within(self.world.points(gaussians.means.cpu())).flatten()
            gaussians = gaussians[inside.to(self.device)]
        if not ours.lens.planar and best_backend(self.device.type) == "gsplat":  # It has only the pinhole.
            gaussians = Gaussians(gaussians.rows.cpu())
        background = self.background_color if override is None else override
        picture = render(gaussians, ours, self.near_plane(), tuple(background.tolist()))
        depth = picture.depth * self.world.scale
        return {
            "rgb": picture.rgb.permute(1, 2, 0).clamp(0, 1).contiguous(),
            "depth": torch.where(picture.alpha > 0, depth, depth.max())[..., None],
            "accumulation": picture.alpha[..., None],
        }

    def get_rgba_image(self, outputs: dict[str, Tensor], output_name: str = "rgb") -> Tensor:
        """Straight alpha. `ns-render` asks for it only over black."""
        alpha = outputs["accumulation"]
        return torch.cat([outputs[output_name] / alpha.clamp(min=1e-10), alpha], -1).clamp(0, 1)

    def get_image_metrics_and_images(
        self, outputs: dict[str, Tensor], batch: dict[str, Tensor]
    ) -> tuple[dict[str, float], dict[str, Tensor]]:
        rendered, truth = to_bytes(outputs["rgb"]), to_bytes(batch["image"])
        mask = batch["mask"][..., 0].numpy()
        scores = {"psnr": psnr(rendered, truth, mask), "ssim": ssim(rendered, truth, mask)}
        if "moving" in batch:
            scores["psnr_moving"] = psnr(rendered, truth, mask & batch["moving"][..., 0].numpy())
        return scores, {"img": torch.cat([batch["image"], outputs["rgb"].cpu()], 1)}
