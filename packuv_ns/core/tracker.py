"""A scene that shows one finished frame, and fits others from there. It knows nothing of files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import Tensor

from packuv_ns.core import audit
from packuv_ns.core.clip import Clip, Frame
from packuv_ns.core.flow import Estimator
from packuv_ns.core.keyframes import Promotions
from packuv_ns.core.labels import witnesses_needed
from packuv_ns.core.later_frame import refine_frame
from packuv_ns.core.motion import MotionDetector, mean_colour
from packuv_ns.core.plan import Plan
from packuv_ns.core.report import Cause, Fitted
from packuv_ns.core.scene import Scene
from splatcore.photo import Photo, digest
from splatcore.targets import Target


class Tracker:
    last: Fitted

    def __init__(self, scene: Scene, clip: Clip, plan: Plan, flow: Estimator, photos: Sequence[Photo]) -> None:
        self.scene, self._clip, self._plan, self._flow, self.photos = scene, clip, plan, flow, photos
        self._promotions = Promotions([mean_colour(photo).tolist() for photo in photos])
        self._settled: list[Any] = [None] * len(photos)

    def start(self, index: int) -> None:
        """From a first frame whose steps have just been taken."""
        targets = self._targets(self.photos)
        self._finish(index, "first", targets)
        if len(self._clip.frames) > 1 and self._plan.keyframes:
            audit.review(self.scene, targets)
        self._remember()

    def follow(
        self, indices: Sequence[int], finished: Callable[[Fitted], object], peak: Callable[[int], bool] | None = None
    ) -> Iterator[Tensor]:
        """Yields each step's loss, and calls `finished` after each frame. The indices may run backward."""
        for frame in self._clip.following(self._detectors(), indices, self.scene.device):
            scheduled = peak is not None and peak(frame.index)
            cause = self._promotions.cause(frame, self.last, scheduled) if self._plan.keyframes else None
            yield from self._fit(frame, cause)
            finished(self.last)

    def leap(self, index: int) -> Iterator[Tensor]:
        """Fit a distant keyframe straight from this frame, as the paper does.

        Nearly all that moves has to be made anew, so a second pass deals with what the first left wrong.
        """
        yield from self.follow([index], lambda frame: None, lambda index: True)
        keyframe = self.last
        yield from self.follow([index], lambda frame: None)
        self.last, self.scene.unfinished = replace(keyframe, psnr=self.last.psnr, texels=self.last.texels), {}
        self._remember()

    def _fit(self, frame: Frame, cause: Cause | None) -> Iterator[Tensor]:
        changed = {index for index, motion in enumerate(frame.motions) if motion.mask is not None}
        if cause is None and len(changed | self.scene.unfinished.keys()) < witnesses_needed(len(frame.motions)):
            yield torch.zeros((), device=self.scene.device)
            self.last = replace(self.last, index=frame.index, cause=None, dynamic=0, crowded_out=0)
        else:
            targets = self._targets(frame.photos)
            yield from refine_frame(self.scene, targets, frame.motions, self._plan, frame.index, cause)
            self._finish(frame.index, cause, targets)
        self.photos, self._settled = frame.photos, [motion.settled for motion in frame.motions]
        self._remember()

    def _detectors(self) -> list[MotionDetector]:
        pairs = zip(self.photos, self._settled, strict=True)
        return [MotionDetector(photo, self._flow, self.scene.device, settled) for photo, settled in pairs]

    def _targets(self, photos: Sequence[Photo]) -> list[Target]:
        return [Target.of(photo).to(self.scene.device) for photo in photos]

    def _finish(self, index: int, cause: Cause | None, targets: Sequence[Target]) -> None:
        scene = self.scene
        dynamic, texels = scene.finish_frame(), scene.texels()
        crowded_out, scene.crowded_out = scene.crowded_out, 0
        psnr = audit.training_psnr(scene, scene.gaussians(), targets)
        self.last = Fitted(index, cause, dynamic, crowded_out, psnr, texels)

    def _remember(self) -> None:
        """Fitting the next frame replaces these tensors rather than changing them, so nothing is copied."""
        self._kept = {"scene": self.scene.state(), "promotions": asdict(self._promotions)}

    def state(self) -> dict[str, Any]:
        """As of the last finished frame, even in the middle of the next."""
        last = {name: value for name, value in vars(self.last).items() if name != "texels"}
        settled = [None if picture is None else torch.from_numpy(picture) for picture in self._settled]
        return {**self._kept, "last": last, "settled": settled, "photos": digest(self.photos)}

    @staticmethod
    def restored(state: dict[str, Any], clip: Clip, plan: Plan, flow: Estimator, device: torch.device) -> Tracker:
        scene = Scene.restored(state["scene"], plan, device)
        tracker = Tracker(scene, clip, plan, flow, clip.same_photos(state["last"]["index"], state["photos"]))
        tracker.last, scene.crowded_out = Fitted(**state["last"], texels=scene.texels()), 0
        tracker._promotions = Promotions(**state["promotions"])
        tracker._settled = [None if picture is None else picture.numpy() for picture in state["settled"]]
        tracker._remember()
        return tracker
