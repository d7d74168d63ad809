"""What a PaD-GS run stores and shows."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from jaxtyping import Bool
from torch import Tensor

from padgs_ns.core.model.scaffold import Scaffold
from splatcore.cameras.camera import Camera
from splatcore.kernels.backend import Colour
from splatcore.kernels.constants import BLUR
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import Picture
from splatcore.render.rasterizer import BLACK, render


@dataclass
class PanoramaScene:
    """A fitted scene: anchors with their decoder, the ordinary Gaussians that were baked from them, or both."""

    near: float
    blur: float
    scaffold: Scaffold | None = None
    baked: Gaussians | None = None
    clear: Bool[np.ndarray, "height width"] | None = None
    """The part of every panorama that is not the tripod, if one was found."""

    def gaussians(self, camera: Camera, tau: float | None = None) -> Gaussians:
        """Return the Gaussians that the decoder gives for this camera or, where there is none, the ordinary ones."""
        if self.scaffold is not None:
            return self.scaffold.gaussians(camera, tau)
        assert self.baked is not None
        return self.baked

    def render(self, camera: Camera, gaussians: Gaussians | None = None, background: Colour = BLACK) -> Picture:
        """Draw what the camera sees, or these Gaussians in its place, with the scene's filter and near plane."""
        shown = self.gaussians(camera) if gaussians is None else gaussians
        return render(shown, replace(camera, blur=self.blur), self.near, background)

    def state(self) -> dict[str, Tensor]:
        state = {name: torch.tensor(getattr(self, name), dtype=torch.float64) for name in ("near", "blur")}
        if self.baked is not None:
            state["baked"] = self.baked.rows
        if self.clear is not None:
            state["clear"] = torch.tensor(self.clear)
        return state | (self.scaffold.state(("position", "values")) if self.scaffold else {})

    @staticmethod
    def restored(state: dict[str, Tensor], tau: float, device: torch.device) -> PanoramaScene:
        """Rebuild a scene from its `state`. `tau` is DAOM's, which the run's config holds."""
        return PanoramaScene(
            float(state["near"]),
            float(state.get("blur", BLUR)),
            Scaffold.restored(state, tau).to(device) if "anchors.values" in state else None,
            Gaussians(state["baked"].to(device)) if "baked" in state else None,
            state["clear"].numpy() if "clear" in state else None,
        )
