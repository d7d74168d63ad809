"""`ns-train packuv`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import torch
from nerfstudio.configs.base_config import LocalWriterConfig, LoggingConfig
from tyro.conf import Suppress

from packuv_ns.core.format import SCENE
from packuv_ns.core.plan import PLANS, STILL_EFFORT, VideoPlan, VideoWeights
from packuv_ns.frame_log import FrameLog
from packuv_ns.options import FitOptions
from splatcore.kernels.backend import Colour
from splatcore.kernels.choice import Choice
from splatcore.ns.config import SplatTrainerConfig
from splatcore.ns.trainer import SplatTrainer
from splatcore.render.rasterizer import BLACK
from splatcore.train.options import RateScales, require_gaussians, require_steps
from splatcore.train.view_colour import degree_for

if TYPE_CHECKING:
    from packuv_ns.core.fit.clip import Clip
    from packuv_ns.core.fit.sequence import SequenceFit


def _logging() -> LoggingConfig:
    """nerfstudio's table counts steps, and how many a frame takes is not known in advance."""
    return LoggingConfig(steps_per_log=50, local_writer=LocalWriterConfig(enable=False), profiler="none")


@dataclass
class PackUVTrainerConfig(FitOptions, SplatTrainerConfig):
    _target: type = field(default_factory=lambda: PackUVTrainer)
    keyframes: bool = True
    """Give more steps and a review of the whole scene to flow peaks, and to frames that drift or change suddenly."""
    logging: LoggingConfig = field(default_factory=_logging)
    max_num_iterations: Suppress[int] = 1  # Follows from the clip's length.
    backdrop: Suppress[Colour | None] = None
    """The colour that is keyed out. It is found when a run starts."""
    save_only_latest_checkpoint: Suppress[bool] = True  # Its checkpoints are only markers.

    def plan(self) -> VideoPlan:
        plan = PLANS[self.effort or "draft"]
        if plan.own_steps and self.pipeline.datamanager.parser().capture.frame_count == 1:
            plan = replace(plan, first_frame_steps=round(STILL_EFFORT * plan.first_frame_steps))
        return replace(
            plan,
            first_frame_steps=require_steps("--first-frame-steps", self.first_frame_steps, plan.first_frame_steps),
            frame_steps=require_steps("--frame-steps", self.frame_steps, plan.frame_steps),
            own_steps=plan.own_steps and self.first_frame_steps is None,
            max_gaussians=require_gaussians(self.max_gaussians),
            sh_degree=self.pipeline.model.sh_degree or 0,
            seed=self.machine.seed,
            flow="raft" if self.raft_weights else self.flow,
            raft_weights=str(self.raft_weights) if self.raft_weights else None,
            weights=VideoWeights.of(self),
            lr_scales=RateScales.of(self),
            **{name: getattr(self, name) for name in ("keyframes", "labels", "uv_fitting", "lpo")},
        )

    def prepare(self) -> None:
        from packuv_ns.core.motion.flow import estimator

        self.raft_weights = self.raft_weights and self.raft_weights.expanduser().resolve()
        super().prepare()
        estimator(self.plan(), torch.device("cpu"))  # Bad weights are refused before anything is written.
        self.pipeline.model.scene_path = self.get_base_dir() / SCENE
        model, parser = self.pipeline.model, self.pipeline.datamanager.parser()
        if model.sh_degree is None:
            stills = parser.capture.frame_count == 1 and self.effort != "paper"
            model.sh_degree = degree_for(len(parser.views("train")), self.effort == "draft") if stills else 0
        if self.load_dir is None:
            self.backdrop = None  # Until the photos have been seen as they are.
            self.backdrop = self._find_backdrop() if self.key_backdrop else None

    def _find_backdrop(self) -> Colour | None:
        from packuv_ns.core.fit.recovery import lit_frame
        from splatcore.cameras.backdrop import find_backdrop

        clip = self.clip()
        frame = lit_frame(clip, [clip.cameras[0](clip.frames.start)])
        if backdrop := find_backdrop(camera(frame) for camera in clip.cameras):
            print("The plain backdrop is taken for empty space. --key-backdrop False fits it as a surface.")
        return backdrop

    def clip(self) -> Clip:
        from dataparsers.capture.sound import sound_of
        from packuv_ns.core.fit.clip import Clip

        parser = self.pipeline.datamanager.parser()
        cameras = [view.photo for view in parser.views("train")]
        capture, frames = parser.capture, parser.frames
        sound = (whole := sound_of(capture)) and whole.starting_at(frames.start / capture.fps)
        clip = Clip(cameras, frames, capture.fps, capture.points, capture.origin, parser.record.outdated, sound)
        return clip if self.backdrop is None else clip.keyed(self.backdrop)

    def start_fit(self, state: dict[str, Any] | None, choice: Choice, **callbacks: Any) -> SequenceFit:
        from packuv_ns.core.fit.sequence import SequenceFit
        from packuv_ns.core.runtime import Runtime

        resume = None if state is None else (state, (self.load_dir or self.get_base_dir()) / SCENE)
        runtime = Runtime(choice.ready_device(), choice.name, **callbacks)
        return SequenceFit(self.clip(), self.plan(), self.pipeline.model.scene_path, runtime, self.codec, resume)


class PackUVTrainer(SplatTrainer):
    config: PackUVTrainerConfig
    SPARE_STEPS = 1

    def show(self, fit: SequenceFit) -> None:
        from packuv_ns.viewer.frame_source import LiveFrames

        model, frames = self.pipeline.model, fit.clip.frames
        self.pipeline.datamanager.frame_in_hand = lambda: frames[min(len(fit.reports), len(frames) - 1)]
        model.live, model.source = fit.scene, LiveFrames(fit, model.config.scene_path)
        model.background_color = torch.tensor(fit.clip.backdrop or BLACK)
        self._progress = FrameLog(fit.plan, len(frames), fit.reports)

    def train_iteration(self, step: int) -> tuple[torch.Tensor, dict[str, Any], dict[str, Any]]:
        result = super().train_iteration(step)
        self._progress.update(step)
        return result
