"""A PaD-GS scene: anchors, and the decoder that turns them into Gaussians for a viewpoint."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float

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
        anchors = RowTable({name: column.to(device) for name, column in self.anchors.columns.items()})
        return Scaffold(anchors, self.decoder.to(device), self.near)

    @property
    def distance(self) -> float:
        return float(self.decoder.distance)

    @torch.no_grad()
    def gaussians(self, viewpoint: Float[np.ndarray, "3"]) -> Gaussians:
        decoded: Gaussians = self.decoder(self.anchors["position"], self.anchors.values, viewpoint).gaussians
        return Gaussians(decoded.rows[decoded.opacities > MIN_ALPHA])
