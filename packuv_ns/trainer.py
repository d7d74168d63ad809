"""`ns-train packuv`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from tyro.conf import Suppress

from packuv_ns.core.plan import PLANS, Plan
from splatcore.ns.trainer import Fit, SplatTrainer, SplatTrainerConfig, require_steps


@dataclass
class PackUVTrainerConfig(SplatTrainerConfig):
    _target: type = field(default_factory=lambda: PackUVTrainer)
    first_frame_steps: int | None = None
    """Steps for the first frame, in place of the number that --effort gives."""
    frame_steps: int | None = None
    """Steps for each later frame, in place of the number that --effort gives."""
    max_num_iterations: Suppress[int] = 1  # Follows from the clip's length.

    def plan(self) -> Plan:
        plan = PLANS[self.effort or "draft"]
        return replace(
            plan,
            first_frame_steps=require_steps("--first-frame-steps", self.first_frame_steps, plan.first_frame_steps),
            frame_steps=require_steps("--frame-steps", self.frame_steps, plan.frame_steps),
            sh_degree=self.pipeline.model.sh_degree,
            seed=self.machine.seed,
        )

    def prepare(self) -> None:
        self.plan()
        super().prepare()
        self.pipeline.model.scene_path = self.get_base_dir() / "scene.mkv"


class PackUVTrainer(SplatTrainer):
    config: PackUVTrainerConfig

    def start_fit(self) -> Fit:
        from packuv_ns.core.clip import Clip
        from packuv_ns.core.sequence import SequenceFit

        datamanager, model = self.pipeline.datamanager, self.pipeline.model
        parser = datamanager.dataparser
        clip = Clip(datamanager.photos, parser.frames, parser.capture.fps, parser.capture.points)
        fit = SequenceFit(clip, self.config.plan(), model.config.scene_path, model.device)
        datamanager.frame_in_hand = lambda: clip.frames[min(len(fit.reports), len(clip.frames) - 1)]
        model.live = fit.scene
        return fit
