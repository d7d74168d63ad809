"""How a fit starts: its budget, its seeds, and which learner takes them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from padgs_ns.core.fit import anchor_learner, paper
from padgs_ns.core.fit.anchor_growth import VoxelGrid
from padgs_ns.core.fit.anchor_learner import AnchorLearner
from padgs_ns.core.fit.plain_learner import PlainLearner, table_of
from padgs_ns.core.fit.views import VIEW_COLOUR_FROM, Views
from padgs_ns.core.init.sky import with_sky
from padgs_ns.core.model.decoder import HIDDEN, Decoder
from padgs_ns.core.model.scaffold import Scaffold
from padgs_ns.core.plan import MIN_ANCHORS, PanoramaPlan
from splatcore.cameras.photo import Points
from splatcore.cameras.upright import upright_axes
from splatcore.init.seeding import Seeds, seed
from splatcore.init.survey import MIN_POINTS, Survey
from splatcore.render.gaussians import row_width
from splatcore.train.course import Course
from splatcore.train.schedule import growth_rounds
from splatcore.train.sizing import affordable, size
from splatcore.train.table import RowTable
from splatcore.train.view_colour import degree_for

SEED_SHARE = 0.5  # of the budget, at most
# Plain Gaussians start few and wide, which lets photos that are far apart agree on them. Fewer would leave gaps.
FEWEST_SEEDS, SEEDS_PER_PHOTO = 6_000, 300
STEREO_PIXELS = 36_000
PIXELS_PER_ANCHOR = 8
ANCHORS_PER_STEP = 15  # A short fit cannot make use of more.
GAUSSIANS_PER_ANCHOR = 6  # about as many as are open
VOXEL = 1.5  # pixels
SKY_SHARE = 0.2  # of the seeds

Learner = AnchorLearner | PlainLearner
Facts = dict[str, Any]
"""What a fit keeps of its start: its seeds, the scene's distance, the near plane, the budget and the steps.

`reach` is the median distance from a seed to its nearest camera. In a large space, that is what positions move by.
"""


@dataclass(frozen=True)
class Start:
    views: Views
    plan: PanoramaPlan
    device: torch.device

    @property
    def _degree(self) -> int:
        """A panorama counts as the six photos that would replace it."""
        return degree_for(sum(6 if camera.lens.panoramic else 1 for camera in self.views.cameras))

    def fresh(self, points: Points | None) -> tuple[Learner, Facts]:
        survey = Survey.of(self.views.photos, points, self.device)
        budget, steps = (self._anchors(), self.plan.steps) if self.plan.dagd else self._plain_size(survey)
        seeds = self._seeds(survey, points, budget)
        facts: Facts = {"seeds": len(seeds.positions), "distance": seeds.distance, "near": seeds.near}
        facts |= {"budget": budget, "steps": steps, "surface": seeds.positions}
        centres = torch.tensor(np.array([camera.centre for camera in self.views.cameras])).float()
        facts["reach"] = float(torch.cdist(seeds.positions, centres).amin(1).median())
        return self._learner(self._scaffold(seeds) if self.plan.dagd else table_of(seeds.spheres()), facts), facts

    def restored(self, saved: dict[str, Any], facts: Facts) -> tuple[Learner, Facts]:
        """A state without a budget has that of the anchors."""
        budget = self._anchors() * (1 if self.plan.dagd else GAUSSIANS_PER_ANCHOR)
        facts = {"budget": budget, "steps": self.plan.steps, "reach": facts["distance"]} | facts
        start = Scaffold.restored(saved["scaffold"], self.plan.tau) if self.plan.dagd else RowTable(saved)
        if isinstance(learner := self._learner(start, facts), AnchorLearner):
            learner.restore_optimizer(saved)
        return learner, facts

    def _anchors(self) -> int:
        """Return as many anchors as the photos' pixels and the steps can make use of."""
        useful = min(max(self.views.sizes) / PIXELS_PER_ANCHOR, ANCHORS_PER_STEP * self.plan.steps)
        return min(self.plan.max_anchors, max(MIN_ANCHORS, int(useful)))

    def _plain_size(self, survey: Survey) -> tuple[int, int]:
        plan = self.plan
        most = plan.max_gaussians or affordable(row_width(self._degree), self.device)
        most = min(most, GAUSSIANS_PER_ANCHOR * plan.max_anchors)
        return size(survey, plan.demand, most, None if plan.own_steps else plan.steps)

    def _seeds(self, survey: Survey, points: Points | None, budget: int) -> Seeds:
        if self.plan.paper and len(survey.known) >= MIN_POINTS:
            return seed(survey, self.plan.max_anchors if self.plan.dagd else budget, None)
        count = int(SEED_SHARE * budget)
        count = count if self.plan.dagd else min(count, max(SEEDS_PER_PHOTO * len(survey.photos), FEWEST_SEEDS))
        return with_sky(seed(survey, count, STEREO_PIXELS), survey.photos, points, int(SKY_SHARE * count))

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
        plan, photos = self.plan, len(self.views.photos)
        if isinstance(start, RowTable):
            course = Course(facts["steps"], photos, facts["seeds"], facts["budget"], self._degree, VIEW_COLOUR_FROM)
            return PlainLearner(start.to(self.device), facts["reach"], course)
        rounds = growth_rounds(plan.steps, photos, facts["seeds"], facts["budget"])
        if plan.paper:
            return paper.PaperLearner(start.to(self.device), self._grid(facts["distance"]), plan)
        return AnchorLearner(start.to(self.device), self._grid(facts["distance"]), rounds)
