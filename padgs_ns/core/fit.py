"""The PaD-GS training loop: fit, then bake."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from padgs_ns.core import baking
from padgs_ns.core.plan import Plan
from padgs_ns.core.poses import Poses
from padgs_ns.core.restraints import restrain
from padgs_ns.core.scene import Scene
from padgs_ns.core.start import GAUSSIANS_PER_ANCHOR, Start
from padgs_ns.core.views import Views
from splatcore.gaussians import Gaussians
from splatcore.lattice import Lattice
from splatcore.photo import Photo, Points, digest, require_same
from splatcore.storage import require_finite
from splatcore.table import RowTable

AVERAGED = 0.1  # of the steps: the result is the mean of where these last ones went
FITTED_PIXELS = 6  # the fewest in a step, for each anchor


class PanoramaFit:
    def __init__(
        self,
        photos: Sequence[Callable[[], Photo]],
        points: Points | None,
        plan: Plan,
        device: torch.device,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.views, self.plan = Views(photos, plan, device), plan
        self._total_loss = torch.zeros((), device=device)  # Tells whether any loss was not a number.
        self._baking: RowTable | None = None
        self._means: list[Tensor] = [] if state is None else [mean.to(device) for mean in state["means"]]
        start = Start(self.views, plan, device)
        if state is None:
            self.position, self._digest = 0, digest(self.views.photos)
            self.learner, self._start = start.fresh(points)
        else:
            require_same(self.views.photos, state["photos"])
            self.position, self._digest, self._start = state["step"], state["photos"], state["start"]
            self.learner = start.restored(state["learner"], self._start)
            self.views.exposure.table = RowTable(state["exposure"]).to(device)
            self._baking = state["baking"] and RowTable(state["baking"]).to(device)
        if plan.refine_poses:
            self.views.poses = Poses(self.views.cameras, self._start["distance"])
            if state is not None:
                self.views.poses.table = RowTable(state["poses"])
        self.scene = Scene(self._start["near"], plan.blur, clear=self.views.clear)
        self._show()
        self.budget = start.budget
        self.total_steps = plan.steps + plan.bake_steps - self.position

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
            if not self.plan.paper:
                pixels, turn = FITTED_PIXELS * self.budget, index + self.position // len(self.views.photos)
                target = target.thinned(Lattice.holding(pixels, target.camera.lens, turn, progress))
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
