"""PaD-GS in nerfstudio's tools: anchors decoded for each camera."""

from __future__ import annotations

from dataclasses import dataclass, field

from nerfstudio.cameras.cameras import Cameras
from torch import Tensor
from tyro.conf import Suppress

from padgs_ns.core.modulation import TAU
from padgs_ns.core.scaffold import Scaffold
from splatcore.gaussians import Gaussians
from splatcore.ns.model import SplatModel, SplatModelConfig


@dataclass
class PaDGSModelConfig(SplatModelConfig):
    _target: type = field(default_factory=lambda: PaDGSModel)
    tau: float = TAU
    """How much opacity is taken away at the poles, from 0 to 1."""
    sh_degree: Suppress[int] = 0  # The exporter reads it. The decoder gives plain colours.


class PaDGSModel(SplatModel):
    config: PaDGSModelConfig
    scaffold: Scaffold

    def near_plane(self) -> float:
        return self.scaffold.near

    def gaussians(self, camera: Cameras | None) -> Gaussians:
        """Without a camera, as seen from the middle of the training cameras."""
        return self.scaffold.gaussians(
            self.world.centre if camera is None else self.world.from_nerfstudio(camera).centre
        )

    def save_state(self) -> dict[str, Tensor]:
        return self.scaffold.state(("position", "values"))

    def load_state(self, state: dict[str, Tensor]) -> None:
        self.scaffold = Scaffold.restored(state, self.config.tau).to(self.device)
