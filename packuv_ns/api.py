"""PackUV from Python: fit a clip, open the result, and write edited frames back."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import torch

from dataparsers.in_memory import ArrayCapture as ArrayCapture
from dataparsers.keywords import SharedOptions
from dataparsers.reading import read_capture as read_capture
from packuv_ns.core.format.codecs import DEFAULT_CODEC, CodecName
from packuv_ns.core.motion.flow import checked
from packuv_ns.core.plan import FlowName, Labels
from packuv_ns.core.scene_file import SceneFile as SceneFile
from packuv_ns.core.scene_file import scene_path
from packuv_ns.core.writing import write_scene
from splatcore.cameras.camera import Camera as Camera
from splatcore.cameras.lens import Lens as Lens
from splatcore.cameras.photo import Points as Points
from splatcore.errors import InputError as InputError
from splatcore.io.splat_files import write_splats as write_splats
from splatcore.process.frame_range import spelled
from splatcore.render.gaussians import Gaussians as Gaussians
from splatcore.render.picture import Picture as Picture
from splatcore.train.fit import Progress as Progress
from splatcore.train.step import Step as Step


class Options(SharedOptions, total=False):
    """The options of `ns-train packuv`, as keywords."""

    frames: range | str
    first_frame_steps: int
    frame_steps: int
    max_gaussians: int
    sh_degree: Literal[0, 1, 2, 3]
    codec: CodecName
    flow: FlowName | Callable[..., Any]
    """A name, or a function of two 8-bit RGB arrays that returns each pixel's (x, y) shift between them."""
    raft_weights: str | Path
    """It implies the flow "raft", which is untested with trained weights."""
    key_backdrop: bool
    labels: Labels
    keyframes: bool
    uv_fitting: bool
    lpo: bool
    depth_weight: float
    overdraw_weight: float


def fit(
    capture: str | Path | ArrayCapture,
    out: str | Path,
    *,
    progress: Callable[[Progress], object] | None = None,
    loss: Callable[[Step], torch.Tensor] | None = None,
    resume: bool = False,
    **options: Unpack[Options],
) -> Path:
    """Fit a clip as `ns-train packuv` does, and return the run's folder.

    Args:
        capture: A capture's folder or calibration file, or one in memory.
        out: A new or empty folder for the run.
        progress: Called after each step. If it raises an exception, the run is saved and stops.
        loss: Returns a term to add to each step's loss.
        resume: Go on with the run in `out`, if there is one.
    """
    from packuv_ns.config import packuv
    from splatcore.ns.api import check_options, fit_run

    check_options(options, Options)
    settings: dict[str, Any] = dict(options)
    if isinstance(frames := options.get("frames"), range):
        if frames.step < 1 or frames.start < 0 or not frames:
            raise InputError(f"frames must be rising frames from 0 up, not {frames}.")
        settings["frames"] = spelled(frames)
    if "raft_weights" in options:
        settings["raft_weights"] = Path(options["raft_weights"])
    flow = checked(settings.pop("flow")) if callable(settings.get("flow")) else None
    return fit_run(packuv.config, capture, Path(out), settings, resume, progress, loss=loss, flow=flow)


def open(file_or_run: str | Path, device: torch.device | str = "cpu") -> SceneFile:
    """Open a `scene.mkv` by its path or HTTP URL, or by its run's folder or config.yml."""
    return SceneFile(scene_path(file_or_run), device)


def write(
    frames: SceneFile | Sequence[Gaussians],
    file: str | Path,
    *,
    edit: Callable[[Gaussians, int], Gaussians] | None = None,
    fps: float | None = None,
    codec: CodecName = DEFAULT_CODEC,
) -> Path:
    """Write frames as a new `scene.mkv`, and return its path. A warning counts any Gaussians that were lost.

    Args:
        frames: An open scene, a slice of one, or Gaussians from anywhere.
        file: A file that does not yet exist.
        edit: Given a frame's Gaussians and its index, returns those to store. It is called twice for each frame.
        fps: Frames a second. By default the scene's own, or else 30.
        codec: As for `ns-train packuv`.
    """
    like, path = frames if isinstance(frames, SceneFile) else None, Path(file).expanduser()
    if fps is None:
        fps = 30 if like is None else like.fps
    change = edit or (lambda gaussians, index: gaussians)
    for lost in write_scene(path, lambda: (change(frames[i], i) for i in range(len(frames))), fps, codec, like):
        warnings.warn(lost, stacklevel=2)
    return path
