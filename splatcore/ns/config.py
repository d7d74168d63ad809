"""The options that both methods' `ns-train` commands share, and their checks."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import yaml
from nerfstudio.configs.base_config import LocalWriterConfig, LoggingConfig
from nerfstudio.engine.trainer import TrainerConfig
from nerfstudio.utils.writer import EventName
from tyro.conf import Suppress

from splatcore.choice import choose
from splatcore.effort import Effort
from splatcore.errors import InputError, plain_errors
from splatcore.ns.resuming import find_run, inherit
from splatcore.ns.sections import SplatMachineConfig, SplatViewerConfig
from splatcore.storage import save_state, write_whole


def _logging() -> LoggingConfig:
    shown = (EventName.ITER_TRAIN_TIME, EventName.ETA, EventName.CURR_TEST_PSNR)
    return LoggingConfig(
        steps_per_log=50, local_writer=LocalWriterConfig(enable=True, stats_to_track=shown), profiler="none"
    )


@dataclass
class SplatTrainerConfig(TrainerConfig):
    effort: Effort | None = None
    """How many steps and Gaussians to spend: draft on a CPU and standard on a GPU, unless given."""
    data: Path | None = None
    """The capture's folder, or its calibration file."""
    load_dir: Path | None = None
    """A run to resume, with its own settings. It goes on in its own folder, unless you give a --timestamp."""
    steps_per_save: int = 0
    """Also save a checkpoint every so many steps. One is saved every 20 seconds in any case."""
    steps_per_eval_image: int = 500
    """With a --vis that keeps a log: how often a held-out picture is scored, or 0 for never."""
    vis: Literal["viewer", "tensorboard", "wandb", "comet", "viewer+tensorboard", "viewer+wandb", "viewer+comet"] = (
        "viewer"
    )
    """Where to watch training."""
    machine: SplatMachineConfig = field(default_factory=SplatMachineConfig)
    viewer: SplatViewerConfig = field(default_factory=SplatViewerConfig)
    logging: LoggingConfig = field(default_factory=_logging)
    run_dir: Suppress[Path | None] = None
    """The run's folder, where it is not the one that nerfstudio would name."""

    # Inherited options that would do nothing.
    method_name: Suppress[str | None] = None
    relative_model_dir: Suppress[Path] = Path("nerfstudio_models")
    optimizers: Suppress[dict[str, Any]] = field(default_factory=dict)
    gradient_accumulation_steps: Suppress[dict[str, int]] = field(default_factory=dict)
    steps_per_eval_batch: Suppress[int] = 0
    steps_per_eval_all_images: Suppress[int] = 0
    mixed_precision: Suppress[bool] = False
    use_grad_scaler: Suppress[bool] = False
    log_gradients: Suppress[bool] = False
    load_scheduler: Suppress[bool] = False
    load_step: Suppress[None] = None
    load_checkpoint: Suppress[None] = None
    prompt: Suppress[None] = None

    def __post_init__(self) -> None:
        """nerfstudio would make this move too, and log it."""
        if self.data is not None:
            self.pipeline.datamanager.data, self.data = self.data, None

    def print_to_terminal(self) -> None:
        """The trainer prints a plan instead, and config.yml has the rest."""

    def get_base_dir(self) -> Path:
        return self.run_dir or super().get_base_dir()

    @plain_errors()
    def set_timestamp(self) -> None:
        """The first thing that `ns-train` does."""
        if self.load_dir is not None:
            from nerfstudio.configs.method_configs import all_methods

            self.load_dir = find_run(self.load_dir)
            self.run_dir = self.load_dir if self.timestamp == "{timestamp}" else None
            inherit(self, all_methods[self.method_name], self.load_dir)
        super().set_timestamp()

    @plain_errors()
    def save_config(self) -> None:
        """Only refuses bad input. The trainer writes the file once it owns the folder."""
        self.prepare()
        if self.get_base_dir() != self.load_dir and self.get_checkpoint_dir().exists():
            raise InputError(
                f"{self.get_base_dir()} already holds a run: choose another --timestamp, or resume it with --load-dir."
            )

    def prepare(self) -> None:
        """Check the options and the capture, and make paths hold from any working directory."""
        datamanager = self.pipeline.datamanager
        parser, datamanager.record_path = datamanager.parser(), None
        root: Path = parser.capture.root.resolve()
        choice = choose(self.pipeline.model.rasterizer, parser.panoramic, self.machine.device_type == "cuda")
        self.effort = self.effort or ("draft" if choice.device.type == "cpu" else "standard")
        self.data = datamanager.data = (datamanager.data or datamanager.dataparser.data).expanduser().resolve()
        self.output_dir: Path = self.output_dir.resolve()
        self.set_experiment_name()
        if self.get_base_dir().is_relative_to(root):
            raise InputError(f"The run would be written inside the capture {root}: choose another folder for it.")
        for note in parser.examine():
            print(note)

    def resume_command(self) -> str:
        return f"ns-train {self.method_name} --load-dir {shlex.quote(str(self.get_base_dir()))}"

    def write(self) -> None:
        self.pipeline.datamanager.keep_record(self.get_base_dir())
        write_whole(self.get_base_dir() / "config.yml", yaml.dump(self).encode())

    def write_checkpoint(self, step: int, pipeline: dict[str, Any]) -> None:
        """What nerfstudio's tools load. They fail on any other file in its folder, so it is staged outside."""
        path = self.get_checkpoint_dir() / f"step-{step:09d}.ckpt"
        path.parent.mkdir(exist_ok=True)
        save_state(path, {"step": step, "pipeline": pipeline}, self.get_base_dir())
        for old in set(path.parent.glob("*.ckpt")) - {path} if self.save_only_latest_checkpoint else ():
            old.unlink()


def require_steps(option: str, steps: int | None, default: int) -> int:
    if steps is not None and steps < 1:
        raise InputError(f"{option} must be at least 1, not {steps}.")
    return steps or default
