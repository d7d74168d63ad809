"""`packuv fit`"""

import copy
import json
import shlex
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict, replace
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from tyro.conf import FlagConversionOff, OmitArgPrefixes

from dataparsers.formats import HoldOut
from packuv_ns.core.atlas import Packing
from packuv_ns.core.cluster import connected
from packuv_ns.core.report import summary
from packuv_ns.core.segments import Job
from packuv_ns.options import FitOptions
from splatcore.choice import Rasterizer
from splatcore.effort import Effort
from splatcore.errors import InputError
from splatcore.signals import exit_stopped, on_stop
from splatcore.storage import owning, write_report, write_whole

SETTINGS = "fit.json"


def fit(
    data: Path,
    out: Path,
    /,
    options: OmitArgPrefixes[FlagConversionOff[FitOptions]],
    workers: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    effort: Effort | None = None,
    frames: str = ":",
    downscale_factor: float = 1,
    layout: str | None = None,
    hold_out: HoldOut = "auto",
    check_pictures: FlagConversionOff[bool] = True,
    sh_degree: Literal[0, 1, 2, 3] = 0,
    rasterizer: Rasterizer = "auto",
    seed: int = 42,
) -> None:
    """Fit a clip's segments in parallel on Ray. The same command resumes it.

    Args:
        data: The capture's folder.
        out: The run's folder, which ns-viewer, ns-eval and ns-render open by its config.yml.
        workers: Segments to fit at once. By default one for each GPU, or else for each core up to 8.
        threads: Cores for each worker.
        ray: The address of your Ray cluster. Without it, a private one is started on this machine.
        effort: draft on CPUs and standard on GPUs, unless given.
        frames: A:B. They count from 0, B is left out, and either end may be omitted.
        downscale_factor: Divide the width and height of every picture by this.
        layout: The layout to read, where the folder holds several.
        hold_out: Views to keep out of training: the capture's own list or else a default, that list alone, or none.
        check_pictures: First compare the poses and the cameras' clocks with the pictures.
        sh_degree: The degree of view-dependent colour.
        rasterizer: numba keeps to the CPU.
        seed: For the order of the steps, and the rays that look for new content.
    """
    if find_spec("ray") is None:
        raise InputError("packuv fit needs Ray: pip install 'nerfstudio-packuv-padgs[ray]'")
    if min(1 if value is None else value for value in (workers, threads)) < 1:
        raise InputError("--workers and --threads must be at least 1.")
    from packuv_ns.config import packuv

    config = replace(copy.deepcopy(packuv.config), effort=effort, run_dir=out.expanduser().resolve(), **vars(options))
    datamanager, config.machine.seed = config.pipeline.datamanager, seed
    reading = {"layout": layout, "hold_out": hold_out, "check_pictures": check_pictures, "frames": frames}
    datamanager.dataparser = replace(datamanager.dataparser, data=data, downscale_factor=downscale_factor, **reading)
    config.pipeline.model.sh_degree = sh_degree
    config.prepare()  # The rasterizer is set afterwards: it is the workers' that matters, not this machine's.
    config.pipeline.model.rasterizer, folder = rasterizer, config.get_base_dir()
    if folder.exists() and not (folder / SETTINGS).exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(f"{out} is neither empty nor a folder of packuv fit: choose another.")

    command = shlex.join(["packuv", *sys.argv[1:]])
    try:
        with ExitStack() as held:
            held.enter_context(owning(folder))
            team = held.enter_context(connected(ray, workers, threads, rasterizer != "numba"))
            held.enter_context(on_stop(lambda number: exit_stopped(number, command)))
            config.effort = effort or ("standard" if team.gpus else "draft")
            _fit(config, team)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Then resume: {command}") from None


def _fit(config: Any, team: Any) -> None:
    from packuv_ns.core.parallel import ParallelFit

    parser, folder, plan = config.pipeline.datamanager.parser(), config.get_base_dir(), config.plan()
    clip, model, started = config.clip(), config.pipeline.model, time.perf_counter()
    _keep_settings(folder, {**asdict(plan), "codec": config.codec, "frames": [clip.frames.start, clip.frames.stop]})
    fit = ParallelFit(
        Job(clip, plan, config.codec, model.rasterizer, parser.panoramic, folder / "segments"), model.scene_path
    )
    config.write()
    config.write_checkpoint(0, {})
    kind, total = "GPU" if team.gpus else f"{team.threads}-core", len(clip.frames)
    print(f"Effort {config.effort}: {total} frames on {team.count()} {kind} workers; {fit.skipped} segments are done.")
    marks: list[tuple[int, float]] = []

    def joined(done: int) -> None:
        marks.append((done, time.perf_counter()))
        (first, since), (_, now) = marks[0], marks[-1]
        left = timedelta(seconds=round((total - done) * (now - since) / max(done - first, 1)))
        print(f"{done} of {total} frames are in scene.mkv" + f"; about {left} left" * (done > first), flush=True)

    try:
        fit.run(team, joined)
    finally:
        if fit.recorder is not None:
            report = summary(plan, Packing.of(fit.recorder.writer.header).grid.pyramid, fit.recorder.reports)
            write_report(folder, time.perf_counter() - started, report)
    print(f"Finished. The run's config is {folder / 'config.yml'}")


def _keep_settings(folder: Path, settings: dict[str, Any]) -> None:
    path = folder / SETTINGS
    if not path.exists():
        write_whole(path, json.dumps(settings, indent=1).encode())
    for name, before in json.loads(path.read_text("utf-8")).items():
        if settings.get(name) != before:
            raise InputError(
                f"{folder} was started with {name} {before}, not {settings.get(name)}: choose another folder."
            )
