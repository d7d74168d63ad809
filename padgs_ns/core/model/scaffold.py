"""Anchors, and the decoder that turns them into Gaussians for a viewpoint."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from scipy.spatial.transform import Rotation
from torch import Tensor

from padgs_ns.core.model.decoder import Decoded, Decoder
from splatcore.cameras.camera import Camera
from splatcore.render.gaussians import Gaussians
from splatcore.train.table import RowTable


@dataclass
class Scaffold:
    anchors: RowTable
    decoder: Decoder
    own_axis: bool = False
    """Whether a panorama measures latitude from its own axis, as in the paper."""

    def to(self, device: torch.device) -> Scaffold:
        return Scaffold(self.anchors.to(device), self.decoder.to(device), self.own_axis)

    def state(self, columns: Iterable[str]) -> dict[str, Tensor]:
        """Return the decoder's weights and these columns of the anchors, as tensors."""
        decoder = self.decoder
        return {
            **{f"anchors.{name}": self.anchors[name] for name in columns},
            **decoder.state_dict(prefix="decoder."),
            "decoder.distance": torch.tensor(decoder.distance, dtype=torch.float64),
            "decoder.turn": torch.tensor(decoder.turn.as_quat()),
            "own_axis": torch.tensor(self.own_axis),
        }

    @staticmethod
    def restored(state: dict[str, Tensor], tau: float) -> Scaffold:
        def part(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}

        weights = part("decoder.")
        decoder = Decoder(tau, np.eye(3), float(weights.pop("distance")), len(weights["opacity.0.bias"]))
        # A checkpoint with no turn has its offsets in the world's frame.
        if "turn" in weights:
            decoder.turn = Rotation(weights.pop("turn").numpy(), normalize=False)
        decoder.load_state_dict(weights)
        return Scaffold(RowTable(part("anchors.")), decoder, bool(state.get("own_axis", False)))

    def up_for(self, camera: Camera) -> Float[np.ndarray, "3"] | None:
        return camera.up if self.own_axis and camera.lens.panoramic else None

    @torch.no_grad()
    def decode(self, camera: Camera, tau: float | None = None) -> Decoded:
        anchors = self.anchors  # Read once: growth may replace it while the viewer renders.
        decoded: Decoded = self.decoder(anchors["position"], anchors.values, camera.centre, self.up_for(camera), tau)
        return decoded

    def gaussians(self, camera: Camera, tau: float | None = None) -> Gaussians:
        """Decode the Gaussians for a camera. Those that are fully transparent may be left out."""
        decoded = self.decode(camera, tau)
        return decoded.only(decoded.drawable())
