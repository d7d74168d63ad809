"""`ns-train` drives a method's own fit one step at a time, and adds the viewer, logs and checkpoints."""

import errno
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any, Protocol

import torch
from nerfstudio.engine.optimizers import Optimizers
from nerfstudio.engine.trainer import Trainer
from nerfstudio.utils import writer
from nerfstudio.utils.rich_utils import CONSOLE

from splatcore.errors import InputError, plain_errors
from splatcore.ns.config import SplatTrainerConfig
from splatcore.ns.resuming import STATE
from splatcore.ns.turns import Turns
from splatcore.signals import exit_stopped, on_stop
from splatcore.storage import load_state, owning, save_state, write_report

SAVE_INTERVAL = 20.0  # seconds


class Fit(Protocol):
    total_steps: int

    @property
    def position(self) -> int:
        """Changes whenever `state` would."""

    def describe(self) -> str: ...

    def steps(self) -> Iterator[torch.Tensor]:
        """Takes a step and yields its loss, up to `total_steps` times."""

    def state(self) -> dict[str, Any]:
        """Between steps: tensors and plain values from which the fit can go on as if it had not stopped."""

    def report(self) -> dict[str, Any]: ...

    def close(self) -> None: ...


def _unless_disk(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard's thread hands a full disk on to ours, which explains it."""
    if getattr(failure.exc_value, "errno", None) not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        threading.__excepthook__(failure)


class SplatTrainer(Trainer):
    config: SplatTrainerConfig
    stop_training: bool
    training_state: str
    SPARE_STEPS = 0
    """Beyond the fit's own, for one that still has work to do after its last loss."""

    def __init__(self, config: SplatTrainerConfig, local_rank: int = 0, world_size: int = 1) -> None:
        if not torch.cuda.is_available():
            config.machine.device_type = "cpu"
        with CONSOLE.capture():  # It speaks of mixed precision and of its checkpoints' folder.
            super().__init__(config, local_rank, world_size)
        self.train_lock = Turns()
        self._held, self._signal, self._loss = ExitStack(), 0, torch.zeros(())

    @abstractmethod
    def start_fit(self, state: dict[str, Any] | None) -> Fit:
        """Seed the scene or restore it, and let the model show it."""

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """On any failure, the files are closed and the folder is given up."""
        with plain_errors():
            try:
                with self._held as held:
                    yield
                    self._held = held.pop_all()
            except OSError as error:
                cause = f"{self.base_dir} cannot be written: {error.strerror}"
                raise InputError(f"{cause}. Once that is mended, resume: {self.config.resume_command()}") from None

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
        """From here on, nerfstudio's set-up only lists the logs and scores that were not asked for."""
        self._end_of_setup.enter_context(CONSOLE.capture())

    def setup_optimizers(self) -> Optimizers:
        """The one call between building the pipeline and opening the viewer, where the steps are not yet counted."""
        config = self.config
        saved: dict[str, Any] = {"step": -1, "seconds": 0, "fit": None}
        if config.load_dir is not None and (config.load_dir / STATE).exists():
            saved = load_state(config.load_dir / STATE)
        else:
            config.write()
        self._started, self.step = time.perf_counter() - saved["seconds"], saved["step"]
        self.fit = self.start_fit(saved["fit"])
        self._held.callback(self._close)
        config.write()  # A run that is refused keeps its own.
        self._losses, self._start_step = self.fit.steps(), self.step + 1
        config.max_num_iterations = self._start_step + self.fit.total_steps + self.SPARE_STEPS
        self.save_checkpoint(self.step)
        print(f"{self.pipeline.choice.describe()} Effort {config.effort}: {self.fit.describe()}.", flush=True)
        config.data = None  # While the viewer opens: it would save its camera paths there.
        return Optimizers({}, {})

    def _load_checkpoint(self) -> None:
        """The fit has restored itself."""

    def save_checkpoint(self, step: int) -> None:
        state = {"step": step, "seconds": time.perf_counter() - self._started, "fit": self.fit.state()}
        save_state(self.base_dir / STATE, state)
        self.config.write_checkpoint(max(step, 0), self.pipeline.state_dict())
        self._saved = (self.fit.position, time.perf_counter())

    @cached_property
    def _checks(self) -> Future[None]:
        """The capture's slower checks. They start after the first step, so as not to hold it up."""
        return self._checker.submit(self.pipeline.datamanager.dataparser.examine_further)

    def _ask_to_stop(self, number: int) -> None:
        self._signal, self.training_state = number, "training"  # A paused run must wake to stop.

    def train_iteration(self, step: int) -> tuple[torch.Tensor, dict[str, Any], dict[str, Any]]:
        try:
            self._loss = next(self._losses)
            if self._checks.done():
                self._checks.result()
        except StopIteration:
            self.stop_training = True
        except InputError:
            with suppress(InputError):
                self.save_checkpoint(step)
            raise
        position, since = self._saved
        if self._signal or (self.fit.position != position and time.perf_counter() > since + SAVE_INTERVAL):
            self.save_checkpoint(step)
        if self._signal:
            exit_stopped(self._signal, self.config.resume_command())
        return self._loss, {}, {}

    def train(self) -> None:
        self.config.max_num_iterations -= self._start_step  # nerfstudio's loop takes this many more.
        writer.GLOBAL_BUFFER["step"] = self._start_step  # Its log needs one, and a finished run takes none.
        try:
            with ThreadPoolExecutor(1) as self._checker, self._guarded():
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
        self.save_checkpoint(self.step)
        self.fit.close()
        self._write_report()
        writer.write_out_storage()
        self._held.close()
        self._checks.result()
        CONSOLE.print(f"Finished. The run's config is {self.base_dir / 'config.yml'}", markup=False, soft_wrap=True)
        if not self.config.viewer.quit_on_train_completion:
            self._train_complete_viewer()

    def _write_report(self) -> None:
        write_report(self.base_dir, time.perf_counter() - self._started, self.fit.report())

    def _close(self) -> None:
        """After a failure, whose own message must not be hidden."""
        if self.training_state != "completed":
            with suppress(OSError):
                self.fit.close()
                self._write_report()
