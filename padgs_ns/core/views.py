"""The training photos, the order and size in which they come, and what is learnt about each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from padgs_ns.core.feedback import Feedback
from padgs_ns.core.plan import Plan
from padgs_ns.core.poses import Poses
from padgs_ns.core.restraints import cube_depths
from padgs_ns.core.tripod import find_tripod, without_tripod
from splatcore.exposure import Exposure, expose
from splatcore.gaussians import Gaussians
from splatcore.photo import Photo
from splatcore.schedule import GROWTH_SPAN, decayed, shuffled
from splatcore.targets import STAGES, Target, schedule_targets
from splatcore.threads import in_background, in_parallel

WHOLE_PIXELS = 2048 * 1024  # No step draws more.
READERS = 4  # threads, and so the most photos held at full size
EXPOSURE_RATE = (0.005, 0.08)  # At first. Within these, it is one over the steps that a photo gets.
POSE_RATES = (1.5e-3, 2e-5)


class Views:
    """A photo of over WHOLE_PIXELS is held shrunk. Once growth has ended, steps read it again and fit a band of it."""

    def __init__(self, source: Sequence[Callable[[], Photo]], plan: Plan, device: torch.device) -> None:
        def read(load: Callable[[], Photo]) -> tuple[Photo, int]:
            photo = load()
            return photo.within(WHOLE_PIXELS), photo.pixels.size // 3

        photos, self.sizes = zip(*in_parallel(read, source, most=READERS), strict=True)
        self.clear = find_tripod(photos) if plan.find_tripod else None
        self.photos = [without_tripod(photo, self.clear) for photo in photos]
        self.cameras = [replace(photo.camera, blur=plan.blur) for photo in photos]
        self.exposure, self._source, self._plan, self._device = Exposure(len(photos), device), source, plan, device
        self.poses: Poses | None = None

    def targets(self, start: int) -> Iterator[tuple[int, Target]]:
        """Each step's photo and its number, from step `start` on."""
        plan = self._plan
        whole = schedule_targets(self.photos, plan.steps, plan.seed, self._device, start, () if plan.paper else STAGES)
        banded = max(start, int(GROWTH_SPAN[1] * plan.steps)) if max(self.sizes) > WHOLE_PIXELS else plan.steps
        yield from islice(whole, banded - start)
        for index, band in in_background(self._band, range(banded, plan.steps), READERS):
            yield index, band.to(self._device)

    def _band(self, step: int) -> tuple[int, Target]:
        index = shuffled(step, len(self.photos), self._plan.seed)
        photo = without_tripod(self._source[index](), self.clear)
        height, width, _ = photo.pixels.shape
        rows = min(height, max(1, WHOLE_PIXELS // width))
        # Bands that overhang are pushed back in, or the first and last rows would all but never come.
        top = min(
            max(np.random.default_rng([self._plan.seed, step]).integers(-rows // 2, height - rows // 2), 0),
            height - rows,
        )
        return index, Target.of(photo).cut(slice(int(top), int(top) + rows), slice(0, width))

    def posed(self, index: int, target: Target) -> Target:
        camera = target.camera if self.poses is None else self.poses.refined(index, target.camera)
        return replace(target, camera=replace(camera, blur=self._plan.blur))

    def compare(self, index: int, target: Target, gaussians: Gaussians, near: float, step: int) -> Feedback:
        """The loss of the Gaussians against a posed target. The photo's exposure and pose learn from it."""
        correction, progress, camera = self.exposure.of(index), step / self._plan.steps, target.camera

        def loss_of(rgb: Tensor) -> Tensor:
            return target.loss(expose(rgb, correction), self._plan.weight_map)

        order = (
            cube_depths(gaussians, camera, [self._plan.seed, step])
            if self._plan.restraints and camera.lens.panoramic
            else None
        )
        feedback = Feedback.of(gaussians, target, near, loss_of, order)
        if not self._plan.paper:
            assert correction.grad is not None
            rate = float(np.clip(len(self.photos) / self._plan.steps, *EXPOSURE_RATE))
            self.exposure.learn(index, correction.grad, decayed(rate, rate / 10, progress))
        if self.poses is not None:
            self.poses.learn(index, target.camera, gaussians, feedback.gradient, decayed(*POSE_RATES, progress))
        return feedback
