"""The training photos, the order and size in which they come, and what is learnt about each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from padgs_ns.core.fit.cube_sorting import cube_depths, project_cube_sorted
from padgs_ns.core.fit.poses import Poses
from padgs_ns.core.fit.solidity import solidity_loss
from padgs_ns.core.init.tripod import find_tripod, without_tripod
from padgs_ns.core.plan import PanoramaPlan
from splatcore.cameras.photo import Photo, present
from splatcore.process.threads import in_background, in_parallel
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import project
from splatcore.train import course
from splatcore.train.exposure import Exposure
from splatcore.train.schedule import GROWTH_SPAN, decayed, shuffled
from splatcore.train.step import Loss, Step, StepResult, differentiate
from splatcore.train.targets import STAGES, Target, schedule_targets

WHOLE_PIXELS = 2048 * 1024  # No step draws more.
READERS = 4  # threads, and so the most photos held at full size
EXPOSURE_RATE = (0.005, 0.08)  # At first. Within these, it is one over the steps that a photo gets.
VIEW_COLOUR_FROM = 0.2  # of a plain fit's steps
POSE_RATES = (1.5e-3, 2e-5)


class Views:
    """The training photos, with each one's exposure and pose. Those that are absent are left out.

    A photo of over WHOLE_PIXELS is held shrunk. Once growth has ended, each step reads one again and fits a band of it.
    """

    def __init__(self, source: Sequence[Callable[[], Photo]], plan: PanoramaPlan, device: torch.device) -> None:
        def read(load: Callable[[], Photo]) -> tuple[Photo, int]:
            photo = load()
            return photo.within(WHOLE_PIXELS), photo.pixels.size // 3

        loaded = in_parallel(read, source, most=READERS)
        kept = present([photo for photo, _ in loaded])
        photos, self.sizes = zip(*(loaded[index] for index in kept), strict=True)
        source = [source[index] for index in kept]
        self.clear = find_tripod(photos) if plan.find_tripod else None
        self.photos = [without_tripod(photo, self.clear) for photo in photos]
        self.cameras = [replace(photo.camera, blur=plan.blur) for photo in photos]
        self.exposure, self._source, self.plan, self._device = Exposure(len(photos), device), source, plan, device
        self.poses: Poses | None = None
        self.exposure_in_colour = False
        """Whether exposure is left to view-dependent colour, which carries it to the places between the cameras."""
        self.seeds: Tensor | None = None
        """The points that no panorama may see past."""

    def targets(self, start: int) -> Iterator[tuple[int, Target]]:
        """Each step's photo and its number, from step `start` on."""
        plan = self.plan
        stages = () if plan.paper else STAGES if plan.dagd else course.STAGES
        whole = schedule_targets(self.photos, plan.steps, plan.seed, self._device, start, stages)
        banded = max(start, int(GROWTH_SPAN[1] * plan.steps)) if max(self.sizes) > WHOLE_PIXELS else plan.steps
        yield from islice(whole, banded - start)
        for index, band in in_background(self._band, range(banded, plan.steps), READERS):
            yield index, band.to(self._device)

    def _band(self, step: int) -> tuple[int, Target]:
        index = shuffled(step, len(self.photos), self.plan.seed)
        photo = without_tripod(self._source[index](), self.clear)
        height, width, _ = photo.pixels.shape
        rows = min(height, max(1, WHOLE_PIXELS // width))
        # Bands that overhang are pushed back in, or the first and last rows would all but never come.
        top = min(
            max(np.random.default_rng([self.plan.seed, step]).integers(-rows // 2, height - rows // 2), 0),
            height - rows,
        )
        return index, Target.of(photo).cut(slice(int(top), int(top) + rows), slice(0, width))

    def posed(self, index: int, target: Target) -> Target:
        camera = target.camera if self.poses is None else self.poses.refined(index, target.camera)
        return replace(target, camera=replace(camera, blur=self.plan.blur))

    def compare(
        self, index: int, target: Target, gaussians: Gaussians, near: float, step: int, extra: Loss | None = None
    ) -> StepResult:
        """Differentiate the loss against a posed target, and update that photo's exposure and pose from it."""
        plan, camera = self.plan, target.camera
        if not plan.dagd and step == int(VIEW_COLOUR_FROM * plan.steps):
            self.exposure_in_colour = self.exposure.follows_place(np.array([each.centre for each in self.cameras]))
            self.exposure.table.values.mul_(not self.exposure_in_colour)
        exposure = self.exposure.of(index)

        def loss(drawn: Step) -> Tensor:
            alpha = None if plan.paper and target.alpha is None else drawn.picture.alpha
            error = target.loss(drawn.picture.rgb, plan.weights.ssim_weight, plan.weight_map, alpha)
            if cubes and self.seeds is not None:
                depths = cube_depths(self.seeds, camera, [plan.seed, step])
                error = error + plan.weights.solidity_weight * solidity_loss(drawn, self.seeds, depths)
            return error if extra is None else error + extra(drawn)

        cubes = plan.restraints and camera.lens.panoramic
        projection = partial(project_cube_sorted, seed=[plan.seed, step]) if cubes else project
        result = differentiate(gaussians, partial(projection, camera=camera, near=near), target, loss, exposure)
        if not (plan.paper or self.exposure_in_colour):
            assert exposure.grad is not None
            first = float(np.clip(len(self.photos) / plan.steps, *EXPOSURE_RATE))
            rate = decayed(first, first / 10, step / plan.steps) * plan.lr_scales.exposure_lr_scale
            self.exposure.learn(index, exposure.grad, rate)
        if self.poses is not None:
            rate = decayed(*POSE_RATES, step / plan.steps) * plan.lr_scales.pose_lr_scale
            self.poses.learn(index, camera, gaussians, result.gradient, rate)
        return result
