"""The options that both methods' `ns-train` commands share, and their checks."""

import shlex
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from nerfstudio.configs.base_config import LocalWriterConfig, LoggingConfig
from nerfstudio.engine.trainer import TrainerConfig
from nerfstudio.utils.writer import EventName
from tyro.conf import Suppress

from splatcore.errors import InputError, plain_errors
from splatcore.io.run_folder import find_resumable
from splatcore.io.storage import PACKAGE, write_whole
from splatcore.kernels.choice import Choice, choose
from splatcore.ns.sections import SplatMachineConfig, SplatViewerConfig
from splatcore.ns.stored_config import inherit
from splatcore.train.fit import Fit
from splatcore.train.options import Effort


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
    load_config: Path | None = None
    """A run's config.yml, edited to name a new run. It replaces every other option. To resume, use --load-dir."""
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
    version: Suppress[str | None] = None
    """The version of this package that last wrote the run."""
    callbacks: Suppress[tuple[str, ...]] = ()
    """The names of the functions that the Python API was given, such as `loss`. Resuming needs them again."""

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
        """Move `data` to the datamanager, as nerfstudio would do with a line in its log."""
        if self.data is not None:
            self.pipeline.datamanager.data, self.data = self.data, None

    def print_to_terminal(self) -> None:
        """Print nothing: the trainer prints a plan, and config.yml has the rest."""

    def get_base_dir(self) -> Path:
        return self.run_dir or super().get_base_dir()

    @plain_errors()
    def set_timestamp(self) -> None:
        """Take over the settings of a run that is resumed. This is the first method that `ns-train` calls."""
        if self.load_dir is not None:
            from nerfstudio.configs.method_configs import all_methods

            self.resume(self.load_dir, all_methods[self.method_name])
        super().set_timestamp()

    def resume(self, run: Path, default: Self) -> None:
        """Take over a run's settings wherever this config has the `default` one's."""
        self.load_dir = find_resumable(run)
        self.run_dir = self.load_dir if self.timestamp == "{timestamp}" else None
        inherit(self, default, self.load_dir)

    @plain_errors()
    def save_config(self) -> None:
        """Refuse bad input, and write nothing yet. The run writes the file once it owns the folder."""
        self.prepare()
        if self.get_base_dir() != self.load_dir and self.get_checkpoint_dir().exists():
            raise InputError(
                f"{self.get_base_dir()} already holds a run: choose another --timestamp, or resume it with --load-dir."
            )

    def prepare(self) -> None:
        """Check the options and the capture, and make paths hold from any working directory."""
        datamanager = self.pipeline.datamanager
        parser = datamanager.start(self.load_dir)
        if self.start_paused and not self.is_viewer_enabled():
            raise InputError(f"--start-paused needs the viewer to start the fit, and --vis {self.vis} has none.")
        root: Path = parser.capture.root.resolve()
        device = self.choice().device
        self.effort = self.effort or ("draft" if device.type == "cpu" else "standard")
        self.data = datamanager.data = (datamanager.data or datamanager.dataparser.data).expanduser().resolve()
        self.output_dir: Path = self.output_dir.resolve()
        self.set_experiment_name()
        if self.get_base_dir().is_relative_to(root):
            raise InputError(f"The run would be written inside the capture {root}: choose another folder for it.")
        idle = self._idle_for_vis(bool(parser.views("test"))) | self.idle_options(parser)
        for note in (*parser.examine(), *self._changed(idle)):
            print(note)

    def idle_options(self, parser: Any) -> dict[str, str]:
        """Return the method's options that would do nothing in this fit, each with the words that say when."""
        return {}

    def _idle_for_vis(self, held_out: bool) -> dict[str, str]:
        idle, vis = dict[str, str](), f"with --vis {self.vis}"
        if not self.is_viewer_enabled():
            idle |= {f"viewer.{option.name}": vis for option in fields(self.viewer)}
        if not (self.is_wandb_enabled() or self.is_comet_enabled()):
            idle["project_name"] = vis
        if self.vis == "viewer":
            idle["steps_per_eval_image"] = vis
        elif not held_out:
            idle["steps_per_eval_image"] = "when no views are held out"
        if not self.logging.local_writer.enable:
            table = ("logging.local_writer.stats_to_track", "logging.local_writer.max_log_size")
            idle |= dict.fromkeys(table, "without --logging.local-writer.enable True")
        return idle

    def _changed(self, idle: Mapping[str, str]) -> Iterator[str]:
        """Yield a note for each of these options that was given. A number may be 0, which asks for nothing."""
        default = type(self)()
        for name, when in idle.items():
            given, usual = map(attrgetter(name), (self, default))
            if given != usual and (given != 0 or given is False):
                yield f"--{name.replace('_', '-')} does nothing {when}."

    def choice(self) -> Choice:
        panoramic = self.pipeline.datamanager.parser().panoramic
        return choose(self.pipeline.model.rasterizer, panoramic, self.machine.device_type == "cuda")

    def resume_command(self) -> str:
        return f"ns-train {self.method_name} --load-dir {shlex.quote(str(self.get_base_dir()))}"

    def write(self) -> None:
        """Write config.yml, and the record of the cameras that it refers to."""
        self.version = version(PACKAGE)
        self.pipeline.datamanager.keep_record(self.get_base_dir())
        write_whole(self.get_base_dir() / "config.yml", yaml.dump(self).encode())

    def start_fit(self, state: dict[str, Any] | None, choice: Choice, **callbacks: Any) -> Fit:
        """Seed the method's scene, or restore it from a fit's `state`."""
        raise NotImplementedError

    def for_run(self, out: Path, options: Mapping[str, Any]) -> Self:
        """Return a copy that writes to `out`, with each option set in whichever group has one of its name."""
        config = deepcopy(self)
        config.run_dir = out.expanduser().resolve()
        groups = (config, config.pipeline.model, config.pipeline.datamanager.dataparser, config.machine)
        for name, value in options.items():
            setattr(next(group for group in groups if hasattr(group, name)), name, value)
        return config
