"""`ns-train` drives a method's own fit one step at a time, and adds the viewer, logs and checkpoints."""

from __future__ import annotations

import json
import time
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import torch
from nerfstudio.configs.base_config import LocalWriterConfig, LoggingConfig, ViewerConfig
from nerfstudio.engine.optimizers import Optimizers
from nerfstudio.engine.trainer import Trainer, TrainerConfig
from nerfstudio.utils.rich_utils import CONSOLE
from nerfstudio.utils.writer import EventName
from tyro.conf import Suppress

from splatcore.choice import choose
from splatcore.effort import Effort
from splatcore.errors import InputError, plain_errors


class Fit(Protocol):
    total_steps: int

    def describe(self) -> str: ...

    def steps(self) -> Iterator[torch.Tensor]:
        """Takes a step and yields its loss, up to `total_steps` times."""

    def report(self) -> dict[str, Any]: ...

    def close(self) -> None: ...


def _viewer() -> ViewerConfig:
    return ViewerConfig(websocket_host="127.0.0.1", quit_on_train_completion=True, max_num_display_images=64)


def _logging() -> LoggingConfig:
    shown = (EventName.ITER_TRAIN_TIME, EventName.ETA, EventName.CURR_TEST_PSNR)
    return LoggingConfig(
        steps_per_log=50, local_writer=LocalWriterConfig(enable=True, stats_to_track=shown), profiler="none"
    )


@dataclass
class SplatTrainerConfig(TrainerConfig):
    effort: Effort | None = None
    """How many steps and Gaussians to spend: draft on a CPU and standard on a GPU, unless given."""
    vis: Literal["viewer", "tensorboard", "wandb", "comet", "viewer+tensorboard", "viewer+wandb", "viewer+comet"] = (
        "viewer"
    )
    """Where to watch training."""
    viewer: ViewerConfig = field(default_factory=_viewer)
    logging: LoggingConfig = field(default_factory=_logging)

    # Inherited options that would do nothing.
    optimizers: Suppress[dict[str, Any]] = field(default_factory=dict)
    gradient_accumulation_steps: Suppress[dict[str, int]] = field(default_factory=dict)
    steps_per_eval_batch: Suppress[int] = 0
    steps_per_eval_all_images: Suppress[int] = 0
    mixed_precision: Suppress[bool] = False
    use_grad_scaler: Suppress[bool] = False
    log_gradients: Suppress[bool] = False
    load_scheduler: Suppress[bool] = False
    prompt: Suppress[None] = None

    def print_to_terminal(self) -> None:
        """The trainer prints a plan instead, and config.yml has the rest."""

    @plain_errors()
    def save_config(self) -> None:
        """The first thing that `ns-train` does: refuse bad input before anything is written."""
        self.prepare()
        super().save_config()

    def prepare(self) -> None:
        """Check the options and the capture, and make paths hold from any working directory."""
        if self.machine.num_devices * self.machine.num_machines != 1:
            raise InputError(f"{self.method_name} trains on one GPU or CPU: leave out --machine.num-devices.")
        if self.load_dir or self.load_checkpoint:
            raise InputError(f"{self.method_name} cannot resume a run: leave out --load-dir and --load-checkpoint.")
        datamanager = self.pipeline.datamanager
        parser = datamanager.parser()
        root: Path = parser.capture.root.resolve()
        choice = choose(self.pipeline.model.rasterizer, parser.panoramic, self.machine.device_type == "cuda")
        self.effort = self.effort or ("draft" if choice.device.type == "cpu" else "standard")
        self.data = datamanager.data = (datamanager.data or datamanager.dataparser.data).expanduser().resolve()
        self.output_dir: Path = self.output_dir.resolve()
        if self.get_base_dir().is_relative_to(root):
            raise InputError(f"The run would be written inside the capture {root}: choose another --output-dir.")
        if self.get_checkpoint_dir().exists():
            raise InputError(f"{self.get_base_dir()} already holds a run: choose another --timestamp, or delete it.")
        for note in parser.examine():
            print(note)


def require_steps(option: str, steps: int | None, default: int) -> int:
    if steps is not None and steps < 1:
        raise InputError(f"{option} must be at least 1, not {steps}.")
    return steps or default


class SplatTrainer(Trainer):
    config: SplatTrainerConfig
    stop_training: bool
    SPARE_STEPS = 0
    """Beyond the fit's own, for one that still has work to do after its last loss."""

    def __init__(self, config: SplatTrainerConfig, local_rank: int = 0, world_size: int = 1) -> None:
        if not torch.cuda.is_available():
            config.machine.device_type = "cpu"
        super().__init__(config, local_rank, world_size)

    @abstractmethod
    def start_fit(self) -> Fit:
        """Seed the scene, and let the model show it."""

    @plain_errors()
    def setup_optimizers(self) -> Optimizers:
        """The one call between building the pipeline and opening the viewer, where the steps are not yet counted."""
        self._started = time.perf_counter()
        self.fit = self.start_fit()
        self._losses, self._loss = self.fit.steps(), torch.zeros(())
        self.config.max_num_iterations = self.fit.total_steps + self.SPARE_STEPS
        CONSOLE.print(
            f"{self.pipeline.choice.describe()} Effort {self.config.effort}: {self.fit.describe()}.", markup=False
        )
        return Optimizers({}, {})

    def train_iteration(self, step: int) -> tuple[torch.Tensor, dict[str, Any], dict[str, Any]]:
        loss = next(self._losses, None)
        self._loss, self.stop_training = self._loss if loss is None else loss, self.stop_training or loss is None
        return self._loss, {}, {}

    @plain_errors()
    def train(self) -> None:
        try:
            super().train()
        finally:
            if self.training_state != "completed":
                self._finish()

    def _after_train(self) -> None:
        self._finish()
        super()._after_train()

    def _finish(self) -> None:
        self.fit.close()
        report = {"seconds": round(time.perf_counter() - self._started, 3), **self.fit.report()}
        (self.base_dir / "report.json").write_text(json.dumps(report, indent=1), "utf-8")
