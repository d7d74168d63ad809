"""A COLMAP model, beside single images, one video per camera, or one folder of frames per camera."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from dataparsers.capture.calibration import Calibration, camera_from_world
from dataparsers.capture.capture import View
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.points import byte_coloured_points
from dataparsers.files.matching import find_media
from dataparsers.files.paths import reading, view_names
from dataparsers.formats.colmap_model import load_model
from dataparsers.media.source import open_media
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Points

if TYPE_CHECKING:
    import pycolmap

PINHOLE_MODELS = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV")
FISHEYE_MODELS = ("SIMPLE_FISHEYE", "FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE", "OPENCV_FISHEYE")


def markers(*folders: str) -> tuple[str, ...]:
    return tuple(f"{folder}/cameras.{suffix}" for folder in folders for suffix in ("bin", "txt"))


def read(root: Path, marker: Path, *, panoramic: bool = False) -> Calibration:
    with reading(marker.parent, RuntimeError, MemoryError):
        model = load_model(marker, panoramic=panoramic)
        images = [image for image in model.images.values() if image.has_pose]
        if not images:
            raise ValueError("the model has no registered images")
        paths = find_media(root, [image.name for image in images])
        views = []
        for image, path, name in zip(images, paths, view_names(paths), strict=True):
            lens, distortion = read_lens(model.cameras[image.camera_id])
            camera = camera_from_world(lens, image.cam_from_world().matrix(), image.name)
            views.append(View(name, camera, open_media(path), distortion=distortion))
        return Calibration(marker.parent, views, read_points(model))


def read_ricoh360(root: Path, marker: Path) -> Calibration:
    """Read Ricoh360's COLMAP model, which calls the panoramas' camera a pinhole."""
    return read(root, marker, panoramic=True)


def read_points(model: pycolmap.Reconstruction) -> Points | None:
    return byte_coloured_points([(point.xyz, point.color) for point in model.points3D.values()])


def read_lens(camera: pycolmap.Camera) -> tuple[Lens, Distortion | None]:
    model = camera.model.name
    if model == "EQUIRECTANGULAR":
        return Lens.panorama(camera.width, camera.height), None
    if model not in PINHOLE_MODELS + FISHEYE_MODELS:
        raise ValueError(f"the camera model {model} is not supported; run `colmap image_undistorter` first")
    (fx, _, cx), (_, fy, cy), _ = camera.calibration_matrix().tolist()
    names = ["k1" if name == "k" else name for name in camera.params_info.split(", ")]
    distortion = Distortion.named(dict(zip(names, camera.params, strict=True)), fisheye=model in FISHEYE_MODELS)
    return Lens("pinhole", camera.width, camera.height, fx, fy, cx, cy), distortion
