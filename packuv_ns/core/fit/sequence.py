"""A whole clip, frame by frame, from streamed photos to `scene.mkv`."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from packuv_ns.core.fit.clip import Clip
from packuv_ns.core.fit.first_frame import fit_first_frame, seed_scene
from packuv_ns.core.fit.keyframes import Peaks
from packuv_ns.core.fit.recorder import Recorder
from packuv_ns.core.fit.recovery import lit_photos
from packuv_ns.core.fit.report import FittedFrame, FrameReport, poor_frames, report_of
from packuv_ns.core.fit.scene.checkpoint import restore_scene, scene_state
from packuv_ns.core.fit.scene.packing import header_of
from packuv_ns.core.fit.tracker import Tracker
from packuv_ns.core.format.codecs import DEFAULT_CODEC, CodecName
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.runtime import Runtime
from splatcore.cameras.sameness import digest
from splatcore.errors import InputError
from splatcore.process.frame_range import spelled


class SequenceFit:
    """The fit of a clip. It holds only a few frames' photos at a time, so memory does not grow with the clip."""

    def __init__(
        self,
        clip: Clip,
        plan: VideoPlan,
        path: Path,
        runtime: Runtime,
        codec: CodecName = DEFAULT_CODEC,
        resume: tuple[dict[str, Any], Path] | None = None,
    ) -> None:
        """Seed the scene and start the file at `path`. `resume` is a `state`, and the scene file of the run that gave
        it.
        """
        started, first = time.perf_counter(), clip.frames.start
        self.clip = clip
        self.plan = plan
        self.on_frame: Callable[[FrameReport], object] = lambda report: None
        """Called when a frame has been stored, and the scene still shows it."""
        self.tracker: Tracker | None = None
        self._step, self._peaks = 0, Peaks(first)
        if resume is None:
            self._photos = clip.photos(first)
            self._digest, self.scene = (
                digest(self._photos),
                seed_scene(lit_photos(clip, self._photos), clip.points, plan, runtime),
            )
        else:
            self._restore(resume[0], runtime)
        self.plan = replace(plan, first_frame_steps=self.scene.steps)
        self._recorder = Recorder(path, header_of(self.scene, self._photos, clip), codec, clip.sound)
        if resume and self.tracker:
            last = self.tracker.last
            self._recorder.take_over(resume[1], clip.frames.index(last.index) + 1, last.texels)
        self._recorder.publish()
        self._recorder.clock, self.reports = started, self._recorder.reports
        later = len(clip.frames) - max(len(self.reports), 1)
        self.total_steps = self.scene.steps - self._step + later * (plan.steps_for(keyframe=True) + self.scene.steps)

    def describe(self) -> str:
        plan, later, pyramid = self.plan, len(self.clip.frames) - 1, self.scene.dynamic.packing.grid.pyramid
        return (
            f"{len(self.clip.cameras)} cameras; {self.scene.steps} steps for the first frame, then {later} "
            f"frames of {plan.frame_steps}; up to about {self.scene.budget:,} Gaussians in a "
            f"{pyramid.columns}×{pyramid.rows}×{pyramid.depth} UV grid"
        )

    def steps(self) -> Iterator[Tensor]:
        """Yield each step's loss, at most `total_steps` times. A frame is stored when the step after its last is asked
        for.
        """
        clip = self.clip
        if self.tracker is None:
            for loss in fit_first_frame(self.scene, self._photos, self._step):
                self._step += 1
                yield loss
            tracker = Tracker(self.scene, clip, self._photos)
            tracker.start(clip.frames.start)
            self.tracker = tracker
            self._store(tracker.last)
        self._photos = []
        indices = clip.after(self.tracker.last.index)
        yield from self.tracker.follow(indices, self._store, lambda index: self._peaks.is_peak(index, clip))
        if warning := poor_frames(self.reports):
            print(warning, flush=True)

    def _store(self, frame: FittedFrame) -> None:
        self._recorder.add(frame)
        if frame.cause == "flow peak":
            self._peaks = Peaks(frame.index)
        self.on_frame(self.reports[-1])
        self._recorder.clock = time.perf_counter()

    @property
    def position(self) -> int:
        return self._step + len(self.reports)

    @property
    def done(self) -> float:
        first, later = self.scene.steps, self.plan.frame_steps
        return (self._step + later * max(len(self.reports) - 1, 0)) / (first + later * (len(self.clip.frames) - 1))

    def checkpoint(self) -> dict[str, Tensor]:
        """Return nothing, since the scene is in its own file."""
        return {}

    def state(self) -> dict[str, Any]:
        self._recorder.sync()
        progress = {"tracker": self.tracker.state()} if self.tracker else {"scene": scene_state(self.scene)}
        first = {"index": self.clip.frames.start, "photos": self._digest, "step": self._step}
        first["frame_step"] = self.clip.frames.step
        return {"first": first, "last_peak": self._peaks.last, **progress}

    def _restore(self, state: dict[str, Any], runtime: Runtime) -> None:
        first, frames = state["first"], self.clip.frames
        reached = state["tracker"]["last"]["index"] if "tracker" in state else first["index"]
        fitted = range(first["index"], reached + 1, first.get("frame_step", 1))
        if (frames.start, frames.step) != (fitted.start, fitted.step) or frames.stop <= reached:
            raise InputError(f"The run has frames {spelled(fitted)}, and --frames can only extend them.")
        self._digest, self._step, self._peaks = first["photos"], first["step"], Peaks(state["last_peak"])
        self._photos = self.clip.same_photos(frames.start, self._digest)
        if "tracker" in state:
            self.tracker = Tracker.restored(state["tracker"], self.clip, self.plan, runtime)
        self.scene = self.tracker.scene if self.tracker else restore_scene(state["scene"], self.plan, runtime)

    def report(self) -> dict[str, Any]:
        return report_of(self.plan, self.scene.dynamic.packing.grid.pyramid, self.reports)

    def close(self) -> None:
        self._recorder.writer.close()
