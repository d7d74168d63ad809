"""A PaD-GS scene: anchors, and the decoder that turns them into Gaussians for a viewpoint."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from padgs_ns.core.decoder import Decoder
from splatcore.constants import MIN_ALPHA
from splatcore.gaussians import Gaussians
from splatcore.table import RowTable


@dataclass
class Scaffold:
    anchors: RowTable
    decoder: Decoder
    near: float

    def to(self, device: torch.device) -> "Scaffold":
        return Scaffold(self.anchors.to(device), self.decoder.to(device), self.near)

    def state(self, columns: Iterable[str]) -> dict[str, Tensor]:
        """With these columns of the anchors."""
        anchors = {f"anchors.{name}": self.anchors[name] for name in columns}
        near = {"near": torch.tensor(self.near, dtype=torch.float64)}
        return anchors | near | self.decoder.state_dict(prefix="decoder.")

    @staticmethod
    def restored(state: dict[str, Tensor], tau: float) -> "Scaffold":
        def part(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}

        decoder = Decoder(tau, np.eye(3), 1.0)
        decoder.load_state_dict(part("decoder."))
        return Scaffold(RowTable(part("anchors.")), decoder, float(state["near"]))

    @property
    def distance(self) -> float:
        return float(self.decoder.distance)

    @torch.no_grad()
    def gaussians(self, viewpoint: Float[np.ndarray, "3"]) -> Gaussians:
        decoded: Gaussians = self.decoder(self.anchors["position"], self.anchors.values, viewpoint).gaussians
        return Gaussians(decoded.rows[decoded.opacities > MIN_ALPHA])
