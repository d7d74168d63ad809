"""What `packuv_ns.fit` and `padgs_ns.fit` share: keywords become a config, and a plain loop drives its run."""

import os
import shutil
import signal
from collections.abc import Callable, Mapping
from contextlib import closing
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_type_hints

from typeguard import TypeCheckError, check_type

from splatcore.errors import InputError
from splatcore.io.run_folder import CONFIG, STATE
from splatcore.io.storage import owning
from splatcore.ns.config import SplatTrainerConfig
from splatcore.ns.run import Run, explaining_disk_errors
from splatcore.process.signals import on_stop
from splatcore.train.fit import Progress

CAPTURE = "capture"  # the folder, in the run, for a capture that was given in memory


def check_options(options: Mapping[str, Any], allowed: type) -> None:
    """Refuse a keyword that the TypedDict `allowed` lacks, or a value of another type than it gives."""
    hints = get_type_hints(allowed)
    for name, value in options.items():
        if name not in hints:
            guess = "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, hints, 1))
            raise TypeError(f"fit() has no option {name!r}.{guess}")
        try:
            check_type(value, hints[name])
        except TypeCheckError:
            wanted = hints[name].__name__ if isinstance(hints[name], type) else str(hints[name]).replace("typing.", "")
            raise InputError(f"{name} must be {wanted}, not {value!r}.") from None


def fit_run(
    default: SplatTrainerConfig,
    capture: Any,
    out: Path,
    options: Mapping[str, Any],
    resume: bool,
    progress: Callable[[Progress], object] | None,
    **callbacks: Any,
) -> Path:
    """Fit a capture, which is a path or else has a `write(folder)` method, and return the run's folder."""
    config = default.for_run(out, options)
    folder, on_disk = config.get_base_dir(), isinstance(capture, str | os.PathLike)
    if resume and (folder / CONFIG).exists():
        if not on_disk:
            raise InputError(f"To resume {out}, give the capture that it keeps: {folder / CAPTURE}.")
        config.resume(folder, default)
    elif folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise InputError(f"{out} is not an empty folder: choose another or, if it holds a run, give resume=True.")
    data = config.pipeline.datamanager.data = Path(capture) if on_disk else capture.write(folder / CAPTURE)
    try:
        config.prepare()
    except BaseException:
        if not on_disk:
            shutil.rmtree(folder / CAPTURE)
        raise
    given = {name: function for name, function in callbacks.items() if function is not None}
    with explaining_disk_errors(config, f"fit({str(data)!r}, {str(out)!r}, resume=True)"), owning(folder):
        try:
            with closing(Run(config, config.choice(), **given)) as run:
                run.begin()
                _drive(run, progress)
        finally:
            if config.load_dir is None and not (folder / STATE).exists():
                _empty(folder)
    return folder


def _empty(folder: Path) -> None:
    """Remove the beginnings of a run that failed before its first save, so that the same call can be made again."""
    for path in folder.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _drive(run: Run, progress: Callable[[Progress], object] | None) -> None:
    """Take every step. A signal, or an exception from `progress`, stops the run between two steps and saves it."""
    signals, report = list[int](), progress or (lambda _: None)
    with on_stop(signals.append):
        while not signals and run.advance():
            try:
                report(Progress(run.step + 1, run.fit.done, run.loss))
            except BaseException:
                run.save()
                raise
    if signals:
        run.save()
        signal.raise_signal(signals[0])  # The program's own handler now gets it, which for Ctrl-C raises.
        raise KeyboardInterrupt
    run.finish()
    report(Progress(run.step + 1, 1.0, run.loss))
