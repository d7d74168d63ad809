"""`ns-train packuv`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from nerfstudio.configs.base_config import LocalWriterConfig, LoggingConfig
from tyro.conf import Suppress

from packuv_ns.core.plan import PLANS, FlowName, KeyframeStart, Labels, Plan
from packuv_ns.core.video.codecs import DEFAULT_CODEC, CodecName
from packuv_ns.progress import Progress
from splatcore.errors import InputError
from splatcore.ns.trainer import Fit, SplatTrainer, SplatTrainerConfig, require_steps


def _logging() -> LoggingConfig:
    """nerfstudio's table counts steps, and how many a frame takes is not known in advance."""
    return LoggingConfig(steps_per_log=50, local_writer=LocalWriterConfig(enable=False), profiler="none")


@dataclass
class PackUVTrainerConfig(SplatTrainerConfig):
    _target: type = field(default_factory=lambda: PackUVTrainer)
    first_frame_steps: int | None = None
    """Steps for the first frame, in place of the number that --effort gives."""
    frame_steps: int | None = None
    """Steps for each later frame, in place of the number that --effort gives. A keyframe takes three times as many."""
    codec: CodecName = DEFAULT_CODEC
    """Of scene.mkv. All are lossless. plain is the paper's form: one whole FFV1 atlas a frame."""
    flow: FlowName = "dis"
    """The optical flow. raft is slow without a GPU, and downloads torchvision's weights unless you name a file."""
    raft_weights: Path | None = None
    """A state dict of torchvision's raft_large or raft_small. It implies --flow raft."""
    keyframes: bool = True
    """Give more steps and a review of the whole scene to flow peaks, and to frames that drift or change suddenly."""
    keyframe_start: KeyframeStart = "previous-frame"
    """What a flow peak's keyframe is fitted from. previous-keyframe is the paper's way."""
    labels: Labels = "visibility"
    """How dynamic Gaussians are found. union is the paper's rule; none refits everything in every frame."""
    uv_fitting: bool = True
    """Keep Gaussians in their UV slots while fitting. If False, each finished frame is projected onto the grid."""
    lpo: bool = True
    """Low-precision optimization. If False, values are rounded only when they are stored."""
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
            raft_weights=str(self.raft_weights.expanduser().resolve()) if self.raft_weights else None,
            **{name: getattr(self, name) for name in ("keyframes", "keyframe_start", "labels", "uv_fitting", "lpo")},
        )

    def prepare(self) -> None:
        from packuv_ns.core.flow import estimator

        estimator(self.plan(), torch.device("cpu"))  # Bad weights are refused before anything is written.
        super().prepare()
        self.pipeline.model.scene_path = self.get_base_dir() / "scene.mkv"


class PackUVTrainer(SplatTrainer):
    config: PackUVTrainerConfig
    SPARE_STEPS = 1

    def start_fit(self) -> Fit:
        from packuv_ns.core.clip import Clip
        from packuv_ns.core.sequence import SequenceFit

        datamanager, model, plan = self.pipeline.datamanager, self.pipeline.model, self.config.plan()
        if plan.labels == "union" and self.pipeline.choice.name == "gsplat":
            raise InputError("--labels union needs --pipeline.model.rasterizer triton or numba.")
        parser = datamanager.dataparser
        cameras = [view.photo for view in parser.views("train")]
        clip = Clip(cameras, parser.frames, parser.capture.fps, parser.capture.points)
        fit = SequenceFit(clip, plan, model.config.scene_path, model.device, self.config.codec)
        datamanager.frame_in_hand = lambda: clip.frames[min(len(fit.reports), len(clip.frames) - 1)]
        model.live, self._progress = fit.scene, Progress(plan, len(clip.frames), fit.reports)
        return fit

    def train_iteration(self, step: int) -> tuple[torch.Tensor, dict[str, Any], dict[str, Any]]:
        result = super().train_iteration(step)
        self._progress.update(step)
        return result
