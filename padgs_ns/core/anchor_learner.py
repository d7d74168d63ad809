"""Fitting anchors and their decoder."""

from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Bool
from torch import Tensor

from padgs_ns.core import growth
from padgs_ns.core.anchors import FEATURE, FEATURES, LOG_SCALES, OFFSET, OFFSETS, WIDTHS, new_anchors
from padgs_ns.core.decoder import Decoded, Decoder
from padgs_ns.core.decoder_adam import HEADS, DecoderAdam
from padgs_ns.core.feedback import Feedback
from padgs_ns.core.scaffold import Scaffold
from padgs_ns.core.scene import Scene
from splatcore.camera import Camera
from splatcore.gaussians import Gaussians
from splatcore.rasterizer import Usage
from splatcore.schedule import decayed
from splatcore.seeding import Seeds

SEED_SCATTER = 0.2  # of an anchor's size; offsets that start together are slow to part
SEED_OPACITY = 0.1  # added before tanh, so that most Gaussians start open

Span = tuple[float, float]


@dataclass(frozen=True)
class AnchorRates:
    """At the first and the last step."""

    offset: Span = (0.06, 0.01)
    feature: Span = (0.03, 0.008)
    scale: Span = (0.06, 0.01)
    opacity: Span = (8e-3, 1e-3)
    colour: Span = (1.6e-2, 8e-4)
    covariance: Span = (1.6e-2, 3e-3)

    def at(self, name: str, progress: float) -> float:
        first, last = getattr(self, name)
        return decayed(first, last, progress)


RATES = AnchorRates()


def seed_scaffold(seeds: Seeds, decoder: Decoder) -> Scaffold:
    features = torch.zeros(len(seeds.positions), FEATURES)
    features[:, :3] = 2 * seeds.colours - 1  # A head start for the colour MLP.
    anchors = new_anchors(seeds.positions, seeds.sizes, features)
    anchors.values[:, OFFSET].normal_(0, SEED_SCATTER)
    decoder.opacity.get_parameter("2.bias").data += SEED_OPACITY
    decoder.covariance.get_parameter("2.bias").data[3::7] += 1  # A quaternion near zero would spin.
    return Scaffold(anchors, decoder)


class AnchorLearner:
    def __init__(
        self, scaffold: Scaffold, grid: growth.Grid, rounds: dict[int, int], rates: AnchorRates = RATES
    ) -> None:
        """`rounds` says after how many steps to grow, and to what size."""
        self.scaffold, self.rounds, self._grid, self._rates = scaffold, rounds, grid, rates
        self._optimizer = DecoderAdam(scaffold.decoder)

    def __len__(self) -> int:
        return len(self.scaffold.anchors)

    def parameters(self) -> list[Tensor]:
        return [self.scaffold.anchors.values, *(weight.data for weight in self.scaffold.decoder.parameters())]

    def show(self, scene: Scene) -> None:
        scene.scaffold = self.scaffold

    def gaussians(self, camera: Camera) -> Gaussians:
        scaffold, anchors = self.scaffold, self.scaffold.anchors
        self._values, self._camera = anchors.values.detach().requires_grad_(), camera
        self._decoded: Decoded = scaffold.decoder(
            anchors["position"], self._values, camera.centre, scaffold.up_for(camera)
        )
        self._open = self._decoded.drawable()
        return self._decoded.only(self._open)

    def learn(self, feedback: Feedback, progress: float) -> None:
        """From the last call's Gaussians."""
        rows = self._decoded.gaussians.rows
        if self._open is not None:
            gradient, *usage = (
                part.new_zeros(len(rows), *part.shape[1:]).index_copy_(0, self._open, part)
                for part in (feedback.gradient, feedback.usage.coverage, feedback.usage.pull, feedback.usage.colour)
            )
            feedback = Feedback(feedback.loss, gradient, Usage(*usage))
        rows.backward(feedback.gradient)
        self._optimizer.step({name: self._rates.at(name, progress) for name in HEADS})
        rates = torch.empty(sum(WIDTHS))
        for columns, name in ((FEATURE, "feature"), (OFFSET, "offset"), (LOG_SCALES, "scale")):
            rates[columns] = self._rates.at(name, progress)
        seen = feedback.usage.seen.view(-1, OFFSETS).any(1)
        assert self._values.grad is not None
        self.scaffold.anchors.adam_step(self._values.grad, rates, seen)
        self.observe(feedback, seen)

    def observe(self, feedback: Feedback, seen: Bool[Tensor, "anchors"]) -> None:
        growth.observe(self.scaffold.anchors, self._decoded, feedback.usage, seen)

    def grow(self, step: int) -> None:
        means = self._decoded.gaussians.means.detach()
        self.scaffold.anchors = growth.regrow(self.scaffold.anchors, means, self._grid, self.rounds[step])

    def state(self) -> dict[str, Any]:
        return {"scaffold": self.scaffold.state(self.scaffold.anchors.columns), "adam": self._optimizer.state()}

    def restore_optimizer(self, state: dict[str, Any]) -> None:
        self._optimizer.restore(state["adam"])
