"""`packuv fit`"""

import json
import time
from contextlib import ExitStack
from dataclasses import asdict
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from tyro.conf import FlagConversionOff, OmitArgPrefixes, Suppress

from dataparsers.capture import HoldOut
from dataparsers.record import CameraRecord
from packuv_ns.config import packuv
from packuv_ns.core.fit.report import poor_frames, report_of
from packuv_ns.core.parallel.cluster import Workers, connected
from packuv_ns.core.parallel.leftovers import check_leftovers, is_complete
from packuv_ns.core.parallel.segments import Job
from packuv_ns.core.uv.atlas import Packing
from packuv_ns.options import FitOptions
from packuv_ns.trainer import PackUVTrainerConfig
from splatcore.errors import InputError
from splatcore.io.output import writing
from splatcore.io.run_folder import RECORD, write_checkpoint
from splatcore.io.storage import owning, write_report, write_whole
from splatcore.kernels.choice import Rasterizer
from splatcore.process.frame_range import select_frames, spelled
from splatcore.process.signals import exit_stopped, on_stop
from splatcore.train.options import Effort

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
    hold_out: HoldOut = "listed",
    mattes: str | None = None,
    check_pictures: FlagConversionOff[bool] = True,
    sh_degree: Literal[0, 1, 2, 3] | None = None,
    rasterizer: Rasterizer = "auto",
    seed: int = 42,
    command_line: Suppress[str] = "packuv fit",
) -> None:
    """Fit a clip's segments in parallel on Ray. The same command resumes it.

    Args:
        data: The capture's folder.
        out: The run's folder, which ns-viewer, ns-eval and ns-render open by its config.yml.
        workers: Segments to fit at once. By default one for each GPU, or else for each core up to 8.
        threads: Cores for each worker.
        ray: The address of your Ray cluster. Without it, a private one is started on this machine.
        effort: draft on CPUs and standard on GPUs, unless given.
        frames: A:B or A:B:STEP. They count from 0, B is left out, and any part may be omitted.
        downscale_factor: Divide the width and height of every picture by this.
        layout: The layout to read, where the folder holds several.
        hold_out: Views to keep out of training: the capture's own list, with auto a default if it has none, or none.
        mattes: A folder of mattes, named as masks are. Where they are black, the scene is empty.
        check_pictures: First compare the poses and the cameras' clocks with the pictures.
        sh_degree: The degree of view-dependent colour.
        rasterizer: numba keeps to the CPU.
        seed: For the order of the steps, and the rays that look for new content.
    """
    if find_spec("ray") is None:
        raise InputError("packuv fit needs Ray: pip install 'nerfstudio-packuv-padgs[ray]'")
    if min(1 if value is None else value for value in (workers, threads)) < 1:
        raise InputError("--workers and --threads must be at least 1.")
    reading = {
        "layout": layout,
        "mattes": mattes,
        "hold_out": hold_out,
        "check_pictures": check_pictures,
        "frames": frames,
    }
    others = {"effort": effort, "downscale_factor": downscale_factor, "sh_degree": sh_degree, "seed": seed}
    config = packuv.config.for_run(out, vars(options) | reading | others)
    datamanager = config.pipeline.datamanager
    datamanager.data = data
    _take_up(config)
    config.prepare()  # The rasterizer is set afterwards: it is the workers' that matters, not this machine's.
    datamanager.parser().examine_further()
    config.pipeline.model.rasterizer, folder = rasterizer, config.get_base_dir()
    if folder.exists() and not (folder / SETTINGS).exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(f"{out} is neither empty nor a folder of packuv fit: choose another.")

    with writing(folder, lambda: f"run the same command again: {command_line}"), ExitStack() as held:
        held.enter_context(owning(folder))
        saved = _saved_settings(folder)
        if saved:  # Whatever does not fit the folder is refused before Ray starts.
            config.effort, config.frame_steps = effort or saved["effort"], options.frame_steps or saved["frame_steps"]
            if options.first_frame_steps is None and not saved.get("own_steps"):
                config.first_frame_steps = saved["first_frame_steps"]
            if sh_degree is None:
                config.pipeline.model.sh_degree = saved["sh_degree"]
            config.backdrop = (found := saved.pop("backdrop", None)) and tuple(found)
            if (job := _job(config)).clip.reread:
                saved["frames"] = spelled(
                    select_frames(saved["frames"], datamanager.parser().capture.frame_count, data)
                )
            _require_same(saved, _settings(config), out)
            check_leftovers(job)
            if is_complete(job, config.pipeline.model.scene_path) and (folder / "report.json").exists():
                print(f"{out} is already finished.")
                return
        team = held.enter_context(connected(ray, workers, threads, rasterizer != "numba"))
        held.enter_context(on_stop(lambda number: exit_stopped(number, command_line)))
        if not saved:
            config.effort = effort or ("standard" if team.gpus else "draft")
            write_whole(folder / SETTINGS, json.dumps(_settings(config), indent=1).encode())
        config.write()
        write_checkpoint(folder, 0, {})
        _fit(_job(config), team, config.pipeline.model.scene_path)
    print(f"Finished. The run's config is {folder / 'config.yml'}")


