"""Opening a scene for a command, with what its run knows if it is still in one."""

from pathlib import Path

import numpy as np

from packuv_ns.core.scene_file import SceneFile, scene_path
from splatcore.cameras.camera import Camera
from splatcore.cameras.upright import level_axes, upright_axes
from splatcore.errors import InputError
from splatcore.io.run_folder import RECORD


def open_scene(file_or_run: str) -> SceneFile:
    """A file from before headers had a level floor knows only its cameras' mean up, which leans as they look down."""
    scene = SceneFile(scene_path(file_or_run))
    if not len(scene):
        scene.close()
        raise InputError(f"{scene.path} has no frames.")
    if scene.header.upright_axes is None and (cameras := cameras_of(scene)):
        scene.header.upright_axes = level_axes(cameras).tolist()
    return scene


def cameras_of(scene: SceneFile) -> list[Camera]:
    """Return the cameras that the scene was fitted to, or none if their record is not beside it."""
    if not (path := Path(scene.path).expanduser().with_name(RECORD)).is_file():
        return []
    from dataparsers.record import CameraRecord

    cameras = [view.camera for view in CameraRecord.load(path).views("train")]
    return cameras if np.allclose(upright_axes(cameras), scene.header.quantizer.axes, atol=1e-4) else []
