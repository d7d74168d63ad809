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

from padgs_ns.core.fit.anchor_growth import MIN_OPACITY, VoxelGrid, add_anchors
from padgs_ns.core.fit.anchor_learner import AnchorLearner, AnchorRates
from padgs_ns.core.model.anchors import FEATURE, FEATURES, OFFSETS, new_anchors
from padgs_ns.core.model.decoder import Decoder
from padgs_ns.core.model.scaffold import Scaffold
from padgs_ns.core.plan import PanoramaPlan
from splatcore.init.seeding import Seeds
from splatcore.kernels.backend import upload
from splatcore.render.gaussians import MEANS
from splatcore.train.step import StepResult

HIDDEN = 32
UNIT = 1 / 3  # scene distances
VOXEL = 0.001  # units
STEPS, GROWTH_SPAN, INTERVAL = 30_000, (1_500, 15_000), 100  # The last two scale with the steps.
THRESHOLD = 2e-4 / 3  # a Gaussian's mean gradient in NDC; their loss is three times ours
LEVELS = ((16, 1, 0.5), (4, 2, 0.75), (1, 4, 0.875))  # cell in voxels, times the threshold, share of candidates kept
GROW_AFTER, PRUNE_AFTER = 0.4, 0.8  # observations, as shares of the interval
NDC = (math.pi, math.pi / 2)  # radians a unit, across and down


def paper_grid(grid: VoxelGrid, distance: float) -> VoxelGrid:
    return replace(grid, voxel=VOXEL * UNIT * distance, angle=None)


def seed_scaffold(seeds: Seeds, decoder: Decoder, grid: VoxelGrid) -> Scaffold:
    """An anchor for each voxel that holds a point, with zeros for its feature and its offsets."""
    cells = grid.cells(seeds.positions.to(grid.axes.device), grid.sizes(seeds.positions).to(grid.axes.device))
    first = np.unique(cells.cpu().numpy(), return_index=True)[1]
    anchors = new_anchors(seeds.positions[first], seeds.spacing[first], torch.zeros(len(first), FEATURES))
    return Scaffold(anchors, decoder, own_axis=True)


class PaperLearner(AnchorLearner):
    """Grows anchors by the authors' thresholds on the mean gradient, and not up to a budget.

    Here the anchors' `screen_gradient` sums each Gaussian's gradient in NDC, and `coverage` counts its observations.
    """

    def __init__(self, scaffold: Scaffold, grid: VoxelGrid, plan: PanoramaPlan) -> None:
        self._interval, self._seed = max(1, round(INTERVAL * plan.steps / STEPS)), plan.seed
        first, last = (step * plan.steps / STEPS for step in GROWTH_SPAN)
        rounds = {step: plan.max_anchors for step in range(0, plan.steps, self._interval) if first < step < last}
        radius = 1.1 * float((grid.centres - grid.centres.mean(0)).norm(dim=1).max()) / (grid.voxel / VOXEL)
        offset = (0.01 * max(radius, 1), 1e-4 * max(radius, 1))
        rates = AnchorRates(offset, (0.0075, 0.0075), (0.007, 0.007), (0.002, 2e-5), (0.008, 5e-5), (0.004, 0.004))
        super().__init__(scaffold, grid, rounds, rates)

    def observe(self, result: StepResult, seen: Bool[Tensor, "anchors"]) -> None:
        """Add one view to the statistics. The gradient is taken by angle, so stretched pixels do not inflate it."""
        anchors, drawn, force = self.scaffold.anchors, result.stats.seen, result.gradient[:, MEANS]
        lever = self._decoded.gaussians.means.detach() - upload(self._camera.centre, force)
        torque = lever.cross(force, 1)
        about_up = (torque @ upload(self._camera.up, force)).square()
        slope = (NDC[0] ** 2 * about_up + NDC[1] ** 2 * (torque.square().sum(1) - about_up).clamp(min=0)).sqrt()
        anchors["screen_gradient"].add_(slope.view(-1, OFFSETS))
        anchors["coverage"].add_(drawn.view(-1, OFFSETS))
        anchors["opacity"].add_(self._decoded.opacity.sum(1))  # A panorama has every anchor in view.
        anchors["views"].add_(1)

    def grow(self, step: int) -> None:
        anchors, means = self.scaffold.anchors, self._decoded.gaussians.means.detach()
        ripe, judged = (
            anchors["coverage"] > GROW_AFTER * self._interval,
            anchors["views"] > PRUNE_AFTER * self._interval,
        )
        slope = (ripe * anchors["screen_gradient"] / anchors["coverage"].clamp(min=1)).flatten()
        kept = ~judged | (anchors["opacity"] >= MIN_OPACITY * anchors["views"])
        for name, spent in (("screen_gradient", ripe), ("coverage", ripe), ("opacity", judged), ("views", judged)):
            anchors[name].masked_fill_(spent, 0)
        grown, random = anchors.select(kept), np.random.default_rng([self._seed, step])
        for level, times, share in LEVELS:
            chosen = ((slope >= times * THRESHOLD) & (upload(random.random(len(slope)), slope) < share)).nonzero()[:, 0]
            chosen = chosen[slope[chosen].argsort(descending=True)]
            features = anchors.values[chosen // OFFSETS, FEATURE]
            grown = add_anchors(grown, means[chosen], features, self._grid, level, self.rounds[step] - len(grown))
        self.scaffold.anchors = grown
