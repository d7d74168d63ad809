"""The PaD-GS training loop."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from padgs_ns.core import growth
from padgs_ns.core.anchors import FEATURE, FEATURES, LOG_SCALES, OFFSET, OFFSETS, WIDTHS, new_anchors
from padgs_ns.core.decoder import Decoder
from padgs_ns.core.plan import Plan
from padgs_ns.core.scaffold import Scaffold
from splatcore.camera import upright_axes
from splatcore.exposure import Exposure, expose
from splatcore.photo import Photo, Points, digest, require_same
from splatcore.projection import project
from splatcore.rasterizer import Usage, rasterize
from splatcore.schedule import decayed, growth_rounds
from splatcore.seeding import seed
from splatcore.storage import require_finite
from splatcore.table import RowTable
from splatcore.targets import Target, schedule_targets

SEED_SHARE = 0.5  # of the budget
SEED_SIZE = 1.8  # times the gap between seeds
SEED_SCATTER = 0.2  # of an anchor's size; offsets that start together are slow to part
SEED_OPACITY = 0.1  # added before tanh, so that most Gaussians start open
STEREO_PIXELS = 50_000
PIXELS_PER_ANCHOR = 8
ANCHORS_PER_STEP = 15  # A short fit cannot make use of more.
VOXEL = 1.5  # pixels, at the scene's distance

# Learning rates at the first and the last step.
OFFSET_RATES, FEATURE_RATES, SCALE_RATES = (0.03, 0.003), (0.03, 0.008), (0.06, 0.01)
MLP_RATES = {"opacity": (4e-3, 4e-4), "colour": (1.6e-2, 8e-4), "covariance": (8e-3, 2e-3)}
EXPOSURE_RATES = (0.005, 0.0005)


def budget(photos: Sequence[Photo], plan: Plan) -> int:
    pixels = max(photo.pixels.size // 3 for photo in photos)
    return max(1_000, int(min(pixels / PIXELS_PER_ANCHOR, ANCHORS_PER_STEP * plan.steps)))


def seed_scaffold(photos: Sequence[Photo], points: Points | None, plan: Plan, device: torch.device) -> Scaffold:
    seeds = seed(photos, points, int(SEED_SHARE * budget(photos, plan)), STEREO_PIXELS, device)
    with torch.random.fork_rng([]):
        torch.manual_seed(plan.seed)
        decoder = Decoder(plan.tau, upright_axes([photo.camera for photo in photos]), seeds.distance)
        features = torch.zeros(len(seeds.positions), FEATURES)
        features[:, :3] = 2 * seeds.colours - 1  # A head start for the colour MLP.
        anchors = new_anchors(seeds.positions, seeds.spacing * SEED_SIZE, features)
        anchors.values[:, OFFSET].normal_(0, SEED_SCATTER)
        decoder.opacity.get_parameter("2.bias").data += SEED_OPACITY
    return Scaffold(anchors, decoder, seeds.near).to(device)


def _anchor_rates(progress: float) -> Float[Tensor, "68"]:
    rates = torch.empty(sum(WIDTHS))
    for columns, span in ((FEATURE, FEATURE_RATES), (OFFSET, OFFSET_RATES), (LOG_SCALES, SCALE_RATES)):
        rates[columns] = decayed(*span, progress)
    return rates


class ScaffoldFit:
    def __init__(
        self,
        photos: Sequence[Photo],
        points: Points | None,
        plan: Plan,
        device: torch.device,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.photos, self.plan, self._exposure = photos, plan, Exposure(len(photos), device)
        self._total_loss = torch.zeros((), device=device)  # Tells whether any loss was not a number.
        if state is None:
            self.scaffold = seed_scaffold(photos, points, plan, device)
            self.position, self._seeds, self._digest = 0, len(self.scaffold.anchors), digest(photos)
        else:
            require_same(photos, state["photos"])
            self.scaffold = Scaffold.restored(state["scaffold"], plan.tau).to(device)
            self.position, self._seeds, self._digest = state["step"], state["seeds"], state["photos"]
            self._exposure.table = RowTable(state["exposure"]).to(device)
        groups = [{"params": getattr(self.scaffold.decoder, name).parameters()} for name in MLP_RATES]
        self._optimizer = torch.optim.Adam(groups, eps=1e-15, fused=True)
        if state is not None:
            self._optimizer.load_state_dict(state["optimizer"])
        self.total_steps = plan.steps - self.position

    def describe(self) -> str:
        return f"{len(self.photos)} photos; {self.plan.steps} steps; up to {budget(self.photos, self.plan):,} anchors"

    def steps(self) -> Iterator[Tensor]:
        """Yields each step's loss."""
        scaffold, photos, plan, device = self.scaffold, self.photos, self.plan, self._total_loss.device
        rounds = growth_rounds(plan.steps, len(photos), self._seeds, budget(photos, plan))
        voxel = VOXEL * scaffold.distance / max(photo.camera.lens.fy for photo in photos)
        for index, target in schedule_targets(photos, plan.steps, plan.seed, device, self.position):
            loss, means = self._step(index, target, self.position / plan.steps)
            self.position += 1
            if self.position in rounds:
                require_finite(self._total_loss)
                scaffold.anchors = growth.regrow(scaffold.anchors, means, voxel, rounds[self.position])
            yield loss

    def _step(self, index: int, target: Target, progress: float) -> tuple[Tensor, Float[Tensor, "gaussians 3"]]:
        anchors, decoder, camera = self.scaffold.anchors, self.scaffold.decoder, target.camera
        values, correction = anchors.values.detach().requires_grad_(), self._exposure.of(index)
        decoded, weights = decoder(anchors["position"], values, camera.centre), list(decoder.parameters())
        splats = project(decoded.gaussians, camera, self.scaffold.near)
        loss = target.loss(expose(rasterize(splats, camera.lens).rgb, correction))
        leaves = [values, splats.footprints, correction, *weights]
        gradient, usage, by_correction, *by_weight = torch.autograd.grad(loss, leaves)
        for weight, slope in zip(weights, by_weight, strict=True):
            weight.grad = slope
        for group, span in zip(self._optimizer.param_groups, MLP_RATES.values(), strict=True):
            group["lr"] = decayed(*span, progress)
        self._optimizer.step()
        self._exposure.learn(index, by_correction, decayed(*EXPOSURE_RATES, progress))
        seen = Usage(usage).seen.view(-1, OFFSETS).any(1)
        anchors.adam_step(gradient, _anchor_rates(progress), seen)
        growth.observe(anchors, decoded, Usage(usage), seen)
        self._total_loss += loss.detach()
        return loss.detach(), decoded.gaussians.means.detach()

    def state(self) -> dict[str, Any]:
        require_finite(self._total_loss)
        return {
            "step": self.position,
            "seeds": self._seeds,
            "photos": self._digest,
            "scaffold": self.scaffold.state(self.scaffold.anchors.columns),
            "exposure": self._exposure.table.columns,
            "optimizer": self._optimizer.state_dict(),
        }

    def report(self) -> dict[str, Any]:
        return {"plan": asdict(self.plan), "anchors": len(self.scaffold.anchors)}

    def close(self) -> None:
        """Nothing is held open."""
