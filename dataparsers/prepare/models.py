"""Starting pycolmap, and reading the models that it makes."""

from __future__ import annotations

import signal
import threading
from functools import cache
from typing import TYPE_CHECKING

from dataparsers.capture.distortion import Distortion
from dataparsers.capture.points import byte_coloured_points
from dataparsers.formats import colmap
from dataparsers.formats.colmap_model import Sensor
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Points

if TYPE_CHECKING:
    import pycolmap


@cache
def start_pycolmap() -> None:
    """Import pycolmap without its chatter, or the handler that turns a plain `kill` into a stack dump."""
    handler = signal.getsignal(signal.SIGTERM)
    import pycolmap

    pycolmap.logging.minloglevel = int(pycolmap.logging.FATAL)
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)


def read_lens(camera: pycolmap.Camera) -> tuple[Lens, Distortion | None]:
    return colmap.read_lens(Sensor(camera.model.name, camera.width, camera.height, tuple(camera.params.tolist())))


def read_points(model: pycolmap.Reconstruction) -> Points | None:
    return byte_coloured_points([(point.xyz, point.color) for point in model.points3D.values()])