def _saved_settings(folder: Path) -> dict[str, Any] | None:
    if not (path := folder / SETTINGS).exists():
        return None
    try:
        return dict(json.loads(path.read_bytes()))
    except ValueError, TypeError:
        raise InputError(f"{path} is damaged. Put back a copy of it, or fit the clip into a new folder.") from None


def _take_up(config: PackUVTrainerConfig) -> None:
    """Have the capture read as the run in the folder read it, if there is one. Its length may since have changed."""
    folder, parser = config.get_base_dir(), config.pipeline.datamanager.dataparser
    if (folder / SETTINGS).exists() and (folder / RECORD).exists():
        config.load_dir, record = folder, CameraRecord.load(folder / RECORD)
        start, _, stop = parser.frames.partition(":")
        if record.outdated and not stop:
            parser.frames = f"{start}:{record.frames.stop}"


def _settings(config: PackUVTrainerConfig) -> dict[str, Any]:
    frames, plan = config.clip().frames, asdict(config.plan())
    coefficients = plan.pop("weights") | plan.pop("lr_scales")
    return {
        "effort": config.effort,
        "codec": config.codec,
        "frames": spelled(frames),
        "backdrop": config.backdrop,
        **plan,
        **coefficients,
    }


def _require_same(saved: dict[str, Any], settings: dict[str, Any], out: Path) -> None:
    for name, before in saved.items():
        if settings.get(name) != before:
            raise InputError(
                f"{out} was started with {name} {before}, not {settings.get(name)}: choose another folder."
            )


def _job(config: PackUVTrainerConfig) -> Job:
    rasterizer, panoramic = config.pipeline.model.rasterizer, config.pipeline.datamanager.parser().panoramic
    return Job(config.clip(), config.plan(), config.codec, rasterizer, panoramic, config.get_base_dir() / "segments")


def _fit(job: Job, team: Workers, path: Path) -> None:
    from packuv_ns.core.parallel.scheduler import ParallelFit

    fit, started, total = ParallelFit(job, path), time.perf_counter(), len(job.clip.frames)
    kind = "GPU" if team.gpus else f"{team.threads}-core"
    print(
        f"{total} frames on {team.count()} {kind} workers; {len(job.finished())} segments are already done.", flush=True
    )
    marks: list[tuple[int, float]] = []

    def joined(done: int) -> None:
        marks.append((done, time.perf_counter()))
        (first, since), (_, now) = marks[0], marks[-1]
        left = timedelta(seconds=round((total - done) * (now - since) / max(done - first, 1)))
        print(f"{done} of {total} frames are in {path.name}" + f"; about {left} left" * (done > first), flush=True)

    try:
        fit.run(team, joined)
        if fit.recorder is not None and (warning := poor_frames(fit.recorder.reports)):
            print(warning)
    finally:
        if fit.recorder is not None:
            report = report_of(job.plan, Packing.of(fit.recorder.writer.header).grid.pyramid, fit.recorder.reports)
            write_report(path.parent, time.perf_counter() - started, report)
