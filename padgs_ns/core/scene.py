"""What a PaD-GS run stores and shows."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool
from torch import Tensor

from padgs_ns.core.scaffold import Scaffold
from splatcore.camera import Camera
from splatcore.constants import BLUR
from splatcore.gaussians import Gaussians


@dataclass
class Scene:
    """It has a scaffold, ordinary Gaussians, or both."""

    near: float
    blur: float
    scaffold: Scaffold | None = None
    baked: Gaussians | None = None
    clear: Bool[np.ndarray, "height width"] | None = None
    """The part of every panorama that is not the tripod, if one was found."""

    def gaussians(self, camera: Camera, tau: float | None = None) -> Gaussians:
        """The decoder's or, where there is none, the ordinary ones."""
        if self.scaffold is not None:
            return self.scaffold.gaussians(camera, tau)
        assert self.baked is not None
        return self.baked

    def state(self) -> dict[str, Tensor]:
        state = {name: torch.tensor(getattr(self, name), dtype=torch.float64) for name in ("near", "blur")}
        if self.baked is not None:
            state["baked"] = self.baked.rows
        if self.clear is not None:
            state["clear"] = torch.tensor(self.clear)
        return state | (self.scaffold.state(("position", "values")) if self.scaffold else {})

    @staticmethod
    def restored(state: dict[str, Tensor], tau: float, device: torch.device) -> Scene:
        return Scene(
            float(state["near"]),
            float(state.get("blur", BLUR)),
            Scaffold.restored(state, tau).to(device) if "anchors.values" in state else None,
            Gaussians(state["baked"].to(device)) if "baked" in state else None,
            state["clear"].numpy() if "clear" in state else None,
        )
