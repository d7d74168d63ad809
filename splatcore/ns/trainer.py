"""`ns-train` takes a run's steps in nerfstudio's loop, which adds the viewer and the logs."""

import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from nerfstudio.engine.optimizers import Optimizers
from nerfstudio.engine.trainer import Trainer
from nerfstudio.utils import profiler, writer
from nerfstudio.utils.rich_utils import CONSOLE

from splatcore.errors import plain_errors
from splatcore.io.output import REMEDIES
from splatcore.io.storage import owning
from splatcore.ns.compat.train_lock import FairLock
from splatcore.ns.config import SplatTrainerConfig
from splatcore.ns.run import Run, explaining_disk_errors
from splatcore.process.signals import exit_stopped, on_stop


def _unless_disk(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard's thread hands a full disk on to ours, which explains it."""
    if getattr(failure.exc_value, "errno", None) not in REMEDIES:
        threading.__excepthook__(failure)


class SplatTrainer(Trainer):
    config: SplatTrainerConfig
    stop_training: bool
    training_state: str
    SPARE_STEPS = 0
    """How many turns of the loop the fit needs after its last loss, to store what it has fitted."""

    def __init__(self, config: SplatTrainerConfig, local_rank: int = 0, world_size: int = 1) -> None:
        if not torch.cuda.is_available():
            config.machine.device_type = "cpu"
        with CONSOLE.capture():  # It speaks of mixed precision and of its checkpoints' folder.
            super().__init__(config, local_rank, world_size)
        self.train_lock = FairLock()
        self._held, self._signal = ExitStack(), 0

    @abstractmethod
    def show(self, fit: Any) -> None:
        """Let the model draw the method's fit as it goes."""

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """On any failure, close the files and give up the folder."""
        with plain_errors(), explaining_disk_errors(self.config, self.config.resume_command()), self._held as held:
            yield
            self._held = held.pop_all()

    def setup(self, test_mode: Any = "val") -> None:
        with self._guarded():
            self._held.enter_context(owning(self.base_dir))
            self._held.enter_context(on_stop(self._ask_to_stop))
            self._held.callback(setattr, threading, "excepthook", threading.excepthook)
            threading.excepthook = _unless_disk
            data = self.config.data
            with ExitStack() as self._end_of_setup:
                super().setup(test_mode)
            self.config.data = data
            if self.config.is_tensorboard_enabled():
                print(f"TensorBoard's log is in {self.base_dir}")

    def _check_viewer_warnings(self) -> None:
        """Silence the rest of nerfstudio's set-up, which only lists the logs and scores that were not asked for."""
        self._end_of_setup.enter_context(CONSOLE.capture())

    def setup_optimizers(self) -> Optimizers:
        """Start the run. This is the one call between building the pipeline and opening the viewer."""
        config, choice = self.config, self.pipeline.choice
        self.run = run = Run(config, choice)
        self._held.callback(run.close)
        run.begin()
        self.show(run.fit)
        self.step, self._start_step = run.step, run.step + 1
        config.max_num_iterations = self._start_step + run.fit.total_steps + self.SPARE_STEPS
        print(f"{choice.describe()} Effort {config.effort}: {run.fit.describe()}.", flush=True)
        config.data = None  # While the viewer opens: it would save its camera paths there.
        return Optimizers({}, {})

    def _load_checkpoint(self) -> None:
        """Do nothing, since the fit has restored itself."""

    def save_checkpoint(self, step: int) -> None:
        self.run.save()

    def _ask_to_stop(self, number: int) -> None:
        self._signal, self.training_state = number, "training"  # A paused run must wake to stop.

    @profiler.time_function
    def train_iteration(self, step: int) -> tuple[torch.Tensor, dict[str, Any], dict[str, Any]]:
        if not self.run.advance():
            self.stop_training = True
        if self._signal:
            self.run.save()
            exit_stopped(self._signal, self.config.resume_command())
        return self.run.loss, {}, {}

    def train(self) -> None:
        self.config.max_num_iterations -= self._start_step  # nerfstudio's loop takes this many more.
        writer.GLOBAL_BUFFER["step"] = self._start_step  # Its log needs one, and a finished run takes none.
        try:
            with self._guarded():
                super().train()
        finally:
            if self.viewer_state is not None:
                self.pipeline.model.panel.close()

    def _update_viewer_state(self, step: int) -> None:
        with suppress(KeyError):  # nerfstudio lists the pages and then looks each up, by when it may have closed.
            super()._update_viewer_state(step)

    def _after_train(self) -> None:
        """Finish, but keep the viewer if that was asked for."""
        self.training_state = "completed"
        self.run.finish()
        writer.write_out_storage()
        self._held.close()
        CONSOLE.print(f"Finished. The run's config is {self.base_dir / 'config.yml'}", markup=False, soft_wrap=True)
        if not self.config.viewer.quit_on_train_completion:
            self._train_complete_viewer()
