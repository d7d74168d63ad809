"""PaD-GS in nerfstudio's tools: anchors decoded for each camera, or the Gaussians baked from them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import torch
from nerfstudio.cameras.cameras import Cameras
from torch import Tensor
from tyro.conf import Suppress

from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Image, Mask, Photo
from splatcore.ns.compat.commands import Command
from splatcore.ns.model import SplatModel, SplatModelConfig
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import to_bytes

if TYPE_CHECKING:
    from padgs_ns.core.model.scene import PanoramaScene


@dataclass
class PaDGSModelConfig(SplatModelConfig):
    _target: type = field(default_factory=lambda: PaDGSModel)
    tau: float | None = None
    """How much opacity DAOM takes away at the poles, from 0 to 1. It turns DAOM on; --daom True alone gives 0.9."""
    baked: bool = False
    """Have ns-render, ns-eval and the viewer draw the baked Gaussians, which is faster, and not the decoder's."""
    sh_degree: Suppress[int] = 0  # The exporter reads it.
    paper_scoring: Suppress[bool] = False
    scored_rows: Suppress[float] = 1.0  # the share of a panorama's rows, from the top


class PaDGSModel(SplatModel):
    config: PaDGSModelConfig
    scene: PanoramaScene

    def populate_modules(self) -> None:
        from padgs_ns.viewer.panel import PaDGSPanel

        super().populate_modules()
        self.panel, self.fitting = PaDGSPanel(self), False
        self.lpips: Callable[[Image, Image, Mask], float] | None = None

    def near_plane(self) -> float:
        return self.scene.near

    def camera_of(self, camera: Cameras) -> Camera:
        return replace(super().camera_of(camera), blur=self.scene.blur)

    def gaussians(self, camera: Cameras | None) -> Gaussians:
        if camera is not None:
            return self.seen_by(self.camera_of(camera), self.config.baked)
        # The viewer asks too, as it opens, and is not to wait for baking.
        if self.scene.baked is not None or Command.EXPORT_SPLAT.running():
            return self.baked()
        return self.scene.gaussians(self._training_cameras()[0])

    def seen_by(self, camera: Camera, baked: bool, tau: float | None = None) -> Gaussians:
        """A fit that has not yet baked shows its decoder, whichever is asked for."""
        if baked and (self.scene.baked is not None or not self.fitting):
            return self.baked()
        return self.scene.gaussians(camera, tau)

    def baked(self) -> Gaussians:
        """A run that has none gets the mean of its decodings, which does not change with the view."""
        from padgs_ns.core.fit.baking import averaged

        scene = self.scene
        if scene.baked is None:
            assert scene.scaffold is not None
            print("This run did not finish baking, so its Gaussians are the same from every side.")
            scene.baked = Gaussians(averaged(scene.scaffold, self._training_cameras(), scene.near).values)
        return scene.baked

    def _training_cameras(self) -> list[Camera]:
        return [replace(view.camera, blur=self.scene.blur) for view in self.kwargs["metadata"]["views"]]

    def load_state(self, state: dict[str, Tensor]) -> None:
        from padgs_ns.core.fit.baking import SH_DEGREE
        from padgs_ns.core.model.scene import PanoramaScene

        self.scene = PanoramaScene.restored(state, self.config.tau or 0, self.device)
        plain = None if self.scene.scaffold else self.scene.baked
        self.config.sh_degree = SH_DEGREE if plain is None else math.isqrt(plain.sh.shape[1]) - 1

    def get_image_metrics_and_images(
        self, outputs: dict[str, Tensor], batch: dict[str, Any]
    ) -> tuple[dict[str, float], dict[str, Tensor]]:
        from padgs_ns.core.init.tripod import without_tripod
        from padgs_ns.core.scores import scores

        rendered, camera = to_bytes(outputs["rgb"]), batch["camera"]
        photo = without_tripod(Photo(camera, to_bytes(batch["image"]), batch["mask"][..., 0].numpy()), self.scene.clear)
        assert photo.mask is not None
        mask = photo.mask.copy()
        if camera.lens.panoramic:
            mask[round(self.config.scored_rows * len(mask)) :] = False
        found = scores(rendered, photo.pixels, mask, camera.lens, self.config.paper_scoring)
        if self.lpips is not None:
            found["lpips"] = self.lpips(rendered, photo.pixels, mask)
        return found, {"img": torch.cat([batch["image"], outputs["rgb"].cpu()], 1)}
