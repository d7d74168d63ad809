"""A whole clip, frame by frame, from streamed photos to `scene.mkv`."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from packuv_ns.core.clip import Clip
from packuv_ns.core.first_frame import budget, fit_first_frame, seed_scene
from packuv_ns.core.later_frame import refine_frame
from packuv_ns.core.plan import Plan
from packuv_ns.core.scene_file import SceneWriter


@dataclass(frozen=True)
class FrameReport:
    index: int
    keyframe: bool
    seconds: float
    gaussians: int
    dynamic: int
    bytes: int


class SequenceFit:
    """Only a few frames' photos are held at a time, so memory does not grow with the clip."""

    def __init__(self, clip: Clip, plan: Plan, path: Path, device: torch.device) -> None:
        self._clock = time.perf_counter()
        self.clip, self.plan = clip, plan
        self.total_steps = plan.first_frame_steps + (len(clip.frames) - 1) * plan.frame_steps
        self.reports: list[FrameReport] = []
        self._photos = clip.photos(clip.frames[0])
        self.scene = seed_scene(self._photos, clip.points, plan, device)
        self._writer = SceneWriter(path, self.scene.cloud.packing, clip.fps, clip.frames[0], self.scene.near)

    def describe(self) -> str:
        plan, later, pyramid = self.plan, len(self.clip.frames) - 1, self.scene.cloud.packing.grid.pyramid
        return (
            f"{len(self._photos)} cameras; {plan.first_frame_steps} steps for the first frame, then {later} frames of "
            f"{plan.frame_steps}; up to {budget(self._photos, plan):,} Gaussians in a "
            f"{pyramid.columns}×{pyramid.rows}×{pyramid.depth} UV grid"
        )

    def steps(self) -> Iterator[Tensor]:
        """Exactly `total_steps` losses. A frame is in the file by the time its last one is yielded."""
        later = self.clip.later_frames(self._photos, self.scene.device)
        for index in self.clip.frames:
            keyframe = index == self.clip.frames[0]
            if keyframe:
                count, losses = self.plan.first_frame_steps, fit_first_frame(self.scene, self._photos, self.plan)
            else:
                count, losses = self.plan.frame_steps, refine_frame(self.scene, *next(later), self.plan, index)
            for step in range(count):
                loss = next(losses, torch.zeros(()))  # A frame in which nothing moves has no steps to take.
                if step == count - 1:
                    self._store(index, keyframe)
                yield loss

    def _store(self, index: int, keyframe: bool) -> None:
        scene, cloud = self.scene, self.scene.cloud
        cloud.prune()
        scene.settle()
        dynamic = len(cloud)
        scene.thaw()
        size = self._writer.append(cloud.packing.pack(cloud.table["codes"], cloud.table["slot"]))
        start, self._clock = self._clock, time.perf_counter()
        self.reports.append(FrameReport(index, keyframe, round(self._clock - start, 3), len(cloud), dynamic, size))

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
