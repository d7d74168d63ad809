"""Fitting anchors and their decoder."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from jaxtyping import Bool
from torch import Tensor

from padgs_ns.core.fit import anchor_growth
from padgs_ns.core.fit.decoder_adam import HEADS, DecoderAdam
from padgs_ns.core.model.anchors import FEATURE, FEATURES, LOG_SCALES, OFFSET, OFFSETS, WIDTHS, new_anchors
from padgs_ns.core.model.decoder import Decoded, Decoder
from padgs_ns.core.model.scaffold import Scaffold
from padgs_ns.core.model.scene import PanoramaScene
from padgs_ns.core.plan import PanoramaRateScales
from splatcore.cameras.camera import Camera
from splatcore.init.seeding import Seeds
from splatcore.render.gaussians import Gaussians
from splatcore.render.rasterizer import SplatStats
from splatcore.train.schedule import decayed
from splatcore.train.step import StepResult

SEED_SCATTER = 0.2  # of an anchor's size; offsets that start together are slow to part
SEED_OPACITY = 0.1  # added before tanh, so that most Gaussians start open

Span = tuple[float, float]


@dataclass(frozen=True)
class AnchorRates:
    """Each learning rate at the first and at the last step."""

    offset: Span = (0.06, 0.01)
    feature: Span = (0.03, 0.008)
    scale: Span = (0.06, 0.01)
    opacity: Span = (8e-3, 1e-3)
    colour: Span = (1.6e-2, 8e-4)
    covariance: Span = (1.6e-2, 3e-3)

    def at(self, name: str, progress: float, scales: PanoramaRateScales) -> float:
        """Return one rate when this share of the steps is done."""
        first, last = getattr(self, name)
        option = {"offset": "position", "covariance": "rotation"}.get(name, name)
        return decayed(first, last, progress) * float(getattr(scales, f"{option}_lr_scale"))


RATES = AnchorRates()


def seed_scaffold(seeds: Seeds, decoder: Decoder) -> Scaffold:
    """Return an anchor at each seed, whose Gaussians start slightly scattered, visible, and near the seed's colour."""
    features = torch.zeros(len(seeds.positions), FEATURES)
    features[:, :3] = 2 * seeds.colours - 1  # A head start for the colour MLP.
    anchors = new_anchors(seeds.positions, seeds.sizes, features)
    anchors.values[:, OFFSET].normal_(0, SEED_SCATTER)
    decoder.opacity.get_parameter("2.bias").data += SEED_OPACITY
    decoder.covariance.get_parameter("2.bias").data[3::7] += 1  # A quaternion near zero would spin.
    return Scaffold(anchors, decoder)


class AnchorLearner:
    """Optimizes anchors and their decoder."""

    def __init__(
        self, scaffold: Scaffold, grid: anchor_growth.VoxelGrid, rounds: dict[int, int], rates: AnchorRates = RATES
    ) -> None:
        """`rounds` says after how many steps to grow, and to what size."""
        self.scaffold, self.rounds, self._grid, self._rates = scaffold, rounds, grid, rates
        self._optimizer = DecoderAdam(scaffold.decoder)

    def __len__(self) -> int:
        return len(self.scaffold.anchors)

    def parameters(self) -> list[Tensor]:
        return [self.scaffold.anchors.values, *(weight.data for weight in self.scaffold.decoder.parameters())]

    def show(self, scene: PanoramaScene) -> None:
        scene.scaffold = self.scaffold

    def gaussians(self, camera: Camera) -> Gaussians:
        """Decode the Gaussians that a camera sees, and keep the graph for `learn`."""
        scaffold, anchors = self.scaffold, self.scaffold.anchors
        self._values, self._camera = anchors.values.detach().requires_grad_(), camera
        self._decoded: Decoded = scaffold.decoder(
            anchors["position"], self._values, camera.centre, scaffold.up_for(camera)
        )
        self._open = self._decoded.drawable()
        return self._decoded.only(self._open)

    def learn(self, result: StepResult, progress: float, scales: PanoramaRateScales) -> None:
        """Carry the gradient of the last `gaussians` back through the decoder, and step it and the anchors."""
        rows = self._decoded.gaussians.rows
        if self._open is not None:
            gradient, *stats = (
                part.new_zeros(len(rows), *part.shape[1:]).index_copy_(0, self._open, part)
                for part in (result.gradient, result.stats.coverage, result.stats.screen_gradient, result.stats.colour)
            )
            result = replace(result, gradient=gradient, stats=SplatStats(*stats))
        rows.backward(result.gradient)
        self._optimizer.step({name: self._rates.at(name, progress, scales) for name in HEADS})
        rates = torch.empty(sum(WIDTHS))
        for columns, name in ((FEATURE, "feature"), (OFFSET, "offset"), (LOG_SCALES, "scale")):
            rates[columns] = self._rates.at(name, progress, scales)
        seen = result.stats.seen.view(-1, OFFSETS).any(1)
        assert self._values.grad is not None
        self.scaffold.anchors.adam_step(self._values.grad, rates, seen)
        self.observe(result, seen)

    def observe(self, result: StepResult, seen: Bool[Tensor, "anchors"]) -> None:
        anchor_growth.observe(self.scaffold.anchors, self._decoded, result.stats, seen)

    def grow(self, step: int) -> None:
        means = self._decoded.gaussians.means.detach()
        self.scaffold.anchors = anchor_growth.grow_and_prune(
            self.scaffold.anchors, means, self._grid, self.rounds[step]
        )

    def state(self) -> dict[str, Any]:
        return {"scaffold": self.scaffold.state(self.scaffold.anchors.columns), "adam": self._optimizer.state()}

    def restore_optimizer(self, state: dict[str, Any]) -> None:
        self._optimizer.restore(state["adam"])
