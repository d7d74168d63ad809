"""PaD-GS in nerfstudio's tools: anchors decoded for each camera."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import torch
from nerfstudio.cameras.cameras import Cameras
from torch import Tensor
from tyro.conf import Suppress

from padgs_ns.core.decoder import Decoder
from padgs_ns.core.modulation import TAU
from padgs_ns.core.scaffold import Scaffold
from splatcore.gaussians import Gaussians
from splatcore.ns.model import SplatModel, SplatModelConfig
from splatcore.table import RowTable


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
        anchors = {f"anchors.{name}": self.scaffold.anchors[name] for name in ("position", "values")}
        near = {"near": torch.tensor(self.scaffold.near, dtype=torch.float64)}
        return anchors | near | self.scaffold.decoder.state_dict(prefix="decoder.")

    def load_state(self, state: dict[str, Tensor]) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}

        decoder = Decoder(self.config.tau, np.eye(3), 1.0)
        decoder.load_state_dict(part("decoder."))
        self.scaffold = Scaffold(RowTable(part("anchors.")), decoder, float(state["near"])).to(self.device)
