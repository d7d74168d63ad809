"""The PaD-GS training loop: fit, then bake."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import Tensor

from padgs_ns.core.fit import baking
from padgs_ns.core.fit.poses import Poses
from padgs_ns.core.fit.regularizers import add_regularizer_gradients
from padgs_ns.core.fit.start import GAUSSIANS_PER_ANCHOR, Start
from padgs_ns.core.fit.views import Views
from padgs_ns.core.model.scene import PanoramaScene
from padgs_ns.core.plan import PanoramaPlan
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Photo, Points
from splatcore.cameras.sameness import digest, require_same
from splatcore.io.storage import require_finite
from splatcore.render.gaussians import Gaussians
from splatcore.render.subsampling import Subsampling
from splatcore.train import course
from splatcore.train.step import Loss
from splatcore.train.table import RowTable

AVERAGED = 0.1  # of the steps: the result is the mean of where these last ones went
FITTED_PIXELS = 6  # the fewest in a step, for each anchor


class PanoramaFit:
    """The fit of a set of panoramas, and the baking that follows it."""

    def __init__(
        self,
        photos: Sequence[Callable[[], Photo]],
        points: Points | None,
        plan: PanoramaPlan,
        device: torch.device,
        state: dict[str, Any] | None = None,
        loss: Loss | None = None,
        reread: bool = False,
    ) -> None:
        """Seed a scene, or go on from a `state`. `loss` gives a term to add to each step's, until baking starts.

        `reread` says that the run was started by earlier readers, so that the digest in its state says nothing.
        """
        self.views, self.plan, self._extra_loss = Views(photos, plan, device), plan, loss
        self._total_loss = torch.zeros((), device=device)  # Tells whether any loss was not a number.
        self._baking: RowTable | None = None
        self._means: list[Tensor] = [] if state is None else [mean.to(device) for mean in state["means"]]
        start = Start(self.views, plan, device)
        if state is None:
            self.position, self._digest = 0, digest(self.views.photos)
            self.learner, self._start = start.fresh(points)
        else:
            if not reread:
                require_same(self.views.photos, state["photos"])
            self.position, self._digest = state["step"], state["photos"]
            self.learner, self._start = start.restored(state["learner"], state["start"])
            self.views.exposure.table = RowTable(state["exposure"]).to(device)
            self.views.exposure_in_colour = state.get("exposure_in_colour", False)
            self._baking = state["baking"] and RowTable(state["baking"]).to(device)
        self.plan = self.views.plan = plan = replace(plan, steps=self._start["steps"])
        if "surface" in self._start:
            self.views.seeds = self._start["surface"].to(device)
        if plan.refine_poses:
            self.views.poses = Poses(self.views.cameras, self._start["distance"])
            if state is not None:
                self.views.poses.table = RowTable(state["poses"])
        self.scene = PanoramaScene(self._start["near"], plan.blur, clear=self.views.clear)
        self._show()
        self.budget: int = self._start["budget"]
        self.total_steps = plan.steps + plan.bake_steps - self.position

    def _show(self) -> None:
        self.learner.show(self.scene)
        if self._baking is not None:
            self.scene.baked = Gaussians(self._baking.values)

    def describe(self) -> str:
        plan, clear = self.plan, self.views.clear
        tripod = "" if clear is None else f", with {1 - clear.mean():.0%} of each panorama masked as the tripod"
        if not plan.dagd:
            work = f"{plan.steps} steps; up to {self.budget:,} Gaussians"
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
                target = target.subsampled(self._subsampling(target.camera.lens, index, progress))
            gaussians = self.learner.gaussians(target.camera)
            result = self.views.compare(index, target, gaussians, self.scene.near, self.position, self._extra_loss)
            if self.plan.restraints and target.camera.lens.panoramic:
                seen, weights = result.stats.seen, self.plan.weights
                anchors = self.budget if self.plan.dagd else self.budget // GAUSSIANS_PER_ANCHOR
                add_regularizer_gradients(result.gradient, gaussians, target.camera, seen, anchors, weights)
            self.learner.learn(result, progress, self.plan.lr_scales)
            if not self.plan.paper:
                self._average()
            yield result.loss

    def _subsampling(self, lens: Lens, index: int, progress: float) -> Subsampling:
        phase = index + self.position // len(self.views.photos)
        if self.plan.dagd:
            return Subsampling.with_pixels(FITTED_PIXELS * self.budget, lens, phase, progress)
        return course.subsampling(self.budget, lens, phase, progress)

    def _average(self) -> None:
        """Keep a running mean of the parameters over the last steps, and end on it, which evens out the steps'
        noise.
        """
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
        matted = any(photo.alpha is not None for photo in self.views.photos)
        yield from baking.refine(self._baking, scaffold, cameras, near, steps, plan.seed, matted)

    @property
    def done(self) -> float:
        return self.position / (self.plan.steps + self.plan.bake_steps)

    def checkpoint(self) -> dict[str, Tensor]:
        return self.scene.state()

    def state(self) -> dict[str, Any]:
        require_finite(self._total_loss)
        return {
            "step": self.position,
            "start": self._start,
            "photos": self._digest,
            "learner": self.learner.state(),
            "means": self._means,
            "exposure": self.views.exposure.table.columns,
            "exposure_in_colour": self.views.exposure_in_colour,
            "poses": self.views.poses and self.views.poses.table.columns,
            "baking": self._baking and self._baking.columns,
        }

    def report(self) -> dict[str, Any]:
        scene = self.scene
        anchors, baked = len(scene.scaffold.anchors) if scene.scaffold else 0, len(scene.baked or ())
        return {"plan": asdict(self.plan), "anchors": anchors, "gaussians": baked}

    def close(self) -> None:
        """Nothing is held open."""
