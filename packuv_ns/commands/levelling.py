"""A level floor for a scene file from before headers had one."""

from pathlib import Path

import numpy as np

from packuv_ns.core.scene_file import SceneFile
from splatcore.cameras.upright import level_axes, upright_axes
from splatcore.io.run_folder import RECORD


def level_by_run(scene: SceneFile) -> None:
    """Such a file knows only its cameras' mean up, which leans as they look down. In its run, it has the cameras."""
    header, path = scene.header, Path(scene.path).expanduser().with_name(RECORD)
    if header.upright_axes is None and path.is_file():
        from dataparsers.record import CameraRecord

        cameras = [view.camera for view in CameraRecord.load(path).views("train")]
        if np.allclose(upright_axes(cameras), header.quantizer.axes, atol=1e-4):
            header.upright_axes = level_axes(cameras).tolist()
