"""Fitting frames one after another, each from the one before. Storing them is left to the caller."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from packuv_ns.core.fit.clip import Clip, Frame
from packuv_ns.core.fit.first_frame import fit_first_frame, reseed
from packuv_ns.core.fit.keyframes import Promotions
from packuv_ns.core.fit.later_frame import refine_frame
from packuv_ns.core.fit.recovery import Recovery, contrast
from packuv_ns.core.fit.report import Cause, FittedFrame
from packuv_ns.core.fit.scene.budget import prune_to_capacity
from packuv_ns.core.fit.scene.checkpoint import restore_scene, scene_state
from packuv_ns.core.fit.scene.packing import texels_of
from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.stages.drift import review_drift, training_psnr
from packuv_ns.core.motion.flow import estimator
from packuv_ns.core.motion.labels import votes_needed
from packuv_ns.core.motion.masks import MotionDetector, mean_colour
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.runtime import Runtime
from splatcore.cameras.photo import Photo
from splatcore.cameras.sameness import digest
from splatcore.errors import InputError
from splatcore.io.storage import require_finite
from splatcore.train.targets import Target


class Tracker:
    """A scene that shows its `last` finished frame, and what must be remembered to fit the next."""

    last: FittedFrame
    _promotions: Promotions
    _recovery: Recovery

    def __init__(self, scene: VideoScene, clip: Clip, photos: Sequence[Photo]) -> None:
        self.scene, self._clip, self._plan, self.photos = scene, clip, scene.plan, photos
        self._flow = scene.runtime.flow or estimator(scene.plan, scene.device)
        self._references: list[Any] = [None] * len(photos)

    def start(self, index: int) -> None:
        """Finish the first frame, whose steps have just been taken."""
        self._finish_grown(index, "first", self.photos)
        self._remember()

    def _finish_grown(self, index: int, cause: Cause, photos: Sequence[Photo]) -> None:
        targets = self._targets(photos)
        self._finish(index, cause, targets)
        self._recovery = Recovery(score := (self.last.psnr, contrast(photos)), score)
        self._promotions = Promotions([mean_colour(photo).tolist() for photo in photos])
        if len(self._clip.frames) > 1 and self._plan.keyframes:
            review_drift(self.scene, targets)

    def follow(
        self,
        indices: Sequence[int],
        finished: Callable[[FittedFrame], object],
        peak: Callable[[int], bool] | None = None,
        recover: bool = True,
    ) -> Iterator[Tensor]:
        """Fit these frames, which may run backward. Yields each step's loss, and calls `finished` after each frame.

        `peak` says whether a frame is a scheduled keyframe. With `recover`, a frame that is lost is grown again.
        """
        for frame in self._clip.following(self._detectors(), indices, self.scene.device):
            scheduled = peak is not None and peak(frame.index)
            cause = (
                self._promotions.cause(frame, self.last, scheduled) if self._plan.keyframes and frame.cameras else None
            )
            yield from self._fit(frame, cause, recover)
            finished(self.last)

    def fit_distant_keyframe(self, index: int) -> Iterator[Tensor]:
        """Fit a distant keyframe straight from this frame, as the paper does.

        Nearly all that moves has to be made anew, so a second pass deals with what the first left wrong.
        """
        yield from self.follow([index], lambda frame: None, lambda index: True, recover=False)
        keyframe = self.last
        yield from self.follow([index], lambda frame: None)
        self.last, self.scene.residual_masks = replace(keyframe, psnr=self.last.psnr, texels=self.last.texels), {}
        self._remember()

    def _fit(self, frame: Frame, cause: Cause | None, recover: bool) -> Iterator[Tensor]:
        changed = {index for index, motion in enumerate(frame.motions) if motion.mask is not None}
        changed = (changed | self.scene.residual_masks.keys()) & {*frame.cameras}
        if cause is None and len(changed) < votes_needed(len(frame.cameras)):
            yield torch.zeros((), device=self.scene.device)
            self.scene.keep_still()
            texels = replace(self.last.texels, sources=self.last.texels.slots if self._plan.uv_fitting else None)
            self.last = replace(self.last, index=frame.index, cause=None, dynamic=0, removed_by_max_k=0, texels=texels)
        else:
            targets = self._targets(frame.photos)
            yield from refine_frame(self.scene, frame, self._targets(self.photos), targets, cause)
            self._finish(frame.index, cause, targets)
            if recover and self._recovery.is_lost(self.last.psnr, contrast(frame.photos), cause):
                yield from self._regrow(frame, "flow peak" if cause == "flow peak" else "recovery")
        self.photos, self._references = frame.photos, [motion.reference for motion in frame.motions]
        self._remember()

    def _regrow(self, frame: Frame, cause: Cause) -> Iterator[Tensor]:
        """Fit the frame as a first one, unless too little of it is left to seed a scene from."""
        if 2 * len(frame.cameras) <= len(frame.photos):
            return
        try:
            reseed(self.scene, frame.photos, self._clip.points)
        except InputError:  # Its pictures are wholly transparent.
            return
        yield from fit_first_frame(self.scene, frame.photos)
        self.scene.mark_all_new()
        self._finish_grown(frame.index, cause, frame.photos)

    def _detectors(self) -> list[MotionDetector]:
        pairs = zip(self.photos, self._references, strict=True)
        return [MotionDetector(photo, self._flow, self.scene.device, reference) for photo, reference in pairs]

    def _targets(self, photos: Sequence[Photo]) -> list[Target]:
        return [Target.of(photo).to(self.scene.device) for photo in photos]

    def _finish(self, index: int, cause: Cause | None, targets: Sequence[Target]) -> None:
        scene = self.scene
        require_finite(scene.total_loss)
        prune_to_capacity(scene)
        dynamic = len(scene.dynamic)
        scene.thaw()
        texels = texels_of(scene)
        removed_by_max_k, scene.removed_by_max_k = scene.removed_by_max_k, 0
        psnr = training_psnr(scene, scene.gaussians(), targets)
        self.last = FittedFrame(index, cause, dynamic, removed_by_max_k, psnr, texels)

    def _remember(self) -> None:
        """Keep the finished frame's state. The next frame replaces these tensors and does not change them, so none is
        copied.
        """
        self._kept = {"scene": scene_state(self.scene), "promotions": asdict(self._promotions)}
        self._kept["recovery"] = asdict(self._recovery)

    def state(self) -> dict[str, Any]:
        """Return the state as of the last finished frame, even in the middle of the next."""
        last = {name: value for name, value in vars(self.last).items() if name != "texels"}
        references = [None if picture is None else torch.from_numpy(picture) for picture in self._references]
        return {**self._kept, "last": last, "references": references, "photos": digest(self.photos)}

    @staticmethod
    def restored(state: dict[str, Any], clip: Clip, plan: VideoPlan, runtime: Runtime) -> Tracker:
        scene = restore_scene(state["scene"], plan, runtime)
        tracker = Tracker(scene, clip, clip.same_photos(state["last"]["index"], state["photos"]))
        tracker.last, scene.removed_by_max_k = FittedFrame(**state["last"], texels=texels_of(scene)), 0
        tracker._promotions = Promotions(**state["promotions"])
        score = (tracker.last.psnr, contrast(tracker.photos))
        tracker._recovery = Recovery(**state.get("recovery", {"grown": score, "usual": score}))
        tracker._references = [None if picture is None else picture.numpy() for picture in state["references"]]
        if clip.reread:
            tracker._forget_other_sizes()
        tracker._remember()
        return tracker

    def _forget_other_sizes(self) -> None:
        """Drop what is remembered for each pixel of a camera whose pictures now have another size."""
        for index, photo in enumerate(self.photos):
            if np.shape(self._references[index]) != photo.pixels.shape:
                self._references[index] = None
            for maps in (self.scene.best_errors, self.scene.residual_masks):
                if index in maps and maps[index].shape != photo.pixels.shape[:2]:
                    del maps[index]
