"""PaD-GS from Python: fit panoramas, and open the result."""

from collections.abc import Callable
from pathlib import Path
from typing import Unpack

import torch
import yaml

from dataparsers.in_memory import ArrayCapture as ArrayCapture
from dataparsers.keywords import SharedOptions
from dataparsers.reading import read_capture as read_capture
from padgs_ns.core.model.scene import PanoramaScene as PanoramaScene
from splatcore.cameras.camera import Camera as Camera
from splatcore.cameras.lens import Lens as Lens
from splatcore.cameras.photo import Points as Points
from splatcore.errors import InputError as InputError
from splatcore.io.run_folder import CONFIG, read_checkpoint, run_folder
from splatcore.io.splat_files import write_splats as write_splats
from splatcore.render.gaussians import Gaussians as Gaussians
from splatcore.render.picture import Picture as Picture
from splatcore.train.fit import Progress as Progress
from splatcore.train.step import Step as Step


class Options(SharedOptions, total=False):
    """The options of `ns-train padgs`, as keywords."""

    max_num_iterations: int
    max_anchors: int
    max_gaussians: int
    find_tripod: bool
    refine_poses: bool
    dagd: bool
    daom: bool
    tau: float
    weight_map: bool
    fine_filter: bool
    restraints: bool
    baked: bool
    solidity_weight: float
    feature_lr_scale: float
    pose_lr_scale: float


def fit(
    capture: str | Path | ArrayCapture,
    out: str | Path,
    *,
    progress: Callable[[Progress], object] | None = None,
    loss: Callable[[Step], torch.Tensor] | None = None,
    resume: bool = False,
    **options: Unpack[Options],
) -> Path:
    """Fit and bake panoramas as `ns-train padgs` does, and return the run's folder.

    Args:
        capture: A capture's folder or calibration file, or one in memory.
        out: A new or empty folder for the run.
        progress: Called after each step. If it raises an exception, the run is saved and stops.
        loss: Returns a term to add to the loss of each step before baking.
        resume: Go on with the run in `out`, if there is one.
    """
    from padgs_ns.config import padgs
    from splatcore.ns.api import check_options, fit_run

    check_options(options, Options)
    return fit_run(padgs.config, capture, Path(out), options, resume, progress, loss=loss)


def open(run: str | Path, device: torch.device | str = "cpu") -> PanoramaScene:
    """Open a run by its folder or its config.yml."""
    folder = run_folder(Path(run))
    if "near" not in (state := read_checkpoint(folder)):
        raise InputError(f"{folder} is not a run of padgs with a checkpoint.")
    try:
        # The base loader builds no objects, and so imports nothing.
        tau = float(yaml.load((folder / CONFIG).read_text("utf-8"), yaml.BaseLoader)["pipeline"]["model"]["tau"])
    except OSError, ValueError, LookupError, TypeError, yaml.YAMLError:
        raise InputError(f"{folder / CONFIG} is missing or damaged.") from None
    return PanoramaScene.restored(state, tau, torch.device(device))
