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
from splatcore.photo import Photo, Points
from splatcore.projection import project
from splatcore.rasterizer import Usage, rasterize
from splatcore.schedule import decayed, growth_rounds
from splatcore.seeding import seed
from splatcore.targets import schedule_targets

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


def fit(scaffold: Scaffold, photos: Sequence[Photo], plan: Plan) -> Iterator[Tensor]:
    """Yields each step's loss."""
    decoder, device = scaffold.decoder, scaffold.anchors.values.device
    weights, exposure = list(decoder.parameters()), Exposure(len(photos), device)
    groups = [{"params": getattr(decoder, name).parameters()} for name in MLP_RATES]
    optimizer = torch.optim.Adam(groups, eps=1e-15, fused=True)
    rounds = growth_rounds(plan.steps, len(photos), len(scaffold.anchors), budget(photos, plan))
    voxel = VOXEL * scaffold.distance / max(photo.camera.lens.fy for photo in photos)

    for step, (index, target) in enumerate(schedule_targets(photos, plan.steps, plan.seed, device)):
        progress, anchors, camera = step / plan.steps, scaffold.anchors, target.camera
        values, correction = anchors.values.detach().requires_grad_(), exposure.of(index)
        decoded = decoder(anchors["position"], values, camera.centre)
        splats = project(decoded.gaussians, camera, scaffold.near)
        loss = target.loss(expose(rasterize(splats, camera.lens).rgb, correction))
        leaves = [values, splats.footprints, correction, *weights]
        gradient, usage, by_correction, *by_weight = torch.autograd.grad(loss, leaves)
        for weight, slope in zip(weights, by_weight, strict=True):
            weight.grad = slope
        for group, span in zip(optimizer.param_groups, MLP_RATES.values(), strict=True):
            group["lr"] = decayed(*span, progress)
        optimizer.step()
        exposure.learn(index, by_correction, decayed(*EXPOSURE_RATES, progress))
        seen = Usage(usage).seen.view(-1, OFFSETS).any(1)
        anchors.adam_step(gradient, _anchor_rates(progress), seen)
        growth.observe(anchors, decoded, Usage(usage), seen)
        if step + 1 in rounds:
            scaffold.anchors = growth.regrow(anchors, decoded.gaussians.means.detach(), voxel, rounds[step + 1])
        yield loss.detach()


class ScaffoldFit:
    def __init__(self, photos: Sequence[Photo], points: Points | None, plan: Plan, device: torch.device) -> None:
        self.photos, self.plan, self.total_steps = photos, plan, plan.steps
        self.scaffold = seed_scaffold(photos, points, plan, device)

    def describe(self) -> str:
        return f"{len(self.photos)} photos; {self.plan.steps} steps; up to {budget(self.photos, self.plan):,} anchors"

    def steps(self) -> Iterator[Tensor]:
        return fit(self.scaffold, self.photos, self.plan)

    def report(self) -> dict[str, Any]:
        return {"plan": asdict(self.plan), "anchors": len(self.scaffold.anchors)}

    def close(self) -> None:
        """Nothing is held open."""
