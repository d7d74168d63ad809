"""The authors' seeding, rates and growth, for `--effort paper`.

Their lengths are in raw SfM units. Here a unit is a third of the scene's distance, so nothing
depends on the capture's own.
"""

import math
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Bool
from torch import Tensor

from padgs_ns.core.anchor_learner import AnchorLearner, AnchorRates
from padgs_ns.core.anchors import FEATURE, FEATURES, OFFSETS, new_anchors
from padgs_ns.core.decoder import Decoder
from padgs_ns.core.feedback import Feedback
from padgs_ns.core.growth import MIN_OPACITY, Grid, sprout
from padgs_ns.core.plan import Plan
from padgs_ns.core.scaffold import Scaffold
from splatcore.backend import upload
from splatcore.gaussians import MEANS
from splatcore.seeding import Seeds

HIDDEN = 32
UNIT = 1 / 3  # scene distances
VOXEL = 0.001  # units
STEPS, GROWTH_SPAN, INTERVAL = 30_000, (1_500, 15_000), 100  # The last two scale with the steps.
THRESHOLD = 2e-4 / 3  # a Gaussian's mean gradient in NDC; their loss is three times ours
LEVELS = ((16, 1, 0.5), (4, 2, 0.75), (1, 4, 0.875))  # cell in voxels, times the threshold, share of candidates kept
GROW_AFTER, PRUNE_AFTER = 0.4, 0.8  # observations, as shares of the interval
NDC = (math.pi, math.pi / 2)  # radians a unit, across and down


def paper_grid(grid: Grid, distance: float) -> Grid:
    return replace(grid, voxel=VOXEL * UNIT * distance, angle=None)


def seed_scaffold(seeds: Seeds, decoder: Decoder, grid: Grid) -> Scaffold:
    """An anchor for each voxel that holds a point, with zeros for its feature and its offsets."""
    cells = grid.cells(seeds.positions.to(grid.axes.device), grid.sizes(seeds.positions).to(grid.axes.device))
    first = np.unique(cells.cpu().numpy(), return_index=True)[1]
    anchors = new_anchors(seeds.positions[first], seeds.spacing[first], torch.zeros(len(first), FEATURES))
    return Scaffold(anchors, decoder, own_axis=True)


class PaperLearner(AnchorLearner):
    """Of the anchors' statistics, `pull` sums each Gaussian's gradient and `coverage` counts its observations."""

    def __init__(self, scaffold: Scaffold, grid: Grid, plan: Plan) -> None:
        self._interval, self._seed = max(1, round(INTERVAL * plan.steps / STEPS)), plan.seed
        first, last = (step * plan.steps / STEPS for step in GROWTH_SPAN)
        rounds = {step: plan.max_anchors for step in range(0, plan.steps, self._interval) if first < step < last}
        radius = 1.1 * float((grid.centres - grid.centres.mean(0)).norm(dim=1).max()) / (grid.voxel / VOXEL)
        offset = (0.01 * max(radius, 1), 1e-4 * max(radius, 1))
        rates = AnchorRates(offset, (0.0075, 0.0075), (0.007, 0.007), (0.002, 2e-5), (0.008, 5e-5), (0.004, 0.004))
        super().__init__(scaffold, grid, rounds, rates)

    def observe(self, feedback: Feedback, seen: Bool[Tensor, "anchors"]) -> None:
        """The gradient is by angle, so stretched pixels do not inflate it."""
        anchors, drawn, force = self.scaffold.anchors, feedback.usage.seen, feedback.gradient[:, MEANS]
        lever = self._decoded.gaussians.means.detach() - upload(self._camera.centre, force)
        torque = lever.cross(force, 1)
        about_up = (torque @ upload(self._camera.up, force)).square()
        slope = (NDC[0] ** 2 * about_up + NDC[1] ** 2 * (torque.square().sum(1) - about_up).clamp(min=0)).sqrt()
        anchors["pull"].add_(slope.view(-1, OFFSETS))
        anchors["coverage"].add_(drawn.view(-1, OFFSETS))
        anchors["opacity"].add_(self._decoded.opacity.sum(1))  # A panorama has every anchor in view.
        anchors["views"].add_(1)

    def grow(self, step: int) -> None:
        anchors, means = self.scaffold.anchors, self._decoded.gaussians.means.detach()
        ripe, judged = (
            anchors["coverage"] > GROW_AFTER * self._interval,
            anchors["views"] > PRUNE_AFTER * self._interval,
        )
        slope = (ripe * anchors["pull"] / anchors["coverage"].clamp(min=1)).flatten()
        kept = ~judged | (anchors["opacity"] >= MIN_OPACITY * anchors["views"])
        for name, spent in (("pull", ripe), ("coverage", ripe), ("opacity", judged), ("views", judged)):
            anchors[name].masked_fill_(spent, 0)
        grown, random = anchors.select(kept), np.random.default_rng([self._seed, step])
        for level, times, share in LEVELS:
            chosen = ((slope >= times * THRESHOLD) & (upload(random.random(len(slope)), slope) < share)).nonzero()[:, 0]
            chosen = chosen[slope[chosen].argsort(descending=True)]
            features = anchors.values[chosen // OFFSETS, FEATURE]
            grown = sprout(grown, means[chosen], features, self._grid, level, self.rounds[step] - len(grown))
        self.scaffold.anchors = grown
