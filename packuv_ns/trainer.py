"""`ns-train packuv`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import torch
from nerfstudio.configs.base_config import LocalWriterConfig, LoggingConfig
from tyro.conf import Suppress

from packuv_ns.core.format import SCENE
from packuv_ns.core.plan import PLANS, VideoPlan, VideoWeights
from packuv_ns.frame_log import FrameLog
from packuv_ns.options import FitOptions
from splatcore.kernels.choice import Choice
from splatcore.ns.config import SplatTrainerConfig
from splatcore.ns.trainer import SplatTrainer
from splatcore.train.options import RateScales, require_steps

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
    save_only_latest_checkpoint: Suppress[bool] = True  # Its checkpoints are only markers.

    def plan(self) -> VideoPlan:
        plan = PLANS[self.effort or "draft"]
        return replace(
            plan,
            first_frame_steps=require_steps("--first-frame-steps", self.first_frame_steps, plan.first_frame_steps),
            frame_steps=require_steps("--frame-steps", self.frame_steps, plan.frame_steps),
            sh_degree=self.pipeline.model.sh_degree,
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
        estimator(self.plan(), torch.device("cpu"))  # Bad weights are refused before anything is written.
        super().prepare()
        self.pipeline.model.scene_path = self.get_base_dir() / SCENE

    def clip(self) -> Clip:
        from dataparsers.capture.sound import sound_of
        from packuv_ns.core.fit.clip import Clip

        parser = self.pipeline.datamanager.parser()
        cameras = [view.photo for view in parser.views("train")]
        capture, frames = parser.capture, parser.frames
        sound = (whole := sound_of(capture)) and whole.starting_at(frames.start / capture.fps)
        return Clip(cameras, frames, capture.fps, capture.points, capture.origin, parser.record.outdated, sound)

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
        self._progress = FrameLog(fit.plan, len(frames), fit.reports)

    def train_iteration(self, step: int) -> tuple[torch.Tensor, dict[str, Any], dict[str, Any]]:
        result = super().train_iteration(step)
        self._progress.update(step)
        return result
