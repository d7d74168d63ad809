"""A whole clip, frame by frame, from streamed photos to `scene.mkv`."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from packuv_ns.core.clip import Clip
from packuv_ns.core.first_frame import fit_first_frame, seed_scene
from packuv_ns.core.flow import estimator
from packuv_ns.core.keyframes import Peaks
from packuv_ns.core.plan import Plan
from packuv_ns.core.recorder import Recorder
from packuv_ns.core.report import Fitted, FrameReport, summary
from packuv_ns.core.scene import Scene
from packuv_ns.core.tracker import Tracker
from packuv_ns.core.video.codecs import DEFAULT_CODEC, CodecName
from splatcore.errors import InputError
from splatcore.photo import digest


class SequenceFit:
    """Only a few frames' photos are held at a time, so memory does not grow with the clip."""

    def __init__(
        self,
        clip: Clip,
        plan: Plan,
        path: Path,
        device: torch.device,
        codec: CodecName = DEFAULT_CODEC,
        resume: tuple[dict[str, Any], Path] | None = None,
    ) -> None:
        """`resume` is a `state`, and the scene file of the run that gave it."""
        started, first = time.perf_counter(), clip.frames.start
        self.clip, self.plan, self._flow = clip, plan, estimator(plan, device)
        self.on_frame: Callable[[FrameReport], object] = lambda report: None
        """Called when a frame has been stored, and the scene still shows it."""
        self.tracker: Tracker | None = None
        self._step, self._peaks = 0, Peaks(first)
        if resume is None:
            self._photos = clip.photos(first)
            self._digest, self.scene = digest(self._photos), seed_scene(self._photos, clip.points, plan, device)
        else:
            self._restore(resume[0], device)
        self._recorder = Recorder(path, self.scene.header(clip, self._photos), codec)
        if resume and self.tracker:
            self._recorder.take_over(resume[1], self.tracker.last.index + 1 - first, self.tracker.last.texels)
        self._recorder.publish()
        self._recorder.clock, self.reports = started, self._recorder.reports
        later = len(clip.frames) - max(len(self.reports), 1)
        self.total_steps = plan.first_frame_steps - self._step + later * plan.steps_for(keyframe=True)

    def describe(self) -> str:
        plan, later, pyramid = self.plan, len(self.clip.frames) - 1, self.scene.cloud.packing.grid.pyramid
        return (
            f"{len(self.clip.cameras)} cameras; {plan.first_frame_steps} steps for the first frame, then {later} "
            f"frames of {plan.frame_steps}; about {self.scene.budget:,} Gaussians in a "
            f"{pyramid.columns}×{pyramid.rows}×{pyramid.depth} UV grid"
        )

    def steps(self) -> Iterator[Tensor]:
        """Each step's loss, at most `total_steps` times. Asking for the one after a frame's last stores it."""
        clip = self.clip
        if self.tracker is None:
            for loss in fit_first_frame(self.scene, self._photos, self.plan, self._step):
                self._step += 1
                yield loss
            tracker = Tracker(self.scene, clip, self.plan, self._flow, self._photos)
            tracker.start(clip.frames.start)
            self.tracker = tracker
            self._store(tracker.last)
        self._photos = []
        indices = range(self.tracker.last.index + 1, clip.frames.stop)
        yield from self.tracker.follow(indices, self._store, lambda index: self._peaks.is_peak(index, clip))

    def _store(self, frame: Fitted) -> None:
        self._recorder.add(frame)
        if frame.cause == "flow peak":
            self._peaks = Peaks(frame.index)
        self.on_frame(self.reports[-1])
        self._recorder.clock = time.perf_counter()

    @property
    def position(self) -> int:
        return self._step + len(self.reports)

    def state(self) -> dict[str, Any]:
        self._recorder.sync()
        progress = {"tracker": self.tracker.state()} if self.tracker else {"scene": self.scene.state()}
        first = {"index": self.clip.frames.start, "photos": self._digest, "step": self._step}
        return {"first": first, "last_peak": self._peaks.last, **progress}

    def _restore(self, state: dict[str, Any], device: torch.device) -> None:
        first, frames = state["first"], self.clip.frames
        reached = state["tracker"]["last"]["index"] if "tracker" in state else first["index"]
        if frames.start != first["index"] or frames.stop <= reached:
            raise InputError(f"The run has frames {first['index']}:{reached + 1}, and --frames can only extend them.")
        self._digest, self._step, self._peaks = first["photos"], first["step"], Peaks(state["last_peak"])
        self._photos = self.clip.same_photos(frames.start, self._digest)
        if "tracker" in state:
            self.tracker = Tracker.restored(state["tracker"], self.clip, self.plan, self._flow, device)
        self.scene = self.tracker.scene if self.tracker else Scene.restored(state["scene"], self.plan, device)

    def report(self) -> dict[str, Any]:
        return summary(self.plan, self.scene.cloud.packing.grid.pyramid, self.reports)

    def close(self) -> None:
        self._recorder.writer.close()
