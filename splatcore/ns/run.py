"""A fit and its folder: taking steps, saving them, and ending. `ns-train` and the Python API both drive a `Run`."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from splatcore.errors import InputError
from splatcore.io.output import writing
from splatcore.io.run_folder import STATE, write_checkpoint
from splatcore.io.storage import load_state, save_state, write_report
from splatcore.kernels.choice import Choice
from splatcore.ns.config import SplatTrainerConfig

SAVE_INTERVAL = 20.0  # seconds


def explaining_disk_errors(config: SplatTrainerConfig, resuming: str) -> AbstractContextManager[None]:
    """`resuming` says how to resume the run, which is advised only once the run has saved a state."""
    folder, anew = config.get_base_dir(), "start the fit again in the same way: nothing of it was saved."
    return writing(folder, lambda: f"resume: {resuming}" if (folder / STATE).exists() else anew)


class Run:
    """The caller must own the folder, and `close` the run whatever happens."""

    def __init__(self, config: SplatTrainerConfig, choice: Choice, **callbacks: Any) -> None:
        """Seed the scene or, if the config has a `load_dir`, restore it."""
        self.config, self.folder = config, config.get_base_dir()
        if config.load_dir is not None and set(config.callbacks) != callbacks.keys():
            had = " and ".join(f"{name}=" for name in config.callbacks) or "no loss= or flow="
            raise InputError(f"{config.load_dir} was fitted with {had} from Python: resume it with the same.")
        config.callbacks = tuple(callbacks)
        saved: dict[str, Any] = {"step": -1, "seconds": 0, "fit": None}
        if config.load_dir is not None and (config.load_dir / STATE).exists():
            saved = load_state(config.load_dir / STATE)
        else:
            config.write()  # A run that is being resumed keeps its own until the fit has accepted it.
        self._started = time.perf_counter() - saved["seconds"]
        self.step: int = saved["step"]
        """The number of the last step, counted from 0."""
        self.fit, self.loss = config.start_fit(saved["fit"], choice, **callbacks), torch.zeros(())
        self._losses: Iterator[Tensor] = self.fit.steps()
        self._checker, self._finished = ThreadPoolExecutor(1), False

    def begin(self) -> None:
        """Make the folder one that can be opened and resumed."""
        self.config.write()
        self.save()

    def advance(self) -> bool:
        """Take a step, and save if that is due. Returns False once no step is left."""
        try:
            self.loss = next(self._losses)
            self.step += 1
            if self._checks.done():
                self._checks.result()
        except StopIteration:
            return False
        except InputError:
            with suppress(InputError):
                self.save()
            raise
        position, since = self._saved
        if self.fit.position != position and time.perf_counter() > since + SAVE_INTERVAL:
            self.save()
        return True

    def save(self) -> None:
        state = {"step": self.step, "seconds": time.perf_counter() - self._started, "fit": self.fit.state()}
        save_state(self.folder / STATE, state)
        write_checkpoint(self.folder, max(self.step, 0), self.fit.checkpoint(), self.config.save_only_latest_checkpoint)
        self._saved = (self.fit.position, time.perf_counter())

    def finish(self) -> None:
        """Save the finished fit, and raise whatever the checks of the capture have found."""
        self.save()
        self._finished = True
        self._write_out()
        self._checks.result()

    def close(self) -> None:
        """After a failure, keep what was fitted, without hiding that failure behind one of the disk."""
        if not self._finished:
            with suppress(OSError):
                self._write_out()
        self._checker.shutdown()

    def _write_out(self) -> None:
        self.fit.close()
        write_report(self.folder, time.perf_counter() - self._started, self.fit.report())

    @cached_property
    def _checks(self) -> Future[None]:
        """The capture's slower checks. They start after the first step, so as not to hold it up."""
        return self._checker.submit(self.config.pipeline.datamanager.parser().examine_further)
