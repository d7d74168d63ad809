"""The PaD-GS training loop: fit, then bake."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from padgs_ns.core import anchor_learner, baking, paper
from padgs_ns.core.anchor_learner import AnchorLearner
from padgs_ns.core.decoder import HIDDEN, Decoder
from padgs_ns.core.growth import Grid
from padgs_ns.core.plain_learner import PlainLearner, seed_table
from padgs_ns.core.plan import MIN_ANCHORS, Plan
from padgs_ns.core.poses import Poses
from padgs_ns.core.restraints import restrain
from padgs_ns.core.scaffold import Scaffold
from padgs_ns.core.scene import Scene
from padgs_ns.core.sky import with_sky
from padgs_ns.core.views import Views
from splatcore.camera import upright_axes
from splatcore.gaussians import Gaussians
from splatcore.photo import Photo, Points, digest, require_same
from splatcore.schedule import growth_rounds
from splatcore.seeding import MIN_POINTS, Seeds, seed
from splatcore.storage import require_finite
from splatcore.table import RowTable

SEED_SHARE = 0.5  # of the budget
STEREO_PIXELS = 50_000
PIXELS_PER_ANCHOR = 8
ANCHORS_PER_STEP = 15  # A short fit cannot make use of more.
GAUSSIANS_PER_ANCHOR = 6  # about as many as are open: the budget of a plain fit
VOXEL = 1.5  # pixels
SKY_SHARE = 0.1  # of the budget
AVERAGED = 0.1  # of the steps: the result is the mean of where these last ones went


class PanoramaFit:
    def __init__(
        self,
        photos: Sequence[Callable[[], Photo]],
        points: Points | None,
        plan: Plan,
        device: torch.device,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.views, self.plan, self._device = Views(photos, plan, device), plan, device
        self._total_loss = torch.zeros((), device=device)  # Tells whether any loss was not a number.
        self._baking: RowTable | None = None
        self._means: list[Tensor] = [] if state is None else [mean.to(device) for mean in state["means"]]
        if state is None:
            seeds = self._seeds(points)
            self._start = {"seeds": len(seeds.positions), "distance": seeds.distance, "near": seeds.near}
            self.position, self._digest = 0, digest(self.views.photos)
            self.learner = self._learner(self._seeded(seeds))
        else:
            require_same(self.views.photos, state["photos"])
            self.position, self._digest, self._start = state["step"], state["photos"], state["start"]
            saved = state["learner"]
            self.learner = self._learner(
                Scaffold.restored(saved["scaffold"], plan.tau) if plan.dagd else RowTable(saved)
            )
            if isinstance(self.learner, AnchorLearner):
                self.learner.restore_optimizer(saved)
            self.views.exposure.table = RowTable(state["exposure"]).to(device)
            self._baking = state["baking"] and RowTable(state["baking"]).to(device)
        if plan.refine_poses:
            self.views.poses = Poses(self.views.cameras, self._start["distance"])
            if state is not None:
                self.views.poses.table = RowTable(state["poses"])
        self.scene = Scene(self._start["near"], plan.blur, clear=self.views.clear)
        self._show()
        self.total_steps = plan.steps + plan.bake_steps - self.position

    @property
    def budget(self) -> int:
        """In anchors."""
        useful = min(max(self.views.sizes) / PIXELS_PER_ANCHOR, ANCHORS_PER_STEP * self.plan.steps)
        return min(self.plan.max_anchors, max(MIN_ANCHORS, int(useful)))

    def _seeds(self, points: Points | None) -> Seeds:
        photos, plan = self.views.photos, self.plan
        if plan.paper and points is not None and len(points.positions) >= MIN_POINTS:
            return seed(photos, points, plan.max_anchors, 0, self._device)
        seeds = seed(photos, points, int(SEED_SHARE * self.budget), STEREO_PIXELS, self._device)
        return with_sky(seeds, photos, points, int(SKY_SHARE * self.budget))

    def _grid(self) -> Grid:
        cameras, distance = self.views.cameras, self._start["distance"]
        angle = VOXEL / max(camera.lens.fy for camera in cameras if camera.lens.panoramic)
        parts = (upright_axes(cameras), np.array([camera.centre for camera in cameras]))
        axes, centres = (torch.tensor(part).float().to(self._device) for part in parts)
        grid = Grid(axes, centres, angle * distance, angle)
        return paper.paper_grid(grid, distance) if self.plan.paper else grid

    def _seeded(self, seeds: Seeds) -> Scaffold | RowTable:
        if not self.plan.dagd:
            return seed_table(seeds)
        with torch.random.fork_rng([]):
            torch.manual_seed(self.plan.seed)
            decoder = Decoder(
                self.plan.tau,
                upright_axes(self.views.cameras),
                seeds.distance,
                paper.HIDDEN if self.plan.paper else HIDDEN,
            )
            if self.plan.paper:
                return paper.seed_scaffold(seeds, decoder, self._grid())
            return anchor_learner.seed_scaffold(seeds, decoder)

    def _learner(self, start: Scaffold | RowTable) -> AnchorLearner | PlainLearner:
        plan, goal = self.plan, self.budget * (1 if self.plan.dagd else GAUSSIANS_PER_ANCHOR)
        rounds = growth_rounds(plan.steps, len(self.views.photos), int(self._start["seeds"]), goal)
        if isinstance(start, RowTable):
            return PlainLearner(start.to(self._device), self._start["distance"], rounds)
        if plan.paper:
            return paper.PaperLearner(start.to(self._device), self._grid(), plan)
        return AnchorLearner(start.to(self._device), self._grid(), rounds)

    def _show(self) -> None:
        self.learner.show(self.scene)
        if self._baking is not None:
            self.scene.baked = Gaussians(self._baking.values)

    def describe(self) -> str:
        plan, clear = self.plan, self.views.clear
        tripod = "" if clear is None else f", with {1 - clear.mean():.0%} of each panorama masked as the tripod"
        if not plan.dagd:
            work = f"{plan.steps} steps; up to {GAUSSIANS_PER_ANCHOR * self.budget:,} plain Gaussians"
        else:
            most = plan.max_anchors if plan.paper else self.budget
            work = f"{plan.steps} steps, and {plan.bake_steps} to bake; up to {most:,} anchors"
        return f"{len(self.views.photos)} photos{tripod}; {work}"

    def steps(self) -> Iterator[Tensor]:
        """Yields each step's loss."""
        for stage in (self._fit, self._bake):
            for loss in stage():
                self._total_loss += loss
                self.position += 1
                if self.position in self.learner.rounds:
                    require_finite(self._total_loss)
                    self.learner.grow(self.position)
                    self._show()
                yield loss

    def _fit(self) -> Iterator[Tensor]:
        for index, given in self.views.targets(min(self.position, self.plan.steps)):
            target, progress = self.views.posed(index, given), self.position / self.plan.steps
            gaussians = self.learner.gaussians(target.camera)
            feedback = self.views.compare(index, target, gaussians, self.scene.near, self.position)
            if self.plan.restraints and target.camera.lens.panoramic:
                restrain(feedback.gradient, gaussians, target.camera, feedback.usage.seen, self.budget)
            self.learner.learn(feedback, progress)
            if not self.plan.paper:
                self._average()
            yield feedback.loss

    def _average(self) -> None:
        left, parameters = self.plan.steps - self.position - 1, self.learner.parameters()
        if (count := int(AVERAGED * self.plan.steps) - left) > 0:
            self._means = self._means or [value.clone() for value in parameters]
            for mean, value in zip(self._means, parameters, strict=True):
                mean.lerp_(value, 1 / count)
                if not left:
                    value.copy_(mean)
            self._means = self._means if left else []

    def _bake(self) -> Iterator[Tensor]:
        scaffold, plan, cameras, near = self.scene.scaffold, self.plan, self.views.cameras, self.scene.near
        if scaffold is None:
            return
        if self._baking is None:
            require_finite(self._total_loss)
            self._baking = baking.averaged(scaffold, cameras, near)
            self._show()
        steps = range(self.position - plan.steps, plan.bake_steps)
        yield from baking.refine(self._baking, scaffold, cameras, near, steps, plan.seed)

    def state(self) -> dict[str, Any]:
        require_finite(self._total_loss)
        return {
            "step": self.position,
            "start": self._start,
            "photos": self._digest,
            "learner": self.learner.state(),
            "means": self._means,
            "exposure": self.views.exposure.table.columns,
            "poses": self.views.poses and self.views.poses.table.columns,
            "baking": self._baking and self._baking.columns,
        }

    def report(self) -> dict[str, Any]:
        scene = self.scene
        anchors, baked = len(scene.scaffold.anchors) if scene.scaffold else 0, len(scene.baked or ())
        return {"plan": asdict(self.plan), "anchors": anchors, "gaussians": baked}

    def close(self) -> None:
        """Nothing is held open."""
