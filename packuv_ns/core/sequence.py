"""A whole clip, frame by frame, from streamed photos to `scene.mkv`."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from packuv_ns.core import audit
from packuv_ns.core.clip import Clip, Frame
from packuv_ns.core.first_frame import fit_first_frame, seed_scene
from packuv_ns.core.flow import estimator
from packuv_ns.core.keyframes import Keyframes
from packuv_ns.core.labels import witnesses_needed
from packuv_ns.core.later_frame import refine_frame
from packuv_ns.core.motion import MotionDetector
from packuv_ns.core.plan import Plan
from packuv_ns.core.report import Cause, FrameReport
from packuv_ns.core.video.codecs import DEFAULT_CODEC, CodecName
from packuv_ns.core.video.writer import SceneWriter
from splatcore.photo import Photo
from splatcore.targets import Target


class SequenceFit:
    """Only a few frames' photos are held at a time, so memory does not grow with the clip."""

    def __init__(
        self, clip: Clip, plan: Plan, path: Path, device: torch.device, codec: CodecName = DEFAULT_CODEC
    ) -> None:
        self._clock = time.perf_counter()
        self.clip, self.plan, self._flow = clip, plan, estimator(plan, device)
        self.total_steps = plan.first_frame_steps + (len(clip.frames) - 1) * plan.steps_for(keyframe=True)
        self.reports: list[FrameReport] = []
        self.on_frame: Callable[[FrameReport], object] = lambda report: None
        """Called when a frame has been stored, and the scene still shows it."""
        self._photos: Sequence[Photo] = clip.photos(clip.frames[0])
        self.scene = scene = seed_scene(self._photos, clip.points, plan, device)
        header = scene.cloud.packing.header(scene.capacity, clip.fps, clip.frames[0], scene.near)
        self._writer = SceneWriter(path, header, codec)

    def describe(self) -> str:
        plan, later, pyramid = self.plan, len(self.clip.frames) - 1, self.scene.cloud.packing.grid.pyramid
        return (
            f"{len(self.clip.cameras)} cameras; {plan.first_frame_steps} steps for the first frame, then {later} "
            f"frames of {plan.frame_steps}; about {self.scene.budget:,} Gaussians in a "
            f"{pyramid.columns}×{pyramid.rows}×{pyramid.depth} UV grid"
        )

    def steps(self) -> Iterator[Tensor]:
        """Each step's loss, at most `total_steps` times. Asking for the one after a frame's last stores it."""
        scene, clip, plan, first = self.scene, self.clip, self.plan, self._photos
        yield from fit_first_frame(scene, first, plan)
        self._store(clip.frames[0], "first", self._targets(first))
        if len(clip.frames) > 1 and plan.keyframes:
            audit.review(scene, self._targets(first))
        keyframes = Keyframes(clip.cameras[0], clip.frames, first)
        anchor = (first, copy.deepcopy(scene.cloud.table)) if plan.keyframe_start == "previous-keyframe" else None
        for frame in clip.following(first, clip.frames[1:], self._flow, scene.device):
            cause = keyframes.cause(frame, self.reports[-1]) if plan.keyframes else None
            if anchor and cause == "flow peak":
                photos, scene.cloud.table = anchor
                detectors = [MotionDetector(photo, self._flow, scene.device) for photo in photos]
                yield from self._fit(Frame.after(detectors, frame.index, frame.photos), cause)
                anchor = (frame.photos, copy.deepcopy(scene.cloud.table))
            else:
                yield from self._fit(frame, cause)

    def _fit(self, frame: Frame, cause: Cause | None) -> Iterator[Tensor]:
        moving = sum(motion.mask is not None for motion in frame.motions)
        if cause is None and moving < witnesses_needed(len(frame.motions)):
            self._append(frame.index, None, 0, self.reports[-1].psnr)
            yield torch.zeros((), device=self.scene.device)
            return
        targets = self._targets(frame.photos)
        yield from refine_frame(self.scene, targets, frame.motions, self.plan, frame.index, cause is not None)
        self._store(frame.index, cause, targets)

    def _targets(self, photos: Sequence[Photo]) -> list[Target]:
        return [Target.of(photo).to(self.scene.device) for photo in photos]

    def _store(self, index: int, cause: Cause | None, targets: Sequence[Target]) -> None:
        dynamic = self.scene.finish_frame()
        self._texels = self.scene.texels()
        self._append(index, cause, dynamic, audit.training_psnr(self.scene, targets))

    def _append(self, index: int, cause: Cause | None, dynamic: int, psnr: float) -> None:
        size = self._writer.append(self._texels)
        seconds, count = round(time.perf_counter() - self._clock, 4), len(self._texels)
        self.reports.append(FrameReport(index, cause is not None, cause, seconds, count, dynamic, size, round(psnr, 3)))
        self.on_frame(self.reports[-1])
        self._clock = time.perf_counter()

    def report(self) -> dict[str, Any]:
        slots = sum(layer.width * layer.height for layer in self.scene.cloud.packing.grid.pyramid.layers)
        return {
            "plan": asdict(self.plan),
            "slots": slots,
            "removed_by_max_k": self.scene.crowded_out,
            "frames": [asdict(report) for report in self.reports],
        }

    def close(self) -> None:
        self._writer.close()
