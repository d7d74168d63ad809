"""`ns-train packuv`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import torch
from nerfstudio.configs.base_config import LocalWriterConfig, LoggingConfig
from tyro.conf import Suppress

from packuv_ns.core.plan import PLANS, Plan
from packuv_ns.options import FitOptions
from packuv_ns.progress import Progress
from splatcore.ns.config import SplatTrainerConfig, require_steps
from splatcore.ns.trainer import Fit, SplatTrainer

if TYPE_CHECKING:
    from packuv_ns.core.clip import Clip

SCENE = "scene.mkv"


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

    def plan(self) -> Plan:
        plan = PLANS[self.effort or "draft"]
        return replace(
            plan,
            first_frame_steps=require_steps("--first-frame-steps", self.first_frame_steps, plan.first_frame_steps),
            frame_steps=require_steps("--frame-steps", self.frame_steps, plan.frame_steps),
            sh_degree=self.pipeline.model.sh_degree,
            seed=self.machine.seed,
            flow="raft" if self.raft_weights else self.flow,
            raft_weights=str(self.raft_weights) if self.raft_weights else None,
            **{name: getattr(self, name) for name in ("keyframes", "labels", "uv_fitting", "lpo")},
        )

    def prepare(self) -> None:
        from packuv_ns.core.flow import estimator

        self.raft_weights = self.raft_weights and self.raft_weights.expanduser().resolve()
        estimator(self.plan(), torch.device("cpu"))  # Bad weights are refused before anything is written.
        super().prepare()
        self.pipeline.model.scene_path = self.get_base_dir() / SCENE

    def clip(self) -> Clip:
        from packuv_ns.core.clip import Clip

        parser = self.pipeline.datamanager.parser()
        cameras = [view.photo for view in parser.views("train")]
        return Clip(cameras, parser.frames, parser.capture.fps, parser.capture.points)


class PackUVTrainer(SplatTrainer):
    config: PackUVTrainerConfig
    SPARE_STEPS = 1

    def start_fit(self, state: dict[str, Any] | None) -> Fit:
        from packuv_ns.core.sequence import SequenceFit
        from packuv_ns.viewer.reel import LiveReel

        datamanager, model, plan = self.pipeline.datamanager, self.pipeline.model, self.config.plan()
        clip, source = self.config.clip(), (self.config.load_dir or self.base_dir) / SCENE
        resume = None if state is None else (state, source)
        fit = SequenceFit(clip, plan, model.config.scene_path, model.device, self.config.codec, resume)
        datamanager.frame_in_hand = lambda: clip.frames[min(len(fit.reports), len(clip.frames) - 1)]
        model.live, self._progress = fit.scene, Progress(plan, len(clip.frames), fit.reports)
        model.reel = LiveReel(fit, model.config.scene_path)
        return fit

    def train_iteration(self, step: int) -> tuple[torch.Tensor, dict[str, Any], dict[str, Any]]:
        result = super().train_iteration(step)
        self._progress.update(step)
        return result
