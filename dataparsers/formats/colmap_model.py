"""Loading pycolmap, and models with it, including those of tools that misname their panoramic camera."""

from __future__ import annotations

import shutil
import signal
import threading
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from dataparsers.files.limits import MAX_MODEL_BYTES, check_bytes
from dataparsers.files.paths import read_text

if TYPE_CHECKING:
    import pycolmap

PARTS = ("cameras", "images", "points3D", "rigs", "frames")
# SphereSfM's camera has three parameters, under an id that COLMAP has since given to a fisheye with sixteen.
SPHERE_ID = 11
SPHERE_RECORD = np.dtype([("id", "<u4"), ("model", "<i4"), ("size", "<u8", 2), ("parameters", "<f8", 3)])
COUNT_BYTES = 8


@cache
def start_pycolmap() -> None:
    """Import pycolmap without its chatter, or the handler that turns a plain `kill` into a stack dump."""
    handler = signal.getsignal(signal.SIGTERM)
    import pycolmap

    pycolmap.logging.minloglevel = int(pycolmap.logging.FATAL)
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)


def load_model(cameras: Path, *, panoramic: bool) -> pycolmap.Reconstruction:
    """The model beside a `cameras` file. If `panoramic`, only the size of each camera counts."""
    start_pycolmap()
    import pycolmap

    parts = [file for part in PARTS if (file := cameras.with_stem(part)).exists()]
    for file in parts:
        check_bytes(file, MAX_MODEL_BYTES)
    sizes = binary_spheres(cameras) if cameras.suffix == ".bin" else text_spheres(cameras, panoramic)
    if not sizes:
        return pycolmap.Reconstruction(cameras.parent)
    with TemporaryDirectory() as name:
        folder, lenses = Path(name), pycolmap.Reconstruction()
        for number, width, height in sizes:
            lenses.add_camera(
                pycolmap.Camera(
                    camera_id=number, model="EQUIRECTANGULAR", width=width, height=height, params=[width, height]
                )
            )
        (lenses.write_binary if cameras.suffix == ".bin" else lenses.write_text)(folder)
        for part in ("images", "rigs", "frames"):
            (folder / part).with_suffix(cameras.suffix).unlink()
        for file in parts[1:]:
            shutil.copyfile(file, folder / file.name)
        return pycolmap.Reconstruction(folder)


def binary_spheres(path: Path) -> list[tuple[int, int, int]]:
    """The id, width and height of each camera, if all are SphereSfM's."""
    content = path.read_bytes()
    if len(content) != COUNT_BYTES + SPHERE_RECORD.itemsize * int.from_bytes(content[:COUNT_BYTES], "little"):
        return []
    records = np.frombuffer(content, SPHERE_RECORD, offset=COUNT_BYTES)
    sizes = [(int(record["id"]), int(record["size"][0]), int(record["size"][1])) for record in records]
    return sizes if (records["model"] == SPHERE_ID).all() else []


def text_spheres(path: Path, panoramic: bool) -> list[tuple[int, int, int]]:
    rows = [row for line in read_text(path).splitlines() if (row := line.split()) and not row[0].startswith("#")]
    spheres = panoramic or all(row[1] == "SPHERE" for row in rows)
    return [(int(row[0]), int(row[2]), int(row[3])) for row in rows] if spheres else []
