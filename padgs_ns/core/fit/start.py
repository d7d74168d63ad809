"""How a fit starts: its budget, its seeds, and which learner takes them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from padgs_ns.core.fit import anchor_learner, paper
from padgs_ns.core.fit.anchor_growth import VoxelGrid
from padgs_ns.core.fit.anchor_learner import AnchorLearner
from padgs_ns.core.fit.plain_learner import SH_DEGREE, PlainLearner, table_of
from padgs_ns.core.fit.views import Views
from padgs_ns.core.init.sky import with_sky
from padgs_ns.core.model.decoder import HIDDEN, Decoder
from padgs_ns.core.model.scaffold import Scaffold
from padgs_ns.core.plan import MIN_ANCHORS, PanoramaPlan
from splatcore.cameras.photo import Points
from splatcore.cameras.upright import upright_axes
from splatcore.init.seeding import MIN_POINTS, Seeds, seed
from splatcore.train.schedule import growth_rounds
from splatcore.train.table import RowTable

SEED_SHARE = 0.5  # of the budget
STEREO_PIXELS = 50_000
PIXELS_PER_ANCHOR = 8
ANCHORS_PER_STEP = 15  # A short fit cannot make use of more.
GAUSSIANS_PER_ANCHOR = 6  # about as many as are open: the budget of a plain fit
VOXEL = 1.5  # pixels
SKY_SHARE = 0.1  # of the budget

Learner = AnchorLearner | PlainLearner
Facts = dict[str, Any]
"""What a fit keeps of its seeds: their number, the scene's distance and the near plane."""


@dataclass(frozen=True)
class Start:
    views: Views
    plan: PanoramaPlan
    device: torch.device

    @property
    def budget(self) -> int:
        """The most anchors: as many as the photos' pixels and the steps can make use of."""
        useful = min(max(self.views.sizes) / PIXELS_PER_ANCHOR, ANCHORS_PER_STEP * self.plan.steps)
        return min(self.plan.max_anchors, max(MIN_ANCHORS, int(useful)))

    def fresh(self, points: Points | None) -> tuple[Learner, Facts]:
        seeds = self._seeds(points)
        facts = {"seeds": len(seeds.positions), "distance": seeds.distance, "near": seeds.near}
        start = self._scaffold(seeds) if self.plan.dagd else table_of(seeds.spheres(SH_DEGREE))
        return self._learner(start, facts), facts

    def restored(self, saved: dict[str, Any], facts: Facts) -> Learner:
        start = Scaffold.restored(saved["scaffold"], self.plan.tau) if self.plan.dagd else RowTable(saved)
        if isinstance(learner := self._learner(start, facts), AnchorLearner):
            learner.restore_optimizer(saved)
        return learner

    def _seeds(self, points: Points | None) -> Seeds:
        photos, plan = self.views.photos, self.plan
        if plan.paper and points is not None and len(points.positions) >= MIN_POINTS:
            return seed(photos, points, plan.max_anchors, None, self.device)
        seeds = seed(photos, points, int(SEED_SHARE * self.budget), STEREO_PIXELS, self.device)
        return with_sky(seeds, photos, points, int(SKY_SHARE * self.budget))

    def _grid(self, distance: float) -> VoxelGrid:
        cameras = self.views.cameras
        angle = VOXEL / max(camera.lens.fy for camera in cameras if camera.lens.panoramic)
        parts = (upright_axes(cameras), np.array([camera.centre for camera in cameras]))
        axes, centres = (torch.tensor(part).float().to(self.device) for part in parts)
        grid = VoxelGrid(axes, centres, angle * distance, angle)
        return paper.paper_grid(grid, distance) if self.plan.paper else grid

    def _scaffold(self, seeds: Seeds) -> Scaffold:
        decoder = partial(Decoder, self.plan.tau, upright_axes(self.views.cameras), seeds.distance)
        with torch.random.fork_rng([]):
            torch.manual_seed(self.plan.seed)
            if self.plan.paper:
                return paper.seed_scaffold(seeds, decoder(paper.HIDDEN), self._grid(seeds.distance))
            return anchor_learner.seed_scaffold(seeds, decoder(HIDDEN))

    def _learner(self, start: Scaffold | RowTable, facts: Facts) -> Learner:
        plan, goal = self.plan, self.budget * (1 if self.plan.dagd else GAUSSIANS_PER_ANCHOR)
        rounds = growth_rounds(plan.steps, len(self.views.photos), int(facts["seeds"]), goal)
        if isinstance(start, RowTable):
            return PlainLearner(start.to(self.device), facts["distance"], rounds)
        if plan.paper:
            return paper.PaperLearner(start.to(self.device), self._grid(facts["distance"]), plan)
        return AnchorLearner(start.to(self.device), self._grid(facts["distance"]), rounds)
